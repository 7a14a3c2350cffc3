import type { Reader } from './reads.ts'

/** Needs come in runs, and each new watch begins with a list. */
const LINGER_MS = 30_000

interface Shared<W> {
  watch: W
  readers: Set<Reader>
  stop: AbortController
  idle?: NodeJS.Timeout
}

/** Watches that start with their first reader, and end a while after their last. */
export class Lingering<W> {
  readonly #shared = new Map<string, Shared<W>>()

  join(key: string, reader: Reader, start: (stop: AbortSignal) => W): W {
    const shared = this.#shared.get(key) ?? started(start)
    this.#shared.set(key, shared)
    clearTimeout(shared.idle)
    if (shared.readers.has(reader)) return shared.watch
    shared.readers.add(reader)
    reader.releases.push(() => {
      shared.readers.delete(reader)
      if (shared.readers.size > 0) return
      shared.idle = setTimeout(() => {
        this.#shared.delete(key)
        shared.stop.abort()
      }, LINGER_MS).unref()
    })
    return shared.watch
  }
}

function started<W>(start: (stop: AbortSignal) => W): Shared<W> {
  const stop = new AbortController()
  return { watch: start(stop.signal), readers: new Set(), stop }
}
