import type { Client } from '../../kube/client.ts'
import { Namespace } from '../../kube/kinds.ts'
import { type Kind, type KubeObject, keyOf, type ObjectMeta, type OwnerReference } from '../../kube/objects.ts'
import type { Cache, Caches } from '../cache/caches.ts'
import { serverSource } from '../cache/reads.ts'
import type { Lookups } from '../controller/mutation.ts'
import type { WatchedKind } from '../controller/watched-kinds.ts'
import { declared } from '../controller/watched-kinds.ts'
import { isAbridged } from '../memory/residency.ts'
import { KIB, weightOf } from '../memory/weight.ts'
import type { Authors } from '../rbac/authors.ts'
import { frozen } from '../render/frozen.ts'
import type { Scope } from '../scope.ts'

const DEADLINE_MS = 2000
const KEPT_OWNERS = { ms: 10_000, count: 1000 }

/** The reads of all mutations. Namespaces are cached as metadata, so an object that needs nothing costs no request. */
export class MutationReads {
  readonly #client: Client
  readonly #caches: Caches
  readonly #authors?: Authors
  /** By the namespace, kind, name and UID of the object that they own. */
  readonly #owners = new Map<string, OwnerReference[]>()
  #version?: string

  /** @param authors absent when they are trusted */
  constructor(client: Client, caches: Caches, authors?: Authors) {
    this.#authors = authors
    this.#client = client
    this.#caches = caches
  }

  get scope(): Scope {
    return this.#caches.scope
  }

  /** Starts the watches, also on a replica that runs no controller. */
  warm(kinds: readonly WatchedKind[]): void {
    this.#namespaces()
    for (const kind of kinds) this.#cacheOf(kind)
  }

  /** The reads for one object. Each is made once, and those that go to the API server share one deadline. */
  async open(kinds: readonly WatchedKind[], home: string): Promise<Lookups & { namespace: ObjectMeta }> {
    let deadline: AbortSignal | undefined
    const live = <V>(what: string, read: (signal: AbortSignal) => Promise<V>): Promise<V> => {
      deadline ??= AbortSignal.timeout(DEADLINE_MS)
      return read(deadline).catch((error: unknown) => {
        throw deadline?.aborted ? new Error(`${what} could not be read within ${DEADLINE_MS / 1000} s`) : error
      })
    }
    const fetched = new Map<string, Promise<KubeObject | undefined>>()
    const fetch = <T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): Promise<T | undefined> => {
      const what = `${kind.kind} ${keyOf({ name, namespace })}`
      const read = (signal: AbortSignal): Promise<T | undefined> =>
        serverSource(this.#client, kind, this.#caches.scope, { signal }).get({ name, namespace })
      if (!fetched.has(what)) fetched.set(what, live(what, read))
      return fetched.get(what) as Promise<T | undefined>
    }
    const storeOf = <T extends KubeObject>(kind: Kind<T>): Cache<T>['store'] | undefined =>
      this.#cacheOf(declared(kinds, kind, 'mutates.reads') as Kind<T>)?.store

    const { store, watcher } = this.#namespaces()
    const mayRead = watcher.unavailable?.cause !== 'forbidden'
    const found = store.get(home) ?? (mayRead ? await fetch(Namespace, home) : undefined)
    return {
      namespace: found?.metadata ?? { name: home },
      async get(kind, name, namespace = home) {
        const cached = storeOf(kind)?.get(keyOf({ name, namespace }))
        return cached && !isAbridged(cached) ? cached : fetch(kind, name, namespace)
      },
      ownersOfOwner: async (kind, { name, uid }) => {
        const key = `${home}/${declared(kinds, kind, 'mutates.reads').kind}/${name}/${uid}`
        const known = this.#owners.get(key)
        if (known) return known
        const { uid: found, ownerReferences = [] } = (await fetch(kind, name, home))?.metadata ?? {}
        // One that has no owner may be about to be adopted.
        if (found === uid && ownerReferences.length > 0) this.#keep(key, ownerReferences)
        return ownerReferences
      },
      list: async (kind, matches = () => true) => {
        const cached = (storeOf(kind)?.values() ?? []).filter(({ metadata }) => metadata.namespace === home)
        const known = cached.some(isAbridged) ? [] : cached.filter(matches)
        if (known.length > 0) return known
        const listed = await live(kind.plural, (signal) =>
          serverSource(this.#client, kind, this.#caches.scope, { signal }).list({ namespace: home, selector: {} }),
        )
        return listed.filter(matches)
      },
      async known(kind, namespace) {
        const cached = (storeOf(kind)?.values() ?? []).filter(({ metadata }) => metadata.namespace === namespace)
        const whole = cached.map((one) => (isAbridged(one) ? fetch(kind, one.metadata.name, namespace) : one))
        return (await Promise.all(whole)).filter((one) => one !== undefined)
      },
      isApproved: (stored) => !this.#authors || this.#authors.of(stored) !== undefined,
      kubernetesVersion: async () => {
        this.#version ??= await live("the cluster's version", (signal) => this.#askVersion(signal))
        return this.#version
      },
    }
  }

  #keep(key: string, owners: OwnerReference[]): void {
    if (this.#owners.size >= KEPT_OWNERS.count || weightOf(owners) > KIB) return
    this.#owners.set(key, frozen(owners))
    setTimeout(() => this.#owners.delete(key), KEPT_OWNERS.ms).unref()
  }

  async #askVersion(signal: AbortSignal): Promise<string> {
    const request = { method: 'GET', path: '/version', signal } as const
    const { major, minor } = await this.#client.transport.json<{ major: string; minor: string }>(request)
    // Hosted clusters answer with a minor such as `29+`.
    return `${Number.parseInt(major, 10)}.${Number.parseInt(minor, 10)}`
  }

  #namespaces(): Cache {
    return this.#caches.objects<KubeObject>(Namespace, { metadataOnly: true })
  }

  #cacheOf<T extends KubeObject>(kind: Kind<T> & WatchedKind): Cache<T> | undefined {
    return kind.cachedBy === undefined ? undefined : this.#caches.cached<T>(kind)
  }
}
