/** Where the runs of a fault that strikes the whole cluster wait for each other. */
export class Meeting {
  #size
  #waiting = []

  constructor(size) {
    this.#size = size
  }

  /** Resolves once all have come, and one's `act` has been called with them. */
  join(run, act) {
    return new Promise((resolve) => {
      this.#waiting.push({ run, act, resolve })
      this.#check()
    })
  }

  /** A run that has failed early must not keep the others waiting. */
  leave() {
    this.#size--
    this.#check()
  }

  #check() {
    if (this.#waiting.length < Math.max(1, this.#size)) return
    const present = this.#waiting.splice(0)
    const acted = Promise.resolve(present.map(({ run }) => run)).then(present[0].act)
    for (const { resolve } of present) resolve(acted)
  }
}
