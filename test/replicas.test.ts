// Several operators on one cluster: replicas, shards, and the operator that we replace. The sandbox has none of its own.
import { X509Certificate } from 'node:crypto'
import { once } from 'node:events'
import net from 'node:net'
import { join } from 'node:path'
import tls from 'node:tls'
import getPort from 'get-port'
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest'
import { webhookConfigurations } from '../src/install/installation.ts'
import { pause } from '../src/kube/backoff.ts'
import {
  CustomResourceDefinition,
  Deployment,
  Lease,
  make,
  Secret,
  ValidatingWebhookConfiguration,
} from '../src/kube/kinds.ts'
import { readManifests } from '../src/kube/manifests.ts'
import { decodeData } from '../src/kube/secrets.ts'
import { EXPIRY_GAUGE } from '../src/operators/dapr/instance/expiry.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { openTelemetry } from '../src/operators/opentelemetry/operator.ts'
import { issueCertificate } from '../src/runtime/certificates/pki.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { keelson, ROOT } from './support/process.ts'
import { startReplica } from './support/replicas.ts'
import { startSandbox } from './support/sandbox.ts'

const QUICK = [
  '--leader-elect-lease-duration=4s',
  '--leader-elect-renew-deadline=2500ms',
  '--leader-elect-retry-period=300ms',
]
const CRD = { name: 'opentelemetrycollectors.opentelemetry.io' }

let sandbox, cluster, ns

const replica = (...flags) => startReplica(cluster, ns.name, [`--watch-namespace=${ns.name}`, ...flags])
const edge = (name, metadata) => ns.create(Collector, collector({ replicas: 0 }, { name, ...metadata }))

async function leaderAndStandby(...flags) {
  const both = await Promise.all([replica(...flags), replica(...flags)])
  await Promise.all(both.map((one) => one.untilSaid('starting')))
  await eventually(() => expect(both.flatMap((one) => one.said('controller started'))).not.toEqual([]))
  return both[0].said('became the leader').length > 0 ? both : both.reverse()
}

/** Calls `action` again and again, until the function that it returns is called. */
function keepOn(action) {
  const stop = new AbortController()
  const running = (async () => {
    for (let round = 0; !stop.signal.aborted; round++) await Promise.all([action(round), pause(40, stop.signal)])
  })()
  running.catch(() => {})
  onTestFinished(() => stop.abort())
  return () => {
    stop.abort()
    return running
  }
}

/** Registers our webhooks at a stand-in for their Service, which takes the ports in turn. */
async function registerWebhooks(ports) {
  let next = 0
  const service = net.createServer((socket) => {
    const backend = net.connect(ports[next++ % ports.length], '127.0.0.1')
    for (const end of [socket, backend]) end.on('error', () => [socket, backend].map((either) => either.destroy()))
    socket.pipe(backend).pipe(socket)
  })
  await once(service.listen(0, '127.0.0.1'), 'listening')
  const controllers = openTelemetry.controllers(openTelemetry.settings.parse({}))
  for (const configuration of webhookConfigurations(controllers, {
    url: `https://127.0.0.1:${service.address().port}`,
  })) {
    const kind = await cluster.client.discover(configuration)
    const created = await cluster.client.create(kind, configuration)
    onTestFinished(() => cluster.client.delete(kind, created))
  }
  onTestFinished(async () => {
    service.close()
    await cluster.client.patch(CustomResourceDefinition, CRD, [
      { op: 'add', path: '/spec/conversion', value: { strategy: 'None' } },
    ])
  })
}

beforeAll(async () => {
  sandbox = await startSandbox(['--no-operator', '--', '--operators=opentelemetry'])
  cluster = await connectCluster(sandbox.dir)
})
beforeEach(async () => {
  ns = await cluster.namespace()
})
afterAll(() => sandbox?.stop())

