import type { ComponentField } from '../api/parts.ts'

export interface Component {
  /** Loki's `-target`, and the end of the workload's name. */
  name: string
  /** Its key in `spec.template` and `status.components`. */
  field: ComponentField
  /** Its `app.kubernetes.io/component`, where that is not its name. */
  label?: string
  /** The claim templates of a StatefulSet. Without the list it is a Deployment. */
  claims?: ('storage' | 'wal')[]
  hasGossipPort?: boolean
  usesObjectStore?: boolean
}

export const DISTRIBUTOR: Component = { name: 'distributor', field: 'distributor', hasGossipPort: true }
export const INGESTER: Component = {
  name: 'ingester',
  field: 'ingester',
  claims: ['storage', 'wal'],
  hasGossipPort: true,
  usesObjectStore: true,
}
export const QUERIER: Component = { name: 'querier', field: 'querier', hasGossipPort: true, usesObjectStore: true }
export const QUERY_FRONTEND: Component = { name: 'query-frontend', field: 'queryFrontend' }
export const COMPACTOR: Component = {
  name: 'compactor',
  field: 'compactor',
  claims: ['storage'],
  usesObjectStore: true,
}
export const INDEX_GATEWAY: Component = {
  name: 'index-gateway',
  field: 'indexGateway',
  claims: ['storage'],
  usesObjectStore: true,
}
export const RULER: Component = {
  name: 'ruler',
  field: 'ruler',
  claims: ['storage', 'wal'],
  hasGossipPort: true,
  usesObjectStore: true,
}
/** Nothing forgets a lost pod's entry in its ring, so a successor has to take the entry over, by having the same name. */
export const PATTERN_INGESTER: Component = {
  name: 'pattern-ingester',
  field: 'patternIngester',
  claims: [],
  hasGossipPort: true,
}
export const GATEWAY: Component = { name: 'gateway', field: 'gateway', label: 'lokistack-gateway' }

export const ALWAYS_RUNNING = [DISTRIBUTOR, INGESTER, QUERIER, QUERY_FRONTEND, COMPACTOR, INDEX_GATEWAY]

export const PORTS = {
  http: 3100,
  healthChecks: 3101,
  grpc: 9095,
  gossip: 7946,
  gateway: 8080,
  gatewayMetrics: 8081,
  opa: 8082,
  opaMetrics: 8083,
}

export const COMPONENT_LABEL = 'app.kubernetes.io/component'
export const INSTANCE_LABEL = 'app.kubernetes.io/instance'

/** Selectors are immutable, so these keep the Go operator's values. */
export const STACK_LABELS = {
  'app.kubernetes.io/name': 'lokistack',
  'app.kubernetes.io/managed-by': 'lokistack-controller',
  'app.kubernetes.io/created-by': 'lokistack-controller',
}

export function labelOf({ name, label }: Component): string {
  return label ?? name
}
