import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'

/** The wait before the next try, after `failures` failures in a row. */
export function backoffDelay(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** (failures - 1), maxMs)
}

/** The wait before reconnecting: 0.8 s doubling to 30 s, jittered so that clients do not return together. */
export function reconnectDelay(failures: number): number {
  return backoffDelay(failures, 800, 30_000) * (0.5 + Math.random() / 2)
}

/** Waits, or returns early once `signal` aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {})
}

/** Waits for `work`, but no longer than `ms`. */
export function within(ms: number, work: Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, ms)
    work.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}

/** Resolves once `signal` has aborted. */
export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort')
}
