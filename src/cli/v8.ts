/**
 * An operator mostly waits, and then has a burst. Its heap should be small for the one and roomy for the other. V8 reads
 * these flags whenever it resizes the heap or compiles, so unlike its limits they can still be set from here.
 */
import { PerformanceObserver } from 'node:perf_hooks'
import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

const MIB = 2 ** 20
const START_MS = 2000
/** Both halves. It is room enough for most of a request's garbage to die young. */
const YOUNG_BYTES = 16 * MIB
/** The garbage that the old generation may gather between two collections: this much, within these shares of its size. */
const SLACK = { bytes: 24 * MIB, leastPercent: 30, mostPercent: 100 }

/** The start, or a burst, is over when nothing has been collected for this long. */
const QUIET_MS = 8000

const flags = new Map<string, number>()
let restingBytes = 0

export function tuneV8(): void {
  // All that is loaded survives, for which the young generation would double its way to 32 MiB and stay there.
  set('semi-space-growth-factor', 1)
  set('heap-growing-percent', SLACK.leastPercent)
  // The work is spread over a thousand functions. Compiling them with inlining takes more time than it saves.
  setFlagsFromString('--no-turbo-inlining')
  setTimeout(followCollections, START_MS).unref()
}

function followCollections(): void {
  const quiet = setTimeout(giveBack, QUIET_MS).unref()
  new PerformanceObserver(() => {
    makeRoom()
    quiet.refresh()
  }).observe({ type: 'gc' })
}

/** V8 shrinks the heap only in a collection, and a roomy heap that is idle has none for hours. */
function giveBack(): void {
  if (getHeapStatistics().total_heap_size < restingBytes + YOUNG_BYTES / 4) return
  setFlagsFromString('--expose-gc')
  runInNewContext('gc()')
  restingBytes = getHeapStatistics().total_heap_size
}

/** Left to itself, V8 would let the old generation grow to four times what is live. */
function makeRoom(): void {
  const spaces = getHeapSpaceStatistics()
  const sizeOf = (name: string): number => spaces.find(({ space_name }) => space_name === name)?.space_size ?? 0
  const percent = 10 * Math.round((10 * SLACK.bytes) / sizeOf('old_space'))
  set('semi-space-growth-factor', sizeOf('new_space') < YOUNG_BYTES * 0.75 ? 2 : 1)
  set('heap-growing-percent', Math.min(Math.max(percent, SLACK.leastPercent), SLACK.mostPercent))
}

function set(flag: string, value: number): void {
  if (flags.get(flag) !== value) setFlagsFromString(`--${flag}=${value}`)
  flags.set(flag, value)
}
