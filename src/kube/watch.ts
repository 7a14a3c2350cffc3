import { pause, reconnectDelay } from './backoff.ts'
import type { KubeClient, ListOptions } from './client.ts'
import { hasCode } from './errors.ts'
import type { Kind, KubeObject } from './objects.ts'
import { isFutureVersion } from './transport.ts'

export type WatchEvent<T> =
  /** A list has been asked for. Whatever is written from now on may or may not be in it. */
  | { type: 'listing' }
  /** The whole state at `resourceVersion`. It replaces everything seen before. */
  | { type: 'listed'; items: T[]; resourceVersion: string }
  | { type: 'changed' | 'deleted'; object: T }
  /** The loop goes on by itself after a wait. */
  | { type: 'failed'; error: unknown }

export interface WatchOptions extends ListOptions {
  signal: AbortSignal
  /** Skips the objects that exist already: `listed` comes empty, and only says that changes may have been missed. */
  changesOnly?: boolean
  /** How long a watch may carry nothing, not even a bookmark, before it is reopened. */
  silenceMs?: number
  retryDelay?: (failures: number) => number
}

/** The server sends a bookmark about once a minute, so this is two missed and some slack. */
const SILENCE_MS = 150_000
const SHORTEST_HEALTHY_WATCH_MS = 1000

/** Lists, then watches from the list's version, until `signal` aborts. It never gives up, and waits for `handle` only after a failure. */
export async function listAndWatch<T extends KubeObject>(
  client: KubeClient,
  kind: Kind<T>,
  options: WatchOptions,
  handle: (event: WatchEvent<T>) => unknown,
): Promise<void> {
  const { signal, retryDelay = reconnectDelay } = options
  const position: Position = { failures: 0 }
  while (!signal.aborted) {
    try {
      position.version ??= await relist(client, kind, options, handle)
      await resume(client, kind, options, position, handle)
    } catch (error) {
      if (signal.aborted) return
      position.failures++
      const expired = hasCode(error, 410) || isFutureVersion(error)
      // A kind that was gone or forbidden has to be listed again to be known as back.
      if (expired || hasCode(error, 403, 404)) position.version = undefined
      if (!expired) await handle({ type: 'failed', error })
      if (!expired || position.failures > 1) await pause(retryDelay(position.failures), signal)
    }
  }
}

interface Position {
  /** Where to resume, or undefined when a list is due. */
  version?: string
  failures: number
}

/** Resolves to the version of the list. */
async function relist<T extends KubeObject>(
  client: KubeClient,
  kind: Kind<T>,
  options: WatchOptions,
  handle: (event: WatchEvent<T>) => unknown,
): Promise<string> {
  handle({ type: 'listing' })
  const list = options.changesOnly
    ? { items: [], resourceVersion: await client.latestVersion(kind, options) }
    : await client.list(kind, options)
  handle({ type: 'listed', ...list })
  return list.resourceVersion
}

async function resume<T extends KubeObject>(
  client: KubeClient,
  kind: Kind<T>,
  options: WatchOptions,
  position: Position,
  handle: (event: WatchEvent<T>) => unknown,
): Promise<void> {
  const follow = await client.watch(kind, position.version, { silenceMs: SILENCE_MS, ...options })
  const opened = performance.now()
  let healthy = false
  try {
    await follow(({ type, object: sent }) => {
      healthy = true
      position.version = sent.metadata.resourceVersion
      if (type === 'BOOKMARK' || options.signal.aborted) return
      const object = sent.kind === kind.kind ? sent : { ...sent, apiVersion: kind.apiVersion, kind: kind.kind }
      handle({ type: type === 'DELETED' || options.keep?.(object) === false ? 'deleted' : 'changed', object })
    })
  } finally {
    healthy ||= performance.now() - opened >= SHORTEST_HEALTHY_WATCH_MS
    if (healthy) position.failures = 0
  }
  if (!healthy) throw new Error('the watch was closed as soon as it was opened')
}
