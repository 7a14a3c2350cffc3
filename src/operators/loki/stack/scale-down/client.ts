import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { isIPv6 } from 'node:net'
import { PORTS } from '../components.ts'

const TIMEOUT_MS = 10_000
/** Far above the metrics of an ingester with thousands of tenants. */
const MAX_BYTES = 32 * 2 ** 20

/** Resolves to the body of a successful answer. */
export type Send = (method: 'GET' | 'POST', path: string) => Promise<string>

export interface Route {
  podIp: string
  tls?: { ca?: string; cert?: string; key?: string; servername: string }
  /** Connects here in place of the pod, which the Host header still names. */
  connectTo?: { host: string; port: number }
}

/** Talks to one pod, since a Service would pick any. An error's message never has any part of the answer. */
export function sender({ podIp, tls, connectTo }: Route, cancel: AbortSignal): Send {
  const headers = { Host: `${isIPv6(podIp) ? `[${podIp}]` : podIp}:${PORTS.http}`, Accept: 'application/json' }
  // As in Go, a trusted certificate need not be a root.
  const options = { host: podIp, port: PORTS.http, ...connectTo, ...tls, allowPartialTrustChain: true, headers }
  return async (method, path) => {
    const timeout = AbortSignal.timeout(TIMEOUT_MS)
    const signal = AbortSignal.any([cancel, timeout])
    try {
      const request = (tls ? https : http).request({ ...options, method, path, agent: false, signal })
      const [response] = await once(request.end(), 'response')
      return await bodyOf(response)
    } catch (cause) {
      const { code, message } = cause as NodeJS.ErrnoException
      const why = timeout.aborted ? `no answer within ${TIMEOUT_MS / 1000} s` : (code ?? message)
      throw new Error(`${method} ${path}: ${why}`, { cause })
    }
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
  if ((response.statusCode ?? 0) >= 300) throw new Error(`status ${response.statusCode}`)
  return Buffer.concat(parts).toString()
}