it('has status say that the operator is not running, and what has not been seen since', async () => {
  const status = () => keelson(['status', '--kubeconfig', cluster.kubeconfig, '-n', ns.name])
  const leader = await replica(...QUICK)
  await edge('early')
  await eventually(async () => expect((await status()).code).toBe(0))

  leader.running.child.kill('SIGKILL')
  const stopped = new RegExp(
    `^✗ Operator ${ns.name}/keelson-\\w+: not running since .*\\n└─ → Start it again\\n✓ .*/early`,
  )
  await eventually(async () =>
    expect(await status()).toMatchObject({ code: 1, stdout: expect.stringMatching(stopped) }),
  )
  await edge('late')
  expect((await status()).stdout).toMatch(/late: .* the operator is not running\n└─ → Start the operator/)
})

describe('a failover under load', () => {
  it.each([
    [
      'is cut off from its Lease',
      (leader) => Object.assign(leader, { refuses: (url) => url.pathname.includes('/leases') }),
      0,
    ],
    // Kubernetes has no fencing, and a signal can fall between the last check of one write and its system call.
    ['is frozen, and thaws later', (leader) => leader.running.child.kill('SIGSTOP'), 1],
  ])('has no two writers and loses no change when the leader %s', async (_, strike, underWay) => {
    const names = ['a', 'b', 'c']
    await Promise.all(names.map((name) => edge(name)))
    const [leader, standby] = await leaderAndStandby(...QUICK)
    const wanted = {}
    const stopLoad = keepOn(async (round) => {
      const name = names[round % names.length]
      wanted[name] = `collector.test/image:${round}`
      await ns.patch(Collector, name, { spec: { image: wanted[name] } })
    })
    await eventually(() => expect(leader.writes.length).toBeGreaterThan(30))
    expect(standby.writes).toEqual([])

    strike(leader)
    await eventually(() => expect(standby.writes.length).toBeGreaterThan(0))
    leader.running.child.kill('SIGCONT')
    await leader.untilSaid('stopped leading')
    await stopLoad()
    for (const name of names)
      await ns.until(Deployment, `${name}-collector`, {
        spec: { template: { spec: { containers: [{ image: wanted[name] }] } } },
      })
    expect(leader.writes.filter(({ at }) => at > standby.writes[0].at).length).toBeLessThanOrEqual(underWay)

    // The deposed one is a standby now, and can lead again.
    leader.refuses = undefined
    await standby.stop()
    await edge('late')
    await ns.settled(Collector, 'late')
  })

  it('needs no wait after a clean stop, and no list', async () => {
    const [leader, standby] = await leaderAndStandby('--leader-elect-lease-duration=1h')
    const lists = () =>
      standby.requests.filter(
        (url) => url.pathname.endsWith('/opentelemetrycollectors') && !url.searchParams.has('watch'),
      )
    await eventually(() => expect(lists()).toHaveLength(1))
    expect(await leader.stop()).toBe(0)
    await edge('next')
    await ns.settled(Collector, 'next')
    expect(lists()).toHaveLength(1)
  })
})

it('shares one certificate between replicas, and replaces it with no failed request', async () => {
  const ports = [await getPort(), await getPort()]
  await registerWebhooks(ports)
  const both = await Promise.all(ports.map((port) => replica(`--webhook-bind-address=127.0.0.1:${port}`)))
  await Promise.all(both.map((one) => one.untilSaid('serving webhooks')))
  const stored = async () => decodeData((await ns.get(Secret, 'keelson-webhooks')).data)
  const served = (port) =>
    new Promise((resolve) => {
      const socket = tls.connect({ host: '127.0.0.1', port, rejectUnauthorized: false }, () =>
        resolve(socket.end().getPeerX509Certificate().serialNumber),
      )
    })
  const bothServeTheStored = () =>
    eventually(async () => {
      const { serialNumber, validTo } = new X509Certificate((await stored())['tls.crt'])
      expect(Date.parse(validTo) - Date.now()).toBeGreaterThan(60 * 86_400_000)
      expect(await Promise.all(ports.map(served))).toEqual([serialNumber, serialNumber])
      return serialNumber
    })
  const admit = () => cluster.client.create(Collector, collector({}, { namespace: ns.name }), { dryRun: true })
  const first = await bothServeTheStored()
  await eventually(admit)

  const stopAdmitting = keepOn(admit)
  const { 'ca.crt': cert, 'ca.key': key } = await stored()
  const expired = await issueCertificate(
    { cert, key },
    { commonName: 'old', hosts: ['127.0.0.1'], days: 1, now: new Date(Date.now() - 2 * 86_400_000) },
  )
  await ns.patch(Secret, 'keelson-webhooks', { stringData: { 'tls.crt': expired.cert, 'tls.key': expired.key } })
  expect(await bothServeTheStored()).not.toBe(first)
  await stopAdmitting()
  expect((await stored())['ca.crt']).toBe(cert)
})

