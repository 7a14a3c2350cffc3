import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { createServer as createHttpsServer } from 'node:https'
import { createCa } from '../../../runtime/certificates/pki.ts'
import { type Listener, listenForBoth } from '../../listener.ts'
import type { GrafanaInstances } from './instances.ts'

/**
 * Every simulated Grafana on one loopback port, in the clear and over TLS. A request names its Grafana in the Host
 * header, or as it would to a proxy. Nothing is forwarded.
 */
export async function serveGrafanas(instances: Pick<GrafanaInstances, 'behind'>): Promise<Listener> {
  const answer = (scheme: string) => async (request: IncomingMessage, response: ServerResponse) => {
    const { url = '', headers } = request
    const target = URL.parse(url.startsWith('/') ? `${scheme}://${headers.host}` : url)
    const grafana = target && (await instances.behind(target).catch(() => undefined))
    // As a Service without endpoints does.
    if (!grafana) return void request.socket.destroy()
    await grafana.handle(request, response)
  }
  const certificate = await createCa({ commonName: 'keelson-sandbox-grafana', days: 365 })
  const plain = createHttpServer({ keepAliveTimeout: 0 }, answer('http'))
  const secure = createHttpsServer({ keepAliveTimeout: 0, ...certificate }, answer('https'))
  return listenForBoth(plain, secure)
}
