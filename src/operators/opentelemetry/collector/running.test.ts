import { describe, expect, it } from 'vitest'
import { CONTROLLER, collector, config } from '../../../../test/support/collectors.ts'
import { renderCollector } from '../../../../test/support/render.ts'
import { readResource } from '../../../runtime/render/validate.ts'
import { configHash } from '../config/text.ts'

const K8S = 'otel/opentelemetry-collector-k8s'

/** The workload that an earlier operator has made for this spec. */
async function running(spec, change = () => {}) {
  const { child, template } = await renderCollector(spec)
  change(template.spec.containers[0], template)
  delete child('Deployment').metadata.annotations['keelson.dev/ports']
  return child('Deployment')
}

describe('a collector that runs already', () => {
  it('keeps its distribution, at the version of the operator', async () => {
    const live = await running({}, (container) => Object.assign(container, { image: `${K8S}:0.150.0` }))
    expect((await renderCollector({}, { others: [live] })).container.image).toBe(`${K8S}:0.158.0`)
    const wider = { config: config({ exporters: { prometheus: {} } }) }
    expect((await renderCollector(wider, { others: [live] })).container.image).toMatch(
      /opentelemetry-collector:0.158.0$/,
    )
  })

  it('keeps its distribution when a policy webhook has moved the image to a mirror', async () => {
    const live = await running({}, (container) => Object.assign(container, { image: `mirror.test/${K8S}:0.158.0` }))
    expect((await renderCollector({}, { others: [live] })).container.image).toMatch(/^ghcr.*-k8s:0.158.0$/)
  })

  it('gains no NetworkPolicy in a takeover, then or later, unless it asks for one (O18)', async () => {
    const taken = await renderCollector({}, { others: [await running({})] })
    expect(taken.child('NetworkPolicy')).toBeUndefined()
    const others = [taken.child('Deployment')]
    expect((await renderCollector({ replicas: 2 }, { others })).child('NetworkPolicy')).toBeUndefined()
    expect(
      (await renderCollector({ networkPolicy: { enabled: true } }, { others })).child('NetworkPolicy'),
    ).toBeDefined()
  })

  it('keeps the NetworkPolicy that it had', async () => {
    const { children } = await renderCollector()
    expect((await renderCollector({}, { others: children })).child('NetworkPolicy')).toBeDefined()
  })

  it('keeps its pods when Keelson learns of a port or a probe, and is reachable all the same (O10)', async () => {
    const receivers = {
      syslog: { protocol: 'rfc5424', tcp: { listen_address: '0.0.0.0:6514' } },
      elasticsearch: { endpoint: 'http://search:9200' },
    }
    const extensions = { healthcheckv2: { endpoint: '0.0.0.0:13133' } }
    const spec = { image: 'example.test/collector:1', config: config({ receivers, extensions }) }
    const ports = [
      { name: 'elasticsearch', containerPort: 9200, protocol: 'TCP' },
      { name: 'metrics', containerPort: 8888, protocol: 'TCP' },
    ]
    const live = await running(spec, (container) => {
      for (const probe of ['livenessProbe', 'readinessProbe', 'startupProbe']) delete container[probe]
      container.ports = ports
    })
    const { template, child } = await renderCollector(spec, { others: [live] })
    expect(template).toEqual(live.spec.template)
    expect(child('Service', 'edge-collector').spec.ports).toMatchObject([{ port: 6514 }])
  })
})

it('opens a receiver that the Go operator does not know, but only with its next config', async () => {
  const spec = { config: config({ receivers: { datadog: {} } }) }
  const fileOf = ({ child }) => child('ConfigMap').data['collector.yaml']
  expect(fileOf(await renderCollector(spec))).toContain('0.0.0.0:8126')

  const { spec: stored } = readResource(CONTROLLER, collector(spec))
  const live = await running(spec, (_, { metadata }) => {
    metadata.annotations['opentelemetry-operator-config/sha256'] = configHash(stored.config)
  })
  expect(fileOf(await renderCollector(spec, { others: [live] }))).not.toContain('8126')
})

it.each([
  ['0.0.0.0:${env:PORT}', [], [{}]],
  ['0.0.0.0:${env:PORT}', [{ name: 'logs', port: 6514 }], [{ ports: [{ port: 6514 }, { port: 8888 }] }]],
  ['0.0.0.0:6514', [], [{ ports: [{ port: 8888 }, { port: 6514 }] }]],
])('never blocks a listener at %s, with the ports %j (O10)', async (address, ports, ingress) => {
  const receivers = { syslog: { tcp: { listen_address: address } } }
  const { child, warnings } = await renderCollector({ ports, config: config({ receivers }) })
  const rules = child('NetworkPolicy').spec.ingress
  expect(rules.map((rule) => rule.ports?.map(({ port }) => port))).toEqual(
    ingress.map((rule) => rule.ports?.map(({ port }) => port)),
  )
  expect(warnings).toEqual(ingress[0].ports ? [] : [expect.stringContaining('the NetworkPolicy admits every port')])
})

it.each([
  [{ health_check: { endpoint: 'localhost:13133' } }, {}, undefined],
  [{ health_check: { endpoint: ':${env:PORT}' } }, {}, undefined],
  [
    { health_check: { endpoint: 'localhost:1' } },
    { hostNetwork: true },
    { httpGet: { host: '127.0.0.1', path: '/', port: 1 } },
  ],
  [{ health_check: { tls: { cert_file: 'a' } } }, {}, { httpGet: { path: '/', port: 13133, scheme: 'HTTPS' } }],
  [{ health_check: { tls: { cert_file: 'a', client_ca_file: 'b' } } }, {}, { tcpSocket: { port: 13133 } }],
  [{ healthcheckv2: {} }, {}, { httpGet: { path: '/', port: 13133 } }],
  [{ healthcheckv2: { use_v2: true, http: {} } }, {}, { httpGet: { path: '/status', port: 13133 } }],
  [{ healthcheckv2: { use_v2: true, grpc: null } }, {}, { grpc: { port: 13132 } }],
])('fits the probes to %j (O12)', async (extensions, spec, probe) => {
  const { container, warnings } = await renderCollector({
    ...spec,
    image: 'example.test/c:1',
    config: config({ extensions }),
  })
  expect(container.readinessProbe).toEqual(probe)
  expect(warnings.some((text) => text.includes('yields no probe'))).toBe(!probe)
})
