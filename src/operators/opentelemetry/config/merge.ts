import { digestOf, isRecord, type Path, sameJson } from 'keelson/kube'

export interface MergeListener {
  /** The fragment has brought what is now at this path. */
  added(path: Path): void
  conflict(path: Path): void
}

/**
 * Adds a fragment to a config. Maps merge, and a list gains the items that it lacks. A value that is there stays, so no
 * fragment can take away or redirect what another has set up.
 */
export function withFragment(base: unknown, fragment: unknown, path: Path, listener: MergeListener): unknown {
  if (base === undefined || (base === null && fragment !== null)) {
    listener.added(path)
    return fragment
  }
  if (isRecord(base) && isRecord(fragment)) {
    const merged = new Map(Object.entries(base))
    for (const [key, value] of Object.entries(fragment))
      merged.set(key, withFragment(merged.get(key), value, [...path, key], listener))
    return Object.fromEntries(merged)
  }
  if (Array.isArray(base) && Array.isArray(fragment)) {
    const known = new Set(base.map(digestOf))
    const more = fragment.filter((item) => !known.has(digestOf(item)))
    for (const index of more.keys()) listener.added([...path, base.length + index])
    return [...base, ...more]
  }
  if (fragment !== null && !sameJson(base, fragment)) listener.conflict(path)
  return base
}
