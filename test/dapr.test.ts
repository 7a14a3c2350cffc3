// Dapr's operator has every permission and one resource, so these tests have a sandbox of their own and run in order.
import { afterAll, beforeAll, expect, it } from 'vitest'
import * as kinds from '../src/kube/kinds.ts'
import {
  ConfigMap,
  Deployment,
  PersistentVolumeClaim,
  PodDisruptionBudget,
  Secret,
  StatefulSet,
} from '../src/kube/kinds.ts'
import { decodeData, encodeData } from '../src/kube/secrets.ts'
import { DaprControlPlane, DaprCruiseControl, DaprInstance } from '../src/operators/dapr/api/kinds.ts'
import { createCa } from '../src/runtime/certificates/pki.ts'
import { chartServer, LOGIN, watchedHelm } from './support/charts.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { keelson } from './support/process.ts'
import { startSandbox } from './support/sandbox.ts'

const Topic = { apiVersion: 'chart.test.keelson.dev/v1', kind: 'Topic', plural: 'topics', namespaced: true }
const PriorityClass = {
  apiVersion: 'scheduling.k8s.io/v1',
  kind: 'PriorityClass',
  plural: 'priorityclasses',
  namespaced: false,
}
const { CustomResourceDefinition: Crd, MutatingWebhookConfiguration: Webhooks } = kinds
const [NAME, TOPICS, BUNDLE] = ['dapr-instance', 'topics.chart.test.keelson.dev', 'dapr-trust-bundle']

let helm, charts, sandbox, cluster, ns, chart, trust

beforeAll(async () => {
  helm = await watchedHelm()
  charts = await chartServer(helm)
  const flags = ['--operators=dapr', '--log-level=debug', '--dapr-chart', charts.publish('1.0.0')]
  const env = { ...helm.env, DAPR_KUBERNETES_OPERATOR_NAMESPACE: 'dapr' }
  sandbox = await startSandbox(['--', ...flags], { env })
  cluster = await connectCluster(sandbox.dir)
  ns = await cluster.namespace({ name: 'dapr' })
  await ns.create(Secret, { metadata: { name: 'login' }, stringData: LOGIN })
  chart = { repo: `${charts.url}/private`, secret: 'login' }
})
afterAll(async () => {
  await sandbox?.stop()
  charts?.close()
  helm?.remove()
})

const writes = (since) =>
  cluster
    .writes(since)
    .filter(({ requestURI }) => !requestURI.includes('dryRun'))
    // Its controller writes a budget's status right after an edit, and an update that meets that is sent again.
    .filter(
      ({ objectRef, responseStatus }) => objectRef.resource !== 'poddisruptionbudgets' || responseStatus.code !== 409,
    )
    .map(({ verb, objectRef }) => `${verb} ${objectRef.resource}/${objectRef.name}`)

const setSpec = (value) => ns.patch(DaprInstance, NAME, [{ op: 'add', path: '/spec', value }])

async function converge(spec) {
  await setSpec(spec)
  return ns.settled(DaprInstance, NAME)
}

function failure(message, kind = DaprInstance, name = NAME) {
  return eventually(async () => {
    const resource = await ns.get(kind, name)
    const observedGeneration = resource.metadata.generation
    expect([resource.status?.phase, conditionOf(resource, 'Reconciled')]).toMatchObject([
      'Error',
      { status: 'False', reason: 'Failure', observedGeneration, message: expect.stringMatching(message) },
    ])
  })
}

/** A reconcile that repairs something has certainly had its render, and has looked at every other child. */
async function repair() {
  const before = Date.now()
  await ns.delete(Topic, 'facts')
  await ns.until(Topic, 'facts')
  await eventually(() => expect(writes(before)).toContain('patch topics/facts'))
}

/** All that a reconcile must never lose. */
async function currentTrust() {
  return {
    bundle: (await ns.get(Secret, BUNDLE)).data,
    key: (await ns.get(Secret, 'made-up')).data.key,
    injector: (await ns.get(Webhooks, 'injector')).webhooks[0].clientConfig,
    conversion: (await ns.get(Crd, TOPICS)).spec.conversion,
  }
}

