import type { AgentOptions, ClientRequest } from 'node:http'
import { Socket } from 'node:net'
import { HttpsProxyAgent } from 'https-proxy-agent'

const TUNNEL_SECONDS = 30

type Target = Parameters<HttpsProxyAgent<string>['connect']>[1]

/** Pools TLS connections through a proxy. Its base class would wait for the proxy, and keep idle sockets, for ever. */
export class TunnelAgent extends HttpsProxyAgent<string> {
  constructor(proxy: URL, { timeout, ...pool }: AgentOptions) {
    super(proxy, pool)
    this.options.timeout = timeout
  }

  override async connect(request: ClientRequest, target: Target): Promise<Socket> {
    const stalled = new AbortController()
    const timer = setTimeout(() => stalled.abort(), TUNNEL_SECONDS * 1000).unref()
    this.connectOpts = { ...this.connectOpts, signal: stalled.signal }
    let status = 200
    request.once('proxyConnect', ({ statusCode }) => {
      status = statusCode
    })
    try {
      const socket = await super.connect(request, target)
      if (status === 200) return socket
      // The base class would replay the proxy's refusal, which would pass for the server's answer.
      request.removeAllListeners('socket')
      return failing(new Error(`it answered ${status}`))
    } catch (error) {
      return failing(stalled.signal.aborted ? new Error(`no answer within ${TUNNEL_SECONDS} s`) : (error as Error))
    } finally {
      clearTimeout(timer)
    }
  }
}

/** The pool turns to a waiting request only when a socket closes, so an error that is merely thrown would strand them. */
function failing(error: Error): Socket {
  const socket = Object.assign(new Socket(), { connecting: true }).on('error', () => {})
  setImmediate(() => socket.destroy(error))
  return socket
}