it('serves every metric that its dashboard and alerts use, and a gauge for each resource while it exists', async () => {
  const [port, webhookPort] = [await getPort(), await getPort()]
  await edge('good')
  await ns.create(Collector, collector({ tolerations: [{ kye: 'a' }] }, { name: 'bad' }))
  await replica(
    `--metrics-bind-address=127.0.0.1:${port}`,
    '--installation=metered',
    `--webhook-bind-address=127.0.0.1:${webhookPort}`,
  )
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text()
  const ready = (name) =>
    `keelson_resource_ready{group="opentelemetry.io",kind="OpenTelemetryCollector",namespace="${ns.name}",name="${name}",`
  await Promise.all([ns.settled(Collector, 'good'), ns.settled(Collector, 'bad', 'False')])
  await eventually(async () =>
    expect((await scrape()).split('\n')).toEqual(
      expect.arrayContaining([
        `${ready('good')}state="current",reason="Reconciled"} 1`,
        `${ready('bad')}state="stalled",reason="InvalidSpec"} 0`,
        'leader_election_master_status{name="metered"} 1',
        expect.stringMatching(
          /^controller_runtime_terminal_reconcile_errors_total{controller="opentelemetrycollector"} [1-9]/,
        ),
        expect.stringMatching(/^rest_client_requests_total{code="201",method="PATCH",host="127.0.0.1:\d+"} [1-9]/),
      ]),
    ),
  )
  const files = ['prometheus.yaml', 'dashboard.yaml'].map((file) => join(ROOT, 'deploy/monitoring', file))
  const manifests = JSON.stringify((await readManifests(files)).map(({ object }) => object))
  const used = new Set(
    manifests.match(/\b(controller_runtime|workqueue|rest_client|leader_election|keelson|process)_\w+/g),
  )
  expect(used.size).toBeGreaterThan(10)
  // This replica has no Dapr operator.
  expect(used.delete(EXPIRY_GAUGE.name)).toBe(true)
  const served = await scrape()
  expect([...used].filter((name) => !served.includes(`# TYPE ${name.replace(/_bucket$/, '')} `))).toEqual([])

  await ns.delete(Collector, 'good')
  await eventually(async () => expect(await scrape()).not.toContain(ready('good')))
})

it('splits resources between shards, each with its own Lease, and follows one that moves', async () => {
  const other = await cluster.namespace()
  const watching = `--watch-namespace=${ns.name},${other.name}`
  const [red, blue] = await Promise.all(
    ['red', 'blue'].map((shard) => replica(watching, `--watch-label-selectors=shard=${shard}`)),
  )
  await edge('none')
  await edge('r', { labels: { shard: 'red' } })
  await other.create(Collector, collector({ replicas: 0 }, { name: 'b', labels: { shard: 'blue' } }))
  await Promise.all([ns.settled(Collector, 'r'), other.settled(Collector, 'b')])
  expect(await ns.names(Lease)).toHaveLength(2)
  expect(red.writes.filter(({ path }) => !path.includes(`/${ns.name}/`))).toEqual([])
  expect(blue.writes.filter(({ path }) => !path.includes(`/${other.name}/`))).toEqual([])
  expect((await ns.get(Collector, 'none')).status).toEqual({ observedGeneration: -1 })

  const { uid } = (await ns.get(Deployment, 'r-collector')).metadata
  await ns.patch(Collector, 'r', { metadata: { labels: { shard: 'blue' } } })
  await ns.until(Deployment, 'r-collector', { metadata: { uid, labels: { shard: 'blue' } } })
  expect(blue.writes.some(({ path }) => path.endsWith('/r-collector'))).toBe(true)
})

