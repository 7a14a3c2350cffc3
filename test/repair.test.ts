import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import * as kinds from '../src/kube/kinds.ts'
import { ClusterRoleBinding, Deployment, Service, ServiceAccount } from '../src/kube/kinds.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { scraping } from './support/allocators.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { CONTROLLER, childrenOf, collector, FULL_SPEC, installOptionalKinds } from './support/collectors.ts'
import { startSandbox } from './support/sandbox.ts'

const WORKLOAD = 'edge-collector'
const CONTAINER = '/spec/template/spec/containers/0'
const set = (path, value) => ({ op: 'add', path, value })
const remove = (path) => ({ op: 'remove', path })

/** Between them, these have a child of every kind. */
const COLLECTORS = {
  edge: FULL_SPEC,
  agent: { mode: 'daemonset', ingress: { type: 'route' } },
  queue: scraping({}),
  side: { mode: 'sidecar', observability: { metrics: { enableMetrics: true } } },
}

let sandbox, cluster, ns, children

beforeAll(async () => {
  // Not the shared sandbox, where the arrival of Routes would make every Grafana take the cluster for OpenShift.
  sandbox = await startSandbox(['--', '--operators=opentelemetry'])
  cluster = await connectCluster(sandbox.dir)
  await installOptionalKinds(cluster)
  ns = await cluster.namespace()
  children = []
  for (const [name, spec] of Object.entries(COLLECTORS)) {
    await ns.create(Collector, collector(spec, { name }))
    children.push(...(await childrenOf(cluster, await ns.settled(Collector, name))))
  }
})
afterAll(() => sandbox?.stop())

/** What we decide about an object, without what the server and its controllers keep there. */
function content({ metadata, status: _, spec, ...rest }) {
  const { clusterIP: _ip, clusterIPs: _ips, ...chosen } = spec ?? {}
  return { ...rest, labels: metadata.labels, spec: chosen }
}

async function expectRestored(kind, name, disturb) {
  const before = await ns.get(kind, name)
  await disturb()
  await eventually(async () => expect(content(await ns.get(kind, name))).toEqual(content(before)))
  return before
}

const EDITS = {
  ConfigMap: [set('/data/collector.yaml', 'broken')],
  ServiceAccount: [set('/metadata/labels/app.kubernetes.io~1name', 'other')],
  Service: [set('/spec/selector', { app: 'other' })],
  Deployment: [set(`${CONTAINER}/image`, 'other')],
  DaemonSet: [remove(`${CONTAINER}/args`)],
  StatefulSet: [set('/spec/replicas', 0)],
  HorizontalPodAutoscaler: [set('/spec/maxReplicas', 99)],
  PodDisruptionBudget: [set('/spec/maxUnavailable', 5)],
  NetworkPolicy: [set('/spec/ingress', [{}])],
  Ingress: [set('/spec/rules/0/host', 'other.test')],
  TargetAllocator: [set('/spec/allocationStrategy', 'per-node')],
  ClusterRole: [set('/rules/-', { apiGroups: [''], resources: ['secrets'], verbs: ['get'] })],
  ClusterRoleBinding: [set('/subjects/0/name', 'other')],
  Role: [set('/rules/-', { apiGroups: [''], resources: ['secrets'], verbs: ['get'] })],
  RoleBinding: [set('/subjects/0/name', 'other')],
  Route: [set('/spec/port/targetPort', 'other')],
  HTTPRoute: [set('/spec/parentRefs/0/name', 'other')],
  ServiceMonitor: [remove('/spec/selector')],
  PodMonitor: [set('/spec/jobLabel', 'other')],
}

// A revision is a record of what pods were given, which the API server does not let anybody edit.
describe.each(CONTROLLER.owns.filter(({ kind }) => kind !== 'ControllerRevision'))('a $kind', (kind) => {
  const name = () => children.find((child) => child.kind === kind.kind).metadata.name

  it('is restored after an edit', async () => {
    const { metadata } = await expectRestored(kind, name(), () => ns.edit(kind, name(), EDITS[kind.kind]))
    expect((await ns.get(kind, name())).metadata.uid).toBe(metadata.uid)
  })

  it('is made again after a deletion', async () => {
    const { metadata } = await expectRestored(kind, name(), () => ns.delete(kind, name()))
    expect((await ns.get(kind, name())).metadata.uid).not.toBe(metadata.uid)
  })
})

