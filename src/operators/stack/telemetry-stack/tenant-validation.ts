import type { Findings } from 'keelson'
import { repeatedIndexes } from 'keelson/advanced'
import { dig, matchesSelector, selectorMistake } from 'keelson/kube'
import type { GrafanaDatasource } from '../../grafana/api/datasource.ts'
import type { TelemetryStack } from '../api/telemetry-stack.ts'
import { DEFAULT_TENANT, PROBE_TENANT } from '../api/tenants.ts'
import type { Assembly } from './assembly.ts'
import { CHECKED } from './parts/attribution.ts'
import { LOKI_EXPORTER } from './parts/collector.ts'

/** What leaves room for `-grafana-deployment` and the dash between the two, in a name of 63 characters. */
const MAX_NAMES_LENGTH = 43

/** @returns whether the tenants are fit to build children from */
export function checkTenants({ metadata, spec }: TelemetryStack, findings: Findings): boolean {
  const { tenant: fallback = DEFAULT_TENANT, tenants = [] } = spec
  let isValid = true
  const reject: Findings['reject'] = (path, message) => {
    isValid = false
    findings.reject(['spec', ...path], message)
  }
  const reserved = "is the tenant of Keelson's own probe"
  if (fallback === PROBE_TENANT) reject(['tenant'], reserved)
  const repeated = repeatedIndexes(tenants.map(({ name }) => name))
  for (const [index, { name, namespaceSelector, grafana }] of tenants.entries()) {
    const at = ['tenants', index]
    const room = MAX_NAMES_LENGTH - metadata.name.length
    if (name === PROBE_TENANT) reject([...at, 'name'], reserved)
    if (repeated.has(index)) reject([...at, 'name'], `${name} is listed twice`)
    if (grafana?.enabled && name.length > room)
      reject([...at, 'name'], `must be at most ${room} characters, since its Grafana is named after the stack and it`)
    const mistake = namespaceSelector && selectorMistake(namespaceSelector)
    if (mistake) reject([...at, 'namespaceSelector'], mistake)
    if (!namespaceSelector && name !== fallback)
      findings.warn(['spec', ...at], 'has no namespaceSelector, so no line goes to it')
    if (grafana && grafana.enabled === undefined && Object.keys(grafana).length > 0)
      findings.warn(['spec', ...at, 'grafana'], 'has no effect without enabled: true')
  }
  return isValid
}

/** Refuses the overrides and settings under which one tenant could write or read another's logs. */
export function checkTenantsAreKeptApart(assembly: Assembly, { reject }: Findings): void {
  const { stack, lokiStack, loki, collector, parts } = assembly
  if (!stack.spec.tenants?.length) return
  if (!loki.tls || !loki.gateway || lokiStack.spec.tenants?.mode !== 'static')
    reject(
      ['spec', 'tenants'],
      "need Loki's mutual TLS, and its gateway in mode static. An override or a feature gate has changed that",
    )

  const { exporters, service } = collector.spec.config
  const writers = Object.values(service.pipelines).filter((pipeline) => pipeline.exporters.includes(LOKI_EXPORTER))
  const at = ['spec', 'collector', 'spec', 'config']
  if (writers.some(({ receivers }) => receivers.includes('otlp')))
    reject(
      [...at, 'service', 'pipelines'],
      `would let a sender choose its tenant. With tenants, take lines from ${CHECKED} in place of otlp`,
    )
  const isQueued = dig(exporters, LOKI_EXPORTER, 'sending_queue', 'enabled') !== false
  if (isQueued || writers.some(({ processors }) => processors?.some((id) => /^batch\b/.test(id))))
    reject(
      at,
      `would mix the lines of all tenants. With tenants, ${LOKI_EXPORTER} can have no queue and no batch processor`,
    )

  const { instanceSelector: seesAll, allowCrossNamespaceImport } =
    assembly.part<GrafanaDatasource>('datasource')?.resource.spec ?? {}
  if (allowCrossNamespaceImport)
    reject(
      ['spec', 'datasource', 'spec', 'allowCrossNamespaceImport'],
      "would give every tenant's logs to whoever puts the right label on a Grafana. Name yours in spec.grafana.spec.external",
    )
  const exposed = parts.find(
    ({ field, tenant, object }) =>
      field === 'grafana' && tenant && seesAll && matchesSelector(seesAll, object.metadata.labels),
  )
  if (exposed) reject(exposed.path, "is selected by the stack's own datasource, which sees every tenant")
}
