import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'
import { type GrafanaOptions, SimulatedGrafana } from './grafana.ts'

/** A new Grafana for the length of one test. A call is written as `POST /api/folders`, and is the admin's by default. */
export async function startGrafana(options?: GrafanaOptions) {
  const grafana = new SimulatedGrafana(options)
  const server = createServer((request, response) => grafana.handle(request, response))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())

  async function call(route: string, body?: unknown, headers: Record<string, string> = {}) {
    const [method, path] = route.split(' ')
    const response = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`, {
      method,
      headers: { authorization: `Basic ${btoa('admin:admin')}`, 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    })
    const text = await response.text()
    return { status: response.status, body: text && JSON.parse(text) }
  }
  return {
    status: async (...request: Parameters<typeof call>) => (await call(...request)).status,
    /** The body of a reply that has to be a success. */
    async ok(...request: Parameters<typeof call>) {
      const { status, body } = await call(...request)
      if (status >= 300) throw new Error(`${request[0]} answered ${status}: ${body.message}`)
      return body
    },
  }
}
