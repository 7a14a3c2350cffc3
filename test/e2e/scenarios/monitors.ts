import { expect } from 'vitest'
import { PodMonitor, ServiceMonitor } from '../../../src/kube/kinds.ts'
import { LokiStack } from '../../../src/operators/loki/api/lokistack.ts'
import { ROOT } from '../../support/process.ts'
import { TLS_GATES } from '../keelson.ts'
import { allowAllocator } from '../programs/allocator.ts'
import { collector } from '../programs/collector.ts'
import { mutualTlsTenants } from '../programs/gateway.ts'
import { lokiStack } from '../programs/loki.ts'
import { PROMETHEUS_IMAGES, startPrometheus } from '../programs/prometheus.ts'
import { createBucket } from '../programs/s3.ts'
import { startToolbox } from '../programs/toolbox.ts'

const observability = { metrics: { enableMetrics: true } }

export default {
  shows: 'Prometheus scrapes every endpoint that a monitor of ours names, with TLS between the components of Loki',
  images: [...PROMETHEUS_IMAGES, 'loki', 'gateway', 'collector', 'allocator', 's3'],
  keelson: { gates: { ...TLS_GATES, serviceMonitors: true } },

  async run(run) {
    const { ns, keelson, images, step } = run
    const monitoring = await run.namespace()
    const toolbox = await startToolbox(run, monitoring)
    const prometheus = await startPrometheus(run, monitoring, toolbox, [ns, keelson.ns])

    step('starting what is monitored')
    await createBucket(run, ns, toolbox)
    const { tenants } = await mutualTlsTenants(ns, ['pears'])
    await keelson.ns.kubectl(['apply', '-f', `${ROOT}deploy/monitoring/prometheus.yaml`])
    const receivers = { prometheus: { config: { scrape_configs: [{ job_name: 'none' }] } } }
    await ns.apply(
      lokiStack(run, { tenants, rules: { enabled: true, selector: {} }, template: { patternIngester: {} } }),
      collector('exporting', {
        signal: 'metrics',
        observability,
        exporters: { prometheus: { endpoint: '0.0.0.0:8889' } },
      }),
      collector('scraping', {
        signal: 'metrics',
        mode: 'statefulset',
        receivers,
        targetAllocator: { enabled: true, observability },
      }),
      collector('beside', { signal: 'traces', mode: 'sidecar', observability }),
      allowAllocator(ns, 'scraping'),
    )
    const { selector } = (await ns.until(PodMonitor, 'beside-collector')).spec
    for (const [name, labels] of Object.entries({ plain: {}, labelled: selector.matchLabels })) {
      await ns.serve(name, {
        image: images.nodejs,
        command: ['node', '-e', 'setInterval(Date, 1e6)'],
        metadata: { labels, annotations: { 'sidecar.opentelemetry.io/inject': 'beside' } },
      })
    }
    await ns.settled(LokiStack, 'logs')

    step('waiting for the scrapes')
    const pools =
      (kind, endpoints) =>
      ({ metadata, spec }) =>
        spec[endpoints].map((_, index) => `${kind}/${metadata.namespace}/${metadata.name}/${index}`)
    const named = [
      ...[...(await ns.list(ServiceMonitor)), ...(await keelson.ns.list(ServiceMonitor))].flatMap(
        pools('serviceMonitor', 'endpoints'),
      ),
      ...(await ns.list(PodMonitor)).flatMap(pools('podMonitor', 'podMetricsEndpoints')),
    ]
    // Nine components of Loki, two ports of a collector, an allocator, two kinds of pod with a sidecar, and Keelson.
    expect(named).toHaveLength(15)
    await prometheus.reloaded(async () => {
      const targets = await prometheus.targets()
      const unscraped = named.filter((pool) => !targets.some(({ scrapePool }) => scrapePool === pool))
      const down = targets
        .filter(({ health }) => health !== 'up')
        .map(({ scrapePool, lastError }) => `${scrapePool}: ${lastError}`)
      expect({ unscraped, down }).toEqual({ unscraped: [], down: [] })
    })
    run.note(`${named.length} endpoints of monitors were scraped`)
  },
}
