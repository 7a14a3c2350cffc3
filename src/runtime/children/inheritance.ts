/**
 * Takes over the fields that the operator which we replace has set.
 *
 * The server keeps a field for as long as any manager owns it, so one that we do not render would stay for ever. That
 * operator's entry is folded into ours before a child's next real change, which then drops such fields. Hand edits have
 * managers of their own, and stay.
 */
import { FIELD_MANAGER } from '../../kube/client.ts'
import {
  controllerOf,
  type FieldSet,
  type KubeObject,
  type ManagedFieldsEntry,
  type StringMap,
} from '../../kube/objects.ts'
import { isOurs, union } from './field-ownership.ts'

/**
 * The entries of whoever tied the child to its resource, by owner reference or else by labels. That needs no list of
 * names, which Go operators take from their program's file.
 */
export function inheritedEntries(live: KubeObject, adoptionLabels: StringMap = {}): ManagedFieldsEntry[] {
  const others = (live.metadata.managedFields ?? []).filter(
    ({ manager, subresource }) => manager !== FIELD_MANAGER && !subresource,
  )
  const owning = (field: string, steps: string[]): ManagedFieldsEntry[] =>
    others.filter(
      ({ fieldsV1 }) => steps.length > 0 && steps.every((step) => fieldsV1?.['f:metadata']?.[field]?.[step]),
    )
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
export function withInheritance(live: KubeObject, inherited: ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  const entries = live.metadata.managedFields ?? []
  const ours = entries.find(isOurs)
  const fieldsV1 = [ours, ...inherited].reduce<FieldSet>((all, entry) => union(all, entry?.fieldsV1 ?? {}), {})
  const folded = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
    ...ours,
    fieldsV1,
  }
  return [folded, ...entries.filter((entry) => entry !== ours && !inherited.includes(entry))]
}
