import { once } from 'node:events'
import type { IncomingMessage, RequestListener, Server } from 'node:http'
import { messageOf } from '../kube/errors.ts'

export interface Address {
  /** Absent means every interface. */
  host?: string
  port: number
}

export interface Answer {
  code: number
  body: string
  /** Default: plain text. */
  type?: string
}

/** What to answer, by path. */
export type Pages = Record<string, (query: URLSearchParams, request: IncomingMessage) => Answer | Promise<Answer>>

export function answering(pages: Pages): RequestListener {
  return async (request, response) => {
    const [path = '', query] = (request.url ?? '').split('?')
    const answer = async (): Promise<Answer> =>
      (Object.hasOwn(pages, path) && pages[path]?.(new URLSearchParams(query), request)) || {
        code: 404,
        body: 'not found',
      }
    const { code, body, type } = await answer().catch(
      (error: unknown): Answer => ({ code: 500, body: messageOf(error) }),
    )
    response.writeHead(code, { 'Content-Type': type ?? 'text/plain; charset=utf-8' }).end(body)
  }
}

export async function listen(server: Server, address: Address, purpose: string): Promise<void> {
  await once(server.listen(address), 'listening').catch((cause: unknown) => {
    throw new Error(`cannot serve ${purpose}: ${messageOf(cause)}`, { cause })
  })
}

const DRAIN_MS = 5000

/** Lets the requests under way finish, for a few seconds at most. */
export async function close(server: Server): Promise<void> {
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS)
  await new Promise((resolve) => server.close(resolve))
  clearTimeout(deadline)
}
