import { beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest'
import { PersistentVolume, PersistentVolumeClaim, Pod, Secret } from '../src/kube/kinds.ts'
import { GrafanaDashboard } from '../src/operators/grafana/api/dashboards.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { TelemetryStack } from '../src/operators/stack/api/telemetry-stack.ts'
import { connectCluster, eventually, jsonLines } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { keelson, launchKeelson } from './support/process.ts'
import { bucket, stack } from './support/stacks.ts'

const STATE = 'sandbox.keelson.dev/state'
const ZONE = 'topology.kubernetes.io/zone'

let cluster, ns

const flags = () => ['status', '--kubeconfig', cluster.kubeconfig, '-n', ns.name]
const status = (...args) => keelson([...flags(), ...args])

/** Waits until the tree has these lines one after another, whatever their depth. */
function shows(...lines) {
  const pattern = new RegExp(lines.map((line) => line.source).join('.*\\n[ │├└─]*'))
  return eventually(async () => {
    const { code, stdout } = await status()
    expect([code, stdout]).toEqual([1, expect.stringMatching(pattern)])
    return stdout
  })
}

beforeAll(async () => {
  cluster = await connectCluster()
})

describe('a stack', () => {
  const override = (spec) => ns.patch(TelemetryStack, 'shop', { spec })
  const isReady = () => eventually(async () => expect((await status()).code).toBe(0))

  beforeAll(async () => {
    ns = await cluster.namespace()
    await ns.create(Secret, bucket())
    const spec = { size: '1x.demo', storageClassName: 'plain', storage: { secret: { name: 'bucket', type: 's3' } } }
    await ns.create(TelemetryStack, { metadata: { name: 'shop' }, spec })
  })
  beforeEach(isReady)

  it('is one tree, with what is healthy folded unless asked for', async () => {
    const { stdout, stderr } = await status()
    expect(stdout).toMatch(new RegExp(`^✓ TelemetryStack ${ns.name}/shop: ready\\n(?:(?:[├└]─ ✓|│  └─ !) .*\\n)+$`))
    expect([stdout, stderr]).toEqual([expect.stringMatching(/✓ LokiStack shop.*: ready \(6 workloads\)/), ''])
    expect((await status('--expand')).stdout).toMatch(/│ {2}├─ ✓ Deployment .*: 1\/1 pods ready\n│ {2}│ {2}└─ ✓ Pod /)
  })

  it('names a key that its Secret lacks', async () => {
    await ns.patch(Secret, 'bucket', { data: { bucketnames: null } })
    await shows(/✗ LokiStack .*the Secret "bucket" has no value for bucketnames/, /→ .*kubectl .* edit secret\/bucket/)
    await ns.patch(Secret, 'bucket', { stringData: { bucketnames: 'logs' } })
  })

  it.each([
    ['ImagePullBackOff', /the image docker.io\/grafana\/loki:\S+ cannot be pulled/, /→ Check the image's name/],
    [
      'CrashLoopBackOff',
      /container loki-querier is in a crash loop.*code 1/,
      /→ .* logs pod\/\S+ -c loki-querier --previous/,
    ],
  ])('follows %s down to the pod', async (state, cause, next) => {
    const pod = (await ns.names(Pod)).find((name) => name.includes('querier'))
    await ns.patch(Pod, pod, { metadata: { annotations: { [STATE]: state } } })
    const tree = await shows(
      /✗ Deployment .*querier: 0\/1 pods ready/,
      new RegExp(`✗ Pod ${pod}: ${cause.source}`),
      next,
      /✓ 5 other workloads: ready/,
    )
    expect(tree).toMatch(/^✗ TelemetryStack .*: 1 of \d+ parts not ready\n/)
    await ns.patch(Pod, pod, { metadata: { annotations: { [STATE]: null } } })
  })

  it('names the zone in which there is no node', async () => {
    await override({ collector: { spec: { nodeSelector: { [ZONE]: 'zone-d' } } } })
    await shows(/… Pod .*no node that takes pods has topology.kubernetes.io\/zone=zone-d/, /→ Add or label such a node/)
    await override({ collector: null })
  })

  it('gives the reason for which Grafana has rejected a dashboard', async () => {
    const { spec } = (await ns.list(GrafanaDashboard))[0]
    const json = JSON.stringify({ title: 'Tagged', tags: ['x'.repeat(51)] })
    await ns.create(GrafanaDashboard, {
      metadata: { name: 'tagged' },
      spec: { instanceSelector: spec.instanceSelector, json },
    })
    await shows(
      /✗ GrafanaDashboard .*tagged: failed in 1 of 1 instances.*tag too long/,
      /→ Correct what Grafana objects to/,
    )
  })
})

describe('a claim', () => {
  const claim = (spec) => ({
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, ...spec },
  })
  const mounting = collector({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] })

  beforeEach(async () => {
    ns = await cluster.namespace()
  })

  it('is named if it is not bound', async () => {
    await ns.create(PersistentVolumeClaim, claim({ volumeName: 'gone' }))
    await ns.create(Collector, mounting)
    await shows(
      /… Pod .*: its PersistentVolumeClaim data is not bound: it asks for the volume gone/,
      /→ Make that volume/,
    )
  })

  it('is named if its volume is in a zone without nodes', async () => {
    const required = { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: ['zone-d'] }] }] }
    const { accessModes, resources } = claim().spec
    const spec = { accessModes, capacity: resources.requests, local: { path: '/data' }, nodeAffinity: { required } }
    await ns.create(PersistentVolume, { metadata: { name: ns.name }, spec })
    await ns.create(PersistentVolumeClaim, claim({ volumeName: ns.name }))
    await ns.create(Collector, mounting)
    await shows(
      /… Pod .*the volume of its PersistentVolumeClaim data needs a node with .*zone in \(zone-d\)/,
      /→ Bring back a node/,
    )
  })
})

