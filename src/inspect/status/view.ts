import { pause } from '../../kube/backoff.ts'
import type { Client, ListOptions } from '../../kube/client.ts'
import { listIfServed } from '../../kube/discovery.ts'
import { ApiError, ignoring } from '../../kube/errors.ts'
import { compareText } from '../../kube/json.ts'
import { Event } from '../../kube/kinds.ts'
import { type Kind, type KubeObject, keyOf } from '../../kube/objects.ts'
import type { Cache, Caches } from '../../runtime/cache/caches.ts'

export type Query = Pick<ListOptions, 'namespace' | 'labelSelector' | 'fieldSelector'>

/** Lists objects in order of name. Undefined means that the cluster does not serve the kind, and a refusal is thrown. */
export type View = <T extends KubeObject>(kind: Kind<T>, query?: Query) => Promise<T[] | undefined>

const FIRST_LIST_MS = 30_000

/** Asks the server once for each list. */
export function snapshotView(client: Client): View {
  const lists = new Map<string, Promise<KubeObject[] | undefined>>()
  return <T extends KubeObject>(kind: Kind<T>, query: Query = {}) => {
    const key = JSON.stringify([kind.apiVersion, kind.plural, query])
    const list = lists.get(key) ?? listIfServed(client, kind, query)
    lists.set(key, list)
    return list as Promise<T[] | undefined>
  }
}

/** Watches whatever has been listed through it, and calls `onChange` when any of that changes. */
export function watchingView(caches: Caches, onChange: () => void, stop: AbortSignal): View {
  const followed = new Map<Cache, Promise<unknown>>()
  function follow(cache: Cache): Promise<unknown> {
    cache.store.subscribe(onChange)
    // A watch by itself would wait for as long as the server cannot be reached.
    const overdue = pause(FIRST_LIST_MS, stop).then(() => Promise.reject(new Error('the API server does not answer')))
    const filled = Promise.race([cache.watcher.settled, overdue])
    followed.set(cache, filled)
    return filled
  }
  return async <T extends KubeObject>(kind: Kind<T>, query: Query = {}) => {
    const cache = caches.objects<KubeObject>(kind, query)
    await (followed.get(cache) ?? follow(cache))
    const { unavailable } = cache.watcher
    if (unavailable?.cause === 'absent') return undefined
    if (unavailable) throw new ApiError(unavailable.cause === 'forbidden' ? 403 : 500, unavailable)
    return (cache.store.values() as T[]).sort((a, b) => compareText(keyOf(a.metadata), keyOf(b.metadata)))
  }
}

/** For what only sharpens a diagnosis, and so is done without if the user may not see it. */
export function ifVisible<T extends KubeObject>(view: View, kind: Kind<T>, query?: Query): Promise<T[] | undefined> {
  return view(kind, query).catch(ignoring(403))
}

export async function latestWarning({ metadata }: KubeObject, view: View): Promise<string | undefined> {
  const events = await ifVisible(view, Event, { namespace: metadata.namespace, fieldSelector: 'type=Warning' })
  return events
    ?.filter(({ involvedObject }) => involvedObject.uid === metadata.uid)
    .map(({ message, series, lastTimestamp, eventTime }) => ({
      message,
      time: series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? '',
    }))
    .sort((a, b) => compareText(a.time, b.time))
    .at(-1)?.message
}
