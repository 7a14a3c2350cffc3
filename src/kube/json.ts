import { hash } from 'node:crypto'

/** Any value that JSON can contain. */
export type Json = null | boolean | number | string | Json[] | JsonObject
/** A map of JSON values. */
export interface JsonObject {
  [key: string]: Json
}

/** Where a value sits in a document, such as `['spec', 'ports', 0, 'name']`. */
export type Path = readonly (string | number)[]

/**
 * Whether a value is a map, and so neither a list nor null.
 *
 * @example isRecord([]) // false
 */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/**
 * The value under `keys`, or undefined when a step is missing or is not a map.
 *
 * @example dig({ a: { b: 1 } }, 'a', 'b') // 1
 */
export function dig(value: unknown, ...keys: string[]): unknown {
  let node = value
  for (const key of keys) node = isRecord(node) && Object.hasOwn(node, key) ? node[key] : undefined
  return node
}

/**
 * Like `dig`, through lists too.
 *
 * @example valueAt({ ports: [80] }, ['ports', 0]) // 80
 */
export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce((node, step) => (Array.isArray(node) ? node[Number(step)] : dig(node, String(step))), value)
}

/**
 * What the wire would carry: a deep copy without `undefined`.
 *
 * @example plain({ a: 1, b: undefined }) // { a: 1 }
 */
export function plain<T>(value: T): T {
  return JSON.parse(JSON.stringify(value))
}

/**
 * A deep copy without the fields that are null.
 *
 * @example withoutNulls({ a: 1, b: null }) // { a: 1 }
 */
export function withoutNulls<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutNulls) as T
  if (!isRecord(value)) return value
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => (item === null ? [] : [[key, withoutNulls(item)]])),
  ) as T
}

/**
 * Orders text by code unit, so that the result does not depend on the locale.
 *
 * @example const names = ['b', 'a'].sort(compareText)
 */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b)
}

/** JSON that does not depend on the order in which keys were added. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(sortedCopy(value))
}

/** Every child is hashed in every reconcile, and this takes less than half the time of a replacer. */
function sortedCopy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortedCopy)
  if (!isRecord(value)) return value
  if (typeof value.toJSON === 'function') return sortedCopy(value.toJSON())
  const copy: Record<string, unknown> = Object.create(null)
  for (const key of Object.keys(value).sort()) copy[key] = sortedCopy(value[key])
  return copy
}

/**
 * A deep copy whose keys are in order, so that its text does not depend on how it was built.
 *
 * @example toYaml(withSortedKeys({ b: 1, a: 2 })) // 'a: 2\nb: 1\n'
 */
export function withSortedKeys<T>(value: T): T {
  return JSON.parse(canonicalJson(value))
}

/**
 * The SHA-256 of a text or of bytes, in hexadecimal.
 *
 * @example const annotations = { 'example.com/file': sha256(text) }
 */
export function sha256(content: string | Uint8Array): string {
  return hash('sha256', content)
}

/**
 * The SHA-256 of a JSON value, whatever the order of its keys. In a pod template, it rolls the pods when that changes.
 *
 * @example const annotations = { 'example.com/config': digestOf(spec) }
 */
export function digestOf(value: unknown): string {
  return sha256(canonicalJson(value))
}

/**
 * For plain data. The order of keys does not count, and nor does a field that is undefined.
 *
 * @example sameJson({ a: 1, b: 2 }, { b: 2, a: 1 }) // true
 */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => sameJson(item ?? null, b[index] ?? null))
  if (!isRecord(a) || !isRecord(b)) return false
  for (const key of Object.keys(a)) if (!sameJson(a[key], Object.hasOwn(b, key) ? b[key] : undefined)) return false
  for (const key of Object.keys(b)) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false
  return true
}

/**
 * A path as messages have it.
 *
 * @example formatPath(['spec', 'ports', 0]) // 'spec.ports[0]'
 */
export function formatPath(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index ? `.${step}` : step)).join('')
}

/**
 * One character as JSON and YAML escape it.
 *
 * @example 'a<b'.replace(/</g, unicodeEscape) // 'a\\u003cb'
 */
export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
}
