import type { KubeClient, RequestOptions } from '../../kube/client.ts'
import { ignoring } from '../../kube/errors.ts'
import { compareText } from '../../kube/json.ts'
import { type Kind, type KubeObject, keyOf, type ObjectName } from '../../kube/objects.ts'
import type { LabelSelector } from '../../kube/selectors.ts'
import { formatSelector, matchesSelector } from '../../kube/selectors.ts'
import { LeftOut, type Miss } from '../memory/abridged.ts'
import type { Release } from '../memory/allowance.ts'
import { type Loan, readsTooMuch } from '../memory/loans.ts'
import type { Memory } from '../memory/memory.ts'
import { borrow, isAbridged, lacksToo } from '../memory/residency.ts'
import { HEAVY_BYTES, MIB, weightOf } from '../memory/weight.ts'
import { covers, type Scope } from '../scope.ts'
import { type Store, trim } from './store.ts'

export interface ScopedQuery {
  /** Absent means every namespace. */
  namespace?: string
  selector: LabelSelector
}

/** A number is for how many milliseconds changes are gathered, where that is longer than usual. */
export type Urgency = 'now' | 'coalesced' | number

/** One reconcile's view of what it reads. It stays registered until the next reconcile has made its own reads. */
export interface Reader {
  /** @param trigger the object that has changed, or what else has happened */
  enqueue(urgency: Urgency, trigger?: KubeObject | string): void
  readonly releases: (() => void)[]
  /** Set once `releases` have been called. A read that comes after that is not recorded, since nothing would release it. */
  isReleased?: boolean
  /** For what it reads and the caches have no room for. */
  loan?: Loan
  /** What earlier reconciles of the resource needed, and found left out of a cached object. */
  missed?: Miss[]
  /** Hashes of the Events that they have recorded, for a resource with no status of ours. */
  told?: string[]
  /** How far the resource is in an upgrade: which children that changes, and a hash or the generation that it began with. */
  upgrade?: { stage: 'waiting' | 'rolling' | 'over'; changed?: string[]; inputs?: string }
  /** The results of their effects with `once` that have yet to be stored. */
  unrecorded?: Map<string, { input: string; value: unknown }>
}

export function release(reader: Reader): void {
  reader.isReleased = true
  for (const releaseOne of reader.releases.splice(0)) releaseOne()
}

/** Whether the error is of a part that was left out, and is news to the reader. */
export function noteMiss(reader: Reader, error: unknown): boolean {
  if (!(error instanceof LeftOut)) return false
  const { missed = [] } = reader
  if (missed.some(({ object, part }) => object.metadata.uid === error.object.metadata.uid && part === error.part))
    return false
  // Without its stack, which would keep alive whatever the frames have referred to.
  reader.missed = [...missed, { object: error.object, part: error.part }]
  return true
}

interface Read<T> {
  readers: Set<Reader>
  /** Dropped when a change makes it stale, and fetched again by whoever needs it next. */
  result?: Promise<T>
  /** Of the memory that the result takes. */
  release?: Release
}

interface ListRead<T> extends Read<T[]> {
  query: ScopedQuery
  /** Unknown while the list is on its way. */
  members?: Set<string>
}

export interface ReadSource<T> {
  get(name: ObjectName): Promise<T | undefined>
  /** @param charge is told the weight of each object that the list brings into memory, and may throw to end it */
  list(query: ScopedQuery, charge?: (bytes: number) => void): Promise<T[]>
}

/** For a list that no loan covers, as at admission. */
const UNLENT_LIST_BYTES = 32 * MIB

function chargingUpTo(limitBytes: number): (bytes: number) => void {
  let total = 0
  return (bytes) => {
    total += bytes
    if (total > limitBytes) throw readsTooMuch(limitBytes)
  }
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
    async list({ namespace: asked, selector }, charge = chargingUpTo(UNLENT_LIST_BYTES)) {
      const transform = (object: KubeObject): KubeObject => {
        const trimmed = trim(object)
        charge(weightOf(trimmed))
        return trimmed
      }
      const labelSelector = formatSelector(selector)
      const namespaces = (kind.namespaced && asked === undefined && scope.namespaces?.toSorted(compareText)) || [asked]
      const lists = namespaces
        .filter((namespace) => covers(scope, namespace))
        .map((namespace) => client.list(kind, { namespace, labelSelector, signal, transform }).catch(ignoring(404)))
      return (await Promise.all(lists)).flatMap((list) => list?.items ?? [])
    },
  }
}

