import { type KubeObject, make, PrometheusRule } from 'keelson/kube'
import { GATEWAY } from './components.ts'
import type { Stack } from './stack.ts'

interface Alert {
  alert: string
  expr: string
  for: string
  severity: 'critical' | 'warning'
  summary: string
  advice: string
}

/** Writes PromQL on the series that one stack's monitors scrape. */
class Scraped {
  readonly namespace: string
  readonly services: string[]

  constructor(stack: Stack) {
    this.namespace = stack.namespace
    this.services = stack.components.map((component) => stack.child(component, 'http'))
  }

  series(metric: string, ...matchers: string[]): string {
    return `${metric}{${[`namespace="${this.namespace}"`, `service=~"${this.services.join('|')}"`, ...matchers].join()}}`
  }

  /** A counter's events per second, for each value of the labels in `by`. */
  rate(by: string, metric: string, ...matchers: string[]): string {
    return `sum by (namespace, ${by}) (rate(${this.series(metric, ...matchers)}[5m]))`
  }

  /** Which part of those events also match `part`. */
  share(part: string, by: string, metric: string, ...matchers: string[]): string {
    return `${this.rate(by, metric, ...matchers, part)} / ${this.rate(by, metric, ...matchers)}`
  }

  /** Which part of a histogram's observations is above the bucket that ends at this many seconds. */
  shareSlowerThan(seconds: number, by: string, histogram: string, ...matchers: string[]): string {
    // Prometheus 3 stores the bound 5 as 5.0.
    const within = this.rate(by, `${histogram}_bucket`, ...matchers, `le=~"${seconds}(.0)?"`)
    return `1 - ${within} / ${this.rate(by, `${histogram}_count`, ...matchers)}`
  }
}

const REQUESTS = 'loki_request_duration_seconds'
const BY_ROUTE = 'service, route'
const PERCENT = '{{ $value | humanizePercentage }}'

function processAlerts(scraped: Scraped): Alert[] {
  // A component whose pods are gone, or cannot be scheduled, has no target that could be down.
  const podless = scraped.services.map((service) => `absent(up{namespace="${scraped.namespace}",service="${service}"})`)
  return [
    {
      alert: 'LokiComponentDown',
      expr: [`max by (namespace, service) (${scraped.series('up')}) == 0`, ...podless].join(' or '),
      for: '10m',
      severity: 'critical',
      summary: 'No pod behind {{ $labels.service }} answers.',
      advice: '"keelson status" names the pods and the cause.',
    },
    {
      alert: 'LokiPanicked',
      expr: `${scraped.rate('pod', 'loki_panic_total')} > 0`,
      for: '1m',
      severity: 'critical',
      summary: 'A request has made {{ $labels.pod }} panic.',
      advice: "It is a bug in Loki. The pod's log has the stack trace.",
    },
  ]
}

function requestAlerts(scraped: Scraped): Alert[] {
  // A pod that is starting fails its probes, and a tail or a querier's connection stays open by design.
  const [noProbes, noStreams] = ['route!="ready"', 'route!~".*([tT]ail|/Process)"']
  return [
    {
      alert: 'LokiRequestsFailing',
      expr: `${scraped.share('status_code=~"5..|error"', BY_ROUTE, `${REQUESTS}_count`, noProbes)} > 0.05`,
      for: '15m',
      severity: 'critical',
      summary: `${PERCENT} of the requests to {{ $labels.service }} for {{ $labels.route }} fail.`,
      advice: "Read that component's log, and check that the object store answers.",
    },
    {
      alert: 'LokiRequestsThrottled',
      expr: `${scraped.share('status_code="429"', BY_ROUTE, `${REQUESTS}_count`)} > 0.05`,
      for: '15m',
      severity: 'warning',
      summary: `{{ $labels.service }} turns away ${PERCENT} of the requests for {{ $labels.route }} with 429.`,
      advice: 'A tenant is at a limit. Slow the client down, or raise the limit under spec.limits.',
    },
    {
      alert: 'LokiRequestsSlow',
      expr: `${scraped.shareSlowerThan(5, BY_ROUTE, REQUESTS, noStreams)} > 0.01`,
      for: '15m',
      severity: 'warning',
      summary: `${PERCENT} of the requests to {{ $labels.service }} for {{ $labels.route }} take more than 5 s.`,
      advice: 'Check whether its pods lack CPU, and how fast the object store answers.',
    },
    {
      alert: 'LokiQueriesSlow',
      expr: `${scraped.shareSlowerThan(32, 'service', 'loki_logql_querystats_latency_seconds')} > 0.01`,
      for: '15m',
      severity: 'warning',
      summary: `${PERCENT} of the queries in {{ $labels.service }} take more than 32 s.`,
      advice: "Add queriers, or narrow the queries. The query frontend's log names the slow ones.",
    },
  ]
}

