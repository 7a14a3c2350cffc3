import { isRecord } from './json.ts'

/**
 * What the server makes of a JSON merge patch: maps merge, null removes, and all else replaces.
 *
 * @example mergePatched({ a: 1, b: 2 }, { b: null }) // { a: 1 }
 */
export function mergePatched<T>(target: T, patch: unknown): T {
  if (!isRecord(patch)) return patch as T
  const merged = new Map(Object.entries(isRecord(target) ? target : {}))
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key)
    else merged.set(key, mergePatched(merged.get(key), value))
  }
  return Object.fromEntries(merged) as T
}

/** The merge patch that states all of `next`, and removes what `previous` had beside it. */
export function mergePatchTo(next: unknown, previous: unknown): unknown {
  if (!isRecord(next) || !isRecord(previous)) return next
  const before = new Map(Object.entries(previous))
  return Object.fromEntries([
    ...[...before.keys()].map((key) => [key, null]),
    ...Object.entries(next).map(([key, value]) => [key, mergePatchTo(value, before.get(key))]),
  ])
}