function diff(values) {
  const { apiVersion, kind } = DaprInstance
  const input = JSON.stringify({ apiVersion, kind, metadata: { name: NAME }, spec: { chart, values } })
  const flags = ['--kubeconfig', cluster.kubeconfig, '--namespace=dapr', '--dapr-namespace=dapr']
  return keelson(['diff', '-', ...flags], { input, env: helm.env })
}

it("is previewed whole, though the cluster lacks the chart's kinds", async () => {
  const { code, stdout, stderr } = await diff({ generate: true })
  expect(code, stderr).toBe(1)
  for (const name of [`CustomResourceDefinition ${TOPICS}`, 'Topic dapr/facts', 'StatefulSet dapr/placement'])
    expect(stdout).toContain(`+++ ${name} (created)`)
  expect(await ns.get(Crd, TOPICS)).toBeUndefined()
})

it("installs the CRDs and then the rest, with the cluster's capabilities and lookup", async () => {
  await ns.create(DaprInstance, { metadata: { name: NAME }, spec: { chart, values: { generate: true } } })
  const { metadata, status } = await ns.settled(DaprInstance, NAME)
  expect(metadata.finalizers).toEqual(['instance.operator.dapr.io/finalizer'])
  expect(status).toMatchObject({
    phase: 'Ready',
    chart: { repo: chart.repo, name: 'dapr', version: '1.0.0' },
    conditions: [
      { type: 'Ready', reason: 'Ready', message: '2/2 workloads ready' },
      { type: 'Reconciled', status: 'True', reason: 'Ready' },
    ],
  })
  const { gitVersion } = await cluster.client.transport.json({ method: 'GET', path: '/version' })
  expect(await ns.get(Topic, 'facts')).toMatchObject({
    metadata: {
      labels: { 'helm.operator.dapr.io/release.name': NAME, 'helm.operator.dapr.io/release.version': '1.0.0' },
    },
    spec: { kubernetes: gitVersion, namespaceUid: (await ns.get(kinds.Namespace, 'dapr')).metadata.uid },
  })
  expect(cluster.operatorLog().filter(({ level }) => ['warn', 'error'].includes(level))).toEqual([])

  // What Dapr's pods would write.
  const caBundle = btoa((await cluster.connection.credentials()).tls.ca)
  await ns.edit(Secret, BUNDLE, { data: encodeData({ 'ca.crt': 'root', 'issuer.key': 'key' }) })
  await ns.edit(Crd, TOPICS, { spec: { conversion: { webhook: { clientConfig: { caBundle } } } } })
  trust = await currentTrust()
  expect(trust.conversion.webhook.clientConfig.service.namespace).toBe('dapr')
  expect(trust.injector.caBundle).toBe(trust.key)
})

it('has a change of values previewed, with its keys left as they are', async () => {
  const { code, stdout, stderr } = await diff({ generate: true, ha: true })
  expect(code, stderr).toBe(1)
  expect(stdout).toContain('placement would be deleted and made again, since a change of spec.volumeClaimTemplates')
  expect(stdout).not.toMatch(/\*\*\* \(after\)|^[-+].*caBundle|sentry would restart/m)
})

it('repairs children of every kind, with no process, no download and no other write', async () => {
  const [runs, requests, before] = [helm.runs().length, charts.requests.length, Date.now()]
  await ns.delete(PriorityClass, 'retired')
  await ns.until(PriorityClass, 'retired')
  await ns.edit(PodDisruptionBudget, 'retired', { spec: { maxUnavailable: 5 } })
  await ns.until(PodDisruptionBudget, 'retired', { spec: { maxUnavailable: 1 } })
  await eventually(() => expect(writes(before).at(-1)).toMatch(/^create events/))
  await repair()
  expect(writes(before)).toEqual([
    'patch priorityclasses/retired',
    'patch poddisruptionbudgets/retired',
    expect.stringMatching(/^create events/),
    'patch topics/facts',
  ])
  expect([helm.runs().length, charts.requests.length]).toEqual([runs, requests])
})

