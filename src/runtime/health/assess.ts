import { groupKind, type Kind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { isWorkload, WORKLOAD_KINDS } from '../../kube/workloads.ts'
import type { Condition } from '../api/conditions.ts'
import type { Resource } from '../api/kind.ts'
import { OWNER_UID_LABEL } from '../children/marks.ts'
import type { Controller } from '../controller.ts'
import { referenceIn } from '../references.ts'
import { RECONCILE_ERROR, warningsOf } from '../status.ts'
import { type Health, healthOf, kubectl, type Verdict, worstOf } from './health.ts'
import { whyUnseen } from './operators.ts'
import { conditionOf, holds, standingOf } from './standing.ts'
import type { View } from './view.ts'
import { workloadHealth } from './workloads.ts'

export interface Assessment {
  view: View
  /** Also those of the children that are resources themselves. */
  controllers: Controller[]
  /** Where the resources are, so that each kind of child is listed once. Default everywhere. */
  namespace?: string
  everyPod?: boolean
}

type Assess = (resource: Resource, controller: Controller) => Promise<Health>

/**
 * Gives a function that follows a resource through its nested resources and workloads to the pods, and says how each is
 * doing. That remembers what it has seen, so it serves one look at the cluster.
 */
export function assessor({ view, controllers, namespace, everyPod }: Assessment): Assess {
  const byOwner = once(groupKind, async (kind: Kind) => {
    const index = new Map<string | undefined, KubeObject[]>()
    for (const child of (await view(kind, { namespace, labelSelector: OWNER_UID_LABEL })) ?? []) {
      const owner = child.metadata.labels?.[OWNER_UID_LABEL]
      index.set(owner, [...(index.get(owner) ?? []), child])
    }
    return index
  })
  const assess: Assess = once(
    ({ metadata }) => metadata.uid,
    async (resource: Resource, controller: Controller) => {
      const childrenOf = async <T extends KubeObject>(kind: Kind<T>): Promise<T[]> => {
        if (!controller.owns.some((owned) => groupKind(owned) === groupKind(kind))) return []
        return ((await byOwner(kind)).get(resource.metadata.uid) ?? []) as T[]
      }
      const nested = controllers.map(async (other) =>
        Promise.all((await childrenOf(other.for)).map((child) => assess(child, other))),
      )
      const workloads = WORKLOAD_KINDS.map(async (kind) => {
        const own = (await childrenOf<KubeObject>(kind)).filter(isWorkload)
        return Promise.all(own.map((workload) => workloadHealth(workload, view, everyPod)))
      })
      const children = (await Promise.all([...workloads, ...nested])).flat()
      const verdict = await verdictOn(resource, controller, children, view)
      return { ...healthOf(resource, verdict, children), warnings: warningsOf(resource) }
    },
  )
  return assess
}

function once<First, Rest extends unknown[], Result>(
  keyFor: (first: NoInfer<First>) => unknown,
  compute: (first: First, ...rest: Rest) => Result,
): typeof compute {
  const results = new Map<unknown, Result>()
  return (first, ...rest) => {
    const result = results.get(keyFor(first)) ?? compute(first, ...rest)
    results.set(keyFor(first), result)
    return result
  }
}

/** Without the resources that are shown under another. */
export function topmost(trees: Health[]): Health[] {
  const idOf = (node: Health): string => `${node.kind}/${keyOf(node)}`
  const nested = new Set(trees.flatMap(({ children }) => children.map(idOf)))
  return trees.filter((tree) => !nested.has(idOf(tree)))
}

async function verdictOn(resource: Resource, controller: Controller, children: Health[], view: View): Promise<Verdict> {
  const { metadata } = resource
  if (metadata.deletionTimestamp) {
    const ready = conditionOf(resource, 'Ready')
    const cause = ready?.status === 'False' ? `: ${ready.message}` : ''
    const summary = `being deleted, held by ${metadata.finalizers?.join(', ')}${cause}`
    return { state: 'waiting', summary, cause: 'Deleting', next: `If this lasts, see ${kubectl('describe', resource)}` }
  }
  if (controller.isUnmanaged?.(resource)) return byChildren(children, ' (unmanaged)')
  const { state: standing, why: ready } = standingOf(resource)
  if (standing === 'unseen') return whyUnseen(resource, controller, view)
  if (standing === 'suspended') return { state: worstOf(children), summary: 'suspended' }
  if (!ready) return byChildren(children)

  const isPending = standing === 'pending'
  // Such a condition repeats what the branches below say better.
  const unready = children.filter(({ state }) => state !== 'ready')
  const quotesChild = unready.some(({ kind, name }) => ready.message.startsWith(`${kind} ${name}: `))
  const isRollUp = isPending || holds(resource, 'Failed') || (quotesChild && ready.reason !== RECONCILE_ERROR)
  if (isRollUp && unready.length > 0) return byChildren(children)
  const state = isPending ? 'waiting' : 'failed'
  return { state, summary: ready.message, cause: ready.reason, next: nextStep(resource, controller, ready, state) }
}

function byChildren(children: Health[], remark = ''): Verdict {
  const state = worstOf(children)
  const unready = children.filter((child) => child.state !== 'ready')
  const ofPods = unready.every(({ kind }) => WORKLOAD_KINDS.some((workload) => workload.kind === kind))
  const summary = ofPods ? 'its pods are not ready' : `${unready.length} of ${children.length} parts not ready`
  return { state, summary: (state === 'ready' ? 'ready' : summary) + remark }
}

function nextStep(resource: Resource, { nextSteps }: Controller, ready: Condition, state: Verdict['state']): string {
  const reference = referenceIn(ready.message)
  if (reference) {
    const { kind, name, exists } = reference
    const { namespace } = resource.metadata
    const command = kubectl('edit', { kind, metadata: { name, namespace } })
    return exists ? `Put that right in the ${kind}: ${command}` : `Create the ${kind} ${name} in namespace ${namespace}`
  }
  if (nextSteps && Object.hasOwn(nextSteps, ready.reason)) return nextSteps[ready.reason] ?? ''
  if (/^(spec|metadata)\b/.test(ready.message)) return `Correct that field: ${kubectl('edit', resource)}`
  return `${state === 'waiting' ? 'If this lasts, see' : 'See its Events:'} ${kubectl('describe', resource)}`
}
