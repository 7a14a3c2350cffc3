import { COMPACTOR, type Component, DISTRIBUTOR, QUERIER, QUERY_FRONTEND, RULER } from '../components.ts'
import { sha1 } from '../pod-parts.ts'
import { expandableYaml } from './expansion.ts'

export interface MainConfig extends Record<string, unknown> {
  server: Record<string, unknown>
}

/**
 * A hash of what a component reads only at its start. Loki reloads the tenants' limits, but a few of them also show in the
 * main file: the first retention, the first `otlp` block and the longest timeout. Those restart only their readers.
 *
 * @param alertmanagers the tenants' own, which a ruler looks up once
 */
export function startupHashes(config: MainConfig, alertmanagers: object[]): (component: Component) => string {
  const { compactor, distributor, server, ...others } = config
  const { http_server_read_timeout: read, http_server_write_timeout: write, ...listeners } = server
  const shared = sha1(expandableYaml({ ...others, server: listeners }))
  // Whatever runs queries asks the compactor for delete requests, which it serves only while retention is on.
  const own = new Map<Component, unknown>([
    [COMPACTOR, compactor],
    [DISTRIBUTOR, distributor],
    [QUERIER, compactor],
    [QUERY_FRONTEND, [compactor, read, write]],
    [RULER, [compactor, alertmanagers]],
  ])
  return (component) => sha1(shared, JSON.stringify(own.get(component) ?? null))
}
