/** Sorts lines by the labels of their namespace, into an exporter for each tenant, so that no tenant waits behind another. */
import { type LabelSelector, requirementsOf } from 'keelson/kube'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { DEFAULT_TENANT, type Tenant } from '../../api/tenants.ts'
import { attribute, quoted } from './collecting.ts'

/** Starts the attributes that never reach Loki. No pod's annotation can set one, since its key cannot have a colon. */
export const PRIVATE = 'keelson:'

/** Every namespace has it. Without it, a selector such as `NotIn` would match one that is unknown. */
const NAME_LABEL = 'kubernetes.io/metadata.name'

export interface Route {
  condition: string
  pipelines: string[]
}

/** Entries for the sections of a collector's config. */
export interface Routing {
  /** For `extract.labels` of `k8s_attributes`. Absent without tenants, when there is nothing to sort. */
  labels?: object[]
  /** What a pipeline exports to. */
  entrance: string
  connectors?: object
  exporters: object
  pipelines: object
}

export interface RoutingInputs {
  /** Of the exporter for `spec.tenant`. */
  id: string
  exporterFor(tenant: string): object
  /** Tried before those of the tenants. */
  first?: Route[]
}

export function tenantRouting({ spec }: TelemetryStack, { id, exporterFor, first = [] }: RoutingInputs): Routing {
  const { tenant: fallback = DEFAULT_TENANT, tenants = [] } = spec
  if (tenants.length === 0) return { entrance: id, exporters: { [id]: exporterFor(fallback) }, pipelines: {} }

  const selecting = tenants.filter((tenant): tenant is Required<Tenant> => tenant.namespaceSelector !== undefined)
  const names = [...new Set([fallback, ...selecting.map(({ name }) => name)])]
  const pipelineOf = (name: string): string => (name === fallback ? 'logs/others' : `logs/tenant-${name}`)
  const exporterOf = (name: string): string => (name === fallback ? id : `otlp_http/tenant-${name}`)
  const keys = selecting.flatMap(({ namespaceSelector }) => requirementsOf(namespaceSelector).map(({ key }) => key))
  // The connector drops a route whose condition it has seen, which is right, since the first match wins.
  const table = [
    ...first,
    ...selecting.map(({ name, namespaceSelector }) => ({
      condition: conditionOf(namespaceSelector),
      pipelines: [pipelineOf(name)],
    })),
    { condition: 'true', pipelines: [pipelineOf(fallback)] },
  ]
  const entrance = 'routing/tenants'
  return {
    labels: [...new Set([NAME_LABEL, ...keys])].map((key) => ({ from: 'namespace', key, tag_name: PRIVATE + key })),
    entrance,
    connectors: { [entrance]: { table: table.map((route) => ({ context: 'resource', ...route })) } },
    exporters: Object.fromEntries(names.map((name) => [exporterOf(name), exporterFor(name)])),
    pipelines: Object.fromEntries(
      names.map((name) => [pipelineOf(name), { receivers: [entrance], exporters: [exporterOf(name)] }]),
    ),
  }
}

function conditionOf(selector: LabelSelector): string {
  const isKnown = { key: NAME_LABEL, operator: 'Exists', values: [] }
  const terms = [isKnown, ...requirementsOf(selector)].map(({ key, operator, values = [] }) => {
    const label = attribute(PRIVATE + key)
    if (operator === 'In') return `(${values.map((value) => `${label} == ${quoted(value)}`).join(' or ')})`
    if (operator === 'NotIn') return values.map((value) => `${label} != ${quoted(value)}`).join(' and ')
    return `${label} ${operator === 'Exists' ? '!=' : '=='} nil`
  })
  return terms.join(' and ')
}
