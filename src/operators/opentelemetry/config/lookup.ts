/** Finds values in a collector's config, where any of them may be absent or of another type. */

import type { JsonObject } from 'keelson/kube'
import { dig, isRecord } from 'keelson/kube'

export function textAt(value: unknown, ...keys: string[]): string | undefined {
  const found = dig(value, ...keys)
  return typeof found === 'string' ? found : undefined
}

export function listAt(value: unknown, ...keys: string[]): unknown[] {
  const found = dig(value, ...keys)
  return Array.isArray(found) ? found : []
}

/** The map under `keys`, made where it is absent or null. Undefined if something else is there, such as `${file:...}`. */
export function ensureMapAt(root: object, ...keys: string[]): Record<string, unknown> | undefined {
  let node: unknown = root
  for (const key of keys) {
    if (!isRecord(node)) return undefined
    node[key] ??= {}
    node = node[key]
  }
  return isRecord(node) ? node : undefined
}

export function mapAt(value: unknown, key: string): JsonObject {
  const found = dig(value, key)
  return isRecord(found) ? (found as JsonObject) : {}
}
