import { dig, isRecord } from '../../kube/json.ts'
import type { FieldSet, KubeObject } from '../../kube/objects.ts'
import { containsValues, isApplyBy, union } from '../../runtime/apply/field-ownership.ts'
import { itemsByStep, stepFinder } from '../../runtime/apply/list-steps.ts'
import { makerOf } from '../../runtime/apply/metadata.ts'

/** Who owns what below one place in an object. */
interface Owners {
  ours?: FieldSet
  theirs?: FieldSet
}

/**
 * What our server-side apply would make of an object, less the server's defaults. One dry run cannot build on another,
 * so this stands in where an apply follows an earlier write.
 */
export function appliedLocally<T extends KubeObject>(live: T, desired: T): T {
  const entries = live.metadata.managedFields ?? []
  const isOurs = isApplyBy(makerOf(desired))
  const theirs = entries
    .filter((entry) => !isOurs(entry))
    .reduce<FieldSet>((all, { fieldsV1 = {} }) => union(all, fieldsV1), {})
  return merged(live, desired, { ours: entries.find(isOurs)?.fieldsV1, theirs }) as T
}

function merged(live: unknown, desired: unknown, owners: Owners): unknown {
  const { ours, theirs } = owners
  if (desired === undefined && !(ours && theirs)) return ours ? undefined : live
  const steps = Object.keys({ ...ours, ...theirs }).filter((step) => step !== '.')
  if (steps.length === 0 && (ours || theirs || !isRecord(desired)))
    return desired === undefined || isStoredFormOf(live, desired) ? live : desired
  if (Array.isArray(live)) return mergedItems(live, Array.isArray(desired) ? desired : [], owners)
  if (!isRecord(live)) return desired
  return Object.fromEntries(
    Object.keys({ ...live, ...(isRecord(desired) && desired) })
      .map((key) => [key, merged(live[key], dig(desired, key), below(owners, `f:${key}`))])
      .filter(([, value]) => value !== undefined),
  )
}

function mergedItems(live: unknown[], desired: unknown[], owners: Owners): unknown[] {
  const stepOf = stepFinder({ ...owners.ours, ...owners.theirs })
  const [liveItems, desiredItems] = [itemsByStep(live, stepOf), itemsByStep(desired, stepOf)]
  const stated = desired.map((item) => {
    const step = stepOf(item)
    const was = step && liveItems.get(step)
    return step && was ? merged(was, item, below(owners, step)) : item
  })
  const others = live.filter((item) => {
    const step = stepOf(item)
    return step !== undefined && owners.theirs?.[step] && !desiredItems.has(step)
  })
  return [...stated, ...others]
}

/** The server rewrites quantities, and completes a variable's source though that is owned whole. */
function isStoredFormOf(live: unknown, desired: unknown): boolean {
  if (!isRecord(live) || !isRecord(desired)) return !Array.isArray(live) && containsValues(live, desired)
  const added = Object.keys(live).filter((key) => !(key in desired) && key !== 'apiVersion' && key !== 'divisor')
  return added.length === 0 && Object.entries(desired).every(([key, value]) => isStoredFormOf(live[key], value))
}

function below({ ours, theirs }: Owners, step: string): Owners {
  return { ours: ours?.[step], theirs: theirs?.[step] }
}
