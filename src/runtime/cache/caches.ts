import { setMaxListeners } from 'node:events'
import type { KubeClient } from '../../kube/client.ts'
import { programOf } from '../../kube/connection.ts'
import { sameJson } from '../../kube/json.ts'
import { APIService, CustomResourceDefinition } from '../../kube/kinds.ts'
import { groupOf, type Kind, type KubeObject, type ObjectName, versionOf } from '../../kube/objects.ts'
import type { WatchEvent } from '../../kube/watch.ts'
import { crdName } from '../api/crd.ts'
import { isSelected, keyOfProgram } from '../api/foreign.ts'
import { type CustomKind, isForeign } from '../api/kind.ts'
import { childrenOfProgram, OWNER_UID_LABEL, ownerOf } from '../apply/metadata.ts'
import type { WatchedKind } from '../controller/watched-kinds.ts'
import { bothSelectors } from '../controller/watched-kinds.ts'
import type { Logger } from '../log.ts'
import type { Memory } from '../memory/memory.ts'
import { Residency } from '../memory/residency.ts'
import type { Scope } from '../scope.ts'
import { Reads, serverSource, storeSource } from './reads.ts'
import { Sieves } from './sieves.ts'
import { Store, trim } from './store.ts'
import { WatchGroup } from './watch-group.ts'
import { Watcher, type WatchScope } from './watcher.ts'

export interface Cache<T extends KubeObject = KubeObject> {
  store: Store<T>
  watcher: WatchGroup<T>
}

export interface ReadCache<T extends KubeObject = KubeObject> {
  reads: Reads<T>
  watcher: WatchGroup<T>
}

/** A watch that names no namespace covers those of the scope, unless it is for `everywhere`. */
type Query = WatchScope & { everywhere?: boolean }

export interface CacheScope extends Scope {
  /** Children that have no namespace are neither watched nor made. */
  namespacedChildren?: boolean
}

const CHANGES_AS_METADATA: WatchScope = { changesOnly: true, metadataOnly: true }

/** Their events say when another kind may have come or gone. An aggregated API, such as Route's, has no CRD. */
export const DEFINING_KINDS = [CustomResourceDefinition, APIService]

/** Labels always count, since they decide what a list holds. */
function looksSame(a: KubeObject, b: KubeObject, view: (object: KubeObject) => unknown): boolean {
  try {
    return sameJson([a.metadata.labels, view(a)], [b.metadata.labels, view(b)])
  } catch {
    // The view gets objects as they are stored, valid or not. One that it cannot read must not end the watch.
    return false
  }
}

function keyFor({ apiVersion, plural }: Kind, purpose: string): string {
  return `${apiVersion}/${plural} ${purpose}`
}

/** Every watch of the process. Those who ask for the same thing share one. */
export class Caches {
  readonly scope: CacheScope
  /** Bounds what users' objects take. A command that ends soon does without, and caches them all whole. */
  readonly memory?: Memory
  readonly sieves: Sieves
  readonly #client: KubeClient
  readonly #log: Logger
  readonly #stop = new AbortController()
  readonly #shared = new Map<string, unknown>()
  /** A short cut into `#shared`, since a reconcile asks for each of its kinds many times. */
  readonly #children = new WeakMap<Kind, unknown>()
  readonly #watchers: Pick<Watcher<KubeObject>, 'kind' | 'unavailable' | 'recheck'>[] = []
  readonly #views: WatchedKind['view'][] = []
  readonly #running: Promise<void>[] = []