export function storeSource<T extends KubeObject>(store: Store<T>): ReadSource<T> {
  return {
    get: async (name) => store.peek(keyOf(name)),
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
  readonly #memory?: Memory
  readonly #objects = new Map<string, Read<T | undefined>>()
  readonly #lists = new Map<string, ListRead<T>>()
  readonly #refused = new Map<string, Read<never>>()

  /** @param memory for a source whose objects no cache accounts for */
  constructor(source: ReadSource<T>, urgency: Urgency, memory?: Memory) {
    this.#source = source
    this.#urgency = urgency
    this.#memory = memory
  }

  async get(reader: Reader, name: ObjectName): Promise<T | undefined> {
    const read = register(this.#objects, keyOf(name), { readers: new Set<Reader>() }, reader)
    const found = await this.#remember(read, name.namespace, () => this.#source.get(name))
    if (!found || !reader.loan) return found
    if (this.#memory && !read.result) chargingWhenHeavy(reader.loan)(weightOf(found))
    return borrow(found, reader.loan)
  }

  /** The object, if a reconcile has read it and no change has been seen since. It sends no request and enqueues nothing. */
  async remembered(name: ObjectName): Promise<T | undefined> {
    const found = await this.#objects.get(keyOf(name))?.result?.catch(() => undefined)
    return found && !isAbridged(found) ? found : undefined
  }

  /** An abridged object stays so unless the reader is known to need what it lacks, since most lists look at little. */
  async list(reader: Reader, query: ScopedQuery): Promise<T[]> {
    const { loan, missed = [] } = reader
    const key = `${query.namespace}?${formatSelector(query.selector)}`
    const read = register(this.#lists, key, { readers: new Set<Reader>(), query }, reader)
    const listed = await this.#remember(read, query.namespace, async () => {
      read.members = undefined
      const items = await this.#source.list(query, loan && chargingWhenHeavy(loan))
      read.members = new Set([...(read.members ?? []), ...items.map((item) => keyOf(item.metadata))])
      return items
    })
    if (!loan || missed.length === 0) return listed
    return Promise.all(listed.map((item) => (missed.some((miss) => lacksToo(item, miss)) ? borrow(item, loan) : item)))
  }

  /** For a reader that did without the kind, which the operator may not list. */
  untilListed(reader: Reader): void {
    register(this.#refused, '', { readers: new Set<Reader>() }, reader)
  }

  /** Takes note that an object, of which the metadata is enough, has changed or gone. */
  changed(object: KubeObject, { enqueue = true } = {}): void {
    const key = keyOf(object.metadata)
    const trigger = enqueue ? object : undefined
    this.#invalidate(this.#objects.get(key), trigger)
    for (const read of this.#lists.values()) {
      const couldBeMember = read.members?.has(key) ?? matchesQuery({ ...read.query, selector: {} }, object)
      if (couldBeMember || matchesQuery(read.query, object)) this.#invalidate(read, trigger)
    }
  }

  /** For when a watch has lost its place, and any change may have been missed. */
  invalidateAll(): void {
    for (const read of [...this.#objects.values(), ...this.#lists.values(), ...this.#refused.values()])
      this.#invalidate(read, 'a watch that started again')
  }

  #invalidate(read: Read<unknown> | undefined, trigger: KubeObject | string | undefined): void {
    if (!read) return
    forget(read)
    if (trigger) for (const reader of read.readers) reader.enqueue(this.#urgency, trigger)
  }

  /** What there is no room for is fetched again by each reconcile that needs it. */
  #remember<V>(read: Read<V>, namespace: string | undefined, fetch: () => Promise<V>): Promise<V> {
    if (read.result) return read.result
    const result = fetch().then(
      (value) => {
        if (!this.#memory || read.result !== result) return value
        read.release = read.readers.size > 0 ? this.#memory.cache(namespace, weightOf(value)) : undefined
        if (!read.release) forget(read)
        return value
      },
      (error: unknown) => {
        if (read.result === result) forget(read)
        throw error
      },
    )
    read.result = result
    return result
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
    if (read.readers.size > 0) return
    reads.delete(key)
    forget(read)
  })
  return read
}

function forget(read: Read<unknown>): void {
  read.release?.()
  read.result = read.release = undefined
}

/** A small read must not have to wait for its namespace's large objects. */
function chargingWhenHeavy(loan: Loan): (bytes: number) => void {
  let total = 0
  return (bytes) => {
    total += bytes
    if (total > HEAVY_BYTES) loan.take(bytes)
  }
}
