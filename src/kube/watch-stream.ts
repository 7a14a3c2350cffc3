import type { IncomingMessage } from 'node:http'
import { ApiError, type Status } from './errors.ts'
import { readBody } from './exchange.ts'
import { parseAnswer } from './field-sets.ts'

export interface StreamEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'
  object: T
}

/** An open watch. It calls `handle` with each event, in the tick in which that arrives, and resolves when the watch ends. */
export type EventStream<T> = (handle: (event: StreamEvent<T>) => void) => Promise<void>

/** The events in the body of a watch. An error that arrives inside it is thrown. */
export function streamEvents<T>(body: IncomingMessage): EventStream<T> {
  return (handle) =>
    readBody(
      body,
      splittingLines((line) => {
        const event = parseAnswer<StreamEvent<T> | { type: 'ERROR'; object: Status }>(line)
        if (event.type === 'ERROR') throw new ApiError(event.object.code ?? 500, event.object)
        handle(event)
      }),
    )
}

/** Takes chunks, and splits on bytes, since one may end inside a line or a character. An unfinished last line is dropped. */
export function splittingLines(take: (line: string) => void): (chunk: Buffer) => void {
  let pieces: Buffer[] = []
  return (chunk) => {
    let start = 0
    for (let end = chunk.indexOf(0x0a); end !== -1; end = chunk.indexOf(0x0a, start)) {
      const line =
        pieces.length > 0
          ? Buffer.concat([...pieces, chunk.subarray(start, end)]).toString()
          : chunk.toString('utf8', start, end)
      pieces = []
      start = end + 1
      if (line) take(line)
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start))
  }
}