  constructor(client: KubeClient, log: Logger, scope: CacheScope = {}, memory?: Memory) {
    this.scope = scope
    this.memory = memory
    this.sieves = new Sieves(scope, (...watch) => this.#watchUntil(...watch))
    this.#client = client
    this.#log = log
    setMaxListeners(0, this.#stop.signal)
    for (const kind of DEFINING_KINDS)
      this.#watch<KubeObject>(kind, CHANGES_AS_METADATA, (event) => this.#definitionChanged(event))
  }

  /** Whole objects: all of a kind, or those that `query` picks. */
  objects<T extends KubeObject>(kind: Kind<T>, query: Query = {}): Cache<T> {
    return this.#cache(kind, query)
  }

  named<T extends KubeObject>(kind: Kind<T>, { namespace, name }: ObjectName): Cache<T> {
    return this.objects(kind, { namespace, fieldSelector: `metadata.name=${name}` })
  }

  /** The resources that this installation reconciles. */
  resources<T extends KubeObject>(kind: Kind<T>): Cache<T> {
    const { labelSelector } = this.scope
    if (!isForeign(kind)) return this.#cache(kind, { labelSelector }, this.memory)
    // The server's own selector would hide an object that has lost its label, and that still has fields of ours.
    const key = keyOfProgram(programOf(this.#client))
    const keep = (object: KubeObject): boolean =>
      isSelected(kind as Kind as CustomKind, object) || object.metadata.annotations?.[key] !== undefined
    return this.#cache(kind, { labelSelector, keep }, this.memory)
  }

  /** Only the objects that bear our label, indexed by owner. */
  children<T extends KubeObject>(kind: Kind<T>): Cache<T> {
    const cache = (this.#children.get(kind) as Cache<T> | undefined) ?? this.#watchChildren(kind)
    this.#children.set(kind, cache)
    return cache
  }

  #watchChildren<T extends KubeObject>(kind: Kind<T>): Cache<T> {
    if (kind.namespaced || !this.scope.namespacedChildren)
      return this.#cache(kind, { labelSelector: childrenOfProgram(programOf(this.#client)) }, this.memory)
    const message = `this installation is limited to namespaces, and so makes no ${kind.kind}`
    return this.#once(kind, 'excluded', () => ({
      store: new Store<T>(),
      watcher: new WatchGroup(kind, [], { cause: 'forbidden', message }),
    }))
  }

  /** The objects of a `cached` kind. */
  cached<T extends KubeObject>(kind: Kind<T> & WatchedKind): Cache<T> {
    const own = kind.cachedBy === OWNER_UID_LABEL ? childrenOfProgram(programOf(this.#client)) : kind.cachedBy
    const labelSelector = bothSelectors(kind.inShard ? this.scope.labelSelector : undefined, own)
    return this.#cache<T>(kind, { labelSelector: labelSelector || undefined }, this.memory)
  }

  /** Unless the kind is `cached`, it is watched as metadata, of which nothing is stored, and objects are fetched on demand. */
  reads<T extends KubeObject>(kind: Kind<T> & WatchedKind): ReadCache<T> {
    return this.#once(kind, this.#readPurpose(kind), () => {
      if (kind.cachedBy !== undefined) {
        const { store, watcher } = this.cached<T>(kind)
        const reads = new Reads(storeSource(store), 'coalesced')
        store.subscribe(({ previous, current }) => {
          const unnoticed = previous && current && kind.view && looksSame(previous, current, kind.view)
          const object = current ?? previous
          if (object) reads.changed(object, { enqueue: !unnoticed })
        })
        if (kind.optional) watcher.onStateChange(() => reads.invalidateAll())
        return { reads, watcher }
      }
      const reads = new Reads(serverSource<T>(this.#client, kind, this.scope), 'now', this.memory)
      const watcher = this.#watch<T>(kind, CHANGES_AS_METADATA, (event) => {
        if (event.type === 'listed') reads.invalidateAll()
        if ('object' in event) reads.changed(event.object)
      })
      // Its CRD may have come with the resource that reads it, and be too new to be served.
      watcher.recheck(6)
      return { reads, watcher }
    })
  }

  /** The object, if a reconcile has read it and no change has been seen since. It starts no watch. */
  async remembered<T extends KubeObject>(kind: Kind<T> & WatchedKind, name: ObjectName): Promise<T | undefined> {
    const cache = this.#shared.get(keyFor(kind, this.#readPurpose(kind))) as ReadCache<T> | undefined
    return cache?.reads.remembered(name)
  }

  /** A watch that nobody shares, and that lasts until `signal` aborts. */
  transient<T extends KubeObject>(kind: Kind<T>, scope: WatchScope, signal: AbortSignal): Cache<T> {
    const residency = this.#residency(kind, this.memory)
    const store = new Store<T>(undefined, residency)
    const transform = (object: T): T => store.arrive(object)
    const handle = (event: WatchEvent<T>): void => store.handle(event)
    const watcher = this.#watchUntil(kind, { ...scope, transform }, handle, signal, () => residency?.evictAll())
    return { store, watcher: new WatchGroup(kind, [watcher]) }
  }

  #watchUntil<T extends KubeObject>(
    kind: Kind<T>,
    scope: WatchScope,
    handle: (event: WatchEvent<T>) => void,
    signal: AbortSignal,
    afterwards?: () => void,
  ): Watcher<T> {
    const watcher = new Watcher<T>(this.#client, this.#log, kind, scope, handle)
    const stop = new AbortController()
    // The listeners go with the watch, or the process would keep one for each that it has ever had.
    for (const ending of [signal, this.#stop.signal])
      ending.addEventListener('abort', () => stop.abort(), { signal: stop.signal })
    if (!this.#stop.signal.aborted) void watcher.run(stop.signal).then(afterwards)
    return watcher
  }

  async stop(): Promise<void> {
    this.#stop.abort()
    await Promise.all(this.#running)
  }

  #cache<T extends KubeObject>(kind: Kind<T>, query: Query, memory?: Memory): Cache<T> {
    return this.#once(kind, JSON.stringify([query, query.keep !== undefined, memory !== undefined]), () => {
      const store = new Store<T>(ownerOf, this.#residency(kind, memory))
      const handle = (event: WatchEvent<T>, namespace?: string): void => store.handle(event, namespace)
      return {
        store,
        watcher: this.#watch(kind, query, handle, (object, namespace) => store.arrive(object, namespace)),
      }
    })
  }

  #residency<T extends KubeObject>(kind: Kind<T>, memory?: Memory): Residency<T> | undefined {
    const get = async (name: ObjectName, signal?: AbortSignal): Promise<T | undefined> => {
      const found = await this.#client.get(kind, name, { signal })
      return found && trim(found)
    }
    return memory && new Residency(memory, get)
  }

  #readPurpose({ cachedBy, inShard, optional, view }: WatchedKind): string {
    if (view && !this.#views.includes(view)) this.#views.push(view)
    return `reads ${cachedBy} ${inShard} ${cachedBy !== undefined && optional} ${this.#views.indexOf(view)}`
  }

  #once<C>(kind: Kind, purpose: string, create: () => C): C {
    const key = keyFor(kind, purpose)
    if (!this.#shared.has(key)) this.#shared.set(key, create())
    return this.#shared.get(key) as C
  }

  #watch<T extends KubeObject>(
    kind: Kind<T>,
    { everywhere, ...query }: Query,
    handle: (event: WatchEvent<T>, namespace?: string) => void,
    arrive: (object: T, namespace?: string) => T = (object) => object,
  ): WatchGroup<T> {
    const namespaces = kind.namespaced
      ? (!query.namespace && !everywhere && this.scope.namespaces) || [query.namespace]
      : [undefined]
    const watchers = namespaces.map((namespace) => {
      const scope = { ...query, namespace, transform: (object: T) => arrive(object, namespace) }
      return new Watcher(this.#client, this.#log, kind, scope, (event) => handle(event, namespace))
    })
    this.#watchers.push(...watchers)
    this.#running.push(...watchers.map((watcher) => watcher.run(this.#stop.signal)))
    return new WatchGroup(kind, watchers)
  }

  #definitionChanged(event: WatchEvent<KubeObject>): void {
    for (const watcher of this.#watchers) {
      const { kind, unavailable } = watcher
      if (event.type === 'listed' && event.resourceVersion && unavailable?.cause === 'absent') watcher.recheck(0)
      if (event.type !== 'changed' && event.type !== 'deleted') continue
      const defines = [crdName(kind), `${versionOf(kind)}.${groupOf(kind)}`].includes(event.object.metadata.name)
      if (defines && event.type === 'deleted') watcher.recheck(0)
      else if (defines && unavailable) watcher.recheck(6)
    }
  }
}
