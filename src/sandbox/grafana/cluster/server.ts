import { once } from 'node:events'
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { createServer as createHttpsServer } from 'node:https'
import { type AddressInfo, createServer, type Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { createCa } from '../../../runtime/certificates/pki.ts'
import { LOOPBACK } from '../../control-plane.ts'
import type { GrafanaInstances } from './instances.ts'

const TLS_HANDSHAKE = 0x16

export interface GrafanaServer {
  /** `HOST:PORT` */
  address: string
  stop(): Promise<void>
}

/**
 * Every simulated Grafana on one loopback port, in the clear and over TLS. A request names its Grafana in the Host
 * header, or as it would to a proxy. Nothing is forwarded.
 */
export async function serveGrafanas(instances: Pick<GrafanaInstances, 'behind'>): Promise<GrafanaServer> {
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

  const dispatch = (socket: Duplex): void => {
    socket.on('error', () => socket.destroy())
    socket.once('readable', () => {
      const start: Buffer | null = socket.read()
      if (!start) return void socket.destroy()
      socket.unshift(start)
      const server = start[0] === TLS_HANDSHAKE ? secure : plain
      server.emit('connection', socket)
    })
  }
  plain.on('connect', (_request, socket, head) => {
    socket.write('HTTP/1.1 200 Connection Established\r\n\r\n')
    socket.unshift(head)
    dispatch(socket)
  })

  const sockets = new Set<Socket>()
  const listener = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)))
    dispatch(socket)
  })
  await once(listener.listen(0, LOOPBACK), 'listening')
  return {
    address: `${LOOPBACK}:${(listener.address() as AddressInfo).port}`,
    async stop() {
      for (const socket of sockets) socket.destroy()
      await new Promise((resolve) => listener.close(resolve))
    },
  }
}
