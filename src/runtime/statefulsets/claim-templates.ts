import type { IPersistentVolumeClaim } from 'kubernetes-models/v1'
import { parseQuantity } from '../../kube/quantity.ts'
import type { Stateful } from './revisions.ts'

/** A PersistentVolumeClaim, or a template for some. */
export type ClaimLike = Pick<IPersistentVolumeClaim, 'metadata' | 'spec'>

export function templatesOf({ spec }: Stateful): ClaimLike[] {
  return spec?.volumeClaimTemplates ?? []
}

export function templateNamed(set: Stateful, { metadata }: ClaimLike): ClaimLike | undefined {
  return templatesOf(set).find((template) => template.metadata?.name === metadata?.name)
}

/** The controller names each claim with this and its pod's ordinal. */
export function claimPrefix({ metadata }: ClaimLike, set: Stateful): string {
  return `${metadata?.name}-${set.metadata.name}`
}

export function sizeOf({ spec }: ClaimLike): string | number {
  return spec?.resources?.requests?.storage ?? 0
}

export function bytesOf(claim: ClaimLike): number {
  return parseQuantity(sizeOf(claim)) ?? 0
}

export function withSize<T extends ClaimLike>(claim: T, storage: string | number): T {
  const resources = { ...claim.spec?.resources, requests: { ...claim.spec?.resources?.requests, storage } }
  return { ...claim, spec: { ...claim.spec, resources } }
}
