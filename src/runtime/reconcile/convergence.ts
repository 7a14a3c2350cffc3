/**
 * Most events of a child only say how its rollout is going, and that matters to the health step alone. If a reconcile has
 * found nothing to write, and nothing that it read has changed since, the next one would come to the same, and starts there.
 */
import { sameJson } from '../../kube/json.ts'
import { Job } from '../../kube/kinds.ts'
import { isKind, type KubeObject } from '../../kube/objects.ts'
import { ourFields } from '../apply/field-ownership.ts'
import type { Problem } from '../controller/problems.ts'
import { unlessLeftOut } from '../memory/abridged.ts'
import { frozen } from '../render/frozen.ts'
import type { TracedRead } from '../trace/trace.ts'

/** What the steps before the health step have come to. */
export interface Outcome {
  warnings: Problem[]
  synced: unknown
  /** For `why`, which tells what the children were rendered from. */
  reads: TracedRead[]
}

/** The outcome of one whole reconcile, for as long as it stands. */
export class Convergence {
  /** The earliest time for which those steps have asked to run again. */
  dueAt?: Date
  #outcome?: Outcome
  #hasEnded = false

  keep(outcome: Outcome): void {
    if (!this.#hasEnded) this.#outcome = outcome
  }

  /** It may come before `keep`, while the reconcile is still running. */
  end(): void {
    this.#hasEnded = true
    this.#outcome = undefined
  }

  endBy(time: Date): void {
    if (!this.dueAt || time < this.dueAt) this.dueAt = time
  }

  outcomeAt(now: Date): Outcome | undefined {
    return this.dueAt && this.dueAt <= now ? undefined : this.#outcome
  }

  /** The child as a hook gets it. A hook that looks at its status has to run again when that changes. */
  lend<T extends KubeObject>(child: T): T {
    if (!hasGeneration(child)) return child
    const get = (): unknown => {
      this.end()
      return frozen(Reflect.get(child, 'status'))
    }
    // By descriptor, since to read a part that the cache has left out would throw.
    const status = { get, enumerable: 'status' in child }
    return Object.defineProperties({} as T, { ...Object.getOwnPropertyDescriptors(child), status })
  }
}

function hasGeneration({ metadata }: KubeObject): boolean {
  return metadata.generation !== undefined
}

/** Whether somebody has taken a field of ours, or the child itself. */
export function needsRepair(previous?: KubeObject, current?: KubeObject): boolean {
  return previous !== undefined && !(current && unlessLeftOut(() => sameJson(ourFields(previous), ourFields(current))))
}

/** A Job's status counts for more, since it decides whether the Job is made again. */
export function differsInStatusOnly(previous?: KubeObject, current?: KubeObject): boolean {
  if (!previous || !current || !hasGeneration(current) || isKind<KubeObject>(Job, previous)) return false
  // Who owns a field decides whether we write it, as with an autoscaler's replicas. The cache has no entry for the status.
  const settingsOf = (child: KubeObject): unknown => [intentOf(child), child.metadata.managedFields]
  return unlessLeftOut(() => sameJson(settingsOf(previous), settingsOf(current))) ?? false
}

/** What can change an object's children, or whose child it is. Labels and annotations leave the generation alone. */
export function intentOf({ metadata }: KubeObject): unknown {
  const { generation, labels, annotations, finalizers, deletionTimestamp, ownerReferences } = metadata
  return { generation, labels, annotations, finalizers, deletionTimestamp, ownerReferences }
}
