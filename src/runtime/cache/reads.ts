import type { KubeClient, RequestOptions } from '../../kube/client.ts'
import { ignoring } from '../../kube/errors.ts'
import { compareText } from '../../kube/json.ts'
import { type Kind, type KubeObject, keyOf, type ObjectName } from '../../kube/objects.ts'
import type { LabelSelector } from '../../kube/selectors.ts'
import { formatSelector, matchesSelector } from '../../kube/selectors.ts'
import { covers, type Scope } from '../scope.ts'
import { type Store, trim } from './store.ts'

export interface ScopedQuery {
  /** Absent means every namespace. */
  namespace?: string
  selector: LabelSelector
}

export type Urgency = 'now' | 'coalesced'

/** One reconcile's view of what it reads. It stays registered until the next reconcile has made its own reads. */
export interface Reader {
  enqueue(urgency: Urgency): void
  readonly releases: (() => void)[]
  /** Set once `releases` have been called. A read that comes after that is not recorded, since nothing would release it. */
  isReleased?: boolean
}

export function release(reader: Reader): void {
  reader.isReleased = true
  for (const releaseOne of reader.releases.splice(0)) releaseOne()
}

interface Read<T> {
  readers: Set<Reader>
  /** Dropped when a change makes it stale, and fetched again by whoever needs it next. */
  result?: Promise<T>
}

interface ListRead<T> extends Read<T[]> {
  query: ScopedQuery
  /** Unknown while the list is on its way. */
  members?: Set<string>
}

export interface ReadSource<T> {
  get(name: ObjectName): Promise<T | undefined>
  list(query: ScopedQuery): Promise<T[]>
}

/** What is outside the scope counts as absent. */
export function serverSource<T extends KubeObject>(
  client: KubeClient,
  kind: Kind<T>,
  scope: Scope,
  { signal }: RequestOptions = {},
): ReadSource<T> {
  return {
    async get(name) {
      const found = covers(scope, name.namespace) ? await client.get(kind, name, { signal }) : undefined
      return found && trim(found)
    },
    async list({ namespace: asked, selector }) {
      const namespaces = (kind.namespaced && asked === undefined && scope.namespaces?.toSorted(compareText)) || [asked]
      const lists = namespaces
        .filter((namespace) => covers(scope, namespace))
        .map((namespace) =>
          client.list(kind, { namespace, labelSelector: formatSelector(selector), signal }).catch(ignoring(404)),
        )
      return (await Promise.all(lists)).flatMap((list) => list?.items.map(trim) ?? [])
    },
  }
}

export function storeSource<T extends KubeObject>(store: Store<T>): ReadSource<T> {
  return {
    get: async (name) => store.get(keyOf(name)),
    // In the server's order, so that a render does not depend on the order of events.
    list: async (query) =>
      store
        .values()
        .filter((object) => matchesQuery(query, object))
        .sort((a, b) => compareText(keyOf(a.metadata), keyOf(b.metadata))),
  }
}

export function matchesQuery({ namespace, selector }: ScopedQuery, { metadata }: KubeObject): boolean {
  return (namespace === undefined || namespace === metadata.namespace) && matchesSelector(selector, metadata.labels)
}

/**
 * What `render` functions have read of one kind, kept only while one of them depends on it, so that memory follows
 * what resources refer to and not the size of the cluster. A miss is remembered like a hit.
 */
export class Reads<T extends KubeObject> {
  readonly #source: ReadSource<T>
  readonly #urgency: Urgency
  readonly #objects = new Map<string, Read<T | undefined>>()
  readonly #lists = new Map<string, ListRead<T>>()
  readonly #refused = new Map<string, Read<never>>()

  constructor(source: ReadSource<T>, urgency: Urgency) {
    this.#source = source
    this.#urgency = urgency
  }

  get(reader: Reader, name: ObjectName): Promise<T | undefined> {
    const read = register(this.#objects, keyOf(name), { readers: new Set<Reader>() }, reader)
    return remember(read, () => this.#source.get(name))
  }

  /** The object, if a reconcile has read it and no change has been seen since. It sends no request and enqueues nothing. */
  async remembered(name: ObjectName): Promise<T | undefined> {
    return this.#objects.get(keyOf(name))?.result?.catch(() => undefined)
  }

  list(reader: Reader, query: ScopedQuery): Promise<T[]> {
    const key = `${query.namespace}?${formatSelector(query.selector)}`
    const read = register(this.#lists, key, { readers: new Set<Reader>(), query }, reader)
    return remember(read, async () => {
      read.members = undefined
      const items = await this.#source.list(query)
      read.members = new Set([...(read.members ?? []), ...items.map((item) => keyOf(item.metadata))])
      return items
    })
  }

  /** For a reader that did without the kind, which the operator may not list. */
  untilListed(reader: Reader): void {
    register(this.#refused, '', { readers: new Set<Reader>() }, reader)
  }

  /** Takes note that an object, of which the metadata is enough, has changed or gone. */
  changed(object: KubeObject, { enqueue = true } = {}): void {
    const key = keyOf(object.metadata)
    this.#invalidate(this.#objects.get(key), enqueue)
    for (const read of this.#lists.values()) {
      const couldBeMember = read.members?.has(key) ?? matchesQuery({ ...read.query, selector: {} }, object)
      if (couldBeMember || matchesQuery(read.query, object)) this.#invalidate(read, enqueue)
    }
  }

  /** For when a watch has lost its place, and any change may have been missed. */
  invalidateAll(): void {
    for (const read of [...this.#objects.values(), ...this.#lists.values(), ...this.#refused.values()])
      this.#invalidate(read, true)
  }

  #invalidate(read: Read<unknown> | undefined, enqueue: boolean): void {
    if (!read) return
    read.result = undefined
    if (enqueue) for (const reader of read.readers) reader.enqueue(this.#urgency)
  }
}

/** Comes before the fetch, so that a change during the fetch enqueues the reader too. */
function register<R extends Read<unknown>>(reads: Map<string, R>, key: string, fresh: NoInfer<R>, reader: Reader): R {
  const read = reads.get(key) ?? fresh
  if (reader.isReleased || read.readers.has(reader)) return read
  reads.set(key, read)
  read.readers.add(reader)
  reader.releases.push(() => {
    read.readers.delete(reader)
    if (read.readers.size === 0) reads.delete(key)
  })
  return read
}

function remember<V>(read: Read<V>, fetch: () => Promise<V>): Promise<V> {
  read.result ??= fetch().catch((error: unknown) => {
    read.result = undefined
    throw error
  })
  return read.result
}
