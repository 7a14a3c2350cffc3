/**
 * An operator mostly waits, and then has a burst. Its heap should be small for the one and roomy for the other. V8 reads
 * these flags whenever it resizes the heap or compiles, so unlike its limits they can still be set from here.
 */
import { getHeapStatistics, setFlagsFromString } from 'node:v8'

const PERIOD_MS = 2000
/** The garbage that the old generation may gather between two collections: this much, within the two shares of its size. */
const SLACK = { bytes: 24 * 2 ** 20, leastPercent: 30, mostPercent: 100 }

export function tuneV8(): void {
  // All that is loaded survives, for which the young generation would double its way to 32 MiB and stay there.
  setFlagsFromString('--semi-space-growth-factor=1')
  setFlagsFromString(`--heap-growing-percent=${SLACK.leastPercent}`)
  // The work is spread over a thousand functions. Compiling them with inlining takes more time than it saves.
  setFlagsFromString('--no-turbo-inlining')
  setInterval(makeRoom, PERIOD_MS).unref()
}

/** Left to itself, V8 would let the old generation grow to four times what is live. It shrinks both again when idle. */
function makeRoom(): void {
  const percent = Math.round((100 * SLACK.bytes) / getHeapStatistics().used_heap_size)
  setFlagsFromString('--semi-space-growth-factor=2')
  setFlagsFromString(`--heap-growing-percent=${Math.min(Math.max(percent, SLACK.leastPercent), SLACK.mostPercent)}`)
}
