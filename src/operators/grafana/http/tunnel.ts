import type { AgentOptions, ClientRequest } from 'node:http'
import type { Socket } from 'node:net'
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
      // The proxy's refusal would otherwise pass for the server's answer.
      if (status !== 200) throw new Error(`it answered ${status}`)
      return socket
    } catch (error) {
      throw stalled.signal.aborted ? new Error(`no answer within ${TUNNEL_SECONDS} s`) : error
    } finally {
      clearTimeout(timer)
    }
  }
}
