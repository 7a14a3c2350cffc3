import { expect } from 'vitest'
import { ConfigMap, make } from '../../../src/kube/kinds.ts'
import { toYaml } from '../../../src/kube/yaml.ts'
import { LokiStack } from '../../../src/operators/loki/api/lokistack.ts'
import { RulerConfig } from '../../../src/operators/loki/api/ruler-config.ts'
import { AlertingRule } from '../../../src/operators/loki/api/rules.ts'
import { resource } from '../pods.ts'
import { lokiClient, lokiStack } from '../programs/loki.ts'
import { createBucket } from '../programs/s3.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

async function startAlertmanager({ images }, ns) {
  const config = toYaml({ route: { receiver: 'nobody' }, receivers: [{ name: 'nobody' }] })
  await ns.apply(make(ConfigMap, { name: 'alertmanager' }, { data: { 'config.yaml': config } }))
  await ns.serve('alertmanager', {
    image: images.alertmanager,
    args: ['--config.file=/config/config.yaml', '--storage.path=/tmp/data', '--cluster.listen-address='],
    port: 9093,
    volumeMounts: [{ name: 'config', mountPath: '/config' }],
    pod: { volumes: [{ name: 'config', configMap: { name: 'alertmanager' } }] },
  })
  return `http://${ns.host('alertmanager')}:9093`
}

const rule = (tenantID) => {
  const expr = 'sum by (app) (count_over_time({app="press"} |= "jammed" [10m])) > 0'
  const rules = [
    { alert: 'Jammed', expr, labels: { team: tenantID }, annotations: { summary: '{{ $labels.app }} is jammed' } },
  ]
  return resource(AlertingRule, tenantID, { tenantID, groups: [{ name: 'press', interval: '5s', rules }] })
}

export default {
  shows: "an AlertingRule reaches Alertmanager, by the ruler's settings and by a tenant's own",
  images: ['loki', 'alertmanager', 's3', 'nodejs'],

  async run(run) {
    const { ns, step } = run
    const toolbox = await startToolbox(run, ns)
    const [url] = await Promise.all([startAlertmanager(run, ns), createBucket(run, ns, toolbox)])

    step('starting the stack')
    const relabelConfigs = [{ sourceLabels: ['team'], targetLabel: 'route', replacement: 'own-$1' }]
    await ns.apply(
      lokiStack(run, { rules: { enabled: true, selector: {} } }),
      resource(RulerConfig, 'logs', {
        // Files written for the Go operator have this, where it means the same as leaving it out.
        alertmanager: { endpoints: [url], enableV2: false, externalLabels: { cluster: 'e2e' } },
        overrides: { plums: { alertmanager: { endpoints: [url], relabelConfigs } } },
      }),
      ['pears', 'plums', 'quiet'].map(rule),
    )
    await ns.settled(LokiStack, 'logs')

    step('waiting for the alerts')
    for (const tenant of ['pears', 'plums'])
      await eventually(async () =>
        expect(await lokiClient(toolbox, ns, 'logs', tenant).push({ app: 'press' }, 'jammed')).toMatchObject({
          status: 204,
        }),
      )
    await eventually(
      async () => {
        const alerts = (await toolbox.json(`${url}/api/v2/alerts`)).sort((a, b) =>
          a.labels.team.localeCompare(b.labels.team),
        )
        const annotations = { summary: 'press is jammed' }
        expect(alerts).toMatchObject([
          { annotations, labels: { alertname: 'Jammed', team: 'pears', cluster: 'e2e' } },
          { annotations, labels: { alertname: 'Jammed', team: 'plums', route: 'own-plums' } },
        ])
      },
      { minutes: 3 },
    )
  },
}
