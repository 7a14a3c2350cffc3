import { aborted } from '../../kube/backoff.ts'
import type { Controller } from '../controller/controller.ts'

/** For each controller and key, what resolves once the last reconcile that asked for it has ended. */
const LAST_IN_LINE = new WeakMap<Controller, Map<string, Promise<unknown>>>()

/** The locks of one reconcile. They need not outlive the process, since only the leader reconciles. */
export class Locks {
  readonly #lines: Map<string, Promise<unknown>>
  readonly #turns = new Map<string, Promise<unknown>>()
  readonly #releases: (() => void)[] = []

  constructor(controller: Controller) {
    this.#lines = LAST_IN_LINE.get(controller) ?? new Map()
    LAST_IN_LINE.set(controller, this.#lines)
  }

  /** Resolves once every reconcile that asked earlier has ended. */
  async acquire(key: string, signal: AbortSignal): Promise<void> {
    const turn = this.#turns.get(key) ?? this.#join(key)
    this.#turns.set(key, turn)
    await Promise.race([turn, aborted(signal)])
    signal.throwIfAborted()
  }

  release(): void {
    for (const release of this.#releases.splice(0)) release()
  }

  #join(key: string): Promise<unknown> {
    const turn = this.#lines.get(key) ?? Promise.resolve()
    const ended = Promise.all([turn, new Promise<void>((resolve) => this.#releases.push(resolve))]).then(() => {
      if (this.#lines.get(key) === ended) this.#lines.delete(key)
    })
    this.#lines.set(key, ended)
    return turn
  }
}
