import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest'
import * as kinds from '../src/kube/kinds.ts'
import { ConfigMap, Deployment, Pod, Service } from '../src/kube/kinds.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { childrenOf, collector, config, FULL_SPEC, installOptionalKinds } from './support/collectors.ts'
import { keelson } from './support/process.ts'
import { startSandbox } from './support/sandbox.ts'

let sandbox, cluster, ns

beforeAll(async () => {
  // Not the shared sandbox, where the arrival of Routes would make every Grafana take the cluster for OpenShift.
  sandbox = await startSandbox(['--', '--operators=opentelemetry'])
  cluster = await connectCluster(sandbox.dir)
  await installOptionalKinds(cluster)
})
afterAll(() => sandbox?.stop())
beforeEach(async () => {
  ns = await cluster.namespace()
})

async function settledCollector(spec, metadata) {
  await ns.create(Collector, collector(spec, metadata))
  return ns.settled(Collector, 'edge')
}

async function change(spec, status) {
  await ns.patch(Collector, 'edge', { spec })
  return ns.settled(Collector, 'edge', status)
}

const childNames = async (resource) =>
  (await childrenOf(cluster, resource)).map(({ kind, metadata }) =>
    `${kind} ${metadata.name}`.replace(/-[\da-f]{8}$/, ''),
  )

it.each([
  ['deployment', 1],
  ['statefulset', 1],
  ['daemonset', 3],
])('runs in mode %s and reports its pods', async (mode, pods) => {
  await settledCollector({ mode, image: 'registry.test:5000/otelcol:1.0' }, { labels: { team: 'a' } })
  const { status } = await ns.until(Collector, 'edge', {
    status: {
      image: 'registry.test:5000/otelcol:1.0',
      version: '0.158.0',
      scale: { replicas: pods, statusReplicas: `${pods}/${pods}` },
      conditions: [{ type: 'Ready', status: 'True', reason: 'Reconciled', observedGeneration: 1 }],
    },
  })
  const selected = await ns.list(Pod, { labelSelector: status.scale.selector })
  expect(selected).toHaveLength(pods)
  expect(JSON.stringify(selected[0].metadata.labels) + JSON.stringify(selected[0].metadata.annotations)).not.toContain(
    'keelson.dev',
  )
})

it('gets from the cluster what render prints', async () => {
  await settledCollector(FULL_SPEC)
  const { stdout } = await keelson(['render', '-', '-o', 'json', '-n', ns.name], {
    input: JSON.stringify(collector(FULL_SPEC)),
  })
  const [rendered, live] = [JSON.parse(stdout).items, await childrenOf(cluster, await ns.get(Collector, 'edge'))]
  expect(live).toHaveLength(rendered.length)
  for (const child of rendered)
    expect(
      live.find(({ kind, metadata }) => kind === child.kind && metadata.name === child.metadata.name),
    ).toMatchObject(child)
})

it('prunes what a change of spec no longer wants', async () => {
  const resource = await settledCollector(FULL_SPEC)
  expect(await childNames(resource)).toHaveLength(17)
  await ns.patch(Collector, 'edge', [
    {
      op: 'replace',
      path: '/spec',
      value: {
        serviceAccount: 'default',
        networkPolicy: { enabled: false },
        config: config({ receivers: { nop: {} } }),
      },
    },
  ])
  await ns.settled(Collector, 'edge')
  expect((await childNames(resource)).sort()).toEqual([
    'ConfigMap edge-collector',
    'ConfigMap edge-collector',
    'Deployment edge-collector',
    'PodDisruptionBudget edge-collector',
    'Service edge-collector-monitoring',
  ])
})

it('removes everything when it is deleted, cluster-scoped children included', async () => {
  const resource = await settledCollector(FULL_SPEC)
  expect(await childNames(resource)).toContain(`ClusterRole edge-${ns.name}-cluster-role`)
  await ns.delete(Collector, 'edge')
  await ns.untilGone(Collector, 'edge')
  await eventually(async () => expect([...(await childNames(resource)), ...(await ns.names(Pod))]).toEqual([]))
})

it('needs no finalizer without cluster-scoped children', async () => {
  expect((await settledCollector()).metadata.finalizers).toBeUndefined()
})

it('goes on after a first reconcile that a quota refused', async () => {
  await ns.kubectl(['create', 'quota', 'none', '--hard=services=0,count/deployments.apps=0'])
  await ns.until(kinds.ResourceQuota, 'none', { status: { hard: { services: '0' } } })
  await ns.create(Collector, collector())
  await ns.notReady(Collector, 'edge', 'quota')
  await ns.kubectl(['delete', 'quota', 'none'])
  await ns.settled(Collector, 'edge')
})

