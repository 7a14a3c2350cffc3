import { pause } from '../kube/backoff.ts'
import { messageOf } from '../kube/errors.ts'

const START_TIMEOUT_MS = 120_000

/** Repeats `check` until it resolves. A program that is starting has no better way to say that it is up. */
export async function waitFor(what: string, signal: AbortSignal, check: () => Promise<unknown>): Promise<void> {
  const deadline = performance.now() + START_TIMEOUT_MS
  for (;;) {
    signal.throwIfAborted()
    try {
      await check()
      return
    } catch (cause) {
      if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}: ${messageOf(cause)}`, { cause })
    }
    await pause(100, signal)
  }
}
