import { once, setMaxListeners } from 'node:events'
import { Worker } from 'node:worker_threads'

export const MAX_JQ_BYTES = 64 * 2 ** 20
/** With two, one endless script leaves a worker for the others. */
const MAX_WORKERS = 2
const IDLE_MS = 2000

export interface JqOutput {
  stdout: string
  stderr: string
  exitCode: number
}

/** Runs a program on JSON text. It rejects if jq crashes or the signal aborts, and the worker is then of no more use. */
export type Jq = (run: { program: string; input: string }, signal: AbortSignal) => Promise<JqOutput>

/** Threads that run jq, where a script can be stopped. They start on demand and end when idle. */
export class JqWorkers {
  readonly #idle: { worker: Worker; timer: NodeJS.Timeout }[] = []
  readonly #waiting = new Set<() => void>()
  #busy = 0

  /** Waits for a worker, and lends it to `work` with a new instance of jq. */
  async use<T>(signal: AbortSignal, work: (jq: Jq) => Promise<T>): Promise<T> {
    await this.#enter(signal)
    let worker: Worker | undefined
    let unanswered = 0
    const ask = async (message: unknown, until: AbortSignal): Promise<JqOutput> => {
      worker ??= this.#take()
      unanswered++
      worker.postMessage(message)
      const [answer] = await once(worker, 'message', { signal: until })
      unanswered--
      return answer
    }
    try {
      await ask('reset', signal)
      return await work(ask)
    } catch (error) {
      throw signal.aborted ? signal.reason : error
    } finally {
      if (unanswered) await worker?.terminate()
      else if (worker) this.#rest(worker)
      this.#leave()
    }
  }

  async #enter(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted()
    if (this.#busy < MAX_WORKERS) {
      this.#busy++
      return
    }
    await new Promise<void>((resolve, reject) => {
      const admit = (): void => {
        signal.removeEventListener('abort', giveUp)
        resolve()
      }
      const giveUp = (): void => {
        this.#waiting.delete(admit)
        reject(signal.reason)
      }
      setMaxListeners(0, signal)
      signal.addEventListener('abort', giveUp, { once: true })
      this.#waiting.add(admit)
    })
  }

  #leave(): void {
    const [next] = this.#waiting
    if (!next) this.#busy--
    else if (this.#waiting.delete(next)) next()
  }

  #take(): Worker {
    const { worker = start(), timer } = this.#idle.pop() ?? {}
    clearTimeout(timer)
    worker.ref()
    return worker
  }

  #rest(worker: Worker): void {
    worker.unref()
    // Workers are taken from the end, so the first has always been idle the longest.
    const timer = setTimeout(() => this.#idle.shift()?.worker.terminate(), IDLE_MS).unref()
    this.#idle.push({ worker, timer })
  }
}

function start(): Worker {
  const worker = new Worker(new URL('./jq-worker.js', import.meta.url), {
    workerData: { maxBytes: MAX_JQ_BYTES },
    resourceLimits: { maxOldGenerationSizeMb: 64, maxYoungGenerationSizeMb: 4 },
    env: {},
    execArgv: [],
    // Kept out of the log and never read. jq's own output does not come this way, only the line of a crash.
    stdout: true,
    stderr: true,
  })
  // A crash that comes after its caller has given up must not take the process down.
  return worker.on('error', () => {})
}
