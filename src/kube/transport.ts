import http from 'node:http'
import https from 'node:https'
import { text } from 'node:stream/consumers'
import { setTimeout } from 'node:timers/promises'
import { type Connection, type Credentials, programOf } from './connection.ts'
import { ApiError, type Status } from './errors.ts'
import { toJson } from './large-integers.ts'
import { parseShallow } from './nesting.ts'

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'
  path: string
  query?: Record<string, string | number | boolean | undefined>
  body?: unknown
  contentType?: string
  accept?: string
  signal?: AbortSignal
  /** How long the connection may carry nothing before it counts as dead. */
  silenceMs?: number
  /** A longer answer is cut off with `TooLong`. */
  maxBytes?: number
}

export class TooLong extends Error {
  override readonly name = 'TooLong'
}

export class Silence extends Error {
  override readonly name = 'Silence'
}

export interface TransportHooks {
  /** May throw, to stop a write at the last moment. */
  beforeWrite?(): void
  /** For a test that decides when a write is sent, and whether its answer arrives. */
  aroundWrite?(request: ApiRequest, send: () => Promise<string>): Promise<string>
  /** @param code absent if there was no answer */
  afterRequest?(method: string, code: number | undefined): void
}

/** A pool for each, so that a read does not queue behind a burst of writes, and a watch starves neither. */
const POOLS = {
  // The server's write rate stops growing at about this many connections.
  writes: { keepAlive: true, maxSockets: 16 },
  reads: { keepAlive: true, maxSockets: 8 },
  streams: {},
} satisfies Record<string, http.AgentOptions>

/** The server gives up on a request after 60 s, and its own answer says more than our timeout would. */
const REQUEST_SILENCE_MS = 65_000
const MAX_THROTTLED_RETRIES = 10
const MAX_RESET_RETRIES = 3

/** HTTP to one API server: pooled connections, credentials, and the retries that are safe for any caller. */
export class Transport {
  readonly #connection: Connection
  readonly #hooks: TransportHooks
  readonly #agents: Partial<Record<keyof typeof POOLS, Promise<http.Agent>>> = {}

  constructor(connection: Connection, hooks: TransportHooks = {}) {
    this.#hooks = hooks
    this.#connection = connection
  }

  async json<T>(request: ApiRequest): Promise<T> {
    return parseShallow<T>(await this.text(request))
  }

