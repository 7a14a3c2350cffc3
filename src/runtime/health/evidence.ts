/**
 * What the operator looks at to learn why a workload is not ready. A namespace is watched only while one of its workloads
 * is not, and only the objects in trouble are kept. So a healthy cluster costs no watch and no memory, whatever its size.
 */
import { dig } from '../../kube/json.ts'
import { Event, PersistentVolumeClaim, Pod, ReplicaSet } from '../../kube/kinds.ts'
import type { Kind, KubeObject } from '../../kube/objects.ts'
import type { Caches, ReadCache } from '../cache/caches.ts'
import { type Reader, Reads, storeSource } from '../cache/reads.ts'
import type { WatchScope } from '../cache/watcher.ts'
import type { Lookup } from './health.ts'
import { ORDINARY_REASONS, podHealth } from './pods.ts'
import { REFUSED_POD_EVENT } from './workloads.ts'

function isInTrouble(pod: KubeObject): boolean {
  const { problem } = podHealth(pod as Pod, new Date())
  return problem !== undefined && !ORDINARY_REASONS.includes(problem.reason)
}

const SCOPES = new Map<Kind, WatchScope>([
  [Pod, { fieldSelector: 'status.phase!=Succeeded', keep: isInTrouble }],
  [PersistentVolumeClaim, { keep: (claim) => dig(claim, 'status', 'phase') !== 'Bound' }],
  [ReplicaSet, { keep: (set) => Number(dig(set, 'status', 'replicas')) > 0 }],
  [Event, { fieldSelector: `reason=${REFUSED_POD_EVENT}` }],
])

/** A controller that owns workloads has to be allowed to list and watch these. */
export const EVIDENCE_KINDS = [...SCOPES.keys()]

/** Rollouts come in runs, and each new watch begins with a list. */
const LINGER_MS = 30_000

interface Watch extends ReadCache {
  readers: Set<Reader>
  stop: AbortController
  idle?: NodeJS.Timeout
}

export class Evidence {
  readonly #caches: Caches
  readonly #watches = new Map<string, Watch>()

  constructor(caches: Caches) {
    this.#caches = caches
  }

  /** The reads are recorded. A kind that the operator may not list is empty, so the resource is unready for no known cause. */
  lookup(namespace: string | undefined, reader: Reader, signal: AbortSignal): Lookup {
    return async <T extends KubeObject>(kind: Kind<T>, selector = {}) => {
      const { reads, watcher } = this.#join(kind, namespace, reader)
      await watcher.settledBefore(signal)
      return reads.list(reader, { namespace, selector }) as Promise<T[]>
    }
  }

  #join(kind: Kind, namespace: string | undefined, reader: Reader): Watch {
    const key = `${kind.plural}/${namespace}`
    const watch = this.#watches.get(key) ?? this.#start(kind, namespace)
    this.#watches.set(key, watch)
    clearTimeout(watch.idle)
    if (watch.readers.has(reader)) return watch
    watch.readers.add(reader)
    reader.releases.push(() => {
      watch.readers.delete(reader)
      if (watch.readers.size > 0) return
      watch.idle = setTimeout(() => {
        this.#watches.delete(key)
        watch.stop.abort()
      }, LINGER_MS).unref()
    })
    return watch
  }

  #start(kind: Kind, namespace: string | undefined): Watch {
    const stop = new AbortController()
    const { store, watcher } = this.#caches.transient(kind, { ...SCOPES.get(kind), namespace }, stop.signal)
    const reads = new Reads(storeSource(store), 'coalesced')
    store.subscribe(({ previous, current = previous }) => current && reads.changed(current))
    return { reads, watcher, stop, readers: new Set() }
  }
}
