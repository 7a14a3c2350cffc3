import { expect, it } from 'vitest'
import { bridge, renderFirst } from '../../../../test/support/allocators.ts'

const render = (spec, metadata, settings) => renderFirst([bridge(spec, metadata)], settings)

it('has one pod, a ServiceAccount and a Service', async () => {
  const { names, child, pod } = await render(
    { ports: [{ name: 'metrics', port: 8888 }] },
    {},
    { operatorOpampBridgeImage: 'mine:1' },
  )
  expect(names).toEqual(
    ['ConfigMap', 'ServiceAccount', 'Deployment', 'Service'].map((kind) => `${kind} fleet-opamp-bridge`),
  )
  expect(child('Deployment').spec.replicas).toBe(1)
  expect(pod().spec).toMatchObject({ serviceAccountName: 'fleet-opamp-bridge', containers: [{ image: 'mine:1' }] })
  expect(pod().metadata.labels).toMatchObject(child('Service').spec.selector)
  expect(child('Service').spec.ports).toMatchObject([
    { port: 8888 },
    { name: 'opamp-bridge', port: 80, targetPort: 8080 },
  ])
})

it('honours volumes, and makes no account when one is named', async () => {
  const { child, pod } = await render({
    serviceAccount: 'mine',
    volumes: [{ name: 'ca', secret: { secretName: 'ca' } }],
  })
  expect(child('ServiceAccount')).toBeUndefined()
  expect(pod().spec).toMatchObject({
    serviceAccountName: 'mine',
    volumes: [{ name: 'opamp-bridge-internal' }, { name: 'ca' }],
  })
})

it('writes its config as data, always reports status, and restarts for a change', async () => {
  const given = {
    headers: { Authorization: 'Bearer ${TOKEN}', 'X-Note': 'no\nendpoint: ws://other' },
    proxy: { url: 'proxy.test:3128' },
    componentsAllowed: { receivers: ['otlp'] },
    description: { non_identifying_attributes: { release: '1.0' } },
  }
  const { file, pod } = await render({
    ...given,
    endpoint: 'ws://opamp.test\n',
    capabilities: { ReportsStatus: false },
  })
  expect(file('remoteconfiguration.yaml')).toEqual({
    ...given,
    endpoint: 'ws://opamp.test',
    capabilities: { ReportsStatus: true },
  })
  expect(pod().metadata.annotations).not.toEqual((await render(given)).pod().metadata.annotations)
})

it('keeps filtered labels and annotations from every child', async () => {
  const given = { 'argocd.test/app': 'x', team: 'a' }
  const settings = { labelsFilter: ['argocd'], annotationsFilter: ['argocd'] }
  const { children, pod } = await render({}, { labels: given, annotations: given }, settings)
  expect(JSON.stringify(children)).not.toContain('argocd')
  expect(pod().metadata).toMatchObject({ labels: { team: 'a' }, annotations: { team: 'a' } })
})

it.each([
  ['spec.endpoint: must name the OpAMP server', { endpoint: ' ' }],
  ['spec.replicas: must be at most 1', { replicas: 2 }],
  ['spec.tls: takes insecure or insecure_skip_verify', { tls: { insecure: true, insecure_skip_verify: true } }],
  ['spec.ports[0]: the port number 70000', { ports: [{ name: 'big', port: 70_000 }] }],
  ['spec.ports[0]: the Service has another port', { ports: [{ name: 'web', port: 80 }] }],
  ['spec.proxy.url: is required', { proxy: { headers: { a: 'b' } } }],
  [
    'spec.proxy.headers: cannot be sent to a SOCKS proxy',
    { proxy: { url: 'socks5://proxy.test', headers: { a: 'b' } } },
  ],
])('rejects: %s', async (message, spec) => {
  expect(await render(spec)).toMatchObject({ mistakes: [expect.stringContaining(message)], children: [] })
})

it.each([
  [
    'spec.capabilities.ReportHealth: unknown field. Did you mean "ReportsHealth"?',
    { capabilities: { ReportHealth: true } },
  ],
  ['spec.endpoint: should start with ws://', { endpoint: 'opamp.test:4320' }],
])('warns: %s', async (message, spec) => {
  expect(await render(spec)).toMatchObject({ warnings: [expect.stringContaining(message)], mistakes: [] })
})
