import { groupKind, type Kind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { isWorkload, WORKLOAD_KINDS } from '../../kube/workloads.ts'
import type { StoredProblem } from '../../runtime/api/conditions.ts'
import type { Resource } from '../../runtime/api/kind.ts'
import { isUnmanagedChild, OWNER_UID_LABEL } from '../../runtime/apply/metadata.ts'
import type { Controller, Dependent } from '../../runtime/controller/controller.ts'
import { RECONCILE_ERROR } from '../../runtime/controller/problems.ts'
import { kubectl } from '../../runtime/health/health.ts'
import { CRASH_LOOP } from '../../runtime/health/pods.ts'
import type { Verdict } from '../../runtime/health/verdict.ts'
import { conditionOf, NOT_OBSERVED, STATE_CONDITIONS, verdictOf, warningsOf } from '../../runtime/health/verdict.ts'
import type { Assessment } from './node.ts'
import { nodeOf, type StatusNode, worstOf } from './node.ts'
import { whyUnseen } from './operators.ts'
import type { View } from './view.ts'
import type { Look } from './workloads.ts'
import { workloadNode } from './workloads.ts'

export interface TreeOptions extends Look {
  /** Also those of the children that are resources themselves. */
  controllers: Controller[]
  /** Where the resources are, so that each kind of child is listed once. Default everywhere. */
  namespace?: string
}

type Assess = (resource: Resource, controller: Controller) => Promise<StatusNode>

/**
 * Gives a function that follows a resource through its nested resources and workloads to the pods, and says how each is
 * doing. That remembers what it has seen, so it serves one look at the cluster.
 */
export function assessor(options: TreeOptions): Assess {
  const { view, controllers, namespace } = options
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
        const own = (await childrenOf<KubeObject>(kind)).filter((child) => !isUnmanagedChild(child)).filter(isWorkload)
        return Promise.all(
          own.map((workload) => workloadNode(workload, options, verdictOf(resource).reason === CRASH_LOOP)),
        )
      })
      const children = (await Promise.all([...workloads, ...nested])).flat()
      const assessment = await assessResource(resource, controller, children, view)
      const dependents = (controller.dependents?.(resource) ?? []).map(dependentNode)
      return { ...nodeOf(resource, assessment, [...children, ...dependents]), warnings: warningsOf(resource) }
    },
  )
  return assess
}

/** It does not count towards the resource's own state. */
function dependentNode({ state, isBehind, message, ...object }: Dependent): StatusNode {
  const summary = message ? `${state}: ${message}` : state
  return { ...object, state: isBehind ? 'waiting' : 'ready', summary, warnings: [], children: [] }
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
export function topmost(trees: StatusNode[]): StatusNode[] {
  const idOf = (node: StatusNode): string => `${node.kind}/${keyOf(node)}`
  const nested = new Set(trees.flatMap(({ children }) => children.map(idOf)))
  return trees.filter((tree) => !nested.has(idOf(tree)))
}

const STATES = { current: 'ready', suspended: 'ready', progressing: 'waiting', stalled: 'failed' } as const

/** The status gives the verdict. Children that look worse count too, since the operator may be behind, or stopped. */
async function assessResource(
  resource: Resource,
  controller: Controller,
  children: StatusNode[],
  view: View,
): Promise<Assessment> {
  const verdict = verdictOf(resource)
  const { reason, message, problems } = verdict
  if (resource.metadata.deletionTimestamp) return beingDeleted(resource, verdict)
  if (reason === NOT_OBSERVED) return { ...(await whyUnseen(resource, controller, view)), reason }
  const own = STATES[verdict.state]
  const state = worstOf([{ state: own }, ...children])
  const remark = conditionOf(resource, STATE_CONDITIONS.suspended)?.status === 'True' ? ' (suspended)' : ''
  if (state === 'ready') return { state, summary: remark ? 'suspended' : 'ready' }

  const unready = children.filter((child) => child.state !== 'ready')
  const isShownBelow = ({ severity, reason, subject }: StoredProblem): boolean =>
    severity === 'waiting' || (reason !== RECONCILE_ERROR && unready.some((child) => contains(child, subject)))
  const isRollUp = own === 'ready' || (problems.length > 0 && problems.every(isShownBelow))
  const named = own === 'ready' ? undefined : reason
  if (isRollUp && unready.length > 0) {
    const ofPods = unready.every(({ kind }) => WORKLOAD_KINDS.some((workload) => workload.kind === kind))
    const summary = ofPods ? 'its pods are not ready' : `${unready.length} of ${children.length} parts not ready`
    return { state, summary: summary + remark, reason: named }
  }
  return { state, summary: message + remark, reason: named, cause: reason, next: nextStep(resource, verdict) }
}

function contains(node: StatusNode, subject: StoredProblem['subject']): boolean {
  return (
    (node.kind === subject?.kind && node.name === subject.name) ||
    node.children.some((child) => contains(child, subject))
  )
}

function beingDeleted(resource: Resource, { state, reason, message }: Verdict): Assessment {
  const isBlocked = STATES[state] !== 'ready' && reason !== NOT_OBSERVED
  const summary = `being deleted, and waiting for ${resource.metadata.finalizers?.join(', ')}${isBlocked ? `: ${message}` : ''}`
  const next = `If this lasts, see ${kubectl('describe', resource)}`
  return { state: state === 'stalled' ? 'failed' : 'waiting', summary, cause: 'Deleting', next }
}

function nextStep(resource: Resource, { state, problems: [first] }: Verdict): string {
  const { next, subject, field } = first ?? {}
  const { namespace } = resource.metadata
  if (next) return next
  if (state !== 'stalled') return `If this lasts, see ${kubectl('describe', resource)}`
  if (subject)
    return `Correct the ${subject.kind}: ${kubectl('edit', { kind: subject.kind, metadata: { name: subject.name, namespace } })}`
  return field ? `Correct that field: ${kubectl('edit', resource)}` : `See its Events: ${kubectl('describe', resource)}`
}
