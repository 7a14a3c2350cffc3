/**
 * Finds the way through when a live object makes a valid apply invalid.
 *
 * Force takes over the fields that we set, but not a field that excludes ours: a second port of the same name, a probe
 * of another type. Removing that field by itself would often be invalid too, so we take over its ownership instead,
 * and the next apply drops it in the same write that restores ours.
 */
import type { ApiError } from '../../kube/errors.ts'
import { dig, isRecord } from '../../kube/json.ts'
import type { FieldSet, KubeObject, ManagedFieldsEntry } from '../../kube/objects.ts'
import { isApplyBy, union } from './field-ownership.ts'
import { itemsByStep, stepFinder } from './list-steps.ts'
import { makerOf } from './metadata.ts'

/** Such as `spec.ports.name`. The server's indexes count in the merged object, which we never see. */
export function refusedFields(refusal: ApiError): string[] {
  return refusal.causes.flatMap(({ field }) => (field ? [field.replace(/\[[^\]]*\]/g, '')] : []))
}

/** The live `managedFields` with the fields in our way moved to our entry, or undefined if none is found. */
export function takeOverConflicts(
  live: KubeObject,
  desired: KubeObject,
  refusal: ApiError,
): ManagedFieldsEntry[] | undefined {
  const entries = live.metadata.managedFields ?? []
  const owned = entries.reduce<FieldSet>((all, { fieldsV1 = {} }) => union(all, fieldsV1), {})
  const find = (search: Search): string[][] =>
    [...new Set(refusedFields(refusal))].flatMap((field) => [
      ...conflicts({ desired, live, owned, steps: [] }, field.split('.'), search),
    ])
  const swapped = find('swapped')
  const found = swapped.length > 0 ? swapped : find('neighbours')
  if (found.length === 0) return undefined

  const ours = entries.find(isApplyBy(makerOf(desired))) ?? {
    manager: makerOf(desired),
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
  }
  const taken = fieldSetOf(found)
  const others = entries
    .filter((entry) => entry !== ours)
    .map((entry) => ({ ...entry, fieldsV1: entry.fieldsV1 && without(entry.fieldsV1, taken) }))
  return [{ ...ours, fieldsV1: union(ours.fieldsV1 ?? {}, taken) }, ...others]
}

/** First look only where a field of ours has given way to another, and only then at all that others set nearby. */
type Search = 'swapped' | 'neighbours'

/** One place in the object, as we want it, as it is, and as anyone owns it. */
interface Place<T = unknown> {
  desired: T
  live: T
  owned: FieldSet
  steps: string[]
}

function* conflicts(place: Place, field: string[], search: Search): Generator<string[]> {
  const { desired, live } = place
  if (Array.isArray(desired) && Array.isArray(live)) yield* inList({ ...place, desired, live }, field, search)
  else if (isRecord(desired) && isRecord(live)) yield* inMap({ ...place, desired, live }, field, search)
}

function* inList(
  { desired, live, owned, steps }: Place<unknown[]>,
  field: string[],
  search: Search,
): Generator<string[]> {
  const stepOf = stepFinder(owned)
  const desiredItems = itemsByStep(desired, stepOf)
  const ourValues = new Set(desired.map((item) => dig(item, ...field)))
  for (const liveItem of live) {
    const step = stepOf(liveItem)
    if (step === undefined) continue
    const wanted = desiredItems.get(step)
    if (wanted) {
      yield* conflicts(
        { desired: wanted, live: liveItem, owned: owned[step] ?? {}, steps: [...steps, step] },
        field,
        search,
      )
    } else if (field.length <= 1) {
      const repeatsOurs = ourValues.has(dig(liveItem, ...field))
      if (repeatsOurs || search === 'neighbours') yield [...steps, step]
    }
  }
}

function* inMap(
  { desired, live, owned, steps }: Place<Record<string, unknown>>,
  field: string[],
  search: Search,
): Generator<string[]> {
  const [next, ...rest] = field
  if (field.length <= 1 && steps.length > 0) {
    const suspect = search === 'neighbours' || Object.keys(desired).some((key) => !(key in live))
    for (const key of Object.keys(live).filter((name) => !(name in desired))) {
      // The refused field itself may be a default that nobody owns, such as rollingUpdate beside Recreate.
      if (key === next || (suspect && owned[`f:${key}`])) yield [...steps, `f:${key}`]
    }
  }
  if (next === undefined) return
  const step = `f:${next}`
  yield* conflicts(
    { desired: desired[next], live: live[next], owned: owned[step] ?? {}, steps: [...steps, step] },
    rest,
    search,
  )
}

function fieldSetOf(paths: string[][]): FieldSet {
  const root: FieldSet = {}
  for (const steps of paths) {
    let fields = root
    for (const step of steps) {
      fields[step] ??= {}
      fields = fields[step]
    }
  }
  return root
}

/** Also removes the branches that this empties, since an empty branch would claim its whole field. */
function without(fields: FieldSet, taken: FieldSet): FieldSet {
  const isEmpty = (some: FieldSet): boolean => Object.keys(some).length === 0
  const kept = Object.entries(fields).flatMap(([step, below]) => {
    const takenBelow = taken[step]
    if (!takenBelow) return [[step, below]]
    if (isEmpty(takenBelow)) return []
    const rest = without(below, takenBelow)
    return isEmpty(rest) && !isEmpty(below) ? [] : [[step, rest]]
  })
  return Object.fromEntries(kept)
}
