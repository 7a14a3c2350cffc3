import type { Answer, Pages } from './serving.ts'

/** Each check returns what is wrong, or undefined. */
export type Checks = Record<string, () => string | undefined>

/** Serves `/healthz` and `/readyz` as controller-runtime does, with `?verbose` and `?exclude=NAME`. */
export function probePages(readiness: Checks): Pages {
  return {
    // Liveness is that we answer at all. An outage of the API server is no reason to restart us.
    '/healthz': (query) => evaluate({ ping: () => undefined }, query),
    '/readyz': (query) => evaluate(readiness, query),
  }
}

function evaluate(checks: Checks, query: URLSearchParams): Answer {
  const results = Object.entries(checks)
    .filter(([name]) => !query.getAll('exclude').includes(name))
    .map(([name, check]) => ({ name, failure: check() }))
  const failed = results.some(({ failure }) => failure)
  const lines = results.map(({ name, failure }) => (failure ? `[-]${name} failed: ${failure}\n` : `[+]${name} ok\n`))
  return { code: failed ? 500 : 200, body: failed || query.has('verbose') ? lines.join('') : 'ok' }
}
