import type { IPodSpec } from 'kubernetes-models/v1'
import { DaemonSet, Deployment, StatefulSet } from './kinds.ts'
import { describe, isKind, type KubeObject, type ObjectOf } from './objects.ts'

/**
 * Deployment, StatefulSet and DaemonSet.
 *
 * @example const owns = [...WORKLOAD_KINDS, Service]
 */
export const WORKLOAD_KINDS = [Deployment, StatefulSet, DaemonSet] as const
/** An object of one of those kinds that `isWorkload` accepts. */
export type Workload = ObjectOf<(typeof WORKLOAD_KINDS)[number]>

/**
 * Whether an object is a Deployment, a StatefulSet or a DaemonSet.
 *
 * @example const workloads = outcome.children.filter(isWorkload)
 */
export function isWorkload(object: KubeObject): object is Workload {
  return WORKLOAD_KINDS.some((kind) => isKind<KubeObject>(kind, object))
}

/**
 * The ConfigMaps and Secrets that a pod mounts or takes variables from.
 *
 * @example const mounted = configsOf(pod.spec).map(({ kind, name }) => `${kind} ${name}`)
 */
export function configsOf({
  containers = [],
  initContainers = [],
  volumes = [],
}: Partial<IPodSpec> = {}): { kind: string; name: string }[] {
  const all = [...containers, ...initContainers]
  const values = all.flatMap(({ env = [] }) => env.map(({ valueFrom }) => valueFrom))
  const sources = all.flatMap(({ envFrom = [] }) => envFrom)
  const projected = volumes.flatMap((volume) => volume.projected?.sources ?? [])
  const named = (kind: string, ...names: (string | undefined)[][]): { kind: string; name: string }[] =>
    [...new Set(names.flat())].flatMap((name) => (name ? [{ kind, name }] : []))
  return [
    ...named(
      'Secret',
      values.map((value) => value?.secretKeyRef?.name),
      sources.map(({ secretRef }) => secretRef?.name),
      volumes.map(({ secret }) => secret?.secretName),
      projected.map(({ secret }) => secret?.name),
    ),
    ...named(
      'ConfigMap',
      values.map((value) => value?.configMapKeyRef?.name),
      sources.map(({ configMapRef }) => configMapRef?.name),
      [...volumes, ...projected].map(({ configMap }) => configMap?.name),
    ),
  ]
}

/** What `podCounts` gives. */
export interface PodCounts {
  desired: number
  /** Pods that exist, old ones of a rollout included. */
  current: number
  ready: number
  updated: number
}

/**
 * A workload's counts of pods, under the same names for each kind.
 *
 * @example const { ready, desired } = podCounts(deployment)
 */
export function podCounts(workload: Workload): PodCounts {
  if (isDaemonSet(workload)) {
    const { desiredNumberScheduled = 0, numberReady = 0, updatedNumberScheduled = 0 } = workload.status ?? {}
    return {
      desired: desiredNumberScheduled,
      current: desiredNumberScheduled,
      ready: numberReady,
      updated: updatedNumberScheduled,
    }
  }
  const { replicas = 0, readyReplicas = 0, updatedReplicas = 0 } = workload.status ?? {}
  return { desired: workload.spec?.replicas ?? 1, current: replicas, ready: readyReplicas, updated: updatedReplicas }
}

/**
 * Whether the latest spec has rolled out: every pod is new and ready, and no old one remains.
 *
 * @example const isUp = outcome.children.filter(isWorkload).every(isRolledOut)
 */
export function isRolledOut(workload: Workload): boolean {
  const { desired, current, ready, updated } = podCounts(workload)
  const observed = workload.status?.observedGeneration === workload.metadata.generation
  // Under OnDelete, old pods stay until somebody deletes them, and that is what was asked for.
  const manual = isDaemonSet(workload) && workload.spec?.updateStrategy?.type === 'OnDelete'
  return observed && current === desired && ready === desired && (manual || updated === desired)
}

/**
 * What a Deployment says when it cannot make its pods, or has given up waiting for them.
 *
 * @example const cause = stuckReason(deployment) ?? 'rolling out'
 */
export function stuckReason(workload: Workload): string | undefined {
  const conditions = isKind(Deployment, workload as KubeObject) ? (workload.status?.conditions ?? []) : []
  return conditions.find(
    ({ type, status, reason }) =>
      (type === 'ReplicaFailure' && status === 'True') || reason === 'ProgressDeadlineExceeded',
  )?.message
}

/**
 * How far a rollout has come, and what holds it up, as a sentence for a condition.
 *
 * @param cause is told unless the workload gives one itself
 *
 * @example const message = outcome.children.filter(isWorkload).map((one) => describeRollout(one)).join('; ')
 */
export function describeRollout(workload: Workload, cause?: string): string {
  const { desired, ready, updated } = podCounts(workload)
  const counts = `${describe(workload)} has ${ready} of ${desired} pods ready and ${updated} up to date`
  return [counts, stuckReason(workload) ?? cause].filter(Boolean).join(': ')
}

function isDaemonSet(workload: KubeObject): workload is ObjectOf<typeof DaemonSet> {
  return isKind(DaemonSet, workload)
}
