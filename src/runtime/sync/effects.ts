import { setMaxListeners } from 'node:events'
import { backoffDelay } from '../../kube/backoff.ts'
import { digestOf } from '../../kube/json.ts'
import type { KubeObject } from '../../kube/objects.ts'
import { noteMiss, type Reader } from '../cache/reads.ts'
import { Clock } from '../clock.ts'
import { ProblemError, problemsOf } from '../controller/problems.ts'
import { namespaceOf } from '../fair-line.ts'
import type { Release } from '../memory/allowance.ts'
import type { Memory } from '../memory/memory.ts'
import { weightOf } from '../memory/weight.ts'
import { type Priority, WorkQueue } from '../queue.ts'
import { WaitingRoom } from './waiting-room.ts'

/** Work outside Kubernetes. It runs beside the reconciles, so a system that is slow to answer blocks none of them. */
export interface Effect<R> {
  /** Tells it from the resource's other effects. One effect never runs beside itself, whatever its input. */
  id: string
  /** Effects of any controller that name one lane share its `width`, and wait for no other lane. */
  lane: { name: string; width: number }
  /** JSON for all that `run` depends on. When it changes, the result is forgotten and the effect runs again. */
  input: unknown
  /** Runs it again this long after a success, which may depend on the result. That stands meanwhile. Default: never. */
  repeatMs?: number | ((value: R) => number)
  /**
   * Stores its success on the resource, so that a restart does not run it again for this input. Whoever may read the resource
   * can read the result, which must be small JSON, and a hash of the input. Only a kill between the two repeats it.
   */
  once?: boolean
  /** Must be safe to repeat. An error makes the resource unready. A `stalled` problem waits for a new `input`, and any other is retried. */
  run(attempt: Attempt<R>): Promise<R>
}

/** What one run of an effect is given. */
export interface Attempt<R> {
  /** Aborts once no reconcile asks for the effect, at the deadline, and when the operator stops. */
  signal: AbortSignal
  /** Throws if this replica may no longer write. A process that was frozen can run on before `signal` aborts. */
  assertLeading(): void
  /** What the attempt before this one gave, if it succeeded with the same input. */
  previous?: R
  /** Brings the next repeat forward to now, or to the end of this attempt. It may be kept and called later. */
  repeatNow(): void
}

/** How an effect stands. */
export type EffectState<R> = { state: 'pending' } | { state: 'done'; value: R } | { state: 'failed'; error: Error }

const DEADLINE_MS = 120_000
const FIRST_RETRY_MS = 150
const SLOWEST_RETRY_MS = 30_000
/** Things that are applied together land in any order, so a failure counts only once it has lasted this long. */
const GRACE_MS = 1000

interface Slot {
  readonly key: string
  lane: Lane
  readonly readers: Set<Reader>
  input: string
  state: EffectState<unknown>
  previous?: unknown
  /** Of the memory that the result takes. */
  release?: Release
  failing?: { count: number; since: number }
  endedAt?: number
  /** Another attempt is wanted without the usual wait. */
  urgent?: boolean
  /** Kept only while it waits, since it may close over a large input. Its reconcile's loan lasts as long. */
  waiting?: { run: Effect<unknown>['run']; letGo?: Release }
  running?: AbortController
  term?: AbortSignal
}

interface Lane {
  readonly name: string
  readonly queue: WorkQueue
  readonly room: WaitingRoom<Slot>
  slots: number
}

