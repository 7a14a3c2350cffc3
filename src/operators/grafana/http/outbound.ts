import dns from 'node:dns'
import http, { type IncomingHttpHeaders } from 'node:http'
import https from 'node:https'
import { isIP, type LookupFunction } from 'node:net'
import { checkServerIdentity } from 'node:tls'
import { ForbiddenAddress, guarded, isForbidden, unbracketed } from './addresses.ts'
import { basicAuthOf } from './basic-auth.ts'
import { withDeadline } from './deadline.ts'
import { Busy, TooLarge, Unreachable } from './errors.ts'
import { httpProxyFor, screenName } from './proxy.ts'
import { inTransit } from './transit.ts'

export interface OutboundOptions {
  tls?: {
    ca?: string | Buffer
    cert?: string | Buffer
    key?: string | Buffer
    rejectUnauthorized?: boolean
    servername?: string
  }
  /** Follows `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`. Default false. */
  useProxy?: boolean
  /** Connects here, with no proxy, whatever the URL says. The Host header and the TLS name stay the URL's. */
  connectTo?: { host: string; port: number }
  /** For each host. Further requests wait. Default unlimited. */
  maxSockets?: number
  lookup?: LookupFunction
}

export interface OutboundRequest {
  method: string
  url: URL
  headers?: Record<string, string>
  body?: string
  signal: AbortSignal
  /** For the whole exchange, the wait for a free socket included. Default none. */
  timeoutMs?: number
  maxBytes: number
}

export interface Reply {
  status: number
  headers: IncomingHttpHeaders
  body: Buffer
}

/** Shorter than servers commonly keep an idle connection, so that a POST, which cannot be repeated, seldom meets a closed one. */
const IDLE_MS = 4000
const IDEMPOTENT = new Set(['GET', 'HEAD', 'PUT', 'DELETE'])

/** HTTP to addresses that users choose: pooled, bounded in time and size, and never to a link-local address. */
export class Outbound {
  readonly #options: OutboundOptions
  readonly #lookup: LookupFunction
  readonly #agents = new Map<string, http.Agent>()

  constructor(options: OutboundOptions = {}) {
    this.#options = options
    this.#lookup = guarded(options.lookup ?? dns.lookup)
  }

  /** Gives any answer, a redirect too. Otherwise it throws `Unreachable`, `TooLarge`, `Busy` or the signal's reason. */
  send(request: OutboundRequest): Promise<Reply> {
    const { url, timeoutMs = 0 } = request
    const late = (): Error => new Unreachable(url, new Error(`no answer within ${timeoutMs / 1000} s`))
    return withDeadline({ signal: request.signal, ms: request.timeoutMs, late }, async (signal) => {
      let proxy: URL | undefined
      try {
        const { useProxy, connectTo } = this.#options
        if (isForbidden(url.hostname) || (connectTo && isForbidden(connectTo.host))) throw new ForbiddenAddress()
        proxy = useProxy && !connectTo ? httpProxyFor(url) : undefined
        const route = proxy ? await this.#through(proxy, url) : this.#direct(url)
        return await readReply(await open({ ...request, signal }, route), request)
      } catch (error) {
        throw error instanceof TooLarge || error instanceof Busy ? error : new Unreachable(url, error, proxy)
      }
    })
  }

  /** Ends every connection now. Without it they end a few seconds after their last use. */
  close(): void {
    for (const agent of this.#agents.values()) agent.destroy()
  }

  #direct(url: URL): https.RequestOptions {
    return {
      ...endpoint(url),
      ...this.#options.connectTo,
      ...this.#options.tls,
      path: url.pathname + url.search,
      lookup: this.#lookup,
      agent: this.#agent(url.protocol, url.protocol === 'https:' ? https.Agent : http.Agent),
    }
  }

  async #through(proxy: URL, url: URL): Promise<https.RequestOptions> {
    await screenName(unbracketed(url.hostname), this.#lookup)
    if (url.protocol === 'https:') {
      const { TunnelAgent } = await import('./tunnel.ts')
      return { ...this.#direct(url), agent: this.#agent(proxy.href, TunnelAgent.bind(null, proxy)) }
    }
    // Proxies commonly allow tunnels to port 443 alone, so plain HTTP goes to them as a request for the whole URL.
    const authorization = basicAuthOf(proxy)
    return {
      ...endpoint(proxy),
      path: url.origin + url.pathname + url.search,
      headers: authorization ? { 'Proxy-Authorization': authorization } : {},
      agent: this.#agent(`proxy ${proxy.protocol}`, proxy.protocol === 'https:' ? https.Agent : http.Agent),
    }
  }

  #agent(name: string, Agent: new (pool: http.AgentOptions) => http.Agent): http.Agent {
    const { maxSockets } = this.#options
    const agent = this.#agents.get(name) ?? new Agent({ keepAlive: true, timeout: IDLE_MS, maxSockets })
    this.#agents.set(name, agent)
    return agent
  }
}

/** The TLS name is stated, since Node would take it from the Host header or from the address that it connects to. */
function endpoint({ protocol, hostname, port }: URL): https.RequestOptions {
  const host = unbracketed(hostname)
  return {
    protocol,
    host,
    port: port || (protocol === 'https:' ? 443 : 80),
    // As in Go, a trusted certificate need not be a root.
    allowPartialTrustChain: true,
    servername: isIP(host) ? '' : host,
    checkServerIdentity: (_host, certificate) => checkServerIdentity(host, certificate),
  }
}

function open(request: OutboundRequest, route: https.RequestOptions): Promise<http.IncomingMessage> {
  const { method, url, body, signal } = request
  const authorization = basicAuthOf(url)
  const headers = {
    Host: url.host,
    'User-Agent': 'keelson',
    ...(authorization && { Authorization: authorization }),
    ...request.headers,
    ...route.headers,
    ...(body !== undefined && { 'Content-Length': Buffer.byteLength(body) }),
  }
  return new Promise((resolve, reject) => {
    signal.throwIfAborted()
    let answered = false
    const outgoing = (route.protocol === 'https:' ? https : http).request({ ...route, method, headers, signal })
    outgoing.on('response', (incoming) => {
      answered = true
      resolve(incoming)
    })
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      // Each repeat uses up a pooled socket, so they end with the first new one.
      const stale = !answered && outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE')
      if (stale && IDEMPOTENT.has(method)) resolve(open(request, route))
      else reject(error)
    })
    outgoing.on('close', () => answered || reject(new Error('the connection was closed with no answer')))
    outgoing.end(body)
  })
}

async function readReply(incoming: http.IncomingMessage, { method, url, maxBytes }: OutboundRequest): Promise<Reply> {
  const { statusCode: status = 0, headers } = incoming
  if (method !== 'HEAD' && Number(headers['content-length']) > maxBytes) {
    incoming.destroy()
    throw new TooLarge(url, maxBytes)
  }
  return inTransit(async (hold) => {
    const chunks: Buffer[] = []
    let size = 0
    for await (const chunk of incoming) {
      size += chunk.length
      if (size > maxBytes) throw new TooLarge(url, maxBytes)
      hold(size)
      chunks.push(chunk)
    }
    return { status, headers, body: Buffer.concat(chunks, size) }
  })
}