it('swaps its Ingress for Routes', async () => {
  await settledCollector({ ingress: { type: 'ingress', hostname: 'otel.test', ingressClassName: 'a' } })
  await change({ ingress: { ingressClassName: 'b' } })
  await ns.until(kinds.Ingress, 'edge-ingress', { spec: { ingressClassName: 'b' } })
  await change({ ingress: { type: 'route' } })
  expect([await ns.names(kinds.Ingress), await ns.names(kinds.Route)]).toEqual([[], ['otlp-grpc-edge-route']])
})

it('keeps configVersions earlier ConfigMaps, and rolls the pods to the newest', async () => {
  await settledCollector({ configVersions: 1 })
  const mounted = []
  for (const verbosity of ['basic', 'normal', 'detailed']) {
    await change({ config: { exporters: { debug: { verbosity } } } })
    mounted.push((await ns.get(Deployment, 'edge-collector')).spec.template.spec.volumes[0].configMap.name)
  }
  expect(await ns.names(ConfigMap, { labelSelector: 'keelson.dev/owner-uid' })).toEqual(mounted.slice(1).sort())
  expect((await ns.get(ConfigMap, mounted[2])).data['collector.yaml']).toContain('verbosity: detailed')
})

it('follows kubectl scale', async () => {
  await settledCollector()
  await ns.kubectl(['scale', 'otelcol/edge', '--replicas=3'])
  await ns.until(Collector, 'edge', { status: { scale: { statusReplicas: '3/3' } } })
})

it('can be read by the real autoscaler', async () => {
  await settledCollector({ replicas: 3, autoscaler: { minReplicas: 1, maxReplicas: 3 } })
  await ns.until(kinds.HorizontalPodAutoscaler, 'edge-collector', {
    status: { conditions: expect.arrayContaining([expect.objectContaining({ type: 'AbleToScale', status: 'True' })]) },
  })
})

it('withdraws a label of its own and keeps those of others', async () => {
  await settledCollector({}, { labels: { team: 'a' } })
  await ns.edit(Deployment, 'edge-collector', {
    metadata: { labels: { theirs: 'x' } },
    spec: { template: { metadata: { labels: { theirs: 'x' } } } },
  })
  await ns.patch(Collector, 'edge', { metadata: { labels: { team: null } } })
  await eventually(async () => {
    const { metadata, spec } = await ns.get(Deployment, 'edge-collector')
    for (const { labels } of [metadata, spec.template.metadata])
      expect([labels.team, labels.theirs]).toEqual([undefined, 'x'])
  })
})

it('changes its update strategy, although the server has defaulted the old one', async () => {
  await settledCollector()
  await change({ deploymentUpdateStrategy: { type: 'Recreate' } })
  expect((await ns.get(Deployment, 'edge-collector')).spec.strategy).toEqual({ type: 'Recreate' })
})

it("adopts an object that has the Go operator's labels for it", async () => {
  const labels = {
    'app.kubernetes.io/managed-by': 'opentelemetry-operator',
    'app.kubernetes.io/instance': `${ns.name}.edge`,
  }
  const { metadata } = await ns.create(Service, {
    metadata: { name: 'edge-collector', labels },
    spec: { ports: [{ name: 'otlp-grpc', port: 1 }] },
  })
  await settledCollector()
  expect(await ns.get(Service, 'edge-collector')).toMatchObject({
    metadata: { uid: metadata.uid, ownerReferences: [{ name: 'edge' }] },
    spec: { ports: [{ port: 4317 }] },
  })
})

it("follows an OpenShift namespace's group range", async () => {
  await settledCollector()
  await ns.patch(kinds.Namespace, ns.name, {
    metadata: { annotations: { 'openshift.io/sa.scc.uid-range': '1000680000/10000' } },
  })
  await ns.until(Deployment, 'edge-collector', {
    spec: { template: { spec: { securityContext: { fsGroup: 1000680000 } } } },
  })
})

it('migrates a spec that an older operator left, unless told not to', async () => {
  await settledCollector({
    upgradeStrategy: 'none',
    config: config({ telemetry: { metrics: { address: '0.0.0.0:9000' } } }),
  })
  await ns.patch(Collector, 'edge', { status: { version: '0.120.0' } }, { subresource: 'status' })
  expect(await change({ replicas: 2 })).toMatchObject({
    status: { version: '0.120.0' },
    spec: { config: { service: { telemetry: { metrics: { address: '0.0.0.0:9000' } } } } },
  })
  const { spec, status } = await change({ upgradeStrategy: 'automatic' })
  expect([status.version, spec.config.service.telemetry]).toEqual([
    '0.158.0',
    { metrics: { readers: [{ pull: { exporter: { prometheus: { host: '0.0.0.0', port: 9000 } } } }] } },
  ])
})
