import { COMPACTOR, type Component, DISTRIBUTOR, QUERIER, QUERY_FRONTEND, RULER } from '../components.ts'
import { sha1 } from '../pod-parts.ts'
import { expandableYaml } from './expansion.ts'

export interface MainConfig extends Record<string, unknown> {
  server: Record<string, unknown>
}

/**
 * A hash of what a component reads only at its start. Loki reloads the tenants' limits, but the longest timeout also shows
 * in the main file, as do an inherited stack's first retention and first `otlp` block. Those restart only their readers.
 *
 * @param alertmanagers the tenants' own, which a ruler looks up once
 */
export function startupHashes(config: MainConfig, alertmanagers: object[]): (component: Component) => string {
  const { compactor, distributor, server, ...others } = config
  const { http_server_read_timeout: read, http_server_write_timeout: write, ...listeners } = server
  const shared = sha1(expandableYaml({ ...others, server: listeners }))
  // Whatever runs queries asks the compactor for delete requests, which it serves only under this block's `retention_enabled`.
  const own = new Map<Component, unknown>([
    [COMPACTOR, compactor],
    [DISTRIBUTOR, distributor],
    [QUERIER, compactor],
    [QUERY_FRONTEND, [compactor, read, write]],
    [RULER, [compactor, alertmanagers]],
  ])
  return (component) => sha1(shared, JSON.stringify(own.get(component) ?? null))
}
