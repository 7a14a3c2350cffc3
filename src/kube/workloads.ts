import type { IPodSpec } from 'kubernetes-models/v1'
import { dig } from './json.ts'
import { DaemonSet, Deployment, StatefulSet } from './kinds.ts'
import { isKind, type KubeObject, type ObjectOf } from './objects.ts'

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
 * @example const workloads = result.children.filter(isWorkload)
 */
export function isWorkload(object: KubeObject): object is Workload {
  return WORKLOAD_KINDS.some((kind) => isKind<KubeObject>(kind, object))
}

/**
 * The ConfigMaps and Secrets that a pod mounts or takes variables from.
 *
 * @example const mounted = configsOf(pod.spec).map(({ kind, name }) => `${kind} ${name}`)
 */
export function configsOf(pod: Partial<IPodSpec> = {}): { kind: string; name: string }[] {
  return referencesOf(pod).map(({ kind, name }) => ({ kind, name }))
}

/** Like `configsOf`. A pod starts without one that is optional wherever it is named. */
export function referencesOf({
  containers = [],
  initContainers = [],
  volumes = [],
}: Partial<IPodSpec> = {}): { kind: string; name: string; optional: boolean }[] {
  const all = [...containers, ...initContainers]
  const values = all.flatMap(({ env = [] }) => env.map(({ valueFrom }) => valueFrom))
  const sources = all.flatMap(({ envFrom = [] }) => envFrom)
  const projected = volumes.flatMap((volume) => volume.projected?.sources ?? [])
  const named = (kind: string, ...lists: ({ name?: string; optional?: boolean } | undefined)[][]) => {
    const optional = new Map<string, boolean>()
    for (const one of lists.flat())
      if (one?.name) optional.set(one.name, one.optional === true && optional.get(one.name) !== false)
    return [...optional].map(([name, isOptional]) => ({ kind, name, optional: isOptional }))
  }
  return [
    ...named(
      'Secret',
      values.map((value) => value?.secretKeyRef),
      sources.map(({ secretRef }) => secretRef),
      volumes.map(({ secret }) => ({ name: secret?.secretName, optional: secret?.optional })),
      projected.map(({ secret }) => secret),
    ),
    ...named(
      'ConfigMap',
      values.map((value) => value?.configMapKeyRef),
      sources.map(({ configMapRef }) => configMapRef),
      [...volumes, ...projected].map(({ configMap }) => configMap),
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
 * @example const isUp = result.children.filter(isWorkload).every(isRolledOut)
 */
export function isRolledOut(workload: Workload): boolean {
  const { desired, current, ready, updated } = podCounts(workload)
  const observed = workload.status?.observedGeneration === workload.metadata.generation
  // Under OnDelete, and below a partition, old pods stay because that is what was asked for.
  const strategy = dig(workload, 'spec', 'updateStrategy')
  const mayStayOld =
    dig(strategy, 'type') === 'OnDelete' ? desired : Number(dig(strategy, 'rollingUpdate', 'partition') ?? 0)
  return observed && current === desired && ready === desired && updated >= desired - mayStayOld
}

function isDaemonSet(workload: KubeObject): workload is ObjectOf<typeof DaemonSet> {
  return isKind(DaemonSet, workload)
}
