/**
 * What the operator looks at to learn why a workload is not ready. A namespace is watched only while one of its workloads
 * is not, and only the objects in trouble are kept. So a healthy cluster costs no watch and no memory, whatever its size.
 */

import { dig } from '../../kube/json.ts'
import { Event, PersistentVolumeClaim, Pod, ReplicaSet } from '../../kube/kinds.ts'
import type { Kind, KubeObject } from '../../kube/objects.ts'
import type { Caches, ReadCache } from '../cache/caches.ts'
import { Lingering } from '../cache/lingering.ts'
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

export class Evidence {
  readonly #caches: Caches
  readonly #watches = new Lingering<ReadCache>()

  constructor(caches: Caches) {
    this.#caches = caches
  }

  /** The reads are recorded. A kind that the operator may not list is empty, so the resource is unready for no known cause. */
  lookup(namespace: string | undefined, reader: Reader, signal: AbortSignal): Lookup {
    return async <T extends KubeObject>(kind: Kind<T>, selector = {}) => {
      const start = (stop: AbortSignal): ReadCache => this.#start(kind, namespace, stop)
      const { reads, watcher } = this.#watches.join(`${kind.plural}/${namespace}`, reader, start)
      await watcher.settledBefore(signal)
      return reads.list(reader, { namespace, selector }) as Promise<T[]>
    }
  }

  #start(kind: Kind, namespace: string | undefined, stop: AbortSignal): ReadCache {
    const { store, watcher } = this.#caches.transient(kind, { ...SCOPES.get(kind), namespace }, stop)
    const reads = new Reads(storeSource(store), 'coalesced')
    store.subscribe(({ previous, current = previous }) => current && reads.changed(current))
    return { reads, watcher }
  }
}
