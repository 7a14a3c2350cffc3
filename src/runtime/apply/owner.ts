/**
 * The garbage collector acts on a deletion at once, and our watch of the resource may tell of it later than those of the
 * children. To tie an orphan to the resource again would have it collected, and a child made again is collected again.
 */
import { ApiError } from '../../kube/errors.ts'
import { dig } from '../../kube/json.ts'
import { describe, type KubeObject, type OwnerReference } from '../../kube/objects.ts'
import type { ApplyContext } from './context.ts'
import { refersTo } from './metadata.ts'

/** A new resource cannot have lost a child, or been in the middle of replacing one. */
export function hasPast(owner: KubeObject): boolean {
  return Number(owner.metadata.generation) > 1 || Number(dig(owner, 'status', 'observedGeneration')) > 0
}

/** Throws a conflict if the resource has been deleted, and the cache has yet to hear of it. */
export async function confirmOwner({ client, ownerKind, owner, signal, isPreview }: ApplyContext): Promise<void> {
  if (isPreview || owner.metadata.deletionTimestamp) return
  const { uid, deletionTimestamp } = (await client.get(ownerKind, owner.metadata, { signal }))?.metadata ?? {}
  if (uid !== owner.metadata.uid || deletionTimestamp)
    throw new ApiError(409, { message: `${describe(owner)} has been deleted` })
}

/** Readies a live child for a write that refers to the resource. Resolves to the child as it is then. */
export async function readyForOwner(live: KubeObject, desired: KubeObject, context: ApplyContext): Promise<KubeObject> {
  const { client, kind, owner, signal } = context
  const isOurs = ({ uid }: OwnerReference): boolean => uid === owner.metadata.uid
  const { ownerReferences: references = [], resourceVersion } = live.metadata
  if (desired.metadata.ownerReferences && !references.some(isOurs)) await confirmOwner(context)

  // A child that outlived an earlier resource of this name still refers to it, and an object may have one controller.
  const ownerReferences = references.filter((reference) => !refersTo(reference, owner) || isOurs(reference))
  if (ownerReferences.length === references.length) return live
  return client.patch(kind, live.metadata, { metadata: { resourceVersion, ownerReferences } }, { signal })
}
