/** What a cache keeps of an object for which it has no room. To read a part that is left out throws, so it cannot mislead. */
import { isRecord } from '../../kube/json.ts'
import { describe, type KubeObject } from '../../kube/objects.ts'
import { isRuntimeKey } from '../apply/metadata.ts'
import { Postponed } from './postponed.ts'
import { KIB, weightOf } from './weight.ts'

/** For each of `metadata`, its annotations, `spec` and the like. */
const PART_BYTES = 2 * KIB
/** About two hundred labels. */
const LABEL_BYTES = 16 * KIB
/** A field that is left out takes memory too. */
const MAX_FIELDS = 64

export type Miss = Pick<LeftOut, 'object' | 'part'>

/** Somebody has read a part that was left out. */
export class LeftOut extends Postponed {
  override readonly name = 'LeftOut'
  readonly object: KubeObject
  /** Such as `spec.json`, or `data` where the keys are users' own. */
  readonly part: string

  constructor(object: KubeObject, part: string) {
    super(`${part} of ${describe(object)} is not cached`)
    this.object = object
    this.part = part
  }
}

/** For code that only needs to know whether to enqueue something, and must not fail a watch. */
export function unlessLeftOut<V>(read: () => V): V | undefined {
  try {
    return read()
  } catch (error) {
    if (!(error instanceof LeftOut)) throw error
    return undefined
  }
}

type Fields = Record<string, unknown>
type LeaveOut = (parent: Fields, key: string) => void

export function abridge<T extends KubeObject>(object: T): { copy: T; lacking: Set<string> } {
  const { apiVersion, kind, metadata, ...content } = object
  const { name, namespace, uid, resourceVersion, generation, deletionTimestamp, labels, annotations, ...rest } =
    metadata
  const copy = { apiVersion, kind } as T & Fields
  const lacking = new Set<string>()
  const leaving = leavingOut(copy, lacking)
  copy.metadata = Object.assign(lightest(rest, leaving('metadata.')), {
    ...{ name, namespace, uid, resourceVersion, generation, deletionTimestamp },
    // Every list's selector reads labels, and one object must not make them all fetch it.
    labels: labels && lightest(labels, () => {}, LABEL_BYTES),
    annotations: annotations && lightest(annotations, leaving('metadata.annotations')),
  }) as T['metadata']
  const fields: Fields = copy
  for (const [key, part] of Object.entries(content).slice(0, MAX_FIELDS)) {
    if (weightOf(part) <= PART_BYTES) fields[key] = part
    else if (!isRecord(part) || Object.keys(part).length > MAX_FIELDS) leaving(key)(fields, key)
    else if (key === 'status') fields[key] = withoutLongTexts(part, leaving('status.'))
    else fields[key] = lightest(part, leaving(key === 'spec' ? 'spec.' : key))
  }
  return { copy, lacking }
}

/** As a spread would give it, but without reading what is left out. */
export function withDeletionTimestamp<T extends KubeObject>(object: T, deletionTimestamp: string): T {
  // The object may be frozen, so the field is replaced among the descriptors.
  const copyWith = <V extends object>(original: V, key: string, value: unknown): V =>
    Object.defineProperties({} as V, {
      ...Object.getOwnPropertyDescriptors(original),
      [key]: { value, enumerable: true },
    })
  const { metadata } = object
  return copyWith(
    object,
    'metadata',
    copyWith(metadata, 'deletionTimestamp', metadata.deletionTimestamp ?? deletionTimestamp),
  )
}

/** A function of its own, so that a getter has nothing of the whole object in its scope. A part that ends in a dot takes the key. */
function leavingOut(copy: KubeObject, lacking: Set<string>): (part: string) => LeaveOut {
  return (prefix) => (parent, key) => {
    const part = prefix.endsWith('.') ? prefix + key : prefix
    const get = (): never => {
      throw new LeftOut(copy, part)
    }
    lacking.add(part)
    Object.defineProperty(parent, key, { get, enumerable: true, configurable: true })
  }
}

/** The runtime's own labels and annotations come first, since it finds a child by them. */
function lightest(fields: Fields, leaveOut: LeaveOut, bytes = PART_BYTES): Fields {
  const ranked = Object.entries(fields)
    .map(([key, value]) => ({ key, weight: key.length + weightOf(value), isOurs: isRuntimeKey(key) }))
    .filter(({ weight }) => weight <= bytes)
    .sort((a, b) => Number(b.isOurs) - Number(a.isOurs) || a.weight - b.weight)
  const kept = new Set<string>()
  let room = bytes
  for (const { key, weight } of ranked) {
    room -= weight
    if (room < 0) break
    kept.add(key)
  }
  const copy: Fields = {}
  let leftOut = 0
  for (const key in fields) {
    if (kept.has(key)) copy[key] = fields[key]
    else if (leftOut++ < MAX_FIELDS) leaveOut(copy, key)
  }
  return copy
}

/** A status is an operator's own work, and what other resources read most. */
function withoutLongTexts(status: Fields, leaveOut: LeaveOut): Fields {
  const copy = { ...status }
  for (const [key, value] of Object.entries(status)) {
    if (typeof value === 'string' && value.length > 2 * PART_BYTES) leaveOut(copy, key)
  }
  return copy
}
