// A predecessor's Lease stops a whole operator, so these tests have a sandbox of their own, and one operator each.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, it } from 'vitest'
import {
  ConfigMap,
  Deployment,
  Lease,
  NetworkPolicy,
  PersistentVolumeClaim,
  Pod,
  Secret,
  Service,
  StatefulSet,
  StorageClass,
} from '../src/kube/kinds.ts'
import { encodeData } from '../src/kube/secrets.ts'
import { parseYaml } from '../src/kube/yaml.ts'
import { DaprControlPlane, DaprInstance } from '../src/operators/dapr/api/kinds.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import { LegacyDashboard, LegacyDataSource } from '../src/operators/grafana/legacy/api/content.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { AlertingRule } from '../src/operators/loki/api/rules.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { TEST_CHART, watchedHelm } from './support/charts.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { collector, config } from './support/collectors.ts'
import { OLD_ANNOTATION, OLD_VARIABLE, predecessor, settledPods } from './support/predecessor.ts'
import { keelson } from './support/process.ts'
import { startSandbox } from './support/sandbox.ts'
import { alert, bucket, stack } from './support/stacks.ts'

const DAPR_FLAGS = ['--dapr-chart', TEST_CHART, '--dapr-namespace', 'dapr']
const RELEASE = { metadata: { annotations: { 'keelson.dev/release': 'true' } } }

let helm, sandbox, cluster

beforeAll(async () => {
  helm = await watchedHelm()
  const flags = ['--operators=loki,opentelemetry,grafana,dapr', ...DAPR_FLAGS]
  sandbox = await startSandbox(['--', ...flags], { env: helm.env })
  cluster = await connectCluster(sandbox.dir)
})
afterAll(async () => {
  await sandbox?.stop()
  helm?.remove()
})

const podPatch = (spec) => ({ spec: { template: { spec } } })
const heldIn = ({ status }) => status.conditions.find(({ reason }) => reason === 'Held')?.message

/** Waits until the old operator's fields have left a workload, and gives its pod spec. */
function untilReleased(ns, kind, name) {
  return eventually(async () => {
    const { metadata, spec } = (await ns.get(kind, name)).spec.template
    expect(metadata.annotations?.[OLD_ANNOTATION]).toBeUndefined()
    expect(spec.containers[0].env ?? []).not.toContainEqual(OLD_VARIABLE)
    return spec
  })
}

/** The files that a kubelet would show a pod in one of its projected volumes, by path. */
async function projectedFiles(ns, pod, volume) {
  const { sources } = (await ns.get(Pod, pod)).spec.volumes.find(({ name }) => name === volume).projected
  const files = {}
  for (const { configMap } of sources) {
    const { data } = await ns.get(ConfigMap, configMap.name)
    for (const { key, path } of configMap.items) if (key in data) files[path] = data[key]
  }
  return files
}

it.concurrent('takes over a collector, and rolls it at the next change of config', async () => {
  const ns = await cluster.namespace()
  const old = await predecessor(cluster, ns, { lease: '9f7554c3.opentelemetry.io' })
  await old.reconcile(await ns.create(Collector, collector({ replicas: 2 })))
  await ns.edit(Deployment, 'edge-collector', podPatch({ enableServiceLinks: false }))
  const pods = await settledPods(ns)

  await old.stop()
  expect(heldIn(await ns.settled(Collector, 'edge'))).toContain('Deployment edge-collector')
  expect(await settledPods(ns)).toEqual(pods)

  await ns.patch(Collector, 'edge', { spec: { replicas: 3 } })
  await ns.until(Deployment, 'edge-collector', { spec: { replicas: 3 } })
  expect(await settledPods(ns)).toMatchObject(pods)

  await ns.patch(Collector, 'edge', { spec: { config: config({ processors: { batch: {} } }) } })
  const pod = await untilReleased(ns, Deployment, 'edge-collector')
  expect(pod.enableServiceLinks).toBe(false)
  expect((await ns.get(ConfigMap, pod.volumes[0].configMap.name)).data['collector.yaml']).toContain('batch')
  expect(Object.keys(await settledPods(ns)).filter((name) => name in pods)).toEqual([])
  expect(heldIn(await ns.settled(Collector, 'edge'))).toBeUndefined()
})

