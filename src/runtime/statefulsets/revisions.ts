/** How the StatefulSet controller tells its pods apart, and which of them it means to update. */
import type { Pod, StatefulSet } from '../../kube/kinds.ts'
import type { KubeObject, ObjectOf } from '../../kube/objects.ts'

export type Stateful = ObjectOf<typeof StatefulSet>

export const REVISION_LABEL = 'controller-revision-hash'

/** The number at the end of a pod's or a claim's name, if the rest is `prefix`. */
export function ordinalOf({ metadata: { name } }: KubeObject, prefix: string): number | undefined {
  const digits = name.startsWith(`${prefix}-`) ? name.slice(prefix.length + 1) : ''
  return /^\d+$/.test(digits) ? Number(digits) : undefined
}

/** The place of an ordinal among the replicas, from 0. Undefined for one that the set is scaled down from. */
export function placeOf(ordinal: number | undefined, { spec }: Stateful): number | undefined {
  const place = (ordinal ?? -1) - (spec?.ordinals?.start ?? 0)
  return place >= 0 && place < (spec?.replicas ?? 1) ? place : undefined
}

export function placeOfPod(pod: Pod, set: Stateful): number | undefined {
  return placeOf(ordinalOf(pod, set.metadata.name), set)
}

export function revisionOf({ metadata }: Pod): string | undefined {
  return metadata.labels?.[REVISION_LABEL]
}

/** Whether the pod is due to be made anew from the latest template. Below a partition it is not. */
export function isOutdated(pod: Pod, set: Stateful): boolean {
  const { spec, status } = set
  const isDue = (placeOfPod(pod, set) ?? -1) >= (spec?.updateStrategy?.rollingUpdate?.partition ?? 0)
  return isDue && status?.updateRevision !== undefined && revisionOf(pod) !== status.updateRevision
}

/** Whether the pod was made before the set gained a claim template. A pod's volumes cannot change. */
export function lacksClaims({ metadata, spec }: Pod, set: Stateful): boolean {
  const claimOf = (volume?: string): string | undefined =>
    spec?.volumes?.find(({ name }) => name === volume)?.persistentVolumeClaim?.claimName
  const volumes = set.spec?.volumeClaimTemplates?.map((template) => template.metadata?.name) ?? []
  return volumes.some((volume) => claimOf(volume) !== `${volume}-${metadata.name}`)
}
