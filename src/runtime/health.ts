import type { IContainerStatus } from 'kubernetes-models/v1'
import type { Client } from '../kube/client.ts'
import { ignoring } from '../kube/errors.ts'
import { Deployment, Pod } from '../kube/kinds.ts'
import { groupKind, isKind, type KubeObject } from '../kube/objects.ts'
import { formatSelector } from '../kube/selectors.ts'
import { isRolledOut, isWorkload, podCounts, WORKLOAD_KINDS, type Workload } from '../kube/workloads.ts'
import { isObserved, type Resource } from './api/kind.ts'
import { OWNER_UID_LABEL } from './children/marks.ts'
import type { Controller } from './controller.ts'
import { WARNING_CONDITION } from './status.ts'

/** One node of the tree from a resource through its workloads to the pods that hold it back. */
export interface Health {
  kind: string
  namespace?: string
  name: string
  /** `failed` will not pass without somebody's help, and `waiting` may. */
  state: 'ready' | 'waiting' | 'failed'
  summary: string
  warnings: string[]
  children: Health[]
}

type Verdict = Pick<Health, 'state' | 'summary'>

/**
 * Reads each resource's workloads and pods, and says how it is doing.
 *
 * @param controllers those of the children that are resources themselves
 */
export async function assessHealth(
  client: Client,
  controller: Controller,
  resources: Resource[],
  controllers: Controller[] = [],
): Promise<Health[]> {
  if (resources.length === 0) return []
  const namespaces = new Set(resources.map(({ metadata }) => metadata.namespace))
  const scope = { namespace: namespaces.size === 1 ? [...namespaces][0] : undefined, labelSelector: OWNER_UID_LABEL }
  const owned = WORKLOAD_KINDS.filter((kind) => controller.owns.some((other) => other.kind === kind.kind))
  const lists = await Promise.all(owned.map((kind) => client.list<KubeObject>(kind, scope)))
  const workloads = lists.flatMap(({ items }) => items).filter(isWorkload)
  const nested = await Promise.all(
    controllers
      .filter((other) => controller.owns.some((kind) => groupKind(kind) === groupKind(other.for)))
      .map(async (other) => ({ other, list: await client.list(other.for, scope).catch(ignoring(403, 404)) })),
  )
  return Promise.all(
    resources.map(async (resource) => {
      const isOwn = ({ metadata }: KubeObject): boolean => metadata.labels?.[OWNER_UID_LABEL] === resource.metadata.uid
      const children = await Promise.all([
        ...workloads.filter(isOwn).map((workload) => workloadHealth(client, workload)),
        ...nested.map(({ other, list }) => assessHealth(client, other, list?.items.filter(isOwn) ?? [], controllers)),
      ]).then((nodes) => nodes.flat())
      const warnings = resource.status?.conditions
        ?.filter(({ type, status }) => type === WARNING_CONDITION && status === 'True')
        .flatMap(({ message }) => message.split('\n'))
      return { ...node(resource, resourceVerdict(controller, resource, children), children), warnings: warnings ?? [] }
    }),
  )
}

/** Without the resources that are shown under another. */
export function topmost(trees: Health[]): Health[] {
  const idOf = ({ kind, namespace, name }: Health): string => `${kind}/${namespace}/${name}`
  const nested = new Set(trees.flatMap(({ children }) => children.map(idOf)))
  return trees.filter((tree) => !nested.has(idOf(tree)))
}

function node({ kind, metadata: { namespace, name } }: KubeObject, verdict: Verdict, children: Health[] = []): Health {
  return { kind, namespace, name, ...verdict, warnings: [], children }
}

