import { setTimeout } from 'node:timers/promises'

const PATIENCE_MS = 15 * 60_000

/** Polls. No timing depends on how often, since those are taken from the server's own record. */
export async function until(what: string, isSo: () => boolean | Promise<boolean>, everyMs = 250): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS
  while (!(await isSo())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`)
    await setTimeout(everyMs)
  }
}
