import type { Client } from '../../kube/client.ts'
import { ignoring } from '../../kube/errors.ts'
import { type Kind, type KubeObject, keyOf, type ObjectName } from '../../kube/objects.ts'
import { formatSelector, matchesSelector } from '../../kube/selectors.ts'
import type { WatchEvent } from '../../kube/watch.ts'
import type { ListQuery } from '../controller.ts'
import { trim } from './store.ts'

/** One pass's view of what it reads. It stays registered until the next pass has made its own reads. */
export interface Reader {
  wake(): void
  readonly releases: (() => void)[]
}

interface Read<T> {
  readers: Set<Reader>
  /** Dropped when a change makes it stale, and fetched again by whoever needs it next. */
  result?: Promise<T[]>
}

interface ListRead<T> extends Read<T> {
  query: ListQuery
  /** Unknown while the list is on its way. */
  members?: Set<string>
}

/**
 * What `render` functions have read of one kind. The kind is watched as metadata and nothing of that is stored, so
 * memory follows what resources refer to, not the size of the cluster. A miss is remembered like a hit.
 */
export class Reads<T extends KubeObject> {
  readonly #client: Client
  readonly #kind: Kind<T>
  readonly #objects = new Map<string, Read<T>>()
  readonly #lists = new Map<string, ListRead<T>>()

  constructor(client: Client, kind: Kind<T>) {
    this.#client = client
    this.#kind = kind
  }

  async get(reader: Reader, name: ObjectName): Promise<T | undefined> {
    const read = register(this.#objects, keyOf(name), { readers: new Set() }, reader)
    const [object] = await remember(read, async () => {
      const found = await this.#client.get(this.#kind, name)
      return found ? [found] : []
    })
    return object
  }

  list(reader: Reader, query: ListQuery): Promise<T[]> {
    const { namespace, selector = {} } = query
    const labelSelector = formatSelector(selector)
    const read = register(
      this.#lists,
      `${namespace}?${labelSelector}`,
      { readers: new Set<Reader>(), query } as ListRead<T>,
      reader,
    )
    return remember(read, async () => {
      read.members = undefined
      const { items = [] } =
        (await this.#client.list(this.#kind, { namespace, labelSelector }).catch(ignoring(404))) ?? {}
      read.members = new Set([...(read.members ?? []), ...items.map((item) => keyOf(item.metadata))])
      return items
    })
  }

  handle(event: WatchEvent<T>): void {
    // A new list means that the watch lost its place, so any change may have been missed.
    if (event.type === 'listed') [...this.#objects.values(), ...this.#lists.values()].forEach(invalidate)
    if (event.type !== 'changed' && event.type !== 'deleted') return
    const { metadata } = event.object
    invalidate(this.#objects.get(keyOf(metadata)))
    for (const read of this.#lists.values()) {
      const { namespace, selector = {} } = read.query
      if (namespace !== undefined && namespace !== metadata.namespace) continue
      if (!read.members || read.members.has(keyOf(metadata)) || matchesSelector(selector, metadata.labels))
        invalidate(read)
    }
  }
}

/** Comes before the fetch, so that a change during the fetch wakes the reader too. */
function register<R extends Read<unknown>>(reads: Map<string, R>, key: string, fresh: R, reader: Reader): R {
  const read = reads.get(key) ?? fresh
  reads.set(key, read)
  if (read.readers.has(reader)) return read
  read.readers.add(reader)
  reader.releases.push(() => {
    read.readers.delete(reader)
    if (read.readers.size === 0) reads.delete(key)
  })
  return read
}

function remember<T extends KubeObject>(read: Read<T>, fetch: () => Promise<T[]>): Promise<T[]> {
  read.result ??= fetch().then(
    (objects) => objects.map(trim),
    (error: unknown) => {
      read.result = undefined
      throw error
    },
  )
  return read.result
}

function invalidate(read: Read<unknown> | undefined): void {
  if (!read) return
  read.result = undefined
  for (const reader of read.readers) reader.wake()
}
