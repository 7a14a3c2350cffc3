import { setTimeout } from 'node:timers/promises'

/** Repeats `check` until it does not throw. Unlike `vi.waitFor`, it also works outside a test, as in the fault suite. */
export async function eventually(check, { timeoutMs = 60_000, intervalMs = 50 } = {}) {
  for (const deadline = performance.now() + timeoutMs; ; await setTimeout(intervalMs)) {
    try {
      return await check()
    } catch (error) {
      if (performance.now() > deadline) throw error
    }
  }
}
