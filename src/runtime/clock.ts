/** The time as reconciles and effects see it. Only a test moves it. */
export class Clock {
  readonly #listeners = new Set<(ms: number) => void>()
  #aheadMs = 0

  now(): Date {
    return new Date(Date.now() + this.#aheadMs)
  }

  advance(ms: number): void {
    this.#aheadMs += ms
    for (const listener of this.#listeners) listener(ms)
  }

  onAdvance(listener: (ms: number) => void): void {
    this.#listeners.add(listener)
  }
}
