import { expect, it } from 'vitest'
import { collector, config } from '../../../../test/support/collectors.ts'
import { renderCollector } from '../../../../test/support/render.ts'
import { matchesSelector } from '../../../kube/selectors.ts'
import { parseYaml } from '../../../kube/yaml.ts'
import { admit, podOf } from './pods.fixture.ts'

const INJECT = 'sidecar.opentelemetry.io/inject'
const sidecar = (spec = {}, metadata = {}) => collector({ mode: 'sidecar', ...spec }, metadata)
const wanting = (value = 'true', spec = {}, metadata = {}) =>
  podOf({ annotations: { [INJECT]: value }, ...metadata }, spec)
const names = (list) => list?.map(({ name }) => name)

it("starts a native sidecar after the pod's init containers and the collector's own", async () => {
  const spec = {
    args: { 'feature-gates': 'x' },
    initContainers: [{ name: 'fetch' }],
    configmaps: [{ name: 'rules', mountpath: '/extra' }],
    imagePullSecrets: [{ name: 'shared' }, { name: 'mirror' }],
  }
  const given = wanting('true', { initContainers: [{ name: 'migrate' }], imagePullSecrets: [{ name: 'shared' }] })
  const { pod, container, env, warnings } = await admit(given, {
    objects: [sidecar(spec), collector({}, { name: 'b' })],
  })
  expect(warnings).toEqual([])
  expect(names(pod.spec.initContainers)).toEqual(['migrate', 'fetch', 'otc-container'])
  expect(names(pod.spec.imagePullSecrets)).toEqual(['shared', 'mirror'])
  expect(pod.spec.volumes).toEqual([{ name: 'configmap-rules', configMap: { name: 'rules' } }])
  expect(pod.metadata.labels).toEqual({ 'sidecar.opentelemetry.io/injected': 'shop.edge' })
  expect(container('otc-container')).toMatchObject({
    restartPolicy: 'Always',
    args: ['--feature-gates=x', '--config=env:OTEL_CONFIG'],
    volumeMounts: [{ name: 'configmap-rules' }],
  })
  expect(parseYaml(env('otc-container').OTEL_CONFIG).receivers.otlp.protocols.grpc.endpoint).toBe('0.0.0.0:4317')
})

it.each([{ kubernetesVersion: '1.28' }, { settings: { nativeSidecars: 'false' } }])(
  'is an ordinary container with %j',
  async (context) => {
    const { pod, container } = await admit(wanting(), { objects: [sidecar()], ...context })
    expect(names(pod.spec.containers)).toEqual(['app', 'otc-container'])
    expect(container('otc-container').restartPolicy).toBeUndefined()
  },
)

it('gives the telemetry port the name that the PodMonitor selects, if there is one', async () => {
  const ports = async (spec) =>
    (await admit(wanting(), { objects: [sidecar(spec)] })).container('otc-container').ports.map(({ name }) => name)
  expect(await ports({ observability: { metrics: { enableMetrics: true } } })).toEqual(['monitoring', 'otlp-grpc'])
  expect(await ports({})).toEqual(['metrics', 'otlp-grpc'])
})

it('is found by exactly one PodMonitor, whatever labels its pod has', async () => {
  const spec = { mode: 'sidecar', observability: { metrics: { enableMetrics: true } } }
  const { children, child } = await renderCollector(spec)
  const finders = async (labels) => {
    const { pod } = await admit(wanting('true', {}, { labels }), { objects: [sidecar(spec)] })
    const monitors = children.filter(({ kind }) => kind === 'PodMonitor')
    return names(
      monitors
        .filter(({ spec }) => matchesSelector(spec.selector, pod.metadata.labels))
        .map(({ metadata }) => metadata),
    )
  }
  expect(await finders({})).toEqual(['edge-sidecar'])
  expect(await finders({ 'app.kubernetes.io/managed-by': 'Helm' })).toEqual(['edge-sidecar'])
  expect(await finders(child('PodMonitor', 'edge-collector').spec.selector.matchLabels)).toEqual(['edge-collector'])
})

