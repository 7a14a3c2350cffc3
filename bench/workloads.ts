/** The resources that every contender is given. */
import pLimit from 'p-limit'
import type { Client } from '../src/kube/client.ts'
import { make, Secret } from '../src/kube/kinds.ts'
import type { Kind, KubeObject } from '../src/kube/objects.ts'
import { GrafanaDashboard } from '../src/operators/grafana/api/dashboards.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { AlertingRule } from '../src/operators/loki/api/rules.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'

export const NAMESPACE = 'default'
export const CONNECTIONS = 16

export interface Workload {
  kind: Kind
  /** What the resources refer to. */
  secrets: Secret[]
  /** What each resource needs for itself. */
  secretOf?(name: string): Secret
  spec(name: string): object
}

export const COLLECTORS: Workload = {
  kind: Collector,
  secrets: [],
  // What a defaulting webhook would add is spelt out, so that a peer without one makes the same children.
  spec: (name) => ({
    mode: 'deployment',
    replicas: 1,
    upgradeStrategy: 'automatic',
    managementState: 'managed',
    networkPolicy: { enabled: true },
    config: {
      receivers: { otlp: { protocols: { grpc: { endpoint: '0.0.0.0:4317' }, http: { endpoint: '0.0.0.0:4318' } } } },
      // No two configs are the same, so that nobody gains by remembering one.
      processors: { batch: { metadata_keys: [name] } },
      exporters: { debug: {} },
      service: { pipelines: { traces: { receivers: ['otlp'], processors: ['batch'], exporters: ['debug'] } } },
    },
  }),
}

export const IDLE_COLLECTORS: Workload = { ...COLLECTORS, spec: (name) => ({ ...COLLECTORS.spec(name), replicas: 0 }) }

const STORE = { endpoint: 'http://127.0.0.1:9000', access_key_id: 'a', access_key_secret: 'b' }

export const LOKISTACKS: Workload = {
  kind: LokiStack,
  secrets: [],
  secretOf: (name) =>
    make(Secret, { name: `${name}-bucket`, namespace: NAMESPACE }, { stringData: { ...STORE, bucketnames: name } }),
  spec: (name) => ({
    size: '1x.demo',
    storageClassName: 'standard',
    // Keelson would add a NetworkPolicy, which the Go operator does not.
    networkPolicies: { ruleSet: 'None' },
    storage: {
      secret: { name: `${name}-bucket`, type: 's3' },
      schemas: [{ version: 'v13', effectiveDate: '2024-01-01' }],
    },
  }),
}

export const RULED_LOKISTACKS: Workload = {
  ...LOKISTACKS,
  spec: (name) => ({ ...LOKISTACKS.spec(name), rules: { enabled: true, selector: {} } }),
}

export const RULES: Workload = {
  kind: AlertingRule,
  secrets: [],
  spec: (name) => ({
    tenantID: 'shop',
    groups: [{ name, rules: [{ alert: 'Errors', expr: `sum(rate({app="${name}"} |= "error" [5m])) > 1`, for: '5m' }] }],
  }),
}

export const GRAFANA_LABELS = { dashboards: 'bench' }

export const DASHBOARDS: Workload = {
  kind: GrafanaDashboard,
  secrets: [
    make(Secret, { name: 'admin', namespace: NAMESPACE }, { stringData: { user: 'admin', password: 'admin' } }),
  ],
  spec: (name) => ({
    instanceSelector: { matchLabels: GRAFANA_LABELS },
    json: JSON.stringify({ uid: name, title: name, panels: Array.from({ length: 10 }, (_, id) => panel(id)) }),
  }),
}

function panel(id: number): object {
  const targets = [{ refId: 'A', expr: `sum(rate(http_requests_total{route="/${id}"}[5m]))` }]
  return { id, type: 'timeseries', title: `Route ${id}`, gridPos: { x: 0, y: 8 * id, w: 24, h: 8 }, targets }
}

export function nameOf(index: number): string {
  return `bench-${String(index).padStart(6, '0')}`
}

/** Every child and Event has its resource's name within its own. */
export function resourceNameIn(name = ''): string | undefined {
  return /bench-\d{6}/.exec(name)?.[0]
}

export function resourceOf({ kind, spec }: Workload, index: number): KubeObject {
  const name = nameOf(index)
  return make(kind, { name, namespace: NAMESPACE }, { spec: spec(name) })
}

/** All that these resources refer to. */
export function secretsOf({ secrets, secretOf }: Workload, resources: KubeObject[]): Secret[] {
  return [...secrets, ...resources.flatMap(({ metadata }) => secretOf?.(metadata.name) ?? [])]
}

/** Numbered from 1, which leaves 0 for a warm-up. */
export function resourcesOf(workload: Workload, count: number): KubeObject[] {
  return Array.from({ length: count }, (_, index) => resourceOf(workload, index + 1))
}

export async function createAll(
  client: Client,
  kind: Kind,
  objects: KubeObject[],
  onCreated?: (stored: KubeObject) => void,
): Promise<void> {
  const limit = pLimit(CONNECTIONS)
  await Promise.all(objects.map((object) => limit(() => client.create(kind, object).then(onCreated))))
}