describe('the command', () => {
  beforeAll(async () => {
    ns = await cluster.namespace()
    await ns.create(Collector, collector({}, { name: 'fine' }))
    const stuck = { replicas: 3, nodeSelector: { disk: 'none' }, args: { config: 'x' } }
    await ns.create(Collector, collector(stuck, { name: 'stuck' }))
    await ns.create(LokiStack, stack())
  })

  it('exits with 0 for what is ready, whatever else is not', async () => {
    const stdout = `✓ OpenTelemetryCollector ${ns.name}/fine: ready (1 workload)\n`
    await eventually(async () => expect(await status('otelcol/fine')).toEqual({ code: 0, stdout, stderr: '' }))
  })

  it('shows warnings, and pods with one trouble on one line', async () => {
    await shows(/stuck: its pods/, /! spec.args.config/, /… Deployment/, /… Pod stuck-\S+ and 2 more: .*disk=none/)
    await shows(/✗ LokiStack .*there is no Secret named "bucket"/, /→ Create the Secret bucket in the same namespace/)
  })

  it('gives programs each cause by name', async () => {
    const { stdout } = await status('otelcol', '-o', 'json')
    const pod = { cause: 'NoMatchingNode', next: expect.any(String) }
    expect(JSON.parse(stdout)).toMatchObject({
      ready: false,
      operators: [],
      resources: [{ name: 'fine' }, { name: 'stuck', state: 'waiting', children: [{ children: [pod, pod, pod] }] }],
    })
  })

  it('tells a missing resource from an unknown kind', async () => {
    expect([(await status('otelcol/absent')).code, (await status('pods')).code]).toEqual([1, 2])
  })

  it('has colours only where they are wanted', async () => {
    const { NO_COLOR: _, FORCE_COLOR: __, ...env } = process.env
    const coloured = async (more) => (await keelson(flags(), { env: { ...env, ...more } })).stdout.includes('\u001b[')
    expect([await coloured({}), await coloured({ FORCE_COLOR: '1' })]).toEqual([false, true])
  })

  it('watches until it is interrupted, and exits by the last state', async () => {
    const watching = launchKeelson([...flags(), 'otelcol/stuck', '--watch', '-o', 'json'])
    onTestFinished(() => watching.child.kill())
    const latest = () => jsonLines(watching.stdout).at(-1)
    await eventually(() => expect(latest()).toMatchObject({ ready: false }))
    await ns.patch(Collector, 'stuck', { spec: { nodeSelector: null, replicas: 0 } })
    await eventually(() => expect(latest()).toMatchObject({ ready: true }))
    watching.child.kill('SIGINT')
    expect((await watching.ended).code).toBe(0)
  })
})