it('leaves its kinds alone while the old operator leads, then takes its Lease, webhooks and conversion', async () => {
  const [old, port] = [await cluster.namespace(), await getPort()]
  const LEASE = '9f7554c3.opentelemetry.io'
  const renew = () =>
    old.patch(Lease, LEASE, {
      spec: {
        holderIdentity: 'go',
        leaseDurationSeconds: 3600,
        renewTime: new Date().toISOString().replace('Z', '000Z'),
      },
    })
  await old.create(Lease, { metadata: { name: LEASE }, spec: {} }).then(renew)
  await edge('edge')
  const gone = (path) => ({ url: `https://127.0.0.1:${port}${path}` })
  const rules = [
    { apiGroups: ['opentelemetry.io'], apiVersions: ['*'], resources: ['*'], operations: ['CREATE', 'UPDATE'] },
  ]
  const webhook = {
    name: 'v.kb.io',
    clientConfig: gone('/validate-opentelemetry-io-v1beta1-x'),
    rules,
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  }
  const theirs = { name: 'opentelemetry-operator-validating-webhook-configuration' }
  await cluster.client.create(
    ValidatingWebhookConfiguration,
    make(ValidatingWebhookConfiguration, theirs, { webhooks: [webhook] }),
  )
  const conversion = {
    strategy: 'Webhook',
    webhook: { conversionReviewVersions: ['v1'], clientConfig: gone('/convert') },
  }
  const annotations = { 'cert-manager.io/inject-ca-from': 'old/cert', 'keelson.dev/converter': null }
  await cluster.client.patch(CustomResourceDefinition, CRD, { metadata: { annotations }, spec: { conversion } })
  await cluster.client.patch(
    CustomResourceDefinition,
    CRD,
    { status: { storedVersions: ['v1alpha1', 'v1beta1'] } },
    { subresource: 'status' },
  )

  const ours = await getPort()
  await registerWebhooks([ours])
  const keelson = await replica('--watch-namespace=', `--webhook-bind-address=127.0.0.1:${ours}`)
  await keelson.untilSaid('another operator leads')
  expect(
    keelson.writes.filter(
      ({ path }) => !path.endsWith('keelson-webhooks') && /opentelemetrycollectors|kb|operator/.test(path),
    ),
  ).toEqual([])

  await old.patch(Lease, LEASE, { spec: { holderIdentity: '', leaseDurationSeconds: 1 } })
  await ns.settled(Collector, 'edge')
  expect((await old.get(Lease, LEASE)).spec.holderIdentity).toBe(`keelson_${ns.name}/keelson`)
  await eventually(async () => {
    const { metadata, status } = await cluster.client.get(CustomResourceDefinition, CRD)
    expect([Object.keys(metadata.annotations), status.storedVersions]).toEqual([['keelson.dev/converter'], ['v1beta1']])
    await ns.patch(Collector, 'edge', { spec: { image: 'collector.test/image:2' } })
    expect((await ns.get({ ...Collector, apiVersion: 'opentelemetry.io/v1alpha1' }, 'edge')).spec.config).toContain(
      'receivers:',
    )
  })

  await renew()
  await keelson.untilSaid('another operator leads', 2)
  await old.delete(Lease, LEASE)
  await ns.delete(Deployment, 'edge-collector')
  await ns.until(Deployment, 'edge-collector')
})
