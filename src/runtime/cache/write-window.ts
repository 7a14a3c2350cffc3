import { aborted } from '../../kube/backoff.ts'
import { compareVersions, type KubeObject } from '../../kube/objects.ts'
import { HEAVY_BYTES, MIB, weightOf } from '../memory/weight.ts'

const WINDOW_BYTES = MIB / 2

/** A watch that is reconnecting echoes nothing, and writes must still go on. */
const LONGEST_WAIT_MS = 10_000

interface Write {
  namespace: string
  bytes: number
  /** Absent until the server has answered. */
  version?: string
  echoed: Promise<void>
  end(): void
}

/**
 * Keeps a namespace's writes of heavy objects from running far ahead of their watch. The API server passes each event of a
 * kind, with the whole object, through one queue. What waits there delays every other namespace's events.
 */
export class WriteWindow {
  readonly #writes = new Set<Write>()
  readonly #hasEchoed: (namespace: string, version: string) => boolean

  /** @param versionOf gives the version up to which the watch of a namespace has delivered */
  constructor(versionOf: (namespace: string) => string | undefined) {
    this.#hasEchoed = (namespace, version) => compareVersions(version, versionOf(namespace)) <= 0
  }

  /** Waits until there is room for a write of `object`, and resolves with the answer to `send`, before its echo. */
  async pass<T extends KubeObject>(object: KubeObject, signal: AbortSignal, send: () => Promise<T>): Promise<T> {
    const bytes = weightOf(object)
    if (bytes <= HEAVY_BYTES) return send()
    const { namespace = '' } = object.metadata
    while (isFull(this.#aheadIn(namespace))) {
      await Promise.race([aborted(signal), ...this.#aheadIn(namespace).map(({ echoed }) => echoed)])
      signal.throwIfAborted()
    }
    const write = this.#open(namespace, bytes)
    try {
      const written = await send()
      write.version = written.metadata.resourceVersion
      this.advance()
      return written
    } catch (error) {
      write.end()
      throw error
    }
  }

  /** To be called when a watch has delivered something. */
  advance(): void {
    for (const { namespace, version, end } of this.#writes) if (version && this.#hasEchoed(namespace, version)) end()
  }

  #aheadIn(namespace: string): Write[] {
    return [...this.#writes].filter((write) => write.namespace === namespace)
  }

  #open(namespace: string, bytes: number): Write {
    let resolve: () => void
    const end = (): void => {
      clearTimeout(timer)
      this.#writes.delete(write)
      resolve()
    }
    const timer = setTimeout(end, LONGEST_WAIT_MS).unref()
    const write: Write = { namespace, bytes, end, echoed: new Promise((done) => (resolve = done)) }
    this.#writes.add(write)
    return write
  }
}

function isFull(writes: Write[]): boolean {
  return writes.reduce((sum, { bytes }) => sum + bytes, 0) >= WINDOW_BYTES
}
