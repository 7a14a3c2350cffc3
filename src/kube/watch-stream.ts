import { ApiError, type Status } from './errors.ts'
import { parseShallow } from './nesting.ts'

export interface StreamEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'
  object: T
}

/** The events in the body of a watch. An error that arrives inside it is thrown. */
export async function* streamEvents<T>(body: AsyncIterable<Buffer>): AsyncGenerator<StreamEvent<T>> {
  for await (const line of lines(body)) {
    const event = parseShallow<StreamEvent<T> | { type: 'ERROR'; object: Status }>(line)
    if (event.type === 'ERROR') throw new ApiError(event.object.code ?? 500, event.object)
    yield event
  }
}

/** Splits on bytes, since a chunk may end inside a line or a character. An unfinished last line is dropped. */
export async function* lines(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let pieces: Buffer[] = []
  for await (const chunk of chunks) {
    let start = 0
    for (let end = chunk.indexOf(0x0a); end !== -1; end = chunk.indexOf(0x0a, start)) {
      const line = Buffer.concat([...pieces, chunk.subarray(start, end)])
      pieces = []
      start = end + 1
      if (line.length > 0) yield line.toString()
    }
    pieces.push(chunk.subarray(start))
  }
}