it.each([
  ['a changed Service port', Service, WORKLOAD, [set('/spec/ports/0/port', 5000)]],
  ['a changed port that was the only one', Service, `${WORKLOAD}-monitoring`, [set('/spec/ports', [{ port: 5000 }])]],
  ['a changed protocol', Service, WORKLOAD, [set('/spec/ports/0/protocol', 'UDP')]],
  ['a changed container port', Deployment, WORKLOAD, [set(`${CONTAINER}/ports/0/containerPort`, 5000)]],
  ['a removed probe', Deployment, WORKLOAD, [remove(`${CONTAINER}/livenessProbe`)]],
  [
    'a TCP probe',
    Deployment,
    WORKLOAD,
    [remove(`${CONTAINER}/livenessProbe/httpGet`), set(`${CONTAINER}/livenessProbe/tcpSocket`, { port: 1 })],
  ],
  [
    'an exec probe',
    Deployment,
    WORKLOAD,
    [remove(`${CONTAINER}/readinessProbe/httpGet`), set(`${CONTAINER}/readinessProbe/exec`, { command: ['true'] })],
  ],
  [
    'a variable with another source',
    Deployment,
    WORKLOAD,
    [
      set(`${CONTAINER}/env/0/valueFrom`, { fieldRef: { fieldPath: 'metadata.name' } }),
      remove(`${CONTAINER}/env/0/value`),
    ],
  ],
  [
    'a variable made literal',
    Deployment,
    WORKLOAD,
    [set(`${CONTAINER}/env/1/value`, 'x'), remove(`${CONTAINER}/env/1/valueFrom`)],
  ],
  [
    'a volume of another type',
    Deployment,
    WORKLOAD,
    [remove('/spec/template/spec/volumes/0/configMap'), set('/spec/template/spec/volumes/0/emptyDir', {})],
  ],
  [
    'a budget by minAvailable',
    kinds.PodDisruptionBudget,
    WORKLOAD,
    [remove('/spec/maxUnavailable'), set('/spec/minAvailable', 1)],
  ],
  ['the loss of our label', Service, WORKLOAD, [remove('/metadata/labels/keelson.dev~1owner-uid')]],
  [
    'an edit that also wipes the record of ownership',
    Service,
    WORKLOAD,
    [set('/metadata/managedFields', [{}]), set('/spec/selector', { app: 'other' })],
  ],
])('undoes %s in place', async (_, kind, name, patch) => {
  const { metadata } = await expectRestored(kind, name, () => ns.edit(kind, name, patch))
  expect((await ns.get(kind, name)).metadata.uid).toBe(metadata.uid)
})

it('replaces a ConfigMap that was changed and made immutable', async () => {
  const { name } = children.find(({ kind }) => kind === 'ConfigMap').metadata
  const { metadata } = await expectRestored(kinds.ConfigMap, name, () =>
    ns.edit(kinds.ConfigMap, name, [...EDITS.ConfigMap, set('/immutable', true)]),
  )
  expect((await ns.get(kinds.ConfigMap, name)).metadata.uid).not.toBe(metadata.uid)
})

it('replaces a binding that was made anew for another role', async () => {
  const name = `edge-${ns.name}-collector`
  await ns.patch(Collector, 'edge', { spec: { managementState: 'unmanaged' } })
  await ns.suspended(Collector, 'edge')
  await expectRestored(ClusterRoleBinding, name, async () => {
    const { metadata, roleRef } = await ns.get(ClusterRoleBinding, name)
    await ns.delete(ClusterRoleBinding, name)
    await ns.create(ClusterRoleBinding, {
      metadata: { name, labels: metadata.labels },
      roleRef: { ...roleRef, name: 'view' },
    })
    await ns.patch(Collector, 'edge', { spec: { managementState: 'managed' } })
  })
})

it('keeps what others add, through a repair and a change of spec, and reports additions to the pod spec', async () => {
  await ns.kubectl(['rollout', 'restart', `deployment/${WORKLOAD}`])
  await ns.edit(ServiceAccount, WORKLOAD, { imagePullSecrets: [{ name: 'puller' }] })
  await ns.edit(Service, WORKLOAD, [set('/spec/ports/-', { name: 'debug', port: 1777 })])
  await ns.edit(Deployment, WORKLOAD, [set(`${CONTAINER}/env/-`, { name: 'DEBUG', value: '1' })])
  await ns.edit(Service, WORKLOAD, [set('/spec/ports/0/port', 5000)])
  await ns.patch(Collector, 'edge', { metadata: { labels: { team: 'b' } }, spec: { image: 'otelcol:2' } })
  const resource = await ns.settled(Collector, 'edge')

  const { template } = (await ns.get(Deployment, WORKLOAD)).spec
  expect(template.metadata.annotations).toHaveProperty(['kubectl.kubernetes.io/restartedAt'])
  expect(template.spec.containers[0].env).toContainEqual({ name: 'DEBUG', value: '1' })
  expect((await ns.get(ServiceAccount, WORKLOAD)).imagePullSecrets).toEqual([{ name: 'puller' }])
  expect((await ns.get(Service, WORKLOAD)).spec.ports.map(({ port }) => port).sort()).toEqual([
    1777, 4317, 4318, 9411, 9464,
  ])
  expect(conditionOf(resource, 'Warning').message).toBe(
    `Deployment ${WORKLOAD} has additions to its pod spec, which stay: containers[otc-container].env[DEBUG] (kubectl-patch)`,
  )
})

it('leaves the replicas to an autoscaler that targets the workload itself', async () => {
  const name = 'queue-collector'
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'StatefulSet', name }
  await ns.create(kinds.HorizontalPodAutoscaler, {
    metadata: { name: 'theirs' },
    spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 2 },
  })
  await eventually(async () =>
    expect(conditionOf(await ns.get(Collector, 'queue'), 'Warning')?.message).toContain('set by an autoscaler'),
  )
  await ns.patch(Collector, 'queue', { spec: { image: 'otelcol:2' } })
  await ns.settled(Collector, 'queue')
  expect((await ns.get(kinds.StatefulSet, name)).spec).toMatchObject({
    replicas: 2,
    template: { spec: { containers: [{ image: 'otelcol:2' }] } },
  })
})
