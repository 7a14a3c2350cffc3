import { gzipSync } from 'node:zlib'
import { packTar } from 'modern-tar'
import { Deployment, make } from '../../../src/kube/kinds.ts'
import { toYaml } from '../../../src/kube/yaml.ts'
import { DaprInstance } from '../../../src/operators/dapr/api/kinds.ts'
import { resource } from '../pods.ts'

export const DAPR_NAMESPACE = 'dapr-system'
export const WITH_DAPR = { operators: ['loki', 'opentelemetry', 'grafana', 'dapr', 'stack'] }

export const daprInstance = (spec) => resource(DaprInstance, 'dapr-instance', spec)

const labels = { app: 'idle' }
/** A chart with no workload is never ready. */
const IDLE = make(
  Deployment,
  { name: 'idle' },
  {
    spec: {
      replicas: 0,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'idle', image: 'none' }] } },
    },
  },
)

/** Serves a chart with this template from the toolbox, and gives the `spec.chart` that names it. */
export async function serveChart(toolbox, template) {
  const chart = { apiVersion: 'v2', name: 'dapr', version: '1.0.0' }
  const files = Object.entries({
    'dapr/Chart.yaml': toYaml(chart),
    'dapr/templates/all.yaml': template,
    'dapr/templates/idle.yaml': toYaml(IDLE),
  })
  const archive = await packTar(
    files.map(([name, body]) => ({ header: { name, size: Buffer.byteLength(body) }, body })),
  )
  await toolbox.serveFile('/dapr.tgz', gzipSync(archive))
  await toolbox.serveFile(
    '/index.yaml',
    toYaml({ apiVersion: 'v1', entries: { dapr: [{ ...chart, urls: ['dapr.tgz'] }] } }),
  )
  return { repo: toolbox.url, name: chart.name, version: chart.version }
}