it('stays on the version that it first found, and writes and downloads nothing after a restart', async () => {
  charts.publish('2.0.0')
  const [requests, before] = [charts.requests.length, Date.now()]
  await cluster.killOperator()
  await repair()
  expect([writes(before), charts.requests.length]).toEqual([['patch topics/facts'], requests])
  const { status } = await converge({ chart, values: { generate: true, logLevel: 'warn' } })
  expect([status.chart.version, await currentTrust()]).toEqual(['1.0.0', trust])
  expect(decodeData((await ns.get(Secret, 'made-up')).data).level).toBe('warn')
})

it('names the workload that is not ready', async () => {
  const state = (value) => ({ metadata: { annotations: { 'sandbox.keelson.dev/state': value } } })
  await ns.patch(kinds.Pod, 'placement-0', state('Running'))
  const { status } = await ns.settled(DaprInstance, NAME, 'False')
  expect([status.phase, conditionOf({ status })]).toMatchObject([
    'InProgress',
    { reason: 'InProgress', message: 'StatefulSet placement has 0 of 1 pods ready and 1 up to date' },
  ])
  await ns.patch(kinds.Pod, 'placement-0', state(null))
  await ns.settled(DaprInstance, NAME)
})

it('touches nothing while the chart, the login or the values are bad', async () => {
  const before = Date.now()
  const next = { ...chart, version: '2.0.0' }
  await ns.create(Secret, { metadata: { name: 'stale' }, stringData: { ...LOGIN, password: 'expired' } })
  const monitor = { apiVersion: 'monitoring.coreos.com/v1', kind: 'PodMonitor', metadata: { name: 'x' } }
  for (const [spec, message] of [
    [{ chart: { repo: `${charts.url}/nowhere` } }, /404.*Check repo, name and version/],
    [{ chart: { ...next, secret: 'stale' } }, /401.*Check the username and password/],
    [{ chart, values: { refuse: true } }, /refuse must not be set/],
    [{ chart, values: { extra: [monitor] } }, /does not serve PodMonitor .*Install its CRD/],
    [{ chart, values: { replicas: -1, ha: true } }, /Deployment sentry: .*must be greater than or equal to 0/],
  ]) {
    await setSpec(spec)
    await failure(message)
  }
  expect(writes(before).filter((write) => !/ (daprinstances|events)\//.test(write))).toEqual([])
})

it('upgrades, and prunes kinds that only an earlier process has rendered', async () => {
  await cluster.killOperator()
  const { metadata } = await converge({ chart: { ...chart, version: '2.0.0' }, values: { generate: true } })
  expect((await ns.get(Deployment, 'sentry')).spec.template.spec.containers[0].image).toBe('sentry:2.0.0')
  expect([await ns.get(PodDisruptionBudget, 'retired'), await ns.get(PriorityClass, 'retired')]).toEqual([
    undefined,
    undefined,
  ])
  expect(metadata.annotations['keelson.dev/child-kinds']).not.toContain('PriorityClass')
  expect(await currentTrust()).toEqual(trust)
})

it('rolls back, and replaces a StatefulSet whose claim templates change without losing a claim', async () => {
  const uidOf = async (kind, name) => (await ns.get(kind, name)).metadata.uid
  const [claim, set] = [await uidOf(PersistentVolumeClaim, 'data-placement-0'), await uidOf(StatefulSet, 'placement')]
  await converge({ chart: { ...chart, version: '1.0.0' }, values: { generate: true, ha: true } })
  await ns.until(PriorityClass, 'retired')
  expect(await ns.names(PersistentVolumeClaim)).toEqual(['data-placement-0', 'raft-placement-0'])
  expect(await uidOf(StatefulSet, 'placement')).not.toBe(set)
  expect([await uidOf(PersistentVolumeClaim, 'data-placement-0'), await currentTrust()]).toEqual([claim, trust])
})

it('takes a root certificate from the values, and keeps it and the generated keys when they are no longer rendered', async () => {
  await converge({ values: { ha: true, dapr_sentry: { tls: { root: { certPEM: 'mine' } } } } })
  trust.bundle['ca.crt'] = btoa('mine')
  await converge({ values: { ha: true } })
  const instance = await converge({ values: { ha: true, noSentry: true } })
  expect(await currentTrust()).toEqual(trust)
  expect(conditionOf(instance, 'Warning').message).toContain('Secret dapr-trust-bundle, Secret made-up')
  expect(instance.status.chart).toEqual({ repo: 'embedded', name: 'dapr', version: '1.0.0' })
})

it("gives a trust bundle's new ConfigMap the root that the Secret has", async () => {
  await converge({ values: { ha: true } })
  await ns.delete(ConfigMap, BUNDLE)
  await ns.until(ConfigMap, BUNDLE, { data: { 'ca.crt': 'mine' } })
})

it('follows a range of versions at an edit, and not at a restart', async () => {
  const { status } = await converge({ chart: { ...chart, version: '>=1.0.0' }, values: { ha: true } })
  expect(status.chart.version).toBe('2.0.0')
  charts.publish('2.1.0')
  await cluster.killOperator()
  await repair()
  expect((await ns.get(Topic, 'facts')).spec.version).toBe('2.0.0')
  expect(
    (await converge({ chart: { ...chart, version: '>=1.0.0' }, values: { ha: true, text: 'x' } })).status.chart.version,
  ).toBe('2.1.0')
})

it("gives no account in Dapr's namespace a role that the chart meant for another (I2)", async () => {
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'edit' }
  const subjects = [{ kind: 'ServiceAccount', name: 'default' }]
  const binding = (name, namespace) => kinds.make(kinds.RoleBinding, { name, namespace }, { roleRef, subjects })
  const { spec } = await ns.get(DaprInstance, NAME)
  await converge({ ...spec, values: { ...spec.values, extra: [binding('reader', 'dapr')] } })
  expect((await ns.get(kinds.RoleBinding, 'reader')).subjects).toHaveLength(1)
  await converge({ ...spec, values: { ...spec.values, extra: [binding('reader', 'default')] } })
  expect((await ns.get(kinds.RoleBinding, 'reader')).subjects).toBeUndefined()
  await converge(spec)
})

it("leaves AKS's addition to a webhook's selector (I1)", async () => {
  const own = { key: 'skip', operator: 'DoesNotExist' }
  const added = { key: 'control-plane', operator: 'NotIn', values: ['true'] }
  const webhook = {
    name: 'a.chart.test.keelson.dev',
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
    clientConfig: { service: { namespace: 'dapr', name: 'a' } },
    namespaceSelector: { matchExpressions: [own] },
  }
  const { spec } = await ns.get(DaprInstance, NAME)
  const values = { ...spec.values, extra: [kinds.make(Webhooks, { name: 'selective' }, { webhooks: [webhook] })] }
  await converge({ ...spec, values })
  await ns.patch(
    Webhooks,
    'selective',
    [{ op: 'add', path: '/webhooks/0/namespaceSelector/matchExpressions/-', value: added }],
    { fieldManager: 'admissionsenforcer' },
  )
  await converge({ ...spec, values: { ...values, unused: 1 } })
  expect((await ns.get(Webhooks, 'selective')).webhooks[0].namespaceSelector.matchExpressions).toEqual([own, added])
  await converge(spec)
})

it('warns before the root certificate ends', async () => {
  const { data } = await ns.get(Secret, BUNDLE)
  const { cert } = await createCa({ commonName: 'root', days: 20 })
  await ns.edit(Secret, BUNDLE, { data: encodeData({ 'issuer.crt': cert }) })
  const { status } = await ns.until(DaprInstance, NAME, { status: { certificateExpiry: expect.any(String) } })
  expect(Math.round((Date.parse(status.certificateExpiry) - Date.now()) / 86_400_000)).toBe(20)
  expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Warning', reason: 'CertificateExpiring' }))
  await ns.edit(Secret, BUNDLE, { data: { 'issuer.crt': data['issuer.crt'] ?? null } })
})

it('makes a deleted CRD again, and then the object of its kind', async () => {
  const { uid } = (await ns.get(Topic, 'facts')).metadata
  await ns.delete(Crd, TOPICS)
  await eventually(async () => expect((await ns.until(Topic, 'facts')).metadata.uid).not.toBe(uid))
})

it('renders again when the cluster turns out to be OpenShift', async () => {
  await cluster.installKind(kinds.Route)
  await ns.until(Topic, 'facts', { spec: { hasRoutes: true } })
  await eventually(async () =>
    expect(conditionOf(await ns.get(DaprInstance, NAME), 'Reconciled').message).toContain('for OpenShift'),
  )
})

it("is deleted while its repository hangs, and leaves CRDs, users' resources and volumes", async () => {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }
  await converge({ values: { ha: true, extra: [kinds.make(PersistentVolumeClaim, { name: 'own' }, { spec })] } })
  await ns.create(Topic, { metadata: { name: 'orders' } })
  await setSpec({ chart: { repo: `${charts.url}/silent` } })
  await cluster.killOperator()
  await ns.delete(DaprInstance, NAME)
  for (const [kind, name] of [
    [DaprInstance, NAME],
    [Webhooks, 'injector'],
    [PriorityClass, 'retired'],
    [Deployment, 'sentry'],
    [StatefulSet, 'placement'],
    [Secret, BUNDLE],
  ])
    await ns.untilGone(kind, name)
  expect(await ns.names(Topic)).toContain('orders')
  const claims = await ns.list(PersistentVolumeClaim)
  expect(claims.map(({ metadata }) => [metadata.name, metadata.ownerReferences, metadata.deletionTimestamp])).toEqual(
    ['data-placement-0', 'own', 'raft-placement-0'].map((name) => [name, undefined, undefined]),
  )
})

