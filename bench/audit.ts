import { createReadStream } from 'node:fs'
import { splittingLines } from '../src/kube/watch-stream.ts'

/** A request of the contender, as the API server recorded it. */
export interface Request {
  verb: string
  /** The plural, without a subresource. */
  resource?: string
  name?: string
  code: number
  /** When it was answered, in milliseconds since 1970. */
  at: number
}

interface AuditEvent {
  verb: string
  objectRef?: { resource?: string; name?: string }
  responseStatus: { code: number }
  stageTimestamp: string
}

export function isWrite({ verb }: Request): boolean {
  return !['get', 'list', 'watch'].includes(verb)
}

/** Follows a sandbox's audit log, which unlike a watch costs the server nothing more. Watches and Leases are left out. */
export class Audit {
  readonly #file: string
  #offset = 0

  constructor(file: string) {
    this.#file = file
  }

  /** The requests since the last call. */
  async news(): Promise<Request[]> {
    const requests: Request[] = []
    const take = splittingLines((line) => {
      this.#offset += Buffer.byteLength(line) + 1
      const { verb, objectRef: { resource, name } = {}, responseStatus, stageTimestamp }: AuditEvent = JSON.parse(line)
      if (verb !== 'watch' && resource !== 'leases')
        requests.push({ verb, resource, name, code: responseStatus.code, at: Date.parse(stageTimestamp) })
    })
    for await (const chunk of createReadStream(this.#file, { start: this.#offset })) take(chunk)
    return requests
  }
}
