interface Queue {
  /** Ends when the latest exclusive work, and all before it, has. */
  barrier: Promise<unknown>
  unfinished: Set<Promise<unknown>>
}

/** Readers-writer locks by name, granted in the order of asking. */
export class Locks {
  readonly #queues = new Map<string, Queue>()

  /** Runs beside other shared work on this name. */
  shared<T>(name: string, work: () => Promise<T>): Promise<T> {
    const queue = this.#queue(name)
    return this.#track(name, queue, queue.barrier.then(work))
  }

  exclusive<T>(name: string, work: () => Promise<T>): Promise<T> {
    const queue = this.#queue(name)
    const result = Promise.allSettled([...queue.unfinished]).then(work)
    queue.barrier = Promise.allSettled([result])
    return this.#track(name, queue, result)
  }

  #queue(name: string): Queue {
    const queue = this.#queues.get(name) ?? { barrier: Promise.resolve(), unfinished: new Set() }
    this.#queues.set(name, queue)
    return queue
  }

  async #track<T>(name: string, { unfinished }: Queue, result: Promise<T>): Promise<T> {
    unfinished.add(result)
    try {
      return await result
    } finally {
      unfinished.delete(result)
      if (unfinished.size === 0) this.#queues.delete(name)
    }
  }
}