it('carries out an edit that the old operator has missed (I6), and keeps its newer image (I5)', async () => {
  const ns = await cluster.namespace()
  const old = await predecessor(cluster, ns, { lease: '9f7554c3.opentelemetry.io' })
  const newer = 'ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector:0.170.0'
  for (const name of ['edited', 'left'])
    await old.reconcile(await ns.create(Collector, collector({}, { name })), { flags: [`--collector-image=${newer}`] })
  await ns.patch(Lease, '9f7554c3.opentelemetry.io', {
    spec: { renewTime: new Date().toISOString().replace('Z', '000Z') },
  })
  await ns.edit(Collector, 'edited', { spec: { env: [{ name: 'LATE', value: 'yes' }] } })
  await old.stop()
  const [container] = (await untilReleased(ns, Deployment, 'edited-collector')).containers
  expect([container.image, container.env]).toEqual([newer, expect.arrayContaining([{ name: 'LATE', value: 'yes' }])])
  expect(heldIn(await ns.settled(Collector, 'left'))).not.toContain('A release will change')

  const imageAfter = async (spec, name = 'edited') => {
    await ns.patch(Collector, name, { spec })
    await ns.settled(Collector, name)
    return (await ns.get(Deployment, `${name}-collector`)).spec.template.spec.containers[0].image
  }
  expect(await imageAfter({ env: null })).toBe(newer)
  expect(await imageAfter({ env: [{ name: 'RELEASED', value: 'yes' }] }, 'left')).toBe(newer)
  expect(await imageAfter({ image: newer.replace('170', '150') })).toContain(':0.150.0')
})

