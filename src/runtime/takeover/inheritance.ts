/**
 * Takes over the fields that the operator which we replace has set, or the tool that has restored a child from a backup.
 *
 * The server keeps a field for as long as any manager owns it, so one that we do not render would stay for ever. That
 * manager's entry is folded into ours before a child's next real change, which then drops such fields. Hand edits have
 * managers of their own, and stay.
 */
import { programOf } from '../../kube/connection.ts'
import {
  controllerOf,
  type FieldSet,
  type KubeObject,
  type ManagedFieldsEntry,
  type StringMap,
} from '../../kube/objects.ts'
import { isWorkload } from '../../kube/workloads.ts'
import type { ApplyContext } from '../apply/context.ts'
import { isApplyBy, union } from '../apply/field-ownership.ts'
import {
  asksForRelease,
  HASH_ANNOTATION,
  HELD_ANNOTATION,
  hashOf,
  heldHash,
  isManaged,
  makerOf,
  OWNER_ANNOTATION,
  OWNER_UID_LABEL,
  ownerOf,
  withOwner,
} from '../apply/metadata.ts'
import { policyOf } from '../controller/child-policy.ts'

/** The fields of these cannot be told from what their users and the cluster have put there, or cannot be removed. */
const KEEP_OLD_FIELDS = ['PersistentVolumeClaim', 'CustomResourceDefinition', 'Namespace']

const RESTARTED_AT = 'f:kubectl.kubernetes.io/restartedAt'

/** Whether the previous manager's fields go with the next apply of this child. */
export function losesOldFields(live: KubeObject, rendered: KubeObject, owner: KubeObject, labels?: StringMap): boolean {
  if (inheritedEntries(live, labels).length === 0 || heldHash(rendered) !== undefined) return false
  if (KEEP_OLD_FIELDS.includes(rendered.kind) || policyOf(rendered).generated) return false
  // A restore gives the resource another UID, which alone is no change.
  const earlier = { ...owner, metadata: { ...owner.metadata, uid: live.metadata.labels?.[OWNER_UID_LABEL] } }
  // An adoption changes as little as it can, unless it is going to restart the pods anyway.
  const isRealChange = isManaged(live)
    ? hashOf(live) !== hashOf(withOwner(rendered, earlier, makerOf(live)))
    : isWorkload(rendered) && rendered.spec?.template !== undefined
  return isRealChange || asksForRelease(owner)
}

/** Folds that operator's entries into ours, and resolves to the object as it then is. */
export async function inheritFields(
  cached: KubeObject,
  labels: StringMap | undefined,
  { client, kind, store, signal }: ApplyContext,
): Promise<KubeObject> {
  // The cache trims managedFields, and the patch has to state them whole.
  const live = await client.get(kind, cached.metadata, { signal })
  if (!live) return cached
  const metadata = {
    resourceVersion: live.metadata.resourceVersion,
    managedFields: withInheritance(live, inheritedEntries(live, labels), programOf(client)),
    // If the apply does not follow, the next reconcile must make it, and whole: it would remove any part that it left out.
    annotations: { [HASH_ANNOTATION]: null, [HELD_ANNOTATION]: null },
  }
  const patched = await client.patch(kind, live.metadata, { metadata }, { signal })
  if (ownerOf(patched)) store.recordWrite(patched)
  return patched
}

/**
 * The entries of whoever tied the child to its resource, by owner reference or else by labels. That needs no list of
 * names, which Go operators take from their program's file. Whoever else has set our annotation has restored the child.
 */
export function inheritedEntries(live: KubeObject, adoptionLabels?: StringMap): ManagedFieldsEntry[] {
  const others = (live.metadata.managedFields ?? []).filter(
    ({ manager, subresource }) => manager !== makerOf(live) && !subresource,
  )
  const owning = (field: string, steps: string[]): ManagedFieldsEntry[] =>
    others.filter(
      ({ fieldsV1 }) => steps.length > 0 && steps.every((step) => fieldsV1?.['f:metadata']?.[field]?.[step]),
    )
  const restorers = owning('f:annotations', [`f:${OWNER_ANNOTATION}`])
  if (restorers.length > 0 || !adoptionLabels) return restorers
  const uid = controllerOf(live)?.uid
  const byReference = owning('f:ownerReferences', uid ? [`k:${JSON.stringify({ uid })}`] : [])
  // Users label their own objects too, and theirs are written by kubectl or Helm.
  const byLabels = owning(
    'f:labels',
    Object.keys(adoptionLabels).map((key) => `f:${key}`),
  ).filter(({ manager = '' }) => !/^(kubectl|helm)/.test(manager))
  const managers = (byReference.length > 0 ? byReference : byLabels).map(({ manager }) => manager)
  return others.filter(({ manager }) => managers.includes(manager))
}

/** The live `managedFields` with those entries folded into ours. */
function withInheritance(live: KubeObject, inherited: ManagedFieldsEntry[], manager: string): ManagedFieldsEntry[] {
  const entries = live.metadata.managedFields ?? []
  const ours = entries.find(isApplyBy(manager))
  const fieldsV1 = [ours, ...inherited].reduce<FieldSet>((all, entry) => union(all, entry?.fieldsV1 ?? {}), {})
  // An apply without it would restart the pods once more.
  delete fieldsV1['f:spec']?.['f:template']?.['f:metadata']?.['f:annotations']?.[RESTARTED_AT]
  const folded = {
    manager,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
    ...ours,
    fieldsV1,
  }
  return [folded, ...entries.filter((entry) => entry !== ours && !inherited.includes(entry))]
}
