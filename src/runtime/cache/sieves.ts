/** Reads of a kind that has far more objects than anybody needs, such as the pods of a whole cluster. */

import { sameJson } from '../../kube/json.ts'
import { type Kind, type KubeObject, keyOf, type ObjectMeta } from '../../kube/objects.ts'
import { formatSelector } from '../../kube/selectors.ts'
import type { WatchEvent } from '../../kube/watch.ts'
import { covers, type Scope } from '../scope.ts'
import { Lingering } from './lingering.ts'
import type { Reader, ScopedQuery } from './reads.ts'
import { WatchGroup } from './watch-group.ts'
import type { Watcher, WatchScope } from './watcher.ts'

/**
 * Says what to keep of each object, by its metadata alone. Objects are watched only while a resource sifts them, and
 * nothing else of them is stored. A change that leaves the value as it was starts no reconcile.
 */
export interface Sieve<V> {
  kind: Kind
  fieldSelector?: string
  /** The value must be small, whatever the metadata is. With no key, nothing is kept. */
  take(metadata: ObjectMeta): { keys: string[]; value: V }
}

/** A reader goes through all that it sifts, so the more there is, the less often it is told. */
const GATHER = { msPerObject: 5, longestMs: 10_000 }

type Entry = ReturnType<Sieve<unknown>['take']>
type Taken = KubeObject & { entry?: Entry }

export type StartWatch = (
  kind: Kind,
  scope: WatchScope,
  handle: (event: WatchEvent<KubeObject>) => void,
  signal: AbortSignal,
) => Watcher<KubeObject>

export class Sieves {
  readonly #scope: Scope
  readonly #start: StartWatch
  readonly #watches = new Map<Sieve<unknown>, Lingering<Filing>>()

  constructor(scope: Scope, start: StartWatch) {
    this.#scope = scope
    this.#start = start
  }

  async sift<V>(sieve: Sieve<V>, key: string, query: ScopedQuery, reader: Reader, signal: AbortSignal): Promise<V[]> {
    const watches = this.#watches.get(sieve) ?? new Lingering<Filing>()
    this.#watches.set(sieve, watches)
    const labelSelector = formatSelector(query.selector) || undefined
    const namespaces = (sieve.kind.namespaced && !query.namespace && this.#scope.namespaces) || [query.namespace]
    const found = namespaces
      .filter((namespace) => covers(this.#scope, namespace))
      .map((namespace) => {
        const start = (stop: AbortSignal): Filing => new Filing(sieve, { namespace, labelSelector }, this.#start, stop)
        return watches.join(`${namespace}?${labelSelector}`, reader, start).read(key, reader, signal)
      })
    return (await Promise.all(found)).flat() as V[]
  }
}

/** One watch, and what its sieve has kept. */
class Filing {
  readonly #watcher: WatchGroup<KubeObject>
  readonly #entries = new Map<string, Entry>()
  readonly #byKey = new Map<string, Map<string, unknown>>()
  readonly #readers = new Map<string, Set<Reader>>()

  constructor(sieve: Sieve<unknown>, scope: WatchScope, start: StartWatch, stop: AbortSignal) {
    const entryOf = (object: Taken): Entry => object.entry ?? sieve.take(object.metadata)
    const taking: WatchScope = {
      ...scope,
      fieldSelector: sieve.fieldSelector,
      metadataOnly: true,
      keep: (object) => entryOf(object).keys.length > 0,
      transform(object): Taken {
        const { name, namespace, resourceVersion } = object.metadata
        return { ...object, metadata: { name, namespace, resourceVersion }, entry: entryOf(object) }
      },
    }
    const handle = (event: WatchEvent<KubeObject>): void => {
      if ('object' in event)
        this.#file(keyOf(event.object.metadata), event.type === 'changed' ? entryOf(event.object) : undefined)
      if (event.type !== 'listed') return
      const listed = new Map(event.items.map((item) => [keyOf(item.metadata), entryOf(item)]))
      for (const id of new Set([...this.#entries.keys(), ...listed.keys()])) this.#file(id, listed.get(id))
    }
    this.#watcher = new WatchGroup(sieve.kind, [start(sieve.kind, taking, handle, stop)])
  }

  async read(key: string, reader: Reader, signal: AbortSignal): Promise<unknown[]> {
    await this.#watcher.settledBefore(signal)
    const { unavailable } = this.#watcher
    if (unavailable?.cause === 'failing') throw new Error(unavailable.message)
    const readers = this.#readers.get(key) ?? new Set()
    if (!reader.isReleased && !readers.has(reader)) {
      this.#readers.set(key, readers.add(reader))
      reader.releases.push(() => readers.delete(reader) && readers.size === 0 && this.#readers.delete(key))
    }
    return [...(this.#byKey.get(key)?.values() ?? [])]
  }

  #file(id: string, entry: Entry | undefined): void {
    const earlier = this.#entries.get(id)
    if (sameJson(earlier, entry)) return
    for (const key of earlier?.keys ?? []) {
      this.#byKey.get(key)?.delete(id)
      if (this.#byKey.get(key)?.size === 0) this.#byKey.delete(key)
    }
    for (const key of entry?.keys ?? []) this.#byKey.set(key, (this.#byKey.get(key) ?? new Map()).set(id, entry?.value))
    if (entry) this.#entries.set(id, entry)
    else this.#entries.delete(id)
    for (const key of [...(earlier?.keys ?? []), ...(entry?.keys ?? [])]) {
      const gatherMs = Math.min((this.#byKey.get(key)?.size ?? 0) * GATHER.msPerObject, GATHER.longestMs)
      for (const reader of this.#readers.get(key) ?? [])
        reader.enqueue(gatherMs, 'a change among the objects that it sifts')
    }
  }
}
