import { expect } from 'vitest'
import { PrometheusRule, Secret, StatefulSet } from '../../../src/kube/kinds.ts'
import { LokiStack } from '../../../src/operators/loki/api/lokistack.ts'
import { watchAlerts } from '../programs/alerts.ts'
import { lokiClient, lokiStack } from '../programs/loki.ts'
import { PROMETHEUS_IMAGES, startPrometheus } from '../programs/prometheus.ts'
import { createBucket } from '../programs/s3.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

const INGESTER = 'app.kubernetes.io/component=ingester'

/** These need load, a bug in Loki, or a scrape of Keelson itself. */
const WITHOUT_CAUSE = [
  ...['LokiPanicked', 'LokiRequestsThrottled', 'LokiRequestsSlow', 'LokiQueriesSlow', 'LokiReplayShortOfMemory'],
  ...['LokiStackNotReady', 'LokiSchemaOutdated', 'LokiBucketShared'],
]

export default {
  shows: "a LokiStack's alerts pass promtool, and six fire when their causes are produced",
  images: [...PROMETHEUS_IMAGES, 'loki', 's3'],
  keelson: { gates: { serviceMonitors: true, lokiStackAlerts: true } },

  async run(run) {
    const { ns, step } = run
    const monitoring = await run.namespace()
    const toolbox = await startToolbox(run, monitoring)
    const prometheus = await startPrometheus(run, monitoring, toolbox, [ns])
    await createBucket(run, ns, toolbox)
    const loki = lokiClient(toolbox, ns, 'logs', 'pears')
    const write = (ms) => loki.push({ app: 'till' }, 'sold a pear', ms)

    step('starting the stack')
    await ns.apply(lokiStack(run))
    const { spec } = await ns.until(PrometheusRule, 'logs-prometheus-rule')
    // The compactor waits two hours for its first run, which is overdue once an hour counts as 40 s.
    const alerts = await watchAlerts(run, monitoring, prometheus, spec, (expr) => expr.replace('* 3600', '* 40'))
    await alerts.fire({ LokiCompactionStalled: { namespace: ns.name } }, { cause: () => ns.settled(LokiStack, 'logs') })
    expect((await prometheus.query('up == 1')).length).toBe(6)

    await alerts.fire(
      { LokiLinesRefused: { tenant: 'pears', reason: 'greater_than_max_sample_age' } },
      { keepUp: () => write(Date.parse('2024-06-01')) },
    )

    await alerts.fire(
      { LokiChunksNotStored: { pod: 'logs-ingester-0' } },
      {
        cause: () => ns.patch(Secret, 'bucket', { stringData: { access_key_secret: 'wrong' } }),
        // Loki retries a stream only once a minute, which is a long silence on the faster clock.
        keepUp: () => loki.push({ app: `till-${Date.now()}` }, 'sold a pear').then(loki.flush),
      },
    )

    await ns.patch(LokiStack, 'logs', { spec: { managementState: 'Unmanaged' } })
    await alerts.fire(
      {
        LokiComponentDown: { service: 'logs-ingester-http' },
        LokiRequestsFailing: { service: 'logs-distributor-http' },
      },
      {
        async cause() {
          await ns.patch(StatefulSet, 'logs-ingester', { spec: { replicas: 0 } })
          await ns.kubectl(['delete', 'pod', '-l', INGESTER, '--grace-period=1'])
        },
        keepUp: write,
      },
    )

    await alerts.fire(
      { LokiWriteAheadLogFull: { pod: 'logs-ingester-0' } },
      { cause: () => fillWriteAheadLog(run, ns) },
    )
    await eventually(async () =>
      expect((await write()).status, 'a write while the volume is full').toBeGreaterThan(204),
    )
    alerts.expectAllFired(WITHOUT_CAUSE)
  },
}

/** Starts the ingester with its log on a volume of 16 MiB, of which 15 are taken. */
async function fillWriteAheadLog({ images }, ns) {
  const { spec } = (await ns.get(StatefulSet, 'logs-ingester')).spec.template
  const mount = Object.assign(
    spec.containers[0].volumeMounts.find(({ name }) => name === 'wal'),
    { name: 'small' },
  )
  spec.volumes.push({ name: 'small', emptyDir: { medium: 'Memory', sizeLimit: '16Mi' } })
  const fill = `require('node:fs').writeFileSync('${mount.mountPath}/ballast', Buffer.alloc(15 << 20))`
  spec.initContainers = [{ name: 'fill', image: images.nodejs, command: ['node', '-e', fill], volumeMounts: [mount] }]
  await ns.patch(StatefulSet, 'logs-ingester', { spec: { replicas: 1, template: { spec } } })
}
