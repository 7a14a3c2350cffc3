/** One request to the API server, and its answer. An operator spends a fifth of its time here, so Node is given little to work out. */
import http from 'node:http'
import https from 'node:https'
import { createSecureContext } from 'node:tls'
import { urlToHttpOptions } from 'node:url'
import { type Connection, type Credentials, programOf } from './connection.ts'
import { toJson } from './large-integers.ts'

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'
  /** Percent-encoded. */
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

export class Silence extends Error {
  override readonly name = 'Silence'
}

/** A pool for each, so that a read does not queue behind a burst of writes, and a watch starves neither. */
const POOLS = {
  // The server's write rate stops growing at about this many connections.
  writes: { keepAlive: true, maxSockets: 16 },
  reads: { keepAlive: true, maxSockets: 8 },
  streams: {},
} satisfies Record<string, http.AgentOptions>

export type Pool = keyof typeof POOLS

/** The server gives up on a request after 60 s, and its own answer says more than our timeout would. */
const REQUEST_SILENCE_MS = 65_000

/** The connections to one server that have the same TLS settings. */
export class Sockets {
  readonly #agents: Record<Pool, http.Agent>
  readonly #url: URL
  readonly #options: https.RequestOptions
  readonly #headers: string[]

  static async open(connection: Connection, tls: Credentials['tls']): Promise<Sockets> {
    const agent = (pool: Pool): Promise<http.Agent> => createAgent(connection, POOLS[pool])
    const agents = { writes: await agent('writes'), reads: await agent('reads'), streams: await agent('streams') }
    return new Sockets(connection, tls, agents)
  }

  private constructor(connection: Connection, tls: Credentials['tls'], agents: Record<Pool, http.Agent>) {
    const { servername, rejectUnauthorized, ...certificates } = tls
    this.#agents = agents
    this.#url = new URL(connection.server)
    const { protocol, hostname, port } = urlToHttpOptions(this.#url)
    // As in Go, a trusted certificate need not be a root.
    const secureContext = createSecureContext({ ...certificates, allowPartialTrustChain: true })
    this.#options = { protocol, hostname, port, servername, rejectUnauthorized, secureContext } as https.RequestOptions
    this.#headers = ['Host', this.#url.host, 'User-Agent', programOf({ connection })]
  }

  /** Resolves with the head of the answer. `lastCheck` may throw to stop a request that has waited for a connection. */
  send(
    request: ApiRequest,
    { headers }: Credentials,
    pool: Pool,
    lastCheck?: () => void,
  ): Promise<http.IncomingMessage> {
    const { method, signal, silenceMs = REQUEST_SILENCE_MS } = request
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      const body = request.body === undefined ? undefined : toJson(request.body)
      const isSecure = this.#url.protocol === 'https:'
      const outgoing = (isSecure ? https : http).request({
        ...this.#options,
        method,
        path: this.#url.pathname.replace(/\/$/, '') + request.path + searchOf(request),
        headers: this.#headersOf(request, headers, body),
        agent: this.#agents[pool],
        timeout: silenceMs,
      })
      let response: http.IncomingMessage | undefined
      const fail = (error: Error): void => {
        reject(error)
        ;(response ?? outgoing).destroy(error)
      }
      const abort = (): void => fail(signal?.reason)
      const leave = (): void => {
        try {
          lastCheck?.()
          outgoing.end(body)
        } catch (error) {
          fail(error as Error)
        }
      }
      signal?.addEventListener('abort', abort)
      outgoing
        .on('response', (incoming) => {
          response = incoming
          resolve(incoming)
        })
        .on('timeout', () => fail(new Silence(`${this.#url.host} sent nothing for ${silenceMs / 1000} s`)))
        .on('error', reject)
        .on('close', () => signal?.removeEventListener('abort', abort))
        // The wait for a connection can be long, above all in a process that is frozen meanwhile.
        .on('socket', (socket) =>
          socket.connecting ? socket.once(isSecure ? 'secureConnect' : 'connect', leave) : leave(),
        )
    })
  }

  destroy(): void {
    for (const agent of Object.values(this.#agents)) agent.destroy()
  }

  /** As a list, which Node writes as it is. */
  #headersOf(request: ApiRequest, given: Credentials['headers'], body?: string): string[] {
    const headers = [...this.#headers, 'Accept', request.accept ?? 'application/json']
    for (const name in given) for (const value of [given[name] ?? []].flat()) headers.push(name, value)
    if (body !== undefined) headers.push('Content-Type', request.contentType ?? 'application/json')
    if (request.method !== 'GET') headers.push('Content-Length', String(Buffer.byteLength(body ?? '')))
    return headers
  }
}

/** Hands over each chunk as it arrives, and resolves at the end. If `take` throws, the connection is dropped. */
export function readBody(body: http.IncomingMessage, take: (chunk: Buffer) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    if (body.errored) throw body.errored
    body.on('end', resolve).on('error', reject)
    body.on('data', (chunk: Buffer) => {
      try {
        if (!body.destroyed) take(chunk)
      } catch (error) {
        body.destroy(error as Error)
      }
    })
  })
}

function searchOf({ query = {} }: ApiRequest): string {
  let search = ''
  for (const name in query) {
    const value = query[name]
    if (value !== undefined) search += `${search ? '&' : '?'}${name}=${encodeURIComponent(value)}`
  }
  return search
}

async function createAgent({ server, proxyUrl }: Connection, options: http.AgentOptions): Promise<http.Agent> {
  if (!proxyUrl) return server.startsWith('https:') ? new https.Agent(options) : new http.Agent(options)
  if (proxyUrl.startsWith('socks')) return new (await import('socks-proxy-agent')).SocksProxyAgent(proxyUrl, options)
  return new (await import('https-proxy-agent')).HttpsProxyAgent(proxyUrl, options)
}