it("describes the pod and its owners, unless the collector's env does", async () => {
  const owner = (kind, name) => ({ ownerReferences: [{ kind, name, uid: `uid-${name}` }] })
  const replicaSet = {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name: 'rs', ...owner('Deployment', 'd') },
  }
  const attributes = async (spec) => {
    const { env } = await admit(wanting('true', {}, owner('ReplicaSet', 'rs')), {
      objects: [sidecar(spec), replicaSet],
    })
    return env('otc-container').OTEL_RESOURCE_ATTRIBUTES
  }
  expect(await attributes({})).toMatch(/^k8s.deployment.name=d,k8s.deployment.uid=uid-d,.*k8s.replicaset.uid=uid-rs$/)
  expect(await attributes({ env: [{ name: 'OTEL_RESOURCE_ATTRIBUTES', value: 'a=b' }] })).toBe('a=b')
})

it.each([
  [undefined, 'a', 'shop.a'],
  ['true', 'a', 'shop.a'],
  ['b', 'a', 'shop.b'],
  ['b\n', 'false', 'shop.b'],
  ['infra/c', undefined, 'infra.c'],
  ['False', 'a', undefined],
  [undefined, undefined, undefined],
])('with %j on the pod and %j on the namespace picks %s', async (own, inherited, origin) => {
  const { pod, warnings } = await admit(podOf({ annotations: own && { [INJECT]: own } }), {
    objects: [sidecar({}, { name: 'a' }), sidecar({}, { name: 'b' }), sidecar({}, { name: 'c', namespace: 'infra' })],
    namespaceAnnotations: inherited && { [INJECT]: inherited },
  })
  expect([pod.metadata.labels?.['sidecar.opentelemetry.io/injected'], warnings]).toEqual([origin, []])
})

it.each([
  ['the namespace shop has no sidecar collector', 'true', [collector()]],
  ['more than one sidecar collector, so name one of a, edge', 'true', [sidecar(), sidecar({}, { name: 'a' })]],
  ['there is no sidecar collector shop/other', 'other', [sidecar()]],
  ['shop/edge is not a sidecar collector', 'edge', [collector()]],
  ['must be true, false, NAME or NAMESPACE/NAME', '../edge', [sidecar()]],
  ['is not valid: spec.tolerations', 'true', [sidecar({ tolerations: [{}], config: config() })]],
  ['would have two volumes named logs', 'true', [sidecar({ volumes: [{ name: 'logs' }] })]],
  ['would have no volume tls', 'true', [sidecar({ volumeMounts: [{ name: 'tls', mountPath: '/tls' }] })]],
])('leaves the pod alone and says: %s', async (reason, value, objects) => {
  const given = wanting(value, { volumes: [{ name: 'logs' }] })
  const { pod, warnings } = await admit(given, { objects })
  expect(pod).toEqual(given)
  expect(warnings).toEqual([expect.stringContaining(reason)])
})

it('adds no second sidecar, and takes it away for false', async () => {
  const { pod } = await admit(wanting(), { objects: [sidecar()] })
  expect((await admit(pod, { objects: [sidecar()] })).pod).toEqual(pod)
  const refusing = { ...pod, metadata: { ...pod.metadata, annotations: { [INJECT]: 'false' } } }
  expect((await admit(refusing)).pod).toMatchObject({ metadata: { labels: {} }, spec: { initContainers: [] } })
})

it("keeps a standalone collector's container in a namespace that says false", async () => {
  const containers = [{ name: 'otc-container' }, { name: 'proxy' }]
  const given = podOf({}, { containers, volumes: [{ name: 'otc-internal' }] })
  expect((await admit(given, { namespaceAnnotations: { [INJECT]: 'false' } })).pod).toEqual(given)
})

it('injects the sidecar although the Instrumentation is missing', async () => {
  const annotations = { [INJECT]: 'true', 'instrumentation.opentelemetry.io/inject-java': 'true' }
  const { container, warnings } = await admit(podOf({ annotations }), { objects: [sidecar()] })
  expect(container('otc-container')).toBeDefined()
  expect(warnings).toEqual(['Skipped java instrumentation: the namespace shop has no Instrumentation'])
})
