import { setMaxListeners } from 'node:events'

/** The right to act, which comes and goes. */
export class LeaderTerms {
  #open = false
  #term?: AbortController
  #wake?: () => void

  get isOpen(): boolean {
    return this.#open
  }

  set(open: boolean): void {
    this.#open = open
    if (open) this.#wake?.()
    else this.#term?.abort()
  }

  /** Calls `work` for each term until `stop` aborts. It has to last until its signal aborts, and the next waits for it. */
  async during(stop: AbortSignal, work: (term: AbortSignal) => Promise<unknown>): Promise<void> {
    const end = (): void => {
      this.#term?.abort()
      this.#wake?.()
    }
    stop.addEventListener('abort', end)
    while (!stop.aborted) {
      if (this.#open) {
        this.#term = new AbortController()
        setMaxListeners(0, this.#term.signal)
        await work(this.#term.signal)
      } else {
        await new Promise<void>((resolve) => {
          this.#wake = resolve
        })
      }
    }
    stop.removeEventListener('abort', end)
  }
}
