import { type KubeObject, make, PrometheusRule } from 'keelson/kube'
import type { Stack } from './stack.ts'

interface Alert {
  alert: string
  expr: string
  for: string
  severity: 'critical' | 'warning'
  summary: string
  advice: string
}

/** @param services those that this stack's monitors scrape */
function alerts(namespace: string, services: string[]): Alert[] {
  const ours = `namespace="${namespace}",service=~"${services.join('|')}"`
  // A component whose pods are gone, or cannot be scheduled, has no target that could be down.
  const podless = services.map((service) => `absent(up{namespace="${namespace}",service="${service}"})`)
  // From 90% on, Loki refuses writes. Its counter of failures rises only once then, so the gauge has to be read too.
  const walUsage = `max by (namespace, pod) (loki_ingester_wal_disk_usage_percent{${ours}})`
  const rate = (metric: string, more = ''): string => `rate(${metric}{${ours}${more}}[5m])`
  const requests = (more?: string): string =>
    `sum by (namespace, service) (${rate('loki_request_duration_seconds_count', more)})`
  const compacted = `loki_boltdb_shipper_compact_tables_operation_last_successful_run_timestamp_seconds{${ours}}`
  // It is 0 until the first success, so a compactor that has had none is timed from its start.
  const compactedOrStarted = `${compacted} > 0 or (process_start_time_seconds{${ours}} and ${compacted})`
  return [
    {
      alert: 'LokiComponentDown',
      expr: [`max by (namespace, service) (up{${ours}}) == 0`, ...podless].join(' or '),
      for: '10m',
      severity: 'critical',
      summary: 'No pod behind {{ $labels.service }} answers.',
      advice: '"keelson status" names the pods and the cause.',
    },
    {
      alert: 'LokiRequestsFailing',
      expr: `${requests(',status_code=~"5..|error"')} / ${requests()} > 0.05`,
      for: '15m',
      severity: 'critical',
      summary: '{{ $value | humanizePercentage }} of the requests to {{ $labels.service }} fail.',
      advice: "Read that component's log, and check that the object store answers.",
    },
    {
      alert: 'LokiLinesRefused',
      expr: `sum by (namespace, tenant, reason) (${rate('loki_discarded_samples_total')}) > 0`,
      for: '15m',
      severity: 'warning',
      summary: 'Lines of the tenant {{ $labels.tenant }} are refused: {{ $labels.reason }}.',
      advice: 'Mend the sender, or raise the limit under spec.limits.',
    },
    {
      alert: 'LokiChunksNotStored',
      expr: `sum by (namespace, pod) (${rate('loki_ingester_chunks_flush_failures_total')}) > 0`,
      for: '15m',
      severity: 'critical',
      summary: '{{ $labels.pod }} cannot write logs to the object store.',
      advice: 'It holds them in memory until it can. Check the credentials, the bucket and the network.',
    },
    {
      alert: 'LokiWriteAheadLogFull',
      expr: `${walUsage} >= 0.9 or sum by (namespace, pod) (${rate('loki_ingester_wal_disk_full_failures_total')}) > 0`,
      for: '5m',
      severity: 'critical',
      summary: 'The wal volume of {{ $labels.pod }} is full.',
      advice: 'It refuses writes, or takes them without a copy on disk. Enlarge its PersistentVolumeClaim.',
    },
    {
      alert: 'LokiCompactionStalled',
      expr: `time() - max by (namespace) (${compactedOrStarted}) > 6 * 3600`,
      for: '15m',
      severity: 'warning',
      summary: 'The compactor has not finished a run for six hours.',
      advice: "Queries slow down and retention stops. Read the compactor's log.",
    },
  ]
}

export function prometheusRule(stack: Stack): KubeObject {
  const services = stack.components.map((component) => stack.child(component, 'http'))
  const rules = alerts(stack.namespace, services).map(({ severity, summary, advice, ...rule }) => ({
    ...rule,
    labels: { severity, lokistack: stack.name },
    annotations: { summary, description: advice },
  }))
  return make(
    PrometheusRule,
    { name: stack.child('prometheus-rule'), labels: stack.labels() },
    { spec: { groups: [{ name: 'lokistack', rules }] } },
  )
}
