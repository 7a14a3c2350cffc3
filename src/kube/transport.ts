import type { IncomingMessage } from 'node:http'
import { setTimeout } from 'node:timers/promises'
import type { Connection, Credentials } from './connection.ts'
import { ApiError, type Status } from './errors.ts'
import { type ApiRequest, type Pool, readBody, Sockets } from './exchange.ts'
import { parseAnswer } from './field-sets.ts'
import { sameJson } from './json.ts'

export class TooLong extends Error {
  override readonly name = 'TooLong'
}

export interface TransportHooks {
  /** May throw, to stop a write at the last moment. */
  beforeWrite?(): void
  /** For a test that decides when a write is sent, and whether its answer arrives. */
  aroundWrite?(request: ApiRequest, send: () => Promise<string>): Promise<string>
  /** @param code absent if there was no answer */
  afterRequest?(method: string, code: number | undefined): void
}

const MAX_THROTTLED_RETRIES = 10
const MAX_RESET_RETRIES = 3

/** HTTP to one API server: credentials, and the retries that are safe for any caller. */
export class Transport {
  readonly #connection: Connection
  readonly #hooks: TransportHooks
  /** The last is in use. The others had an earlier certificate, and may still carry a watch. */
  readonly #sockets: { tls: Credentials['tls']; opened: Promise<Sockets> }[] = []

  constructor(connection: Connection, hooks: TransportHooks = {}) {
    this.#hooks = hooks
    this.#connection = connection
  }

  json<T>(request: ApiRequest): Promise<T> {
    return this.text(request).then(parseAnswer<T>)
  }

  text(request: ApiRequest): Promise<string> {
    const around = request.method === 'GET' ? undefined : this.#hooks.aroundWrite
    return around ? around(request, () => this.#text(request)) : this.#text(request)
  }

  /** Opens a long-lived response on a connection of its own. */
  stream(request: ApiRequest): Promise<IncomingMessage> {
    return this.#open(request, 'streams')
  }

  async close(): Promise<void> {
    for (const { opened } of this.#sockets) (await opened.catch(() => undefined))?.destroy()
  }

  async #text(request: ApiRequest): Promise<string> {
    for (let resets = 0; ; resets++) {
      try {
        return await textUpTo(
          await this.#open(request, request.method === 'GET' ? 'reads' : 'writes'),
          request.maxBytes,
        )
      } catch (error) {
        // A write may have landed before the reset, so only a read is repeated.
        const reset = (error as NodeJS.ErrnoException).code === 'ECONNRESET' && !request.signal?.aborted
        if (!reset || request.method !== 'GET' || resets === MAX_RESET_RETRIES) throw error
      }
    }
  }

  #socketsFor({ tls }: Credentials): Promise<Sockets> {
    const last = this.#sockets.at(-1)
    if (last && sameJson(last.tls, tls)) {
      last.tls = tls
      return last.opened
    }
    const opened = Sockets.open(this.#connection, tls)
    this.#sockets.push({ tls, opened })
    return opened
  }

  async #open(request: ApiRequest, pool: Pool): Promise<IncomingMessage> {
    const { method, signal } = request
    const lastCheck = method === 'GET' ? undefined : this.#hooks.beforeWrite
    let refused: Credentials | undefined
    for (let retries = 0; ; retries++) {
      const credentials = await this.#connection.credentials(refused)
      const sockets = await this.#socketsFor(credentials)
      lastCheck?.()
      let response: IncomingMessage | undefined
      try {
        response = await sockets.send(request, credentials, pool, lastCheck)
      } finally {
        if (response || !signal?.aborted) this.#hooks.afterRequest?.(method, response?.statusCode)
      }
      const code = response.statusCode ?? 0
      if (code < 300) return response
      const error = new ApiError(code, parseStatus(await textUpTo(response)))
      const waitMs = retries < MAX_THROTTLED_RETRIES ? throttledFor(error, response) : undefined
      if (code === 401 && !refused) refused = credentials
      else if (waitMs !== undefined) await setTimeout(waitMs, undefined, { signal })
      else throw error
    }
  }
}

/** In milliseconds, if the refusal asks us to come again. */
function throttledFor(error: ApiError, { headers }: IncomingMessage): number | undefined {
  const retryAfter = headers['retry-after']
  if (!(error.code === 429 || (error.code >= 500 && retryAfter)) || isFutureVersion(error)) return undefined
  return Math.min(/^\d+$/.test(retryAfter ?? '') ? Number(retryAfter) : 1, 30) * 1000
}

/** The server has not reached the version that we asked for, as after a restore of etcd. Only a new list helps. */
export function isFutureVersion(error: unknown): boolean {
  return error instanceof ApiError && error.causes.some((cause) => cause.reason === 'ResourceVersionTooLarge')
}

async function textUpTo(body: IncomingMessage, maxBytes = Number.POSITIVE_INFINITY): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  await readBody(body, (chunk) => {
    size += chunk.length
    if (size > maxBytes) throw new TooLong(`the answer is longer than ${maxBytes} bytes`)
    chunks.push(chunk)
  })
  return Buffer.concat(chunks, size).toString()
}

function parseStatus(body: string): Status {
  try {
    return JSON.parse(body) ?? {}
  } catch {
    // A proxy or a load balancer answers in plain text or HTML.
    return { message: body.trim().slice(0, 200) }
  }
}
