/** The large answers that the process has in memory at one time, from all servers together. */
import { Busy, formatBytes } from './errors.ts'

const LIMIT_BYTES = 96 * 2 ** 20
/** This much of each answer is not counted, so that large ones cannot keep small ones out. */
const FREE_BYTES = 2 ** 20

let total = 0

/**
 * Runs work that holds an answer, and tells `hold` how large that is by now. `hold` throws past the limit and does not
 * wait, since those who waited would keep what they have read so far.
 */
export async function inTransit<T>(work: (hold: (bytes: number) => void) => Promise<T>): Promise<T> {
  let held = 0
  const set = (bytes: number): void => {
    total += bytes - held
    held = bytes
  }
  try {
    return await work((bytes) => {
      set(Math.max(0, bytes - FREE_BYTES))
      if (held === 0 || total <= LIMIT_BYTES) return
      set(0)
      throw new Busy(`the large answers that Keelson is reading are at their limit of ${formatBytes(LIMIT_BYTES)}`)
    })
  } finally {
    set(0)
  }
}