it('refuses another name or namespace, and does nothing for a DaprCruiseControl', async () => {
  const elsewhere = await cluster.namespace()
  await ns.create(DaprCruiseControl, { metadata: { name: 'idle' } })
  for (const [scope, kind, name] of [
    [ns, DaprInstance, 'second'],
    [elsewhere, DaprInstance, NAME],
    [ns, DaprControlPlane, 'second'],
  ]) {
    await scope.create(kind, { metadata: { name } })
    const resource = await scope.settled(kind, name, 'False')
    expect([resource.status.phase, conditionOf(resource, 'Reconciled').reason, resource.metadata.finalizers]).toEqual([
      'Error',
      'UnsupportedConfiguration',
      undefined,
    ])
  }
  await ns.settled(DaprCruiseControl, 'idle')
})

it("serves a DaprControlPlane through a DaprInstance, which takes over the Go operator's objects and no others", async () => {
  const name = 'dapr-control-plane'
  await ns.create(ConfigMap, { metadata: { name: 'taken' }, data: { by: 'somebody' } })
  const extra = [kinds.make(ConfigMap, { name: 'taken' }, { data: { by: 'chart' } })]
  const finalizers = ['controlplane.operator.dapr.io/finalizer']
  await ns.create(DaprControlPlane, { metadata: { name, finalizers }, spec: { values: { extra, text: null } } })
  await failure(/ConfigMap taken: it exists already/, DaprControlPlane, name)
  expect(await ns.get(Deployment, 'sentry')).toBeUndefined()

  const labels = { 'helm.operator.dapr.io/release.name': NAME, 'helm.operator.dapr.io/release.namespace': 'dapr' }
  await ns.patch(ConfigMap, 'taken', { metadata: { labels } })
  expect((await ns.settled(DaprControlPlane, name)).status).toMatchObject({
    phase: 'Ready',
    chart: { version: '1.0.0' },
  })
  expect((await ns.get(ConfigMap, 'taken')).data).toEqual({ by: 'chart' })
  await ns.delete(DaprControlPlane, name)
  await ns.untilGone(DaprInstance, NAME)
})