export function effectOwner({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.uid}`
}

export interface EffectRequest {
  /** Unique to the resource. It starts with `namespace/`, by which lanes give namespaces their turns. */
  owner: string
  reader: Reader
  priority: Priority
  /** Aborts when the controller stops leading, which must not wait for a reconcile that hangs. */
  term?: AbortSignal
  wakeAt(time: Date): void
}

/** The effects of one process. Each is remembered for as long as its resource's reconciles keep asking for it. */
export class Effects {
  readonly #slots = new Map<string, Slot>()
  readonly #lanes = new Map<string, Lane>()
  readonly #assertLeading: () => void
  readonly #memory?: Memory
  readonly #now: () => number
  #stopped = false

  constructor(assertLeading: () => void = () => {}, memory?: Memory, clock = new Clock()) {
    this.#now = () => clock.now().getTime()
    this.#memory = memory
    this.#assertLeading = assertLeading
  }

  /** Starts the effect if it is due, and says how it stands. The reader is enqueued whenever an attempt ends. */
  request<R>(effect: Effect<R>, { owner, reader, priority, term, wakeAt }: EffectRequest): EffectState<R> {
    const slot = this.#slotFor(`${owner} ${effect.id}`, effect, reader)
    if (slot.lane.name !== effect.lane.name && !this.#changeLane(slot, effect.lane)) return { state: 'pending' }
    const input = digestOf([effect.input])
    const changed = slot.input !== input
    slot.term = term
    if (changed) {
      slot.release?.()
      Object.assign(slot, {
        input,
        state: { state: 'pending' },
        previous: undefined,
        failing: undefined,
        endedAt: undefined,
      })
    }

    const dueAt = dueTime(slot, effect.repeatMs as Effect<unknown>['repeatMs'])
    if (changed || (dueAt <= this.#now() && !slot.running && !slot.waiting)) {
      this.#queue(slot, effect as Effect<unknown>, reader, slot.endedAt === undefined ? priority : 'backlog')
    } else if (!slot.waiting) {
      slot.lane.room.leave(slot)
    }
    if (dueAt > this.#now() && Number.isFinite(dueAt)) wakeAt(new Date(dueAt))
    return slot.state as EffectState<R>
  }

  #queue(slot: Slot, { run }: Effect<unknown>, reader: Reader, priority: Priority): void {
    if (!slot.lane.room.enter(slot, `${priority} ${namespaceOf(slot.key)}`)) return
    setWaiting(slot, { run, letGo: reader.loan?.hold() })
    if (!this.#stopped) slot.lane.queue.add(slot.key, priority)
  }

  /** Cancels what is running, and waits for it. */
  async stop(): Promise<void> {
    this.#stopped = true
    const drained = [...this.#lanes.values()].map(({ queue }) => queue.stop())
    for (const { running } of this.#slots.values()) running?.abort()
    await Promise.all(drained)
  }

  #slotFor(key: string, effect: Pick<Effect<unknown>, 'lane'>, reader: Reader): Slot {
    const slot = this.#slots.get(key) ?? {
      key,
      lane: this.#join(effect.lane),
      readers: new Set(),
      input: '',
      state: { state: 'pending' },
    }
    this.#slots.set(key, slot)
    slot.readers.add(reader)
    reader.releases.push(() => {
      if (!slot.readers.delete(reader) || slot.readers.size > 0) return
      // A later reconcile that asks again must not get the answer of the attempt that is cut short here.
      slot.input = ''
      setWaiting(slot)
      if (slot.running) slot.running.abort()
      else this.#forget(slot)
    })
    return slot
  }

  /** False while an attempt is running in the old lane. Its end enqueues the reader, who then asks again. */
  #changeLane(slot: Slot, lane: Effect<unknown>['lane']): boolean {
    slot.input = ''
    setWaiting(slot)
    if (slot.running) return false
    this.#leave(slot.lane)
    slot.lane = this.#join(lane)
    return true
  }

  #join({ name, width }: Effect<unknown>['lane']): Lane {
    const lane = this.#lanes.get(name) ?? {
      name,
      queue: new WorkQueue({ workers: width, process: (key) => this.#attempt(key, name) }),
      room: new WaitingRoom(callIn),
      slots: 0,
    }
    this.#lanes.set(name, lane)
    lane.slots++
    lane.queue.start()
    return lane
  }

  #forget({ key, lane, release }: Slot): void {
    release?.()
    this.#slots.delete(key)
    this.#leave(lane)
  }

  #leave(lane: Lane): void {
    if (--lane.slots === 0) this.#lanes.delete(lane.name)
  }

  async #attempt(key: string, lane: string): Promise<void> {
    const slot = this.#slots.get(key)
    if (!slot?.waiting || slot.lane.name !== lane || this.#stopped || slot.term?.aborted) return
    const { input, previous, term } = slot
    const { run, letGo } = slot.waiting
    const isCurrent = (): boolean => slot.input === input && !slot.waiting
    const running = new AbortController()
    setMaxListeners(0, running.signal)
    Object.assign(slot, { running, waiting: undefined, urgent: false })
    slot.lane.room.leave(slot)
    const cancel = (): void => running.abort()
    term?.addEventListener('abort', cancel)
    const startedAt = this.#now()
    const overdue = new DOMException(`timed out after ${DEADLINE_MS / 1000} s`, 'TimeoutError')
    const deadline = setTimeout(() => running.abort(overdue), DEADLINE_MS)
    try {
      const value = await run({
        signal: running.signal,
        assertLeading: this.#assertLeading,
        previous,
        repeatNow: () => repeatNow(slot),
      })
      if (isCurrent()) this.#recordSuccess(slot, value)
    } catch (error) {
      for (const reader of slot.readers) noteMiss(reader, error)
      if (isCurrent()) recordFailure(slot, running.signal.reason === overdue ? overdue : error, startedAt, this.#now())
    }
    clearTimeout(deadline)
    term?.removeEventListener('abort', cancel)
    slot.running = undefined
    if (slot.readers.size === 0) this.#forget(slot)
    for (const reader of slot.readers) reader.enqueue('now', 'the end of an effect')
    letGo?.()
  }

  #recordSuccess(slot: Slot, value: unknown): void {
    slot.release?.()
    slot.release = this.#memory?.retain(namespaceOf(slot.key), 'a large result', weightOf(value, new Set()))
    Object.assign(slot, { state: { state: 'done', value }, previous: value, failing: undefined, endedAt: this.#now() })
  }
}

function setWaiting(slot: Slot, waiting?: Slot['waiting']): void {
  const { letGo } = slot.waiting ?? {}
  slot.waiting = waiting
  letGo?.()
  if (!waiting) slot.lane.room.leave(slot)
}

function callIn({ readers }: Slot): void {
  for (const reader of readers) reader.enqueue('now', 'room for an effect that had waited')
}

function dueTime(
  { endedAt, failing, previous, state, urgent }: Slot,
  repeatMs: Effect<unknown>['repeatMs'] = Number.POSITIVE_INFINITY,
): number {
  if (endedAt === undefined) return 0
  if (!failing) return urgent ? 0 : endedAt + (typeof repeatMs === 'number' ? repeatMs : repeatMs(previous))
  if (state.state === 'failed' && needsNewInput(state.error)) return Number.POSITIVE_INFINITY
  return endedAt + backoffDelay(failing.count, FIRST_RETRY_MS, SLOWEST_RETRY_MS)
}

function needsNewInput(error: Error): boolean {
  return problemsOf(error).every(({ severity }) => severity === 'stalled')
}

function recordFailure(slot: Slot, thrown: unknown, startedAt: number, endedAt: number): void {
  const error = thrown instanceof Error ? thrown : new Error(String(thrown))
  slot.failing = { count: (slot.failing?.count ?? 0) + 1, since: slot.failing?.since ?? startedAt }
  slot.previous = undefined
  slot.endedAt = endedAt
  if (!(error instanceof ProblemError) && slot.endedAt - slot.failing.since < GRACE_MS) return
  slot.state = { state: 'failed', error }
  slot.release?.()
}

function repeatNow(slot: Slot): void {
  slot.urgent = true
  for (const reader of slot.readers) reader.enqueue('coalesced', 'an effect that asked to be repeated')
}
