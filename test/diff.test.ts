import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { applyPatch } from 'diff'
import { beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest'
import { impactOf } from '../src/inspect/preview/impact.ts'
import { kubeconfigOf } from '../src/kube/connection.ts'
import * as kinds from '../src/kube/kinds.ts'
import { isKind, keyOf } from '../src/kube/objects.ts'
import { parseYaml, toYaml } from '../src/kube/yaml.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { TelemetryStack } from '../src/operators/stack/api/telemetry-stack.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { collector, config } from './support/collectors.ts'
import { settledPods } from './support/predecessor.ts'
import { keelson, temporaryDir } from './support/process.ts'
import { faultProxy } from './support/proxy.ts'
import { renderCollector } from './support/render.ts'
import { alert, bucket, stack } from './support/stacks.ts'

const LISTED = [
  'telemetrystacks,lokistacks,alertingrules,otelcol,instrumentations,grafanas.grafana.integreatly.org',
  ...['grafanadatasources', 'grafanafolders', 'grafanadashboards'].map((name) => `${name}.grafana.integreatly.org`),
  'configmaps,secrets,serviceaccounts,services,deployments,statefulsets,daemonsets,pdb,networkpolicies,hpa',
  'clusterroles,clusterrolebindings',
].join()

let cluster, ns

const list = (items) => ({ apiVersion: 'v1', kind: 'List', items })
const apply = (...items) => ns.kubectl(['apply', '-f', '-'], list(items))
const command = (name, args, input) =>
  keelson([name, '--kubeconfig', cluster.kubeconfig, '-n', ns.name, ...args], { input })
const diff = (items, ...args) => command('diff', ['-', ...args], JSON.stringify(list(items)))
const isReady = () => eventually(async () => expect(await command('status', [])).toMatchObject({ code: 0 }))

async function snapshot() {
  const { items } = JSON.parse((await ns.kubectl(['get', LISTED, '-o', 'json'])).stdout)
  const own = items.filter(
    ({ metadata }) => metadata.namespace || metadata.annotations?.['keelson.dev/owner']?.includes(ns.name),
  )
  return new Map(own.map((object) => [`${object.kind} ${keyOf(object.metadata)}`, object]))
}

function impactsBetween(before, after) {
  const names = [...new Set([...before.keys(), ...after.keys()])]
  const impacts = names.map((name) => [name, impactOf({ before: before.get(name), after: after.get(name) })])
  return new Map(impacts.filter(([, impact]) => impact && impact.action !== 'relabelled'))
}

/** Runs diff, then `act`, and requires that each object and each workload's pods then fare as it has said. */
async function expectPrediction(predict, act) {
  const [pods, before] = [await settledPods(ns), await snapshot()]
  const { code, stdout, stderr } = await predict()
  expect(code, stderr).toBe(1)
  expect(impactsBetween(before, await snapshot())).toEqual(new Map())
  // Stacks read each other's buckets, so another test's stack is previewed too, with whatever it still has to do.
  const isOwn = ([, name]) => name.includes(ns.name)
  const predicted = [...stdout.matchAll(/^--- .*\n\+\+\+ (.*) \((\w+)\)\n(?:[-+ @].*\n)+/gm)].filter(isOwn)

  await act()
  await isReady()
  const actual = await eventually(async () => {
    const impacts = impactsBetween(before, await snapshot())
    expect(Object.fromEntries([...impacts].map(([name, { action }]) => [name, action]))).toEqual(
      Object.fromEntries(predicted.map(([, name, action]) => [name, action])),
    )
    return impacts
  })
  for (const [patch, name] of predicted.filter(([, , action]) => action === 'changed' || action === 'replaced'))
    expect(applyPatch(toYaml(actual.get(name).before), patch)).toBe(toYaml(actual.get(name).after))

  const now = await settledPods(ns)
  const workloads = [...before.values()].filter(({ spec }) => spec?.template?.spec?.containers)
  const disturbed = workloads.filter(({ metadata }) =>
    Object.entries(pods).some(([pod, uid]) => isPodOf(metadata.name, pod) && now[pod] !== uid),
  )
  const warned = [...stdout.matchAll(/^\w+ (\S+)\/(\S+) would (?:restart|stop) /gm)]
    .filter(isOwn)
    .map(([, , name]) => name)
  expect(warned.sort()).toEqual(disturbed.map(({ metadata }) => metadata.name).sort())
  return stdout
}

const isPodOf = (workload, pod) => new RegExp(`^${workload}-(\\d+|\\w{5}|\\w{6,10}-\\w{5})$`).test(pod)

async function expectToPredict(...items) {
  const stdout = await expectPrediction(
    () => diff(items),
    () => apply(...items),
  )
  expect(await diff(items)).toMatchObject({ code: 0, stdout: '' })
  return stdout
}

beforeAll(async () => {
  cluster = await connectCluster()
})

describe('a stack', () => {
  const shop = (spec) => ({
    apiVersion: TelemetryStack.apiVersion,
    kind: TelemetryStack.kind,
    metadata: { name: 'shop' },
    spec: { size: '1x.demo', storageClassName: 'plain', storage: { secret: { name: 'bucket', type: 's3' } }, ...spec },
  })

  beforeAll(async () => {
    ns = await cluster.namespace()
    await ns.until(kinds.ServiceAccount, 'default')
    await ns.until(kinds.ConfigMap, 'kube-root-ca.crt')
    await apply(collector())
    await isReady()
  })

  it('is created, down to its grandchildren, and no Secret value is shown', async () => {
    const stdout = await expectToPredict(shop({ agent: { enabled: true } }), bucket({ access_key_secret: 'pear-tree' }))
    expect(stdout).toMatch(/\+\+\+ DaemonSet .* \(created\)/)
    expect(stdout).toContain('+  access_key_secret: "***"')
    expect(stdout).not.toMatch(new RegExp(`pear-tree|${btoa('pear-tree')}`))
  })

  it('restarts what reads a changed Secret, though only the Secret is given', async () => {
    const stdout = await expectToPredict(bucket({ access_key_secret: 'plum-tree' }))
    expect(stdout).toMatch(/- {2}access_key_secret: "\*\*\* \(before\)"\n\+ {2}access_key_secret: "\*\*\* \(after\)"/)
    expect(stdout).toMatch(/StatefulSet .*-ingester would restart \(1 pod\)/)
  })

  it("restarts a Grafana for another part's plugin", async () => {
    const dashboard = { spec: { plugins: [{ name: 'clock', version: '1.0.0' }] } }
    const { stdout } = await diff([shop({ agent: { enabled: true }, dashboard })])
    expect(stdout).toMatch(/Deployment \S+grafana-deployment would restart/)
  })

  it('loses all that a part had, when a field is taken out of the file', async () => {
    const stdout = await expectToPredict(shop({ collector: { spec: { replicas: 2 } } }))
    expect(stdout).toMatch(/\+\+\+ ClusterRole .* \(deleted\)/)
    expect(stdout).toMatch(/DaemonSet .* would stop \(3 pods\)\nNo workload would restart/)
  })
})

describe('one resource', () => {
  beforeEach(async () => {
    ns = await cluster.namespace()
  })

  it('has a workload replaced whose immutable field changes', async () => {
    const stateful = (podManagementPolicy) => collector({ mode: 'statefulset', podManagementPolicy })
    await apply(stateful('Parallel'))
    await isReady()
    expect(await expectToPredict(stateful('OrderedReady'))).toMatch(
      /edge-collector would be deleted and made again, since a change of spec.podManagementPolicy is refused as immutable/,
    )
  })

  it('has a volume grown, and no pod restarted', async () => {
    await ns.create(kinds.StorageClass, {
      metadata: { name: ns.name },
      provisioner: 'example.test',
      allowVolumeExpansion: true,
    })
    const sized = (storage) => {
      const spec = { storageClassName: ns.name, accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } }
      return collector({ mode: 'statefulset', volumeClaimTemplates: [{ metadata: { name: 'queue' }, spec }] })
    }
    await apply(sized('1Gi'))
    await isReady()
    await ns.kubectl(['rollout', 'restart', 'statefulset/edge-collector'])
    await ns.kubectl(['rollout', 'status', 'statefulset/edge-collector'])
    const { stdout } = await diff([sized('2Gi')])
    expect(stdout).toMatch(/since a change of spec.volumeClaimTemplates is refused.*No workload would restart/s)
    expect((await ns.list(kinds.PersistentVolumeClaim))[0].spec.resources.requests.storage).toBe('1Gi')
  })

  it('has a hand edit undone that stands in the way of a change', async () => {
    const probed = (more) => collector({ config: config({ extensions: { health_check: {} } }), ...more })
    await apply(probed({ managementState: 'managed' }))
    await isReady()
    await apply(probed({ managementState: 'unmanaged' }))
    await ns.suspended(Collector, 'edge')
    const at = '/spec/template/spec/containers/0/livenessProbe'
    await ns.edit(kinds.Deployment, 'edge-collector', [{ op: 'replace', path: at, value: { tcpSocket: { port: 1 } } }])
    expect(await expectToPredict(probed({ managementState: 'managed' }))).toMatch(/^- +tcpSocket:$/m)
  })

  it("leaves out what another namespace's stack has to do anyway", async () => {
    const other = await cluster.namespace()
    await other.create(kinds.Secret, bucket())
    await other.create(LokiStack, stack())
    await other.settled(LokiStack, 'logs')
    await apply(bucket())
    // Under this setting every stack has a restart due.
    const { code, stdout } = await diff([stack(), alert('jammed')], '--loki-image=example.test/loki:3.7.4')
    expect([code, stdout]).toEqual([1, expect.stringContaining(`${ns.name}/logs-ingester (created)`)])
    expect(stdout).not.toContain(other.name)
  })

  it("is not ended by a conflict in another namespace's stack, and is by one in its own", async () => {
    const other = await cluster.namespace()
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': ns.name } }
    await other.create(kinds.Secret, bucket())
    await other.create(LokiStack, stack({ rules: { enabled: true, selector: {}, namespaceSelector } }))
    await apply(bucket(), stack())
    await Promise.all([ns, other].map((home) => home.settled(LokiStack, 'logs')))
    const [proxy, dir] = [await faultProxy(cluster.connection), temporaryDir()]
    onTestFinished(() => Promise.all([proxy.close(), dir.remove()]))
    await proxy.open()
    const kubeconfig = join(dir.path, 'kubeconfig')
    writeFileSync(kubeconfig, await kubeconfigOf(proxy.connection))
    const diffWithConflictsIn = ({ name }) => {
      proxy.intercept = ({ pathname }, response, { method }) =>
        method !== 'GET' &&
        pathname.includes(`/namespaces/${name}/statefulsets`) &&
        response.writeHead(409).end(JSON.stringify({ message: 'it has been modified' }))
      const args = ['--kubeconfig', kubeconfig, '-n', ns.name, '--loki-image=example.test/loki:3.7.4']
      return keelson(['diff', '-', ...args], { input: JSON.stringify(list([stack(), alert('jammed')])) })
    }

    const { code, stdout, stderr } = await diffWithConflictsIn(other)
    expect([code, stdout], stderr).toEqual([1, expect.stringContaining(`${ns.name}/logs-ingester (changed)`)])
    expect(stderr).toContain(`LokiStack ${other.name}/logs is changing, so it may be left out`)
    expect(await diffWithConflictsIn(ns)).toMatchObject({ code: 2, stderr: expect.stringContaining('been modified') })
  })

  it('shows what a rule does to the stack that picks it up', async () => {
    await apply(bucket(), stack({ rules: { enabled: true, selector: {} } }))
    await isReady()
    const { code, stdout } = await diff([alert('jammed')])
    expect([code, stdout]).toEqual([1, expect.stringMatching(/\+\+\+ ConfigMap \S+logs-rules.*^\+ [^\n]*Jammed/ms)])
  })

  it('exits with 2 for what would be refused or would fail, and changes nothing', async () => {
    await apply(collector())
    const slip = { ...bucket({ access_key_secret: 'pear-tree' }), metadata: { name: 'other' } }
    await apply(slip)
    const { code, stderr } = await diff([collector({ mode: 'daemonset' }), stack(), { ...slip, stringdata: {} }])
    expect(stderr).toMatch(/^stdin:1: error: OpenTelemetryCollector edge: would be refused: .*spec.mode/m)
    expect(stderr).toMatch(/^stdin:1: error: LokiStack logs: .*there is no Secret named "bucket"/m)
    expect(stderr).toMatch(/^stdin:1: error: Secret other: would be refused: .*unknown field "stringdata"/m)
    expect(stderr).not.toMatch(new RegExp(`pear-tree|${btoa('pear-tree')}`))
    expect([code, await ns.names(LokiStack)]).toEqual([2, []])
  })

  it('follows a server-side apply, whose conflicts it refuses and whose values it does not repeat', async () => {
    await apply(bucket())
    const changed = bucket({ bucketnames: 'other' })
    const encoded = { ...changed, stringData: undefined, data: { bucketnames: btoa('other') } }
    await ns.patch(kinds.Secret, 'bucket', { data: { bucketnames: btoa('theirs') } })
    expect(await diff([encoded], '--server-side')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('conflict'),
    })
    expect((await diff([encoded], '--server-side', '--force-conflicts')).code).toBe(1)
    for (const flags of [[], ['--server-side']]) {
      const { code, stderr } = await diff([bucket({ pin: 738291 })], ...flags)
      expect([code, stderr]).toEqual([2, expect.not.stringContaining('738291')])
    }
  })

  it('takes no input for an error, and not for no change', async () => {
    expect(await command('diff', ['-'], '')).toMatchObject({ code: 2, stderr: 'error: found no object in -\n' })
  })

  it('works for a user who may only read one namespace, as status does', async () => {
    await apply(collector({ resources: { limits: { cpu: 0.5 } } }))
    await isReady()
    const rules = [
      {
        apiGroups: ['', 'apps', 'autoscaling', 'policy', 'networking.k8s.io', 'opentelemetry.io'],
        resources: ['*'],
        verbs: ['get', 'list'],
      },
    ]
    await ns.create(kinds.Role, { metadata: { name: 'reader' }, rules })
    await ns.kubectl(['create', 'serviceaccount', 'reader'])
    await ns.kubectl(['create', 'rolebinding', 'reader', '--role=reader', `--serviceaccount=${ns.name}:reader`])
    const admin = parseYaml(readFileSync(cluster.kubeconfig, 'utf8'))
    const user = { token: (await ns.kubectl(['create', 'token', 'reader'])).stdout.trim() }
    const kubeconfig = join(cluster.dir, ns.name)
    writeFileSync(kubeconfig, toYaml({ ...admin, users: [{ ...admin.users[0], user }] }))

    const scaled = collector({ resources: { limits: { cpu: 0.5 } }, replicas: 2 })
    await eventually(async () =>
      expect(await diff([scaled], '--kubeconfig', kubeconfig)).toMatchObject({
        code: 1,
        stdout: expect.stringMatching(/Objects: 2 changed.\nNo workload would restart/),
        stderr: expect.stringContaining('you may not write deployments'),
      }),
    )
    expect(await command('status', ['--kubeconfig', kubeconfig])).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/you may not list .*lokistacks/),
    })
  })

  it('takes a namespace that the files make, and an older version', async () => {
    const name = `${ns.name}-new`
    const older = {
      apiVersion: 'opentelemetry.io/v1alpha1',
      kind: Collector.kind,
      metadata: { name: 'edge', namespace: name },
      spec: { config: toYaml(config()) },
    }
    expect((await diff([older])).stderr).toContain(`there is no namespace ${name}`)
    const { code, stdout } = await diff([{ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, older])
    expect([code, stdout]).toEqual([1, expect.stringContaining(`+++ Deployment ${name}/edge-collector (created)`)])
  })

  it('previews an upgrade with no file, by the settings of the installation unless others are given', async () => {
    await apply(collector())
    await isReady()
    expect(await command('diff', [])).toMatchObject({ code: 0, stdout: '' })

    const flags = [`--installation=${ns.name}`, '--operators=opentelemetry', '--no-crds', '-o', 'json']
    const { stdout } = await keelson(['manifests', '-n', ns.name, ...flags, '--', '--collector-image=next.test/otel:2'])
    const deployment = JSON.parse(stdout).items.find((object) => isKind(kinds.Deployment, object))
    await apply({ ...deployment, spec: { ...deployment.spec, replicas: 0 } })
    const upgraded = async (...more) =>
      (await command('diff', [`--settings-from=${ns.name}/${ns.name}`, ...more])).stdout
    expect(await upgraded()).toMatch(/^\+ +image: next.test\/otel:2$.*edge-collector would restart/ms)
    expect(await upgraded('--collector-image=next.test/otel:3')).toContain('image: next.test/otel:3')
  })

  it('finds no difference in what kubectl create has made from the same file (R16)', async () => {
    await ns.kubectl(['create', '-f', '-'], list([collector(), bucket()]))
    await isReady()
    expect(await diff([collector(), bucket()])).toMatchObject({ code: 0, stdout: '' })
  })

  it('previews a takeover, and then the release that drops what only the old operator had set', async () => {
    const { metadata } = await ns.create(Collector, collector({ managementState: 'unmanaged' }))
    const ownerReferences = [
      { ...collector(), metadata: undefined, spec: undefined, name: 'edge', uid: metadata.uid, controller: true },
    ]
    const { child, container } = await renderCollector({}, { metadata: { namespace: ns.name } })
    container.env.push({ name: 'ONLY_THEIRS', value: '1' })
    const theirs = ['ServiceAccount', 'ConfigMap', 'Deployment'].map((kind) => child(kind))
    for (const object of theirs) object.metadata.ownerReferences = ownerReferences
    await ns.kubectl(['create', '--field-manager=manager', '-f', '-'], list(theirs))

    const managed = collector({ managementState: 'managed' })
    expect(await expectToPredict(managed)).toMatch(
      /3 changed only in the operator's own labels and annotations.\nNo workload would restart/,
    )
    const released = { ...managed, metadata: { name: 'edge', annotations: { 'keelson.dev/release': 'true' } } }
    expect(await expectToPredict(released)).toMatch(/^- +- name: ONLY_THEIRS$/m)
  })
})
