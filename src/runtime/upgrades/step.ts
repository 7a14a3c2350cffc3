/**
 * The step of a reconcile that makes an upgrade wait for its turn.
 *
 * A change that a leader's first render brings to a resource whose spec has been carried out already is the operator's own.
 * Any later difference in the render is somebody's edit, and goes through at once.
 */

import { programOf } from '../../kube/connection.ts'
import { ignoring } from '../../kube/errors.ts'
import { dig, digestOf, sameJson } from '../../kube/json.ts'
import { type KubeObject, keyOf } from '../../kube/objects.ts'
import { isWorkload } from '../../kube/workloads.ts'
import { isObserved, type Resource } from '../api/kind.ts'
import type { Children } from '../apply/children.ts'
import { withImmutablesOf } from '../apply/immutable.ts'
import { annotated, hashOf, heldHash, isManaged, withOwner } from '../apply/metadata.ts'
import { type Problem, warning } from '../controller/problems.ts'
import type { Result } from '../controller/result.ts'
import { verdictOf } from '../health/verdict.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'
import type { Child } from '../render/plan.ts'
import { hasPods, type Turn, UPGRADING_ANNOTATION } from './upgrades.ts'

const WAITS: Record<Exclude<Turn, 'go'>, Problem> = {
  wait: warning({
    reason: 'UpgradeWaiting',
    message: 'its pods wait for their turn in an upgrade of the operator. An edit of its spec ends the wait',
  }),
  stopped: warning({
    reason: 'UpgradeStopped',
    message:
      'its pods wait for an upgrade of the operator, which has stopped because another resource stalled in it. An edit of its spec ends the wait',
  }),
}

export class UpgradeStep {
  /** Set if children are being kept as they are. */
  waiting?: Problem
  readonly #resource: Resource
  readonly #children: Children
  readonly #options: ReconcileOptions

  /** @param resource as it was stored when the reconcile began */
  constructor(resource: Resource, children: Children, options: ReconcileOptions) {
    this.#resource = resource
    this.#children = children
    this.#options = options
  }

  /** The children to apply now. While the resource waits, those are the ones that the upgrade leaves alone. */
  async admit(all: Child[]): Promise<Child[]> {
    const { upgrades, reader } = this.#options
    if (!upgrades || reader.upgrade?.stage === 'over' || !all.some(({ kind }) => hasPods(kind))) return all
    const generation = String(this.#resource.metadata.generation)
    const marked = all.filter(
      (child) => this.#liveOf(child)?.metadata.annotations?.[UPGRADING_ANNOTATION] === generation,
    )
    const { stage, changed = [], inputs } = reader.upgrade ?? {}
    if (marked.length > 0 || (stage === 'rolling' && inputs === generation))
      return this.#roll(all, [...changed, ...marked.map(({ object }) => this.#children.idOf(object))], true)
    if (!isObserved(this.#resource) || stage === 'rolling') return this.#end(all)
    if (stage === 'waiting') return inputs === this.#inputsOf(all) ? this.#roll(all, changed) : this.#end(all)

    // For one that is stalled already, the upgrade may be the cure.
    const restarting = verdictOf(this.#resource).state === 'stalled' ? [] : await this.#restarting(all)
    if (restarting.length === 0) return this.#end(all)
    await upgrades.settled
    return this.#roll(all, restarting)
  }

  /** The next reconcile takes the annotation off, which passes the turn on. */
  noteResult({ state }: Result): void {
    const { reader, clock, wakeAt } = this.#options
    if (reader.upgrade?.stage !== 'rolling' || state !== 'current') return
    reader.upgrade = { stage: 'over' }
    wakeAt(clock.now())
  }

  #end(all: Child[]): Child[] {
    this.#options.reader.upgrade = { stage: 'over' }
    return all
  }

  #roll(all: Child[], ids: string[], hasTurn = false): Child[] {
    const { upgrades, reader } = this.#options
    const [changed, generation] = [[...new Set(ids)], String(this.#resource.metadata.generation)]
    const turn = upgrades?.request(this.#resource, reader, hasTurn) ?? 'go'
    if (turn !== 'go') {
      reader.upgrade = { stage: 'waiting', changed, inputs: this.#inputsOf(all) }
      this.waiting = WAITS[turn]
      return all.filter((child) => this.#isAsRendered(child))
    }
    // One that was not ready before could tell nothing about the upgrade, and might keep its turn for ever.
    if (!hasTurn && verdictOf(this.#resource).state !== 'current') {
      // The next reconcile gives the turn back.
      this.#options.wakeAt(this.#options.clock.now())
      return this.#end(all)
    }
    reader.upgrade = { stage: 'rolling', changed, inputs: generation }
    return all.map((child) =>
      changed.includes(this.#children.idOf(child.object))
        ? { ...child, object: annotated(child.object, UPGRADING_ANNOTATION, generation) }
        : child,
    )
  }

  /** A child that has been deleted counts as an edit, since it can be made again only as it is rendered now. */
  #inputsOf(all: Child[]): string {
    return digestOf([this.#resource.metadata.generation, this.#children.live().length, all.map(({ object }) => object)])
  }

  #liveOf({ kind, object }: Child): KubeObject | undefined {
    return this.#children.cached(kind, keyOf(object.metadata))
  }

  #desired({ object }: Child): KubeObject {
    return withOwner(object, this.#resource, programOf(this.#options.client))
  }

  #isAsRendered(child: Child): boolean {
    const live = this.#liveOf(child)
    return live !== undefined && hashOf(live) === hashOf(this.#desired(child))
  }

  async #restarting(all: Child[]): Promise<string[]> {
    const candidates = all.filter((child) => hasPods(child.kind) && !heldHash(child.object))
    const verdicts = await Promise.all(candidates.map((child) => this.#wouldRestart(child)))
    return candidates.filter((_, index) => verdicts[index]).map(({ object }) => this.#children.idOf(object))
  }

  /** Only the server knows what its defaults and other webhooks make of a change. */
  async #wouldRestart(child: Child): Promise<boolean> {
    const live = this.#liveOf(child)
    if (!live || !isManaged(live) || this.#isAsRendered(child)) return false
    const context = this.#children.context(child.kind)
    const desired = this.#desired(child)
    const possible = isWorkload(desired) ? withImmutablesOf(live, desired) : desired
    const tried = await context.client
      .apply(child.kind, possible, { dryRun: true, signal: context.signal })
      .catch(ignoring(403, 422))
    const podsOf = (one: KubeObject): unknown => (isWorkload(one) ? one.spec?.template : dig(one, 'spec'))
    return !tried || !sameJson(podsOf(tried), podsOf(live))
  }
}
