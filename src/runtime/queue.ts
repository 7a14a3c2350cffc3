import { aborted, backoffDelay, within } from '../kube/backoff.ts'
import { FairLine, namespaceOf } from './fair-line.ts'
import { turn } from './turns.ts'

/** A `change` is something that just happened. `backlog` is work that nobody is waiting for: a restart's list, a retry. */
export type Priority = 'change' | 'backlog'

export interface QueueMeter {
  added(): void
  retried(): void
  waited(seconds: number): void
}

export interface QueueOptions {
  meter?: QueueMeter
  workers: number
  /** A rejection schedules a retry. Reporting it is up to this function. */
  process(key: string): Promise<void>
}

const FIRST_RETRY_MS = 25
/** Short, because the end of some failures, such as a name clash, enqueues nothing. */
const SLOWEST_RETRY_MS = 60_000

/** Time enough for a reconcile and its write. The backlog waits no longer, or a change that hangs would block it. */
const RIGHT_OF_WAY_MS = 25

/** After this many changes in a row, a namespace that has only backlog gets a turn, or a flood elsewhere would starve it. */
const CHANGES_IN_A_ROW = 4

/** A queue that is no wider is a limit on something scarce, and has no worker to spare. */
const NARROW = 4

/** A timer cannot wait 25 days, and it stands still while the machine sleeps. The run that comes early asks again. */
const LONGEST_DELAY_MS = 12 * 3_600_000

/**
 * Runs keys, not events. A waiting key is queued once, and a key added while it runs runs once more afterwards, never
 * beside itself. Changes go before the backlog, which leaves one worker free for them and pauses when one starts.
 * Within each of the two, namespaces take turns, and the changes of one never have all the workers.
 */
export class WorkQueue {
  readonly #options: QueueOptions
  readonly #waiting: Record<Priority, FairLine> = { change: new FairLine(), backlog: new FairLine() }
  readonly #running = new Map<string, Promise<void>>()
  readonly #since = { waiting: new Map<string, number>(), running: new Map<string, number>() }
  readonly #delayed = new Map<string, { at: number; timer: NodeJS.Timeout }>()
  readonly #failing = new Map<string, { count: number; retry?: NodeJS.Timeout }>()
  /** How many changes are running, by namespace. */
  readonly #changing = new Map<string, number>()
  #changesInARow = 0
  #rightOfWay?: Promise<void>
  #state: 'new' | 'started' | 'stopped' = 'new'

  constructor(options: QueueOptions) {
    this.#options = options
  }

