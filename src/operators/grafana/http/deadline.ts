import { setMaxListeners } from 'node:events'

/**
 * Runs `work` with a signal that aborts when `signal` does, or after `ms` with the error that `late` makes. It rejects
 * with that reason at once, even if `work` is slow to notice. Unlike `AbortSignal.any`, it leaves nothing on `signal`.
 */
export async function withDeadline<T>(
  { signal, ms, late }: { signal: AbortSignal; ms?: number; late: () => Error },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted()
  const inner = new AbortController()
  const forward = (): void => inner.abort(signal.reason)
  // A longer delay overflows, and the timer would fire at once.
  const timer = ms === undefined ? undefined : setTimeout(() => inner.abort(late()), Math.min(ms, 2 ** 31 - 1))
  // Any number of calls may share a signal, which Node would report as a leak.
  setMaxListeners(0, signal)
  signal.addEventListener('abort', forward)
  try {
    return await new Promise((resolve, reject) => {
      inner.signal.addEventListener('abort', () => reject(inner.signal.reason))
      work(inner.signal).then(resolve, reject)
    })
  } finally {
    clearTimeout(timer)
    signal.removeEventListener('abort', forward)
  }
}
