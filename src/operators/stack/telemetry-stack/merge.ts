import { dig, isRecord, type Path, valueAt } from 'keelson/kube'

/** The fields by which an item of a list is known. A mount has a name too, but may repeat it. */
const ITEM_KEYS = ['mountPath', 'targetPath', 'tenantName', 'name']

/**
 * A JSON merge patch in which an override adds to a list of named items, such as variables or volumes, so that adding
 * one does not undo the wiring. It replaces an item of the same name whole, and any other list, and `[]` empties one.
 */
export function merged(base: unknown, override: unknown): unknown {
  if (override === undefined) return base
  if (Array.isArray(base) && Array.isArray(override)) return mergedLists(base, override)
  if (!isRecord(override)) return override
  const names = [...new Set([...Object.keys(isRecord(base) ? base : {}), ...Object.keys(override)])]
  return Object.fromEntries(
    names
      .filter((name) => dig(override, name) !== null)
      .map((name) => [name, merged(dig(base, name), dig(override, name))]),
  )
}

function mergedLists(base: unknown[], override: unknown[]): unknown[] {
  const key = ITEM_KEYS.find((candidate) => base.every((item) => dig(item, candidate) !== undefined))
  if (!key || override.length === 0) return override
  return [...base.filter((item) => !override.some((other) => dig(other, key) === dig(item, key))), ...override]
}

/** Where a place in the result of `merged` is in the override, whose items come last in a list. */
export function pathInOverride(path: Path, result: unknown, override: unknown): Path {
  const steps: (string | number)[] = []
  for (const [depth, step] of path.entries()) {
    const [all, given] = [valueAt(result, path.slice(0, depth)), valueAt(override, steps)]
    const index = Array.isArray(all) && Array.isArray(given) ? Number(step) - all.length + given.length : undefined
    if (index !== undefined && index < 0) break
    steps.push(index ?? step)
  }
  return steps
}