it('plans a takeover from the Deployments of the Go operators, and changes nothing', async () => {
  const ns = await cluster.namespace()
  const deploy = (name, container, volumes) =>
    ns.create(Deployment, {
      metadata: { name },
      spec: {
        replicas: 0,
        selector: { matchLabels: { name } },
        template: {
          metadata: { labels: { name } },
          spec: { containers: [{ name: 'manager', image: `mirror.test/${name}:1`, ...container }], volumes },
        },
      },
    })
  const here = { name: 'WATCH_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } }
  await ns.create(ConfigMap, {
    metadata: { name: 'gates' },
    data: { 'config.yaml': 'featureGates: {serviceMonitors: true}\n' },
  })
  await deploy(
    'loki-operator',
    {
      args: ['--config=etc/config.yaml'],
      env: [here, { name: 'RELATED_IMAGE_LOKI', value: 'mirror.test/loki:3.7.3' }],
      volumeMounts: [{ name: 'gates', mountPath: '/etc' }],
    },
    [{ name: 'gates', configMap: { name: 'gates' } }],
  )
  await deploy('opentelemetry-operator', {
    args: [
      '--enable-leader-election',
      '--labels-filter',
      'a.*',
      '--enable-nginx-instrumentation',
      '--enable-cr-metrics',
    ],
    env: [
      here,
      { name: 'FEATURE_GATES', value: '+operator.targetallocator.fallbackstrategy, operator.clusterobservability' },
      { name: 'HTTPS_PROXY', valueFrom: { secretKeyRef: { name: 'proxy', key: 'url' } } },
      { name: 'API_TOKEN', value: 'hunter2' },
    ],
  })
  await deploy('dapr-control-plane', { env: [here] })
  const { code, stdout, stderr } = await keelson(['takeover', '--plan', '--kubeconfig', cluster.kubeconfig])
  expect(code, stderr).toBe(0)
  const values = parseYaml(/Save them as .*?\n(.*?)To install/s.exec(stdout)[1])
  expect(values).toEqual({
    operators: ['loki', 'opentelemetry'],
    watch: { namespaces: [ns.name] },
    lokiConfig: 'featureGates: {serviceMonitors: true}\n',
    env: [{ name: 'HTTPS_PROXY', valueFrom: { secretKeyRef: { name: 'proxy', key: 'url' } } }],
    runFlags: [
      '--loki-image=mirror.test/loki:3.7.3',
      '--enable-nginx-instrumentation=true',
      '--target-allocator-fallback',
      '--labels-filter=a.*',
    ],
  })
  expect(stdout.match(/(?<=No equal: ).*/g)).toEqual([
    'FEATURE_GATES=operator.clusterobservability',
    'API_TOKEN',
    '--enable-cr-metrics=true',
  ])
  expect(stdout).toContain('Nothing would change.')
  // Dapr's permissions stay out of the others' installation.
  expect(stdout).toMatch(/keelson-2-values.yaml:\s+operators:\s+- dapr\n/)
  writeFileSync(join(helm.dir, 'values.yaml'), JSON.stringify(values))
  const installed = await keelson(['manifests', `--values=${join(helm.dir, 'values.yaml')}`])
  expect(installed.stdout, installed.stderr).toContain('--target-allocator-fallback')
})

it.concurrent('takes over a LokiStack, which gets changed rules and a larger volume without a restart', async () => {
  const ns = await cluster.namespace()
  const old = await predecessor(cluster, ns, { lease: 'loki-operator.grafana.com' })
  const inputs = [await ns.create(Secret, bucket()), await ns.create(AlertingRule, alert('jam'))]
  await old.reconcile(
    await ns.create(LokiStack, stack({ storageClassName: ns.name, rules: { enabled: true, selector: {} } })),
    {
      inputs,
      adjust({ kind, metadata, spec, data }) {
        if (metadata.name === 'logs-rules-0')
          for (const name of Object.keys(data)) data[name] = data[name].replace('interval: 1m', '$&\n    limit: 0')
        if (kind === 'StatefulSet') spec.template.spec.securityContext = undefined
        for (const { configMap } of spec?.template?.spec.volumes.find(({ name }) => name === 'rules')?.projected
          .sources ?? [])
          Object.assign(configMap, {
            optional: undefined,
            items: configMap.items.filter(({ key }) => key.includes('jam')),
          })
        if (metadata.name === 'logs-ruler' && kind === 'StatefulSet') spec.template.spec.serviceAccountName = undefined
      },
    },
  )
  await ns.kubectl(['create', 'serviceaccount', 'with-cloud-role'])
  const handSet = { serviceAccountName: 'with-cloud-role', securityContext: { fsGroup: 77 } }
  await ns.edit(StatefulSet, 'logs-ingester', podPatch(handSet))
  const pods = await settledPods(ns)
  const claims = async () => (await ns.list(PersistentVolumeClaim)).map(({ metadata }) => metadata.uid)
  const lokiConfig = async () => (await ns.get(ConfigMap, 'logs-config')).data
  const before = [await claims(), await lokiConfig()]

  await old.stop()
  expect(heldIn(await ns.settled(LokiStack, 'logs'))).toMatch(/StatefulSet logs-ingester.*ConfigMap logs-config/)
  await ns.settled(AlertingRule, 'jam')
  expect(await ns.names(NetworkPolicy)).toEqual([])

  await ns.patch(AlertingRule, 'jam', { spec: alert('jam', 'sum(rate({app="press"} [5m])) > 42').spec })
  await eventually(async () =>
    expect(Object.values(await projectedFiles(ns, 'logs-ruler-0', 'rules'))).toEqual([expect.stringContaining('> 42')]),
  )
  await ns.create(AlertingRule, alert('idle', 'sum(rate({app="press"} [5m])) < 7'))
  await ns.settled(AlertingRule, 'idle')
  await ns.delete(AlertingRule, 'jam')
  await eventually(async () =>
    expect(
      Object.values(await projectedFiles(ns, 'logs-ruler-0', 'rules'))
        .join()
        .match(/[<>] \d+/g),
    ).toEqual(['< 7']),
  )
  await ns.create(StorageClass, {
    metadata: { name: ns.name },
    provisioner: 'example.test',
    allowVolumeExpansion: true,
  })
  await ns.patch(LokiStack, 'logs', { spec: { template: { ingester: { volumeSizes: { wal: '20Gi' } } } } })
  await ns.until(PersistentVolumeClaim, 'wal-logs-ingester-0', { status: { capacity: { storage: '20Gi' } } })
  expect(heldIn(await ns.settled(LokiStack, 'logs'))).toContain('StatefulSet logs-ingester')
  expect(await settledPods(ns)).toEqual(pods)
  expect([await claims(), await lokiConfig()]).toEqual(before)

  await ns.patch(LokiStack, 'logs', { spec: { limits: { tenants: { pears: { ingestion: { ingestionRate: 7 } } } } } })
  expect(JSON.stringify((await ns.settled(LokiStack, 'logs')).status)).toContain('spec.networkPolicies.allowFrom')
  expect(await lokiConfig()).toEqual({ ...before[1], 'runtime-config.yaml': expect.stringContaining('rate_mb: 7') })
  expect(await settledPods(ns)).toEqual(pods)

  await ns.patch(LokiStack, 'logs', { spec: { limits: { global: { ingestion: { ingestionRate: 9 } } } } })
  expect(await untilReleased(ns, StatefulSet, 'logs-ingester')).toMatchObject(handSet)
  expect((await untilReleased(ns, StatefulSet, 'logs-ruler')).serviceAccountName).toBe('logs')
  expect((await lokiConfig())['config.yaml']).toContain('ingestion_rate_mb: 9')
  expect(Object.entries(await settledPods(ns)).filter(([name, uid]) => pods[name] === uid)).toEqual([])
  expect(JSON.stringify((await ns.settled(LokiStack, 'logs')).status)).not.toMatch(/Held|additions/)
  expect(await claims()).toEqual(before[0])
})

it.concurrent('takes over a Grafana with its password, and rolls it when released', async () => {
  const ns = await cluster.namespace()
  const old = await predecessor(cluster, ns, { lease: 'f75f3bba.integreatly.org', manager: 'v5' })
  const password = encodeData({ GF_SECURITY_ADMIN_PASSWORD: 'made-long-ago' })
  await old.reconcile(await ns.create(Grafana, { metadata: { name: 'panels' }, spec: { version: '12.4.1' } }), {
    adjust({ kind, metadata, data }) {
      if (kind === 'Secret') Object.assign(data, password)
      if (kind === 'Service') metadata.annotations[OLD_ANNOTATION] = 'f00d'
    },
  })
  await ns.edit(Deployment, 'panels-deployment', { metadata: { annotations: { owner: 'shop' } } })
  const pods = await settledPods(ns)

  await old.stop()
  await eventually(async () => {
    const grafana = await ns.get(Grafana, 'panels')
    expect(conditionOf(grafana, 'GrafanaReady')?.status).toBe('True')
    expect(heldIn(grafana)).toContain('Deployment panels-deployment')
  })
  expect(await settledPods(ns)).toEqual(pods)

  const onService = async () => (await ns.get(Service, 'panels-service')).metadata.annotations[OLD_ANNOTATION]
  expect(await onService()).toBe('f00d')

  await ns.patch(Grafana, 'panels', RELEASE)
  await eventually(async () => expect(await onService()).toBeUndefined())
  await untilReleased(ns, Deployment, 'panels-deployment')
  expect((await ns.get(ConfigMap, 'panels-ini')).data['grafana.ini']).not.toContain('another layout')
  expect((await ns.get(Deployment, 'panels-deployment')).metadata.annotations.owner).toBe('shop')
  expect((await ns.get(Secret, 'panels-admin-credentials')).data).toMatchObject(password)
  expect(await settledPods(ns)).not.toEqual(pods)
})

it.concurrent('takes over a DaprInstance with its root of trust, and rolls only what changes next', async () => {
  const ns = await cluster.namespace({ name: 'dapr' })
  const old = await predecessor(cluster, ns, { lease: '9aa9f118.dapr.io', manager: 'dapr-kubernetes-controller' })
  const instance = await ns.create(DaprInstance, { metadata: { name: 'dapr-instance' }, spec: { values: {} } })
  await old.reconcile(instance, { flags: DAPR_FLAGS, env: helm.env })
  const root = encodeData({ 'ca.crt': 'root', 'issuer.key': 'key' })
  await ns.edit(Secret, 'dapr-trust-bundle', { data: root })
  await ns.edit(Deployment, 'sentry', podPatch({ enableServiceLinks: false }))
  const pods = await settledPods(ns)

  await old.stop()
  await ns.settled(DaprInstance, 'dapr-instance')
  expect(await settledPods(ns)).toEqual(pods)

  await ns.patch(DaprInstance, 'dapr-instance', { spec: { values: { logLevel: 'debug' } } })
  expect(await untilReleased(ns, Deployment, 'sentry')).toMatchObject({
    containers: [{ args: ['debug'] }],
    enableServiceLinks: false,
  })
  expect(Object.entries(await settledPods(ns)).filter(([name, uid]) => pods[name] === uid)).toEqual([
    ['placement-0', pods['placement-0']],
  ])
  expect((await ns.get(Secret, 'dapr-trust-bundle')).data).toEqual(root)
})

it.concurrent.each([
  ['DaprControlPlane', DaprControlPlane, 'controlplane.operator.dapr.io/finalizer', { values: {} }],
  ['legacy dashboard', LegacyDashboard, 'grafana.cleanup', { json: '{"title":"Old"}' }],
  ['legacy data source', LegacyDataSource, 'grafana.cleanup', { name: 'old.yaml', datasources: [] }],
])("deletes a %s that bears the old operator's finalizer", async (_, kind, finalizer, spec) => {
  const ns = await cluster.namespace()
  await ns.create(kind, { metadata: { name: 'old', finalizers: [finalizer] }, spec })
  await ns.delete(kind, 'old')
  await ns.untilGone(kind, 'old')
})
