/** Which of a cache's objects are in memory whole: those that there is room for, and those that a reconcile has borrowed. */
import { compareVersions, describe, type KubeObject, keyOf, type ObjectName } from '../../kube/objects.ts'
import { abridge, type Miss, withDeletionTimestamp } from './abridged.ts'
import { NOTHING_HELD, type Release } from './allowance.ts'
import type { Loan } from './loans.ts'
import type { Memory } from './memory.ts'
import { Postponed } from './postponed.ts'
import { weightOf } from './weight.ts'

interface Abridgement {
  home: Residency<KubeObject>
  /** Of the whole object. */
  weight: number
  lacking: Set<string>
}

export class Deleted extends Postponed {
  override readonly name = 'Deleted'
}

const abridgements = new WeakMap<KubeObject, Abridgement>()

export function isAbridged(object: KubeObject): boolean {
  return abridgements.has(object)
}

/** What it would take to borrow them. */
export function lackingWeight(objects: KubeObject[]): number {
  return objects.reduce((sum, object) => sum + (abridgements.get(object)?.weight ?? 0), 0)
}

/** Whether to read this object as the other was read would fail in the same way. */
export function lacksToo(object: KubeObject, { object: other, part }: Miss): boolean {
  return object.kind === other.kind && abridgements.get(object)?.lacking.has(part) === true
}

/** The whole of a cached object, for a moment's use. Undefined if it has been deleted. */
export async function wholeOf<T extends KubeObject>(object: T, signal?: AbortSignal): Promise<T | undefined> {
  const { home } = abridgements.get(object) ?? {}
  return home ? (home.fetch(object, signal) as Promise<T | undefined>) : object
}

/** Keeps a cached object whole for as long as the loan lasts. Its store hands out the whole one meanwhile. */
export async function borrow<T extends KubeObject>(object: T, loan: Loan, signal?: AbortSignal): Promise<T> {
  const abridgement = abridgements.get(object)
  if (!abridgement) return object
  const { home, weight } = abridgement
  if (home.pinned(object)) loan.share(weight)
  else loan.take(weight)
  loan.until(home.pin(object))
  const whole = await home.fetch(object, signal)
  if (!whole || whole.metadata.uid !== object.metadata.uid) throw new Deleted(`${describe(object)} has been deleted`)
  return whole as T
}

export class Residency<T extends KubeObject> {
  readonly #memory: Memory
  readonly #get: (name: ObjectName, signal?: AbortSignal) => Promise<T | undefined>
  readonly #held = new Map<KubeObject, Release>()
  readonly #pins = new Map<string, { holders: number; whole?: T }>()

  constructor(memory: Memory, get: (name: ObjectName, signal?: AbortSignal) => Promise<T | undefined>) {
    this.#memory = memory
    this.#get = get
  }

  /** What to store of the object: itself if there is room. Hand that to `evict` when it is stored no longer. */
  admit(object: T): T {
    this.#offer(object)
    const weight = weightOf(object)
    const release = this.#memory.cache(object.metadata.namespace, weight)
    if (release) {
      if (release !== NOTHING_HELD) this.#held.set(object, release)
      return object
    }
    const { copy, lacking } = abridge(object)
    abridgements.set(copy, { home: this, weight, lacking })
    return copy
  }

  evict(stored?: T): void {
    if (!stored) return
    this.#held.get(stored)?.()
    this.#held.delete(stored)
  }

  evictAll(): void {
    for (const release of this.#held.values()) release()
    this.#held.clear()
  }

  /** Passes on what is known of a stored object to the copy that takes its place. */
  transfer(stored: T, copy: T): void {
    const [release, abridgement] = [this.#held.get(stored), abridgements.get(stored)]
    if (release) this.#held.set(copy, release)
    if (abridgement) abridgements.set(copy, abridgement)
    this.#held.delete(stored)
  }

  /** Until the release, each version of the object that passes through here is kept whole. */
  pin(object: T): Release {
    const key = keyOf(object.metadata)
    const pin = this.#pins.get(key) ?? { holders: 0 }
    this.#pins.set(key, pin)
    pin.holders++
    if (!isAbridged(object)) this.#offer(object)
    return () => void (--pin.holders === 0 && this.#pins.delete(key))
  }

  /** The whole that an abridged object stands for, or a newer version, if that is pinned. */
  pinned({ metadata }: T): T | undefined {
    const whole = this.#pins.get(keyOf(metadata))?.whole
    if (!whole || whole.metadata.uid !== metadata.uid) return undefined
    if (compareVersions(whole.metadata.resourceVersion, metadata.resourceVersion) < 0) return undefined
    return metadata.deletionTimestamp ? withDeletionTimestamp(whole, metadata.deletionTimestamp) : whole
  }

  async fetch(object: T, signal?: AbortSignal): Promise<T | undefined> {
    const whole = this.pinned(object) ?? (await this.#get(object.metadata, signal))
    if (whole) this.#offer(whole)
    return this.pinned(object) ?? whole
  }

  #offer(whole: T): void {
    const pin = this.#pins.get(keyOf(whole.metadata))
    if (pin && compareVersions(whole.metadata.resourceVersion, pin.whole?.metadata.resourceVersion) > 0)
      pin.whole = whole
  }
}