  text(request: ApiRequest): Promise<string> {
    const around = request.method === 'GET' ? undefined : this.#hooks.aroundWrite
    return around ? around(request, () => this.#text(request)) : this.#text(request)
  }

  async #text(request: ApiRequest): Promise<string> {
    const agent = await this.#agent(request.method === 'GET' ? 'reads' : 'writes')
    for (let resets = 0; ; resets++) {
      try {
        return await textUpTo(await this.#open(request, agent), request.maxBytes)
      } catch (error) {
        // A write may have landed before the reset, so only a read is repeated.
        const reset = (error as NodeJS.ErrnoException).code === 'ECONNRESET' && !request.signal?.aborted
        if (!reset || request.method !== 'GET' || resets === MAX_RESET_RETRIES) throw error
      }
    }
  }

  /** Opens a long-lived response on a connection of its own. */
  async stream(request: ApiRequest): Promise<http.IncomingMessage> {
    return this.#open(request, await this.#agent('streams'))
  }

  async close(): Promise<void> {
    for (const agent of Object.values(this.#agents)) (await agent).destroy()
  }

  #agent(pool: keyof typeof POOLS): Promise<http.Agent> {
    this.#agents[pool] ??= createAgent(this.#connection, POOLS[pool])
    return this.#agents[pool]
  }

  async #send(request: ApiRequest, credentials: Credentials, agent: http.Agent): Promise<http.IncomingMessage> {
    const lastCheck = request.method === 'GET' ? undefined : this.#hooks.beforeWrite
    lastCheck?.()
    let response: http.IncomingMessage | undefined
    try {
      response = await send(this.#connection, request, credentials, agent, lastCheck)
      return response
    } finally {
      if (response || !request.signal?.aborted) this.#hooks.afterRequest?.(request.method, response?.statusCode)
    }
  }

  async #open(request: ApiRequest, agent: http.Agent): Promise<http.IncomingMessage> {
    let refused: Credentials | undefined
    for (let retries = 0; ; retries++) {
      const credentials = await this.#connection.credentials(refused)
      const response = await this.#send(request, credentials, agent)
      const code = response.statusCode ?? 0
      if (code < 300) return response
      const error = new ApiError(code, parseStatus(await text(response)))
      const retryAfter = response.headers['retry-after']
      if (code === 401 && !refused) {
        refused = credentials
      } else if (
        (code === 429 || (code >= 500 && retryAfter)) &&
        retries < MAX_THROTTLED_RETRIES &&
        !isFutureVersion(error)
      ) {
        const seconds = /^\d+$/.test(retryAfter ?? '') ? Number(retryAfter) : 1
        await setTimeout(Math.min(seconds, 30) * 1000, undefined, { signal: request.signal })
      } else {
        throw error
      }
    }
  }
}

/** The server has not reached the version that we asked for, as after a restore of etcd. Only a new list helps. */
export function isFutureVersion(error: unknown): boolean {
  return error instanceof ApiError && error.causes.some((cause) => cause.reason === 'ResourceVersionTooLarge')
}

function send(
  connection: Connection,
  request: ApiRequest,
  credentials: Credentials,
  agent: http.Agent,
  lastCheck?: () => void,
): Promise<http.IncomingMessage> {
  const url = new URL(connection.server.replace(/\/$/, '') + request.path)
  for (const [name, value] of Object.entries(request.query ?? {})) {
    if (value !== undefined) url.searchParams.set(name, String(value))
  }
  const body = request.body === undefined ? undefined : Buffer.from(toJson(request.body))
  const headers = {
    ...credentials.headers,
    'User-Agent': programOf({ connection }),
    Accept: request.accept ?? 'application/json',
    ...(body && { 'Content-Type': request.contentType ?? 'application/json', 'Content-Length': body.length }),
  }
  const { method, signal, silenceMs = REQUEST_SILENCE_MS } = request
  return new Promise((resolve, reject) => {
    let response: http.IncomingMessage | undefined
    const protocol = url.protocol === 'https:' ? https : http
    // As in Go, a trusted certificate need not be a root.
    const tls = { ...credentials.tls, allowPartialTrustChain: true }
    const outgoing = protocol.request(url, { ...tls, method, headers, agent, signal, timeout: silenceMs })
    outgoing.on('response', (incoming) => {
      response = incoming
      resolve(incoming)
    })
    outgoing.on('timeout', () =>
      (response ?? outgoing).destroy(new Silence(`${url.host} sent nothing for ${silenceMs / 1000} s`)),
    )
    outgoing.on('error', reject)
    const leave = (): void => {
      try {
        lastCheck?.()
        outgoing.end(body)
      } catch (error) {
        outgoing.destroy(error as Error)
      }
    }
    // The wait for a connection can be long, above all in a process that is frozen meanwhile.
    outgoing.once('socket', (socket) =>
      socket.connecting ? socket.once(protocol === https ? 'secureConnect' : 'connect', leave) : leave(),
    )
  })
}

async function textUpTo(body: AsyncIterable<Buffer>, maxBytes = Number.POSITIVE_INFINITY): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of body) {
    size += chunk.length
    if (size > maxBytes) throw new TooLong(`the answer is longer than ${maxBytes} bytes`)
    chunks.push(chunk)
  }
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

async function createAgent({ server, proxyUrl }: Connection, options: http.AgentOptions): Promise<http.Agent> {
  if (!proxyUrl) return server.startsWith('https:') ? new https.Agent(options) : new http.Agent(options)
  if (proxyUrl.startsWith('socks')) return new (await import('socks-proxy-agent')).SocksProxyAgent(proxyUrl, options)
  return new (await import('https-proxy-agent')).HttpsProxyAgent(proxyUrl, options)
}
