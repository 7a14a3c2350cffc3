/** Requests to Loki's pods, and to what stands in front of them. */
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { isIPv6 } from 'node:net'
import type { StringMap } from 'keelson/kube'

const TIMEOUT_MS = 10_000
/** Far above the metrics of an ingester with thousands of tenants. */
const MAX_BYTES = 32 * 2 ** 20

export interface ClientTls {
  ca?: string
  cert?: string
  key?: string
  /** The name to expect, where the URL has an address. */
  servername?: string
}

export interface Call {
  /** Default: POST with `json`, and otherwise GET. */
  method?: 'GET' | 'POST'
  headers?: StringMap
  json?: object
  tls?: ClientTls
  /** Connects here in place of the URL's host, which the Host header still names. */
  connectTo?: { host: string; port: number }
  /** Keeps the connection, so that a Service leads the next request to the same pod. */
  agent?: http.Agent
  /** Default: 10 s. */
  timeoutMs?: number
  signal: AbortSignal
}

export interface Answer {
  status: number
  body: string
}

/** Its message is short and the same each time, and has no part of an answer. */
export class NoAnswer extends Error {
  /** No connection was made and none was refused, as when a NetworkPolicy drops the packets. */
  readonly isCutOff: boolean

  constructor(message: string, isCutOff: boolean, options?: ErrorOptions) {
    super(message, options)
    this.isCutOff = isCutOff
  }
}

export function podUrl(protocol: string, podIp: string, port: number): string {
  return `${protocol}//${isIPv6(podIp) ? `[${podIp}]` : podIp}:${port}`
}

/** @throws NoAnswer */
export async function call(url: string, options: Call): Promise<Answer> {
  const { json, method = json ? 'POST' : 'GET', tls, connectTo, agent = false, timeoutMs = TIMEOUT_MS } = options
  const timeout = AbortSignal.timeout(timeoutMs)
  const signal = AbortSignal.any([options.signal, timeout])
  const { host, protocol } = new URL(url)
  const headers = { Host: host, ...(json && { 'Content-Type': 'application/json' }), ...options.headers }
  const target = connectTo && { hostname: connectTo.host, port: connectTo.port }
  // As in Go, a trusted certificate need not be a root.
  const settings = { ...target, ...tls, allowPartialTrustChain: true, method, headers, agent, signal }
  let isConnected = false
  try {
    const request = (protocol === 'https:' ? https : http).request(url, settings)
    request.once('socket', (socket) => {
      isConnected = !socket.connecting
      socket.once('connect', () => {
        isConnected = true
      })
    })
    const [response] = await once(request.end(json && JSON.stringify(json)), 'response')
    return { status: response.statusCode, body: await bodyOf(response) }
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException
    const why = timeout.aborted ? `no answer within ${timeoutMs / 1000} s` : (code ?? message)
    throw new NoAnswer(why, !isConnected && code !== 'ECONNREFUSED', { cause })
  }
}

async function bodyOf(response: http.IncomingMessage): Promise<string> {
  const parts: Buffer[] = []
  let size = 0
  for await (const part of response) {
    size += part.length
    if (size > MAX_BYTES) throw new Error('the answer is too large')
    parts.push(part)
  }
  return Buffer.concat(parts).toString()
}
