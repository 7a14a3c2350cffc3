import type { MutationContext } from 'keelson/advanced'
import {
  compareText,
  fromField,
  Job,
  type Kind,
  messageOf,
  type ObjectMeta,
  type OwnerReference,
  ReplicaSet,
  type StringMap,
} from 'keelson/kube'
import type { IEnvVar } from 'kubernetes-models/v1'

export const ATTRIBUTES = 'OTEL_RESOURCE_ATTRIBUTES'

/** What is not known until the pod exists, or runs. */
export const POD_NAME = fromField(`${ATTRIBUTES}_POD_NAME`, 'metadata.name')
export const POD_UID = fromField(`${ATTRIBUTES}_POD_UID`, 'metadata.uid')
export const NODE_NAME = fromField(`${ATTRIBUTES}_NODE_NAME`, 'spec.nodeName')

/** In the order in which they give a service its name. */
export const OWNER_KINDS = ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'CronJob', 'Job']
export const OWNED_OWNERS: Kind[] = [ReplicaSet, Job]

/** The kubelet fills this in, if the variable comes earlier in the list. */
export function referenceTo({ name }: Pick<IEnvVar, 'name'>): string {
  return `$(${name})`
}

/** The workloads that own a pod, and those that own them. One that cannot be read costs only its attributes. */
export async function ownersOf(
  { ownerReferences = [] }: ObjectMeta,
  { ownersOfOwner, warn }: MutationContext,
): Promise<OwnerReference[]> {
  const owners = [...ownerReferences]
  for (const owner of ownerReferences) {
    const { kind, name } = owner
    const readable = OWNED_OWNERS.find((candidate) => candidate.kind === kind)
    try {
      if (readable) owners.push(...(await ownersOfOwner(readable, owner)))
    } catch (error) {
      warn(`The resource attributes lack the owner of ${kind} ${name}: ${messageOf(error)}`, 'InjectionIncomplete')
    }
  }
  return owners.filter(({ kind }) => OWNER_KINDS.includes(kind))
}

export function ownerAttributes(owners: OwnerReference[], withUids = false): StringMap {
  const fields = withUids ? (['name', 'uid'] as const) : (['name'] as const)
  return Object.fromEntries(
    owners.flatMap((owner) => fields.map((field) => [`k8s.${owner.kind.toLowerCase()}.${field}`, owner[field]])),
  )
}

/** Sorted `key=value` pairs. SDKs decode percent signs, so those that a user wrote are left to them. */
export function formatAttributes(attributes: StringMap): string {
  const encode = (text: string): string => text.trim().replace(/[,=\p{Cc}]/gu, encodeURIComponent)
  return Object.entries(attributes)
    .sort(([a], [b]) => compareText(a, b))
    .map((pair) => pair.map(encode).join('='))
    .join(',')
}
