import { once } from 'node:events'
import type { Server } from 'node:http'
import { type AddressInfo, createServer, type Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { LOOPBACK } from './control-plane.ts'

const TLS_HANDSHAKE = 0x16

export interface Listener {
  /** `HOST:PORT` */
  address: string
  stop(): Promise<void>
}

/** Serves HTTP and HTTPS on one loopback port. A tunnel, as through a proxy, leads to the same two servers. */
export async function listenForBoth(plain: Server, secure: Server): Promise<Listener> {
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
