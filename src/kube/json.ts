import { createHash } from 'node:crypto'

export type Json = null | boolean | number | string | Json[] | JsonObject
export interface JsonObject {
  [key: string]: Json
}

/** Where a value sits in a document, such as `['spec', 'ports', 0, 'name']`. */
export type Path = readonly (string | number)[]

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** The value under `keys`, or undefined when a step is missing or is not a map. */
export function dig(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((node, key) => (isRecord(node) && Object.hasOwn(node, key) ? node[key] : undefined), value)
}

/** Like `dig`, through lists too. */
export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce((node, step) => (Array.isArray(node) ? node[Number(step)] : dig(node, String(step))), value)
}

/** What the wire would carry: a deep copy without `undefined`. */
export function plain<T>(value: T): T {
  return JSON.parse(JSON.stringify(value))
}

/** A deep copy without the fields that are null. */
export function withoutNulls<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutNulls) as T
  if (!isRecord(value)) return value
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => (item === null ? [] : [[key, withoutNulls(item)]])),
  ) as T
}

/** Orders text by code unit, so that the result does not depend on the locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b)
}

/** JSON that does not depend on the order in which keys were added. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, node: unknown) =>
    isRecord(node) ? Object.fromEntries(Object.entries(node).sort(([a], [b]) => compareText(a, b))) : node,
  )
}

export function withSortedKeys<T>(value: T): T {
  return JSON.parse(canonicalJson(value))
}

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex')
}

export function digestOf(value: unknown): string {
  return sha256(canonicalJson(value))
}

/** For plain data. The order of keys does not count, and nor does a field that is undefined. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => sameJson(item ?? null, b[index] ?? null))
  if (!isRecord(a) || !isRecord(b)) return false
  return (
    Object.keys(a).every((key) => sameJson(a[key], Object.hasOwn(b, key) ? b[key] : undefined)) &&
    Object.keys(b).every((key) => b[key] === undefined || Object.hasOwn(a, key))
  )
}

export function formatPath(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index ? `.${step}` : step)).join('')
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
}
