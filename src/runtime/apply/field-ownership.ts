/**
 * Reads the server's record of who set which field.
 *
 * Whoever changes or removes a field takes it out of our entry. So a child is still as we applied it exactly when our
 * entry still contains every field that we render, whatever the server has defaulted or rewritten, and that is known
 * from the cache alone, after a restart too.
 */
import { KEELSON } from '../../kube/connection.ts'
import { dig, isRecord, type Path, valueAt } from '../../kube/json.ts'
import type { FieldSet, KubeObject, ManagedFieldsEntry } from '../../kube/objects.ts'
import { parseQuantity } from '../../kube/quantity.ts'
import { itemsByStep, stepFinder } from './list-steps.ts'
import { makerOf } from './metadata.ts'

/** It is the same in every program, since a resource does not say whose it is. */
export const MIGRATION_MANAGER = KEELSON

export function isApplyBy(name: string): (entry: ManagedFieldsEntry) => boolean {
  return ({ manager, operation, subresource }) => manager === name && operation === 'Apply' && !subresource
}

export function ourFields(live: KubeObject, manager = makerOf(live)): FieldSet | undefined {
  return live.metadata.managedFields?.find(isApplyBy(manager))?.fieldsV1
}

/**
 * Whether the field at `path` is ours, and so would be removed by an apply that leaves it out.
 *
 * @example const isOurs = ownsField(live, ['data', 'ca.crt'])
 */
export function ownsField(live: KubeObject, path: Path): boolean {
  let [fields, value]: [FieldSet | undefined, unknown] = [ourFields(live), live]
  for (const key of path) {
    value = valueAt(value, [key])
    const step = typeof key === 'number' ? fields && stepFinder(fields)(value) : `f:${key}`
    fields = step === undefined ? undefined : fields?.[step]
  }
  return fields !== undefined
}

/**
 * Whether `migrate` stored this field of a resource, and nobody else has set it. Unlike a default from admission, such a
 * field stays when a server-side apply removes those around it.
 *
 * @example const isLeft = isLeftByMigration(resource, 'spec', 'to')
 */
export function isLeftByMigration({ metadata }: KubeObject, ...keys: string[]): boolean {
  const owners = (metadata.managedFields ?? []).filter(({ fieldsV1 }) =>
    dig(fieldsV1, ...keys.map((key) => `f:${key}`)),
  )
  return (
    owners.length > 0 && owners.every((entry) => entry.manager === MIGRATION_MANAGER && entry.operation !== 'Apply')
  )
}

export function ownsEveryField(live: KubeObject, desired: KubeObject, manager?: string): boolean {
  const fields = ourFields(live, manager)
  // The server records no owner for what identifies an object.
  const { apiVersion: _version, kind: _kind, metadata, ...content } = desired
  const { name: _name, namespace: _namespace, ...ownedMetadata } = metadata
  return fields !== undefined && covers(fields, { metadata: ownedMetadata, ...content }, live)
}

function covers(fields: FieldSet | undefined, desired: unknown, live: unknown): boolean {
  if (!fields) return isEmpty(desired)
  // A leaf is usually a value owned whole. But a map entry looks the same once all of its fields have been taken.
  if (isLeaf(fields)) return !isRecord(desired) || containsValues(live, desired)
  if (Array.isArray(desired)) {
    const stepOf = stepFinder(fields)
    const liveItems = itemsByStep(live, stepOf)
    return desired.every((item) => {
      const step = stepOf(item)
      return step !== undefined && covers(fields[step], item, liveItems.get(step))
    })
  }
  return (
    isRecord(desired) &&
    Object.entries(desired).every(([key, value]) => covers(fields[`f:${key}`], value, dig(live, key)))
  )
}

function isLeaf(fields: FieldSet): boolean {
  return Object.keys(fields).every((step) => step === '.')
}

function isEmpty(value: unknown): boolean {
  return Array.isArray(value)
    ? value.length === 0
    : isRecord(value)
      ? Object.values(value).every(isEmpty)
      : value == null
}

/** The server leaves out zero values and adds defaults, so neither counts as a difference. */
export function containsValues(live: unknown, desired: unknown): boolean {
  if (typeof desired !== 'object' || desired === null)
    return desired === live || (!desired && live === undefined) || isSameQuantity(live, desired)
  if (Array.isArray(desired) && desired.length !== (Array.isArray(live) ? live.length : 0)) return false
  return Object.entries(desired).every(([key, value]) =>
    containsValues((live as Record<string, unknown> | undefined)?.[key], value),
  )
}

/** The server writes a quantity as text, in its own canonical form. */
function isSameQuantity(live: unknown, desired: unknown): boolean {
  const amount = typeof live === 'string' ? parseQuantity(live) : undefined
  return amount !== undefined && amount === parseQuantity(String(desired))
}

export function union(a: FieldSet, b: FieldSet): FieldSet {
  const merged = { ...a }
  for (const [step, below] of Object.entries(b)) merged[step] = union(a[step] ?? {}, below)
  return merged
}

/** An autoscaler has the name of whatever program a distribution runs it in, so it is known by not being one of these. */
const HAND_TOOLS = /^(kubectl|oc|k9s)\b/

/**
 * Whether an autoscaler that targets the workload itself was the last to set its replicas.
 *
 * @example const setsReplicas = !isAutoscaled(live)
 */
export function isAutoscaled(live: KubeObject): boolean {
  return (live.metadata.managedFields ?? []).some(
    ({ manager = '', subresource, fieldsV1 }) =>
      subresource === 'scale' && !HAND_TOOLS.test(manager) && fieldsV1?.['f:spec']?.['f:replicas'],
  )
}

/** What others have added to a workload's pod spec, such as `containers[app].env[DEBUG] (kubectl-edit)`. */
export function foreignPodFields(live: KubeObject, inherited: ManagedFieldsEntry[]): string[] {
  const podSpec = (fields?: FieldSet): FieldSet => fields?.['f:spec']?.['f:template']?.['f:spec'] ?? {}
  // The server copies serviceAccountName to this older field, in the name of whoever set that.
  const ours = { ...podSpec(ourFields(live)), 'f:serviceAccount': {} }
  const others = (live.metadata.managedFields ?? []).filter((entry) => !inherited.includes(entry))
  return others.flatMap(({ manager, fieldsV1 }) =>
    [...missingFrom(ours, podSpec(fieldsV1), '')].map((path) => `${path.slice(1)} (${manager})`),
  )
}

function* missingFrom(ours: FieldSet, theirs: FieldSet, at: string): Generator<string> {
  for (const [step, below] of Object.entries(theirs)) {
    if (step === '.') continue
    const name = step.startsWith('k:') ? `[${Object.values(JSON.parse(step.slice(2))).join('/')}]` : `.${step.slice(2)}`
    const shared = ours[step]
    if (shared) yield* missingFrom(shared, below, at + name)
    else yield at + name
  }
}
