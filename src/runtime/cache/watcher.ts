import { backoffDelay, pause } from '../../kube/backoff.ts'
import type { KubeClient } from '../../kube/client.ts'
import { ApiError, hasCode, messageOf } from '../../kube/errors.ts'
import { Silence } from '../../kube/exchange.ts'
import type { Kind, KubeObject } from '../../kube/objects.ts'
import { listAndWatch, type WatchEvent, type WatchOptions } from '../../kube/watch.ts'
import type { Logger } from '../log.ts'

/** Why a kind cannot be seen. */
export interface Unavailability {
  cause: 'absent' | 'forbidden' | 'failing'
  message: string
}

export type WatchScope = Omit<WatchOptions, 'signal'>

const LONGEST_TIMER_MS = 2 ** 31 - 1
/** How often a kind that has vanished unannounced is asked for again. That takes about five minutes. */
const DOUBTS = 64
const ABSENT = Symbol('absent')

/** Keeps one kind watched while that kind comes and goes. It sends no request while the kind is absent. */
export class Watcher<T extends KubeObject> {
  readonly kind: Kind<T>
  /** Resolves once the server has given a list or a refusal. While it cannot be reached, this waits. */
  readonly settled: Promise<void>
  readonly #client: KubeClient
  readonly #log: Logger
  readonly #scope: WatchScope
  readonly #handle: (event: WatchEvent<T>) => void
  readonly #listeners: (() => void)[] = []
  #state: 'unknown' | 'listed' | Unavailability = 'unknown'
  #attempt = new AbortController()
  #rechecks = { done: 0, wanted: 0 }
  #isExpectingChange = false

  constructor(
    client: KubeClient,
    log: Logger,
    kind: Kind<T>,
    scope: WatchScope,
    handle: (event: WatchEvent<T>) => void,
  ) {
    this.kind = kind
    this.#client = client
    this.#log = log.child({ kind: kind.kind, namespace: scope.namespace })
    this.#scope = scope
    this.#handle = handle
    this.settled = new Promise((resolve) => this.#listeners.push(resolve))
  }

  /** Why the watch delivers nothing at present, if it does not. */
  get unavailable(): Unavailability | undefined {
    return typeof this.#state === 'string' ? undefined : this.#state
  }

  /** Calls `listener` whenever the kind appears, vanishes, or is refused to us. */
  onStateChange(listener: () => void): void {
    this.#listeners.push(listener)
  }

  /** Starts over at once. The server serves a kind a moment after it reports the CRD, so a miss is tried `times` more. */
  recheck(times: number): void {
    this.#rechecks = { done: 0, wanted: times }
    this.#isExpectingChange = true
    this.#attempt.abort()
  }

  async run(stop: AbortSignal): Promise<void> {
    stop.addEventListener('abort', () => this.#attempt.abort(), { once: true })
    while (!stop.aborted) {
      this.#attempt = new AbortController()
      const { signal } = this.#attempt
      await this.#watchWhileServed(signal)
      if (signal.aborted) continue
      const { done, wanted } = this.#rechecks
      this.#rechecks.done++
      await pause(done < wanted ? backoffDelay(done + 1, 100, 5000) : LONGEST_TIMER_MS, signal)
    }
  }

  async #watchWhileServed(attempt: AbortSignal): Promise<void> {
    const ended = new AbortController()
    const { signal } = ended
    attempt.addEventListener('abort', () => ended.abort(), { signal })
    await listAndWatch(this.#client, this.kind, { ...this.#scope, signal }, (event) => {
      if (event.type === 'failed') return this.#failed(event.error, ended)
      this.#handle(event)
      if (event.type !== 'listed') return
      this.#isExpectingChange = false
      this.#enter('listed')
    })
  }

  /** @param watch is aborted if the kind is absent */
  async #failed(failure: unknown, watch: AbortController): Promise<void> {
    const error = await this.#explain(failure, watch.signal)
    if (error !== ABSENT) return this.#fail(error)
    watch.abort()
    // Discovery can be wrong for a moment too, and no CRD would then change to say that the kind is back.
    if (this.#state === 'listed' && !this.#isExpectingChange) this.#rechecks = { done: 0, wanted: DOUBTS }
    this.#handle({ type: 'listed', items: [], resourceVersion: '' })
    this.#enter({ cause: 'absent', message: `the cluster does not serve ${this.kind.kind} (${this.kind.apiVersion})` })
  }

  /**
   * Only discovery can tell whether a kind exists. An absent one can answer 403, since authorization comes before routing,
   * and a server that is starting can answer 404 for one that is there (kubernetes#115241).
   */
  async #explain(error: unknown, signal: AbortSignal): Promise<unknown> {
    if (!hasCode(error, 403, 404)) return error
    return this.#client.discover(this.kind, { signal }).then(
      (served) => (served ? error : ABSENT),
      (failure: unknown) => failure,
    )
  }

  #fail(error: unknown): void {
    const answered = error instanceof ApiError && error.code !== 401
    // A server need not send bookmarks, so a quiet watch is reopened as a matter of course. If that fails, it will be told.
    const isRoutine = error instanceof Silence && this.#state === 'listed'
    this.#log[isRoutine ? 'debug' : 'warn'](
      { error: messageOf(error) },
      answered ? 'watch failed; retrying' : 'waiting for the API server',
    )
    if (hasCode(error, 403)) {
      this.#enter({ cause: 'forbidden', message: `the operator is not permitted to list ${this.kind.plural} (403)` })
    } else if (answered && this.#state !== 'listed') {
      this.#enter({ cause: 'failing', message: `${this.kind.plural} cannot be listed: ${error.message}` })
    }
  }

  #enter(state: 'listed' | Unavailability): void {
    const nameOf = (named: string | Unavailability): string => (typeof named === 'string' ? named : named.cause)
    const [from, to] = [nameOf(this.#state), nameOf(state)]
    this.#state = state
    if (from === to) return
    this.#log[from === 'unknown' && to === 'listed' ? 'debug' : 'info']({ state: to }, 'availability of a kind changed')
    for (const listener of this.#listeners) listener()
  }
}
