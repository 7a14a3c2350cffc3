import { aborted, backoffDelay, within } from '../kube/backoff.ts'
import { FairLine } from './fair-line.ts'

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

/** A timer cannot wait 25 days, and it stands still while the machine sleeps. The run that comes early asks again. */
const LONGEST_DELAY_MS = 12 * 3_600_000

/**
 * Runs keys, not events. A waiting key is queued once, and a key added while it runs runs once more afterwards, never
 * beside itself. Changes go before the backlog, which leaves one worker free for them and pauses when one starts.
 * Within each of the two, namespaces take turns.
 */
export class WorkQueue {
  readonly #options: QueueOptions
  readonly #waiting: Record<Priority, FairLine> = { change: new FairLine(), backlog: new FairLine() }
  readonly #running = new Map<string, Promise<void>>()
  readonly #since = { waiting: new Map<string, number>(), running: new Map<string, number>() }
  readonly #delayed = new Map<string, { at: number; timer: NodeJS.Timeout }>()
  readonly #failing = new Map<string, { count: number; retry?: NodeJS.Timeout }>()
  #changeTurn = Promise.resolve()
  #backlogTurn = Promise.resolve()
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
      const backlogMayRun = this.#running.size < Math.max(1, workers - 1)
      const change = this.#take('change')
      const key = change ?? (backlogMayRun ? this.#take('backlog') : undefined)
      if (key === undefined) return
      this.#options.meter?.waited(secondsSince(this.#since.waiting.get(key) ?? 0))
      this.#since.waiting.delete(key)
      this.#since.running.set(key, performance.now())
      const run = this.#run(key, change === undefined ? this.#nextBacklogTurn() : this.#nextChangeTurn())
      this.#running.set(key, run)
      if (change !== undefined) this.#rightOfWay = within(RIGHT_OF_WAY_MS, run)
    }
  }

  #take(priority: Priority): string | undefined {
    return this.#waiting[priority].take((key) => !this.#running.has(key))
  }

  /** Work that does not wait for I/O would otherwise keep watches, webhooks and the Lease waiting for several runs. */
  #nextChangeTurn(): Promise<void> {
    this.#changeTurn = this.#changeTurn.then(nextTurn)
    return this.#changeTurn
  }

  /** Reconciles that need no request never wait for I/O. One a turn lets watches, probes and changes in between them. */
  #nextBacklogTurn(): Promise<void> {
    this.#backlogTurn = this.#backlogTurn.then(nextTurn).then(() => this.#rightOfWay)
    return this.#backlogTurn
  }

  async #run(key: string, turn: Promise<void>): Promise<void> {
    clearTimeout(this.#delayed.get(key)?.timer)
    this.#delayed.delete(key)
    try {
      await turn
      await this.#options.process(key)
      this.resetBackoff(key)
    } catch {
      this.#scheduleRetry(key)
    }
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

function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve))
}

export function secondsSince(start: number): number {
  return (performance.now() - start) / 1000
}