  /** Keys may be added before this, and wait for it. */
  start(): void {
    if (this.#state === 'new') this.#state = 'started'
    this.#dispatch()
  }

  add(key: string, priority: Priority = 'change'): void {
    if (!this.#since.waiting.has(key)) {
      this.#since.waiting.set(key, performance.now())
      this.#options.meter?.added()
    }
    if (priority === 'change') this.#waiting.backlog.delete(key)
    if (!this.#waiting.change.has(key)) this.#waiting[priority].add(key)
    this.#dispatch()
  }

  /** Adds the key to the backlog later. The earliest request counts, and a run that starts before then satisfies it. */
  addAfter(key: string, wantedMs: number): void {
    const delayMs = Math.min(wantedMs, LONGEST_DELAY_MS)
    const at = performance.now() + delayMs
    const pending = this.#delayed.get(key)
    if (this.#state === 'stopped' || (pending && pending.at <= at)) return
    clearTimeout(pending?.timer)
    const timer = setTimeout(() => {
      this.#delayed.delete(key)
      this.add(key, 'backlog')
    }, delayMs)
    // What a standby has put off must not keep its process from ending.
    this.#delayed.set(key, { at, timer: this.#state === 'new' ? timer.unref() : timer })
  }

  /** Acts as if this much time had passed, and starts the retries. */
  advance(ms: number): void {
    for (const [key, { at, timer }] of [...this.#delayed]) {
      clearTimeout(timer)
      this.#delayed.delete(key)
      this.addAfter(key, at - ms - performance.now())
    }
    for (const key of this.#failing.keys()) this.add(key, 'backlog')
  }

  isRunning(key: string): boolean {
    return this.#running.has(key)
  }

  /** How many keys wait, and for how long each of the others has been running. */
  load(): Record<Priority, number> & { runningSeconds: number[] } {
    const runningSeconds = [...this.#since.running.values()].map(secondsSince)
    return { change: this.#waiting.change.size, backlog: this.#waiting.backlog.size, runningSeconds }
  }

  resetBackoff(key: string): void {
    clearTimeout(this.#failing.get(key)?.retry)
    this.#failing.delete(key)
  }

  /** Runs until `term` aborts, and resolves once what is running has returned. Keys are kept for the next term. */
  async runUntil(term: AbortSignal): Promise<void> {
    if (!term.aborted) this.start()
    await aborted(term)
    await this.stop()
    this.#delayed.clear()
    this.#failing.clear()
    this.#state = 'new'
  }

  /** Starts nothing more, and resolves once what is running has returned. */
  async stop(): Promise<void> {
    this.#state = 'stopped'
    await Promise.all(this.#running.values())
    for (const { timer } of this.#delayed.values()) clearTimeout(timer)
    for (const { retry } of this.#failing.values()) clearTimeout(retry)
  }

  #dispatch(): void {
    const { workers } = this.#options
    while (this.#state === 'started' && this.#running.size < workers) {
      const [key, priority] = this.#next() ?? []
      if (key === undefined) return
      this.#options.meter?.waited(secondsSince(this.#since.waiting.get(key) ?? 0))
      this.#since.waiting.delete(key)
      this.#since.running.set(key, performance.now())
      this.#changesInARow = priority === 'change' ? this.#changesInARow + 1 : 0
      this.#running.set(key, priority === 'change' ? this.#runChange(key) : this.#run(key, this.#nextBacklogTurn(key)))
    }
  }

  #next(): [string, Priority] | undefined {
    const { workers } = this.#options
    const take = (priority: Priority, mayGo?: (namespace: string) => boolean): [string, Priority] | undefined => {
      const key = this.#waiting[priority].take((key) => !this.#running.has(key), mayGo)
      return key === undefined ? undefined : [key, priority]
    }
    if (workers > 1 && this.#running.size === workers - 1)
      return take('change', (namespace) => workers <= NARROW || !this.#changing.has(namespace))
    const overdue =
      this.#changesInARow >= CHANGES_IN_A_ROW
        ? take('backlog', (namespace) => !this.#waiting.change.hasAnyOf(namespace))
        : undefined
    return overdue ?? take('change') ?? take('backlog')
  }

  /** Work that does not wait for I/O would keep watches, webhooks and the Lease waiting for several runs, but for the turn. */
  #runChange(key: string): Promise<void> {
    const namespace = namespaceOf(key)
    const count = (by: number): void => {
      const changing = (this.#changing.get(namespace) ?? 0) + by
      if (changing > 0) this.#changing.set(namespace, changing)
      else this.#changing.delete(namespace)
    }
    count(1)
    const run = this.#run(key, turn(namespace), () => count(-1))
    this.#rightOfWay = within(RIGHT_OF_WAY_MS, run)
    return run
  }

  /** Reconciles that need no request never wait for I/O. One a turn lets watches, probes and changes in between them. */
  async #nextBacklogTurn(key: string): Promise<void> {
    // Not the namespace's own turns, or a change there would wait behind the backlog of every queue.
    const line = `backlog of ${namespaceOf(key)}`
    await turn(line)
    // Others have waited for the same change, and would all go on at once.
    if (this.#changing.size > 0) await this.#rightOfWay?.then(() => turn(line))
  }

  async #run(key: string, start: Promise<void>, ended?: () => void): Promise<void> {
    clearTimeout(this.#delayed.get(key)?.timer)
    this.#delayed.delete(key)
    try {
      await start
      await this.#options.process(key)
      this.resetBackoff(key)
    } catch {
      this.#scheduleRetry(key)
    }
    ended?.()
    this.#running.delete(key)
    this.#since.running.delete(key)
    this.#dispatch()
  }

  #scheduleRetry(key: string): void {
    const failing = this.#failing.get(key) ?? { count: 0 }
    this.#failing.set(key, failing)
    // A retry is still to come, so an event started this run early, and that must not lengthen the wait.
    if (failing.retry) return
    failing.count++
    this.#options.meter?.retried()
    failing.retry = setTimeout(
      () => {
        failing.retry = undefined
        this.add(key, 'backlog')
      },
      backoffDelay(failing.count, FIRST_RETRY_MS, SLOWEST_RETRY_MS),
    )
  }
}

export function secondsSince(start: number): number {
  return (performance.now() - start) / 1000
}
