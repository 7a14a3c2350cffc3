// The runtime's part of a takeover. The children are a collector's, written as another operator might write them.
import { beforeAll, beforeEach, expect, it } from 'vitest'
import { ConfigMap, Deployment, Pod, Service } from '../src/kube/kinds.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { renderCollector } from './support/render.ts'

let cluster, ns, configName, pod

const warnings = async () => {
  const { status } = await ns.settled(Collector, 'edge')
  return Object.fromEntries(
    status.conditions.filter(({ type }) => type === 'Warning').map(({ reason, message }) => [reason, message]),
  )
}
const podSpec = async () => (await ns.get(Deployment, 'edge-collector')).spec.template.spec
const variables = async () => (await podSpec()).containers[0].env.map(({ name }) => name)

beforeAll(async () => {
  cluster = await connectCluster()
})

beforeEach(async () => {
  ns = await cluster.namespace()
  const { apiVersion, kind, metadata } = await ns.create(Collector, collector({ managementState: 'unmanaged' }))
  const ownerReferences = [{ apiVersion, kind, name: 'edge', uid: metadata.uid, controller: true }]
  const { child, container, template } = await renderCollector({}, { metadata: { namespace: ns.name } })
  const [config, deployment, service] = ['ConfigMap', 'Deployment', 'Service'].map((name) => child(name))
  configName = config.metadata.name
  config.data = { 'collector.yaml': '# their layout', extra: 'theirs' }
  container.image = 'collector.test/old:1'
  container.env.push({ name: 'ONLY_THEIRS', value: '1' })
  template.spec.volumes.push({ name: 'side', configMap: { name: 'edge-side' } })
  const side = { ...config, metadata: { ...config.metadata, name: 'edge-side' } }
  const extra = { ...service, metadata: { ...service.metadata, name: 'edge-extra' } }
  const items = [child('ServiceAccount'), config, side, deployment, extra].map((item) => ({
    ...item,
    metadata: { ...item.metadata, ownerReferences },
  }))
  await ns.kubectl(['create', '--field-manager=manager', '-f', '-'], { apiVersion: 'v1', kind: 'List', items })
  await ns.kubectl(['set', 'env', 'deployment/edge-collector', 'BY_HAND=1'])
  await eventually(async () => {
    expect(await ns.get(Deployment, 'edge-collector')).toMatchObject({
      status: { observedGeneration: 2, updatedReplicas: 1 },
    })
    expect(await ns.names(Pod)).toHaveLength(1)
  })
  pod = (await ns.names(Pod))[0]
  await ns.patch(Collector, 'edge', { spec: { managementState: 'managed' } })
})

it('holds the pods and their config, through scaling too, and names what is held and what is not rendered', async () => {
  const before = await podSpec()
  expect(await warnings()).toEqual({
    Held: expect.stringMatching(
      new RegExp(`Deployment edge-collector, ConfigMap ${configName}.*the image collector.test/old:1 to ghcr.io`),
    ),
    NotRendered: expect.stringMatching(/delete them: Service edge-extra$/),
  })
  await ns.patch(Collector, 'edge', { spec: { replicas: 2 } })
  await ns.until(Deployment, 'edge-collector', { status: { readyReplicas: 2 } })
  expect(await podSpec()).toEqual(before)
  expect(await ns.names(Pod)).toContain(pod)
  expect((await ns.get(ConfigMap, configName)).data['collector.yaml']).toBe('# their layout')
  expect(await ns.names(ConfigMap)).toContain('edge-side')

  await ns.delete(Service, 'edge-extra')
  await eventually(async () => expect(Object.keys(await warnings())).toEqual(['Held']))
})

it.each([
  ['a change of spec', { spec: { env: [{ name: 'NEW', value: '1' }] } }],
  ['the annotation', { metadata: { annotations: { 'keelson.dev/release': 'true' } } }],
])("releases them at %s, and drops the other operator's fields but no hand edit and no stray", async (_, patch) => {
  expect(await warnings()).toHaveProperty('Held')
  await ns.patch(Collector, 'edge', patch)
  await ns.untilGone(Pod, pod)
  expect(await variables()).toContain('BY_HAND')
  expect(await variables()).not.toContain('ONLY_THEIRS')
  expect((await podSpec()).volumes.map(({ name }) => name)).not.toContain('side')
  expect((await ns.get(ConfigMap, configName)).data).toEqual({ 'collector.yaml': expect.stringContaining('receivers') })
  await eventually(async () =>
    expect(await warnings()).toEqual({
      NotRendered: expect.stringContaining('edge-extra'),
      NeedsAttention: expect.stringMatching(/which stay: containers\[otc-container\].env\[BY_HAND\] \(kubectl-set\)$/),
    }),
  )
})

it('releases the config of a held workload that has been deleted', async () => {
  expect(await warnings()).toHaveProperty('Held')
  await ns.delete(Deployment, 'edge-collector')
  await ns.until(ConfigMap, configName, { data: { 'collector.yaml': expect.stringContaining('receivers') } })
  await eventually(async () => expect(await variables()).not.toContain('ONLY_THEIRS'))
})