function resourceVerdict(controller: Controller, resource: Resource, workloads: Health[]): Verdict {
  const { metadata, status } = resource
  const ready = status?.conditions?.find(({ type }) => type === 'Ready')
  const unmanaged = controller.isUnmanaged?.(resource)
  if (metadata.deletionTimestamp) {
    const cause = ready?.status === 'False' ? `: ${ready.message}` : ''
    return { state: 'waiting', summary: `being deleted, held by ${metadata.finalizers?.join(', ')}${cause}` }
  }
  if (!unmanaged && !isObserved(resource)) {
    return {
      state: 'waiting',
      summary: 'the operator has not seen the latest change. If this lasts, check that it is running',
    }
  }
  const suspended = status?.conditions?.some(({ type, status }) => type === 'Suspended' && status === 'True')
  if (suspended) return { state: worstOf(workloads), summary: 'suspended' }
  if (!unmanaged && ready?.status !== 'True') {
    const pending =
      ready?.status === 'Unknown' ||
      ready?.reason === 'InProgress' ||
      status?.conditions?.some((condition) => condition.type === 'Pending' && condition.status === 'True')
    return {
      state: pending && worstOf(workloads) !== 'failed' ? 'waiting' : 'failed',
      summary: ready?.message ?? 'the status has no Ready condition',
    }
  }
  const state = worstOf(workloads)
  return {
    state,
    summary: `${state === 'ready' ? 'ready' : 'its pods are not ready'}${unmanaged ? ' (unmanaged)' : ''}`,
  }
}

function worstOf(nodes: Health[]): Health['state'] {
  return (['failed', 'waiting'] as const).find((state) => nodes.some((health) => health.state === state)) ?? 'ready'
}

async function workloadHealth(client: Client, workload: Workload): Promise<Health> {
  const { desired, ready, updated } = podCounts(workload)
  const counts = `${ready}/${desired} pods ready`
  if (isRolledOut(workload)) return node(workload, { state: 'ready', summary: counts })

  const labelSelector = formatSelector(workload.spec?.selector ?? {})
  const { items } = await client.list(Pod, { namespace: workload.metadata.namespace, labelSelector })
  const pods = items.map((pod) => node(pod, podVerdict(pod))).filter(({ state }) => state !== 'ready')
  const summary = [counts, updated < desired && `${updated} up to date`, stuckReason(workload)]
    .filter(Boolean)
    .join(', ')
  return node(workload, { state: worstOf(pods) === 'failed' ? 'failed' : 'waiting', summary }, pods)
}

/** What a Deployment says when it cannot make its pods, or has given up waiting for them. */
export function stuckReason(workload: Workload): string | undefined {
  const conditions = isKind(Deployment, workload as KubeObject) ? (workload.status?.conditions ?? []) : []
  return conditions.find(
    ({ type, status, reason }) =>
      (type === 'ReplicaFailure' && status === 'True') || reason === 'ProgressDeadlineExceeded',
  )?.message
}

export function podVerdict({ metadata, status = {} }: Pod): Verdict {
  const unmet = (type: string): string | undefined =>
    status.conditions?.find((condition) => condition.type === type && condition.status === 'False')?.message
  if (metadata.deletionTimestamp) return { state: 'waiting', summary: 'terminating' }
  if (status.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True'))
    return { state: 'ready', summary: 'ready' }
  if (unmet('PodScheduled')) return { state: 'waiting', summary: `cannot be scheduled: ${unmet('PodScheduled')}` }
  const trouble = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])]
    .map(containerTrouble)
    .find(Boolean)
  if (trouble) return { state: 'failed', summary: trouble }
  if (status.phase === 'Failed') return { state: 'failed', summary: status.message ?? 'failed' }
  return { state: 'waiting', summary: status.phase === 'Running' ? 'running, and not ready yet' : 'starting' }
}

function containerTrouble({ name, state: { waiting, terminated } = {} }: IContainerStatus): string | undefined {
  if (terminated?.exitCode) return `container ${name} exited with code ${terminated.exitCode}`
  if (!waiting?.reason || ['ContainerCreating', 'PodInitializing'].includes(waiting.reason)) return undefined
  return `container ${name}: ${waiting.reason}${waiting.message ? ` (${waiting.message})` : ''}`
}
