import { setTimeout } from 'node:timers/promises'

/** Repeats `check` until it does not throw. Unlike `vi.waitFor`, it also works outside a test, as in the fault suite. */
export async function eventually(check, { timeoutMs = 60_000, intervalMs = 50 } = {}) {
  const deadline = performance.now() + timeoutMs
  for (;;) {
    const startedAt = performance.now()
    try {
      return await check()
    } catch (error) {
      if (performance.now() > deadline) throw error
    }
    // A costly check, such as a run of a command, must leave the processor to what it waits for.
    await setTimeout(Math.max(intervalMs, Math.min(performance.now() - startedAt, 1000)))
  }
}
