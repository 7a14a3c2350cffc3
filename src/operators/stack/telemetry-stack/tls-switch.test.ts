import { expect, it } from 'vitest'
import { renderTelemetry, tenant } from '../../../../test/support/telemetry.ts'

const NOW = new Date('2030-01-01T12:00:00Z')
const SPEC = { retentionDays: 7, grafana: { enabled: false } }

/** What the release of format 1 made of `SPEC`, as far as Loki's pods go by it. */
const OPEN_LOKI = {
  size: '1x.demo',
  storageClassName: 'standard',
  storage: { secret: { name: 'bucket', type: 's3' }, schemas: [{ version: 'v13', effectiveDate: '2020-01-01' }] },
  limits: {
    global: {
      otlp: {
        streamLabels: {
          resourceAttributes: [
            ...['service.name', 'service.namespace', 'deployment.environment.name'],
            ...['k8s.cluster.name', 'k8s.namespace.name', 'k8s.container.name'],
          ].map((name) => ({ name })),
        },
      },
      retention: { days: 7 },
    },
  },
}
const old = (apiVersion, kind, name) => ({ apiVersion, kind, metadata: { name, namespace: 'obs' } })
const LOKI = { ...old('loki.grafana.com/v1', 'LokiStack', 'shop-loki'), spec: OPEN_LOKI }
const COLLECTOR = old('opentelemetry.io/v1beta1', 'OpenTelemetryCollector', 'shop-otlp')

function since(seconds, object, status = 'True') {
  const lastTransitionTime = new Date(NOW - seconds * 1000).toISOString()
  return {
    ...object,
    metadata: { ...object.metadata, generation: 1 },
    status: {
      observedGeneration: 1,
      conditions: [{ type: 'Ready', status, observedGeneration: 1, lastTransitionTime }],
    },
  }
}

const render = (others, spec) => renderTelemetry({ ...SPEC, ...spec }, { others, now: NOW })

it.each([
  ['is not ready', since(600, LOKI, 'False')],
  ['has only just come back', since(10, LOKI)],
])('leaves the collector with its lines in memory alone while Loki %s', async (_, loki) => {
  const { names, child } = await render([loki, since(600, COLLECTOR)])
  expect([names, child('LokiStack').spec]).toEqual([['LokiStack shop-loki'], OPEN_LOKI])
})

const ready = ({ children }) => children.map((child) => since(600, child))
const exporterOf = ({ child }) => child('OpenTelemetryCollector').spec.config.exporters['otlp_http/loki']
const PLAIN = { loki: { spec: { mutualTLS: { enabled: false } } } }

it.each([
  ['an upgrade', async () => [since(600, LOKI), since(600, COLLECTOR)]],
  ['an edit', async () => ready(await render([], PLAIN))],
])('gives Loki TLS after %s only once no collector calls it without', async (_, start) => {
  const [loki, collector] = await start()
  const first = await render([loki, collector], { tenants: [tenant('pears')] })
  expect(first.names).toEqual(['OpenTelemetryCollector shop-otlp', 'Secret shop-otlp-token'])
  const { endpoint, tls, sending_queue } = exporterOf(first)
  expect([endpoint.slice(0, 6), tls, sending_queue.wait_for_result]).toEqual(['https:', undefined, true])

  const [replaced] = first.children
  for (const unsettled of [since(600, replaced, 'False'), since(5, replaced)])
    expect((await render([loki, unsettled])).child('LokiStack')).toBeUndefined()
  const closed = await render([loki, since(16, replaced)])
  expect(closed.children).toEqual((await render([])).children)

  const rolling = closed.children.map((child) => since(0, child, 'False'))
  expect((await render(rolling)).children).toEqual(closed.children)
})

it("takes the collector's TLS away only once Loki has none", async () => {
  const [loki, collector] = ready(await render([]))
  const first = await render([loki, collector], PLAIN)
  expect(first.names).toEqual(['LokiStack shop-loki'])
  expect((await render([since(600, first.children[0], 'False'), collector], PLAIN)).names).toEqual(first.names)
  expect(exporterOf(await render([...ready(first), collector], PLAIN)).endpoint).toMatch(/^http:/)
})
