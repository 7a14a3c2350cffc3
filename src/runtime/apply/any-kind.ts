/** What it takes to own children whose kinds are known only once they are rendered, as a Helm chart's are. */
import type { KubeClient } from '../../kube/client.ts'
import { isSameType, type Kind, type KubeObject, type TypeName } from '../../kube/objects.ts'
import type { Cache, Caches } from '../cache/caches.ts'
import { KINDS_ANNOTATION } from './metadata.ts'

const TYPE = /^((?:[a-z0-9][-.a-z0-9]*\/)?[a-z0-9][-a-z0-9]*)\/([-\w]+)$/

/** The kinds that a resource may have children of. They let it be pruned and deleted without a render. */
export function storedTypes({ metadata }: KubeObject): TypeName[] {
  return (metadata.annotations?.[KINDS_ANNOTATION] ?? '').split(',').flatMap((text) => {
    const [, apiVersion, kind] = TYPE.exec(text) ?? []
    return apiVersion && kind ? [{ apiVersion, kind }] : []
  })
}

/** Such as `apps/v1/Deployment,v1/Service`. */
export function formatTypes(types: TypeName[]): string {
  return [...new Set(types.map(({ apiVersion, kind }) => `${apiVersion}/${kind}`))].sort().join(',')
}

/** The kinds that one controller's children have turned out to be of. A watch, once started, lasts as long as the process. */
export class DiscoveredKinds {
  readonly #client: KubeClient
  readonly #caches: Caches
  readonly #follow: (cache: Cache) => void
  readonly #watched: Kind[]

  /** @param follow is given each cache that `declared` does not cover, once */
  constructor(client: KubeClient, caches: Caches, declared: readonly Kind[], follow: (cache: Cache) => void) {
    this.#client = client
    this.#caches = caches
    this.#follow = follow
    this.#watched = [...declared]
  }

  /** Undefined if the cluster does not serve it. A kind whose watch is working costs no request. */
  async resolve(type: TypeName, signal: AbortSignal): Promise<Kind | undefined> {
    const working = this.#watched.find(
      (kind) => isSameType(kind, type) && !this.#caches.children(kind).watcher.unavailable,
    )
    return working ?? this.#client.discover(type, { signal })
  }

  /** Resolves once the cache of the kind's children is filled, or knows why it cannot be. */
  async watch(kind: Kind, signal: AbortSignal): Promise<void> {
    const cache = this.#caches.children(kind)
    if (!this.#watched.some((other) => this.#caches.children(other) === cache)) {
      this.#watched.push(kind)
      this.#follow(cache)
    }
    await cache.watcher.settledBefore(signal)
  }
}
