import { aborted } from '../../kube/backoff.ts'
import type { Kind, KubeObject } from '../../kube/objects.ts'
import type { Unavailability, Watcher } from './watcher.ts'

/** The watches of one kind, one for each namespace or one for all, seen as a whole. */
export class WatchGroup<T extends KubeObject> {
  readonly kind: Kind<T>
  readonly settled: Promise<unknown>
  readonly #watchers: Watcher<T>[]
  readonly #excluded?: Unavailability
  #isSettled = false

  /** @param excluded why there is no watch at all */
  constructor(kind: Kind<T>, watchers: Watcher<T>[], excluded?: Unavailability) {
    this.kind = kind
    this.#watchers = watchers
    this.#excluded = excluded
    this.settled = Promise.all(watchers.map(({ settled }) => settled)).then(() => {
      this.#isSettled = true
    })
  }

  /** Waits for `settled`, and throws if one of the signals aborts first. */
  async settledBefore(...signals: AbortSignal[]): Promise<void> {
    // Nearly every read finds it settled, and a race would leave a listener on the signals each time.
    if (this.#isSettled) return
    await Promise.race([this.settled, ...signals.map(aborted)])
    for (const signal of signals) signal.throwIfAborted()
  }

  /** Why a part of the kind cannot be seen at present, if it cannot. */
  get unavailable(): Unavailability | undefined {
    return this.#excluded ?? this.#watchers.find(({ unavailable }) => unavailable)?.unavailable
  }

  onStateChange(listener: () => void): void {
    for (const watcher of this.#watchers) watcher.onStateChange(listener)
  }

  recheck(times: number): void {
    for (const watcher of this.#watchers) watcher.recheck(times)
  }
}
