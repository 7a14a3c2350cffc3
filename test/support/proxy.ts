import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import getPort from 'get-port'

/**
 * Plain HTTP on loopback in front of a sandbox's API server, to put faults between it and a client. It starts closed.
 * `intercept(url, response)` may answer a request itself, and returns true if it has.
 */
export async function faultProxy(connection) {
  const { tls } = await connection.credentials()
  const port = await getPort({ host: '127.0.0.1' })
  const watches = new Set()
  const server = http.createServer((request, response) => {
    const url = new URL(request.url, connection.server)
    proxy.requests.push(url)
    if (proxy.intercept?.(url, response, request)) return
    const upstream = https.request(
      url,
      { ...tls, method: request.method, headers: { ...request.headers, host: url.host } },
      (answer) => {
        response.writeHead(answer.statusCode, answer.headers).flushHeaders()
        answer.on('error', () => response.destroy()).pipe(response)
        const watch = { answer, response }
        if (url.searchParams.has('watch')) watches.add(watch)
        response.on('close', () => watches.delete(watch))
      },
    )
    upstream.on('error', () => response.destroy())
    response.on('close', () => upstream.destroy())
    request.pipe(upstream)
  })
  const url = `http://127.0.0.1:${port}`
  const proxy = {
    url,
    connection: { server: url, namespace: 'default', credentials: async () => ({ headers: {}, tls: {} }) },
    requests: [],
    watches,
    open: () => once(server.listen(port, '127.0.0.1'), 'listening'),
    close() {
      server.closeAllConnections()
      return new Promise((resolve) => server.close(resolve))
    },
  }
  return proxy
}
