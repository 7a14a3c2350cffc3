import { compareVersions, type KubeObject, keyOf, type StringMap } from '../../kube/objects.ts'
import type { WatchEvent } from '../../kube/watch.ts'
import { unlessLeftOut, withDeletionTimestamp } from '../memory/abridged.ts'
import { NOTHING_HELD, type Release } from '../memory/allowance.ts'
import { isAbridged, type Residency } from '../memory/residency.ts'
import { WriteWindow } from './write-window.ts'

export interface Change<T> {
  /** Absent for a new object. An object that was deleted and made again arrives as two changes. */
  previous?: T
  /** Absent for a deleted object. */
  current?: T
  source: 'list' | 'watch' | 'write'
}

interface Progress<T> {
  /** The watch has delivered whatever is older. */
  version: string
  /** Set while a list is on its way, which may be older than these writes. */
  writtenDuringList?: Set<string>
  /** What has arrived of that list, and takes memory already. */
  arrived: Set<T>
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'

/** Drops what no reconcile reads. kubectl's annotation also contains a Secret's values. */
export function trim<T extends KubeObject>(object: T): T {
  const { annotations, managedFields } = object.metadata
  const hasLastApplied = annotations !== undefined && LAST_APPLIED in annotations
  const kept = managedFields?.filter(({ subresource }) => subresource !== 'status')
  if (!hasLastApplied && kept?.length === managedFields?.length) return object
  const metadata = { ...object.metadata }
  if (hasLastApplied) metadata.annotations = withoutLastApplied(annotations)
  if (kept) metadata.managedFields = kept
  return { ...object, metadata }
}

function withoutLastApplied({ [LAST_APPLIED]: _, ...kept }: StringMap): StringMap {
  return kept
}

/**
 * The objects of a watch, or of one for each of several namespaces, together with the answers to our own writes. An answer is stored at once and older events
 * are skipped, so a reconcile never sees the world as it was before its predecessor wrote. Objects must not be modified.
 * With a residency, those that there is no room for are stored abridged.
 */
export class Store<T extends KubeObject> {
  readonly window = new WriteWindow((namespace) => this.#watchOf(namespace)?.version)
  readonly #objects = new Map<string, T>()
  readonly #index = new Map<string, Set<T>>()
  readonly #indexBy?: (object: T) => string | undefined
  readonly #residency?: Residency<T>
  readonly #listeners: ((change: Change<T>) => void)[] = []
  /** By namespace, or under the empty name for a watch of all. */
  readonly #watches = new Map<string, Progress<T>>()

  constructor(indexBy?: (object: T) => string | undefined, residency?: Residency<T>) {
    this.#indexBy = indexBy && ((object) => unlessLeftOut(() => indexBy(object)))
    this.#residency = residency
  }

  /** Whole while it is pinned. */
  get(key: string): T | undefined {
    const stored = this.#objects.get(key)
    return stored && this.#pinnedOr(stored)
  }

  /** As it is stored, so that to keep the result keeps nothing in memory that is only lent. */
  peek(key: string): T | undefined {
    return this.#objects.get(key)
  }

  /** As they are stored. */
  values(): T[] {
    return [...this.#objects.values()]
  }

  /** Whole while they are pinned, unless `peek` is set. */
  indexed(value: string, { peek = false } = {}): T[] {
    const stored = this.#index.get(value)
    return stored ? Array.from(stored, (object) => (peek ? object : this.#pinnedOr(object))) : []
  }

  /** Keeps the object whole until the release, through later versions too. */
  pin(object: T): Release {
    return this.#residency?.pin(object) ?? NOTHING_HELD
  }

  subscribe(listener: (change: Change<T>) => void): void {
    this.#listeners.push(listener)
  }

  /** Takes the server's answer to a write of ours. */
  recordWrite(object: T): void {
    const progress = this.#watchOf(object.metadata.namespace)
    if (compareVersions(object.metadata.resourceVersion, progress?.version) <= 0 || !this.#isNews(object)) return
    progress?.writtenDuringList?.add(keyOf(object.metadata))
    this.#put(object, 'write')
  }

  /** Shows an object that we deleted as being deleted, until the watch reports that it is gone. */
  recordDelete({ metadata }: T): void {
    const cached = this.#objects.get(keyOf(metadata))
    if (!cached || cached.metadata.uid !== metadata.uid) return
    const deleted = withDeletionTimestamp(cached, new Date().toISOString())
    this.#residency?.transfer(cached, deleted)
    this.#set(keyOf(metadata), deleted, 'write')
  }

  /** Shrinks an object of a list that is still on its way to what will be stored of it, so that no list is in memory whole. */
  arrive(object: T, namespace = ''): T {
    const stored = this.#objects.get(keyOf(object.metadata))
    if (stored?.metadata.resourceVersion === object.metadata.resourceVersion && stored) return stored
    const admitted = this.#admit(trim(object))
    this.#progressOf(namespace).arrived.add(admitted)
    return admitted
  }

  /** @param namespace the one that the event's watch is limited to */
  handle(event: WatchEvent<T>, namespace = ''): void {
    const progress = this.#progressOf(namespace)
    if (event.type === 'listing') {
      progress.writtenDuringList = new Set()
      this.#dropArrived(progress)
    } else if (event.type === 'listed') {
      this.#replace(event.items, event.resourceVersion, namespace, progress)
    } else if (event.type !== 'failed') {
      progress.version = event.object.metadata.resourceVersion ?? ''
      const key = keyOf(event.object.metadata)
      if (event.type === 'changed' && this.#isNews(event.object)) this.#put(event.object, 'watch')
      // The write that removes a last finalizer is answered with the version that its deletion carries.
      if (event.type === 'deleted' && !this.#isAhead(key, progress.version)) this.#set(key, undefined, 'watch')
    }
    this.window.advance()
  }

  #watchOf(namespace = ''): Progress<T> | undefined {
    return this.#watches.get(namespace) ?? this.#watches.get('')
  }

  #progressOf(namespace: string): Progress<T> {
    const progress = this.#watches.get(namespace) ?? { version: '', arrived: new Set() }
    this.#watches.set(namespace, progress)
    return progress
  }

  #replace(items: T[], version: string, namespace: string, progress: Progress<T>): void {
    const listed = new Map(items.map((item) => [keyOf(item.metadata), item]))
    const known = [...this.#objects.keys()].filter((key) => !namespace || key.startsWith(`${namespace}/`))
    for (const key of new Set([...known, ...listed.keys()])) {
      if (progress.writtenDuringList?.has(key) && this.#isAhead(key, version)) continue
      const item = listed.get(key)
      if (item?.metadata.resourceVersion === this.#objects.get(key)?.metadata.resourceVersion) continue
      if (!item || progress.arrived.delete(item) || isAbridged(item)) this.#set(key, item, 'list')
      else this.#put(item, 'list')
    }
    progress.version = version
    progress.writtenDuringList = undefined
    this.#dropArrived(progress)
  }

  #dropArrived({ arrived }: Progress<T>): void {
    for (const object of arrived) this.#residency?.evict(object)
    arrived.clear()
  }

  #admit(object: T): T {
    return this.#residency?.admit(object) ?? object
  }

  #pinnedOr(stored: T): T {
    return (isAbridged(stored) && this.#residency?.pinned(stored)) || stored
  }

  #isNews({ metadata }: T): boolean {
    return compareVersions(metadata.resourceVersion, this.#objects.get(keyOf(metadata))?.metadata.resourceVersion) > 0
  }

  #isAhead(key: string, version: string): boolean {
    return compareVersions(this.#objects.get(key)?.metadata.resourceVersion, version) > 0
  }

  #put(object: T, source: Change<T>['source']): void {
    const key = keyOf(object.metadata)
    const previous = this.get(key)
    const current = trim(object)
    // First, so that an object's next version has the room that it had.
    this.#residency?.evict(this.#objects.get(key))
    this.#set(key, this.#admit(current), source, { previous, current })
  }

  /** @param told the same change with whole objects, as far as those are at hand */
  #set(key: string, current: T | undefined, source: Change<T>['source'], told?: Omit<Change<T>, 'source'>): void {
    if (current && this.#objects.get(key)?.metadata.uid !== current.metadata.uid) this.#set(key, undefined, source)
    const previous = this.#objects.get(key)
    if (!previous && !current) return
    if (current) this.#objects.set(key, current)
    else this.#objects.delete(key)
    this.#residency?.evict(previous)
    this.#reindex(previous, current)
    const change = { previous: previous && (told?.previous ?? previous), current: told?.current ?? current, source }
    for (const listener of this.#listeners) listener(change)
  }

  #reindex(previous?: T, current?: T): void {
    const from = previous && this.#indexBy?.(previous)
    if (previous && from !== undefined) {
      this.#index.get(from)?.delete(previous)
      if (this.#index.get(from)?.size === 0) this.#index.delete(from)
    }
    const to = current && this.#indexBy?.(current)
    if (current && to !== undefined) this.#index.set(to, (this.#index.get(to) ?? new Set<T>()).add(current))
  }
}