function gatewayAlert(scraped: Scraped, { tenants }: Stack): Alert {
  // Mode passthrough runs another program, with other metrics.
  const [route, failing] =
    tenants?.mode === 'passthrough'
      ? ['route', scraped.share('status_code=~"5.."', 'route', 'lokistack_gateway_requests_total')]
      : ['handler', scraped.share('code=~"5.."', 'handler', 'http_requests_total', 'group="logsv1"')]
  return {
    alert: 'LokiGatewayRequestsFailing',
    expr: `${failing} > 0.05`,
    for: '15m',
    severity: 'critical',
    summary: `${PERCENT} of the gateway's requests for {{ $labels.${route} }} fail.`,
    advice: "Its log says whether the fault is Loki's, or that of the service which authorizes.",
  }
}

function storageAlerts(scraped: Scraped): Alert[] {
  const perPod = (gauge: string): string => `max by (namespace, pod) (${scraped.series(gauge)})`
  // From 90% on, Loki refuses writes. Its counter of failures rises only once then, so the gauge has to be read too.
  const walIsFull = `${perPod('loki_ingester_wal_disk_usage_percent')} >= 0.9`
  const compacted = scraped.series('loki_boltdb_shipper_compact_tables_operation_last_successful_run_timestamp_seconds')
  // It is 0 until the first success, so a compactor that has had none is timed from its start.
  const compactedOrStarted = `${compacted} > 0 or (${scraped.series('process_start_time_seconds')} and ${compacted})`
  return [
    {
      alert: 'LokiLinesRefused',
      expr: `${scraped.rate('tenant, reason', 'loki_discarded_samples_total')} > 0`,
      for: '15m',
      severity: 'warning',
      summary: 'Lines of the tenant {{ $labels.tenant }} are refused: {{ $labels.reason }}.',
      advice: 'Mend the sender, or raise the limit under spec.limits.',
    },
    {
      alert: 'LokiChunksNotStored',
      expr: `${scraped.rate('pod', 'loki_ingester_chunks_flush_failures_total')} > 0`,
      for: '15m',
      severity: 'critical',
      summary: '{{ $labels.pod }} cannot write logs to the object store.',
      advice: 'It holds them in memory until it can. Check the credentials, the bucket and the network.',
    },
    {
      alert: 'LokiWriteAheadLogFull',
      expr: `${walIsFull} or ${scraped.rate('pod', 'loki_ingester_wal_disk_full_failures_total')} > 0`,
      for: '5m',
      severity: 'critical',
      summary: 'The wal volume of {{ $labels.pod }} is full.',
      advice: 'It refuses writes, or takes them without a copy on disk. Enlarge its PersistentVolumeClaim.',
    },
    {
      alert: 'LokiReplayShortOfMemory',
      expr: `${perPod('loki_ingester_wal_replay_flushing')} == 1`,
      for: '15m',
      severity: 'warning',
      summary: '{{ $labels.pod }} has paused the replay of its write-ahead log, to free memory.',
      advice: 'It takes no writes until the replay ends. Give ingesters more memory, and check the object store.',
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

/** These need Keelson's own metrics to be scraped. Each of its replicas exports them. */
function statusAlerts({ namespace, name }: Stack): Alert[] {
  const holds = (matchers: string): string =>
    `max(lokistack_status_condition{stack_namespace="${namespace}",stack_name="${name}",${matchers}}) == 1`
  const common = { for: '15m', severity: 'warning' } as const
  return [
    {
      ...common,
      alert: 'LokiStackNotReady',
      expr: holds('condition="Ready",status="false"'),
      summary: `The LokiStack ${name} is not ready.`,
      advice: '"keelson status" names the cause.',
    },
    {
      ...common,
      alert: 'LokiSchemaOutdated',
      expr: holds('reason="StorageNeedsSchemaUpdate",status="true"'),
      summary: `The LokiStack ${name} has no entry for the schema v13.`,
      advice: 'Add one to spec.storage.schemas, with a date in the future.',
    },
    {
      ...common,
      alert: 'LokiBucketShared',
      expr: holds('reason="SharedObjectStorage",status="true"'),
      summary: `The LokiStack ${name} shares its bucket, and two compactors corrupt one index.`,
      advice: 'Its status names the other stack. Move one of them to a bucket of its own.',
    },
  ]
}

export function prometheusRule(stack: Stack): KubeObject {
  const scraped = new Scraped(stack)
  const alerts: Alert[] = [
    ...processAlerts(scraped),
    ...requestAlerts(scraped),
    ...(stack.runs(GATEWAY) ? [gatewayAlert(scraped, stack)] : []),
    ...storageAlerts(scraped),
    ...statusAlerts(stack),
  ]
  const rules = alerts.map(({ severity, summary, advice, ...rule }) => ({
    ...rule,
    labels: { severity, namespace: stack.namespace, lokistack: stack.name },
    annotations: { summary, description: advice },
  }))
  return make(
    PrometheusRule,
    { name: stack.child('prometheus-rule'), labels: stack.labels() },
    { spec: { groups: [{ name: 'lokistack', rules }] } },
  )
}
