import { createServer, type Server } from 'node:http'

/** Each check returns what is wrong, or undefined. */
export type Checks = Record<string, () => string | undefined>

/** Serves `/healthz` and `/readyz` as controller-runtime does, with `?verbose` and `?exclude=NAME`. */
export function createProbeServer(readiness: Checks): Server {
  // Liveness is that we answer at all. An outage of the API server is no reason to restart us.
  const endpoints = new Map<string, Checks>([
    ['/healthz', { ping: () => undefined }],
    ['/readyz', readiness],
  ])
  return createServer((request, response) => {
    const [path = '', query] = (request.url ?? '').split('?')
    const checks = endpoints.get(path)
    const { code, body } = checks ? evaluate(checks, new URLSearchParams(query)) : { code: 404, body: 'not found' }
    response.writeHead(code, { 'Content-Type': 'text/plain; charset=utf-8' }).end(body)
  })
}

function evaluate(checks: Checks, query: URLSearchParams): { code: number; body: string } {
  const results = Object.entries(checks)
    .filter(([name]) => !query.getAll('exclude').includes(name))
    .map(([name, check]) => ({ name, failure: check() }))
  const failed = results.some(({ failure }) => failure)
  const lines = results.map(({ name, failure }) => (failure ? `[-]${name} failed: ${failure}\n` : `[+]${name} ok\n`))
  return { code: failed ? 500 : 200, body: failed || query.has('verbose') ? lines.join('') : 'ok' }
}
