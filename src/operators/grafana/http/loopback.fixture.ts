import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import net, { type AddressInfo, type LookupFunction, type Socket } from 'node:net'
import { onTestFinished, vi } from 'vitest'

/** A server on loopback that lasts as long as the test. */
export async function serve(listener: http.RequestListener, tls?: https.ServerOptions) {
  const server = tls ? https.createServer(tls, listener) : http.createServer(listener)
  const requests: http.IncomingMessage[] = []
  const sockets: Socket[] = []
  server.prependListener('request', (request) => requests.push(request))
  server.on('connection', (socket) => sockets.push(socket))
  // Only the client closes idle connections, so a test sees whether it does.
  server.keepAliveTimeout = 0
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy()
    server.close()
  })
  const { port } = server.address() as AddressInfo
  const host = `127.0.0.1:${port}`
  return { server, requests, sockets, port, host, url: new URL(`${tls ? 'https' : 'http'}://${host}`) }
}

export function resolvingTo(...addresses: string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: net.isIP(address) }))
  return (_name, options, done) =>
    setImmediate(() => (options.all ? done(null, all) : done(null, all[0]?.address ?? '', all[0]?.family)))
}

/**
 * Lets sockets connect to 127.0.0.1 alone, so that a broken guard sends nothing either. Gives the other addresses that
 * would have been connected to.
 */
export function unplug(): string[] {
  const attempts: string[] = []
  const { connect } = net.Socket.prototype
  const spy = vi.spyOn(net.Socket.prototype, 'connect').mockImplementation(function (this: Socket, ...args: unknown[]) {
    const { host = '', lookup } = args.flat()[0] as net.TcpNetConnectOpts
    if (host === '127.0.0.1') return Reflect.apply(connect, this, args)
    const resolve = net.isIP(host) || !lookup ? resolvingTo(host) : lookup
    resolve(host, { all: true }, (error, found) => {
      if (!error && Array.isArray(found)) attempts.push(...found.map(({ address }) => address))
      this.destroy(error ?? new Error('unplugged'))
    })
    return Object.assign(this, { connecting: true })
  })
  onTestFinished(() => spy.mockRestore())
  return attempts
}

/** Replaces every proxy setting of the test's own environment. */
export function setProxy(url: string, noProxy = ''): void {
  for (const name of Object.keys(process.env)) if (/proxy$/i.test(name)) vi.stubEnv(name, undefined)
  vi.stubEnv('HTTP_PROXY', url).stubEnv('HTTPS_PROXY', url).stubEnv('NO_PROXY', noProxy)
  onTestFinished(() => void vi.unstubAllEnvs())
}
