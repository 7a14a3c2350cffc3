import { InvalidInput } from 'keelson'
import { parseDuration } from 'keelson/kube'
import type { Limits } from '../../api/limits.ts'
import type { StackSpec } from '../../api/lokistack.ts'

const MINUTE_MS = 60_000

/** Each layer outwards waits a little longer than the one behind it, so that the innermost gives the error. */
export interface Timeouts {
  loki: { readMs: number; writeMs: number }
  gateway: { readMs: number; writeMs: number }
  routeSeconds: number
}

/** The global limits and then each tenant's, with where they are. */
export function everyLimits({ limits }: StackSpec): { limits: Limits; path: string[] }[] {
  const tenants = Object.entries(limits?.tenants ?? {}).map(([name, own]) => ({
    limits: own,
    path: ['spec', 'limits', 'tenants', name],
  }))
  return [{ limits: limits?.global ?? {}, path: ['spec', 'limits', 'global'] }, ...tenants]
}

export function timeoutsOf(spec: StackSpec): Timeouts {
  const stated = everyLimits(spec).map(({ limits, path }) => {
    const ms = parseDuration(limits.queries?.queryTimeout || '0')
    if (ms !== undefined && ms >= 0) return ms
    throw new InvalidInput('ReasonQueryTimeoutInvalid', {
      path: [...path, 'queries', 'queryTimeout'],
      message: 'must be a duration such as 90s or 5m',
    })
  })
  const longest = stated.reduce((most, ms) => Math.max(most, ms), 3 * MINUTE_MS)
  const loki = { readMs: longest / 10, writeMs: longest + MINUTE_MS }
  const gateway = { readMs: loki.readMs + MINUTE_MS / 2, writeMs: loki.writeMs + 2 * MINUTE_MS }
  return { loki, gateway, routeSeconds: Math.ceil(gateway.writeMs / 1000) + 15 }
}
