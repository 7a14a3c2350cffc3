// These tests kill the operator and take its webhooks away, so they have a sandbox of their own and run in order.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import getPort from 'get-port'
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest'
import * as kinds from '../src/kube/kinds.ts'
import { ClusterRole, Deployment, Service } from '../src/kube/kinds.ts'
import { toYaml } from '../src/kube/yaml.ts'
import { OpAMPBridge } from '../src/operators/opentelemetry/api/bridge.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { bridge, scraping } from './support/allocators.ts'
import { conditionOf, connectCluster, eventually, jsonLines } from './support/cluster.ts'
import { childrenOf, collector, config, FULL_SPEC, installOptionalKinds } from './support/collectors.ts'
import { launchKeelson } from './support/process.ts'
import { faultProxy } from './support/proxy.ts'
import { startSandbox } from './support/sandbox.ts'

let sandbox, cluster, ns

beforeAll(async () => {
  sandbox = await startSandbox(['--', '--operators=opentelemetry', '--log-level=debug'])
  cluster = await connectCluster(sandbox.dir)
  await installOptionalKinds(cluster)
})
beforeEach(async () => {
  ns = await cluster.namespace()
})
afterAll(() => sandbox?.stop())

const writes = (since) => cluster.writes(since).map(({ verb, requestURI }) => `${verb} ${requestURI}`)

/** Does something, then waits until a reconcile that began afterwards has finished for each of the named collectors. */
async function reconcilesAfter(action, names = ['edge']) {
  const from = cluster.operatorLog().length
  await action()
  await eventually(() => {
    const finished = cluster
      .operatorLog()
      .slice(from)
      .filter(({ msg, namespace }) => msg === 'reconcile finished' && namespace === ns.name)
    expect(finished.map(({ name }) => name)).toEqual(expect.arrayContaining(names))
  })
}

it('writes each child once, then nothing while idle and nothing after it is killed', async () => {
  const claims = [
    {
      metadata: { name: 'queue' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1.5Gi' } } },
    },
  ]
  const specs = {
    // The server rewrites these quantities and drops these zero values, so the live object never equals what we send.
    edge: {
      ...FULL_SPEC,
      resources: { limits: { memory: '1.5Gi', cpu: 0.5 } },
      env: [{ name: 'CORES', valueFrom: { resourceFieldRef: { resource: 'limits.cpu', divisor: 1 } } }],
      hostNetwork: false,
      tolerations: [],
      initContainers: [],
    },
    queue: { mode: 'statefulset', volumeClaimTemplates: claims, ingress: { type: 'route' } },
    agent: { mode: 'daemonset', daemonSetUpdateStrategy: {}, args: { config: 'other.yaml' } },
  }
  const names = Object.keys(specs)
  const children = []
  for (const [name, spec] of Object.entries(specs)) {
    await ns.create(Collector, collector(spec, { name }))
    children.push(
      ...(await childrenOf(
        cluster,
        await ns.until(Collector, name, { status: { scale: { statusReplicas: name === 'agent' ? '3/3' : '1/1' } } }),
      )),
    )
  }
  await eventually(() => expect(writes().filter((write) => write.includes('/events'))).toHaveLength(1))
  expect(writes().filter((write) => write.includes(ns.name) && write.includes('force=true'))).toHaveLength(
    children.length,
  )

  const touch = (note) =>
    Promise.all(names.map((name) => ns.edit(Service, `${name}-collector`, { metadata: { annotations: { note } } })))
  await reconcilesAfter(() => touch('settling'), names)
  const settled = Date.now()
  await reconcilesAfter(() => touch('idle'), names)
  expect(writes(settled)).toEqual([])
  await reconcilesAfter(cluster.killOperator, names)
  await reconcilesAfter(() => touch('restarted'), names)
  expect(writes(settled)).toEqual([])
})

it('writes a child that is a resource once, and keeps its certificates across a restart', async () => {
  const embedded = {
    mtls: { enabled: true },
    prometheusCR: { enabled: true, serviceMonitorSelector: {}, scrapeClasses: [{ name: 'plain', default: null }] },
    resources: { limits: { cpu: 0.5 } },
    tolerations: [],
  }
  await ns.create(OpAMPBridge, bridge())
  await ns.create(Collector, collector(scraping(embedded)))
  // The collector's own pods can be ready before its allocator's, and its status is written once more after those.
  await ns.settled(Collector, 'edge')
  await ns.settled(OpAMPBridge, 'fleet')
  const ownWrites = (since) => writes(since).filter((write) => write.includes(ns.name))
  const applies = ownWrites().filter((write) => write.includes('force=true'))
  expect(applies).toEqual([...new Set(applies)])

  const allReconcile = async (action) => {
    const from = cluster.operatorLog().length
    await action()
    const finished = ({ msg, namespace }) => msg === 'reconcile finished' && namespace === ns.name
    const controllers = () =>
      cluster
        .operatorLog()
        .slice(from)
        .filter(finished)
        .map(({ controller }) => controller)
    await eventually(() => expect(new Set(controllers()).size).toBe(3))
  }
  const services = ['edge-collector-monitoring', 'edge-targetallocator', 'fleet-opamp-bridge']
  await allReconcile(() =>
    Promise.all(services.map((name) => ns.patch(Service, name, { metadata: { annotations: { note: 'settling' } } }))),
  )
  const settled = Date.now()
  await allReconcile(cluster.killOperator)
  expect(ownWrites(settled)).toEqual([])
})

it('catches up with what happened while it was dead', async () => {
  await ns.create(Collector, collector())
  await ns.settled(Collector, 'edge')
  process.kill(cluster.operatorPid(), 'SIGSTOP')
  await ns.edit(Service, 'edge-collector', [{ op: 'add', path: '/spec/ports/0/port', value: 5000 }])
  await ns.delete(Deployment, 'edge-collector')
  await cluster.killOperator()
  await ns.until(Service, 'edge-collector', { spec: { ports: [{ port: 4317 }] } })
  await ns.until(Deployment, 'edge-collector')
})

it('writes no child of an unmanaged collector', async () => {
  await ns.create(Collector, collector())
  await ns.until(Collector, 'edge', { status: { scale: { statusReplicas: '1/1' } } })
  await reconcilesAfter(() => ns.patch(Collector, 'edge', { spec: { managementState: 'unmanaged', replicas: 2 } }))
  await reconcilesAfter(() => ns.delete(Service, 'edge-collector'))
  expect(await ns.get(Service, 'edge-collector')).toBeUndefined()
  expect((await ns.get(Deployment, 'edge-collector')).spec.replicas).toBe(1)
  await ns.patch(Collector, 'edge', { spec: { managementState: 'managed' } })
  await ns.until(Service, 'edge-collector')
})

it('issues new webhook certificates when their Secret is deleted', async () => {
  const bundle = async () =>
    (await ns.get(kinds.MutatingWebhookConfiguration, 'keelson-webhooks')).webhooks[0].clientConfig.caBundle
  const before = await bundle()
  await cluster.client.delete(
    kinds.Secret,
    await cluster.client.get(kinds.Secret, { namespace: 'keelson-system', name: 'keelson-webhooks' }),
  )
  await eventually(async () => expect(await bundle()).not.toBe(before))
  await eventually(async () => expect((await ns.create(Collector, collector())).spec.mode).toBe('deployment'))
})

it('has never been refused by RBAC', () => {
  const audit = cluster.audit()
  expect(audit.filter(({ responseStatus }) => responseStatus.code === 403)).toEqual([])
  expect(new Set(audit.map(({ user, level, stage }) => `${user.username} ${level} ${stage}`))).toEqual(
    new Set(['system:serviceaccount:keelson-system:keelson Metadata ResponseComplete']),
  )
})

describe('without its admission webhooks', () => {
  beforeAll(async () => {
    for (const kind of [kinds.MutatingWebhookConfiguration, kinds.ValidatingWebhookConfiguration]) {
      await cluster.client.delete(kind, await cluster.client.get(kind, { name: 'keelson-webhooks' }))
    }
    await eventually(() =>
      cluster.client.create(Collector, collector({ autoscaler: { minReplicas: 2 } }, { namespace: 'default' }), {
        dryRun: true,
      }),
    )
  })

  it.each([
    [{ mode: 'statefulset' }, 'spec.mode: cannot change from deployment to statefulset'],
    [{ autoscaler: { minReplicas: 2 } }, 'spec.autoscaler.maxReplicas: is required'],
    [{ ports: [{ name: 'Web', port: 80 }] }, 'the port name "Web"'],
    [{ tolerations: [{ efect: 'NoSchedule' }] }, 'spec.tolerations[0].efect: unknown field'],
    [
      { config: config({ receivers: { k8s_events: {} } }) },
      'no admission webhook has checked that the author has them: events (get, list, watch)',
    ],
  ])('shows the mistake %j in the status, and leaves the children as they were', async (spec, message) => {
    await ns.create(Collector, collector())
    const resource = await ns.until(Collector, 'edge', { status: { scale: { statusReplicas: '1/1' } } })
    const snapshot = async () =>
      (await childrenOf(cluster, resource)).map(({ metadata, spec, data }) => [metadata.uid, spec, data])
    const before = await snapshot()
    await ns.patch(Collector, 'edge', { spec: { ...spec, image: 'otelcol:2' } }, { fieldManager: 'user' })
    const { status } = await ns.settled(Collector, 'edge', 'False')
    expect(status).toMatchObject({
      scale: { statusReplicas: '1/1' },
      conditions: [{ reason: 'ReconcileError', message: expect.stringContaining(message) }, { type: 'Stalled' }],
    })
    expect(await snapshot()).toEqual(before)

    await ns.patch(Collector, 'edge', [{ op: 'replace', path: '/spec', value: resource.spec }])
    expect(conditionOf(await ns.settled(Collector, 'edge')).reason).toBe('Reconciled')
  })

  it('does not take a made-up approval', async () => {
    const annotations = { 'keelson.dev/approved-grant': 'A'.repeat(43) }
    await ns.create(Collector, collector({ config: config({ receivers: { k8s_events: {} } }) }, { annotations }))
    await ns.settled(Collector, 'edge', 'False')
    expect(await ns.get(ClusterRole, `edge-${ns.name}-cluster-role`)).toBeUndefined()
  })

  it("stores the autoscaler's minimum, so that it does not rise with the replicas", async () => {
    await ns.create(Collector, collector({ autoscaler: { maxReplicas: 5 } }))
    await ns.settled(Collector, 'edge')
    await ns.kubectl(['scale', 'otelcol/edge', '--replicas=4'])
    await ns.until(Deployment, 'edge-collector', { spec: { replicas: 4 } })
    expect((await ns.get(kinds.HorizontalPodAutoscaler, 'edge-collector')).spec.minReplicas).toBe(1)
  })

  it('drops the minimum that it stored when a server-side apply removes the autoscaler', async () => {
    const apply = (spec) =>
      cluster.client.apply(Collector, collector(spec, { namespace: ns.name }), { fieldManager: 'flux' })
    await apply({ autoscaler: { maxReplicas: 5 } })
    await ns.until(Collector, 'edge', { spec: { autoscaler: { minReplicas: 1 } } })
    await ns.settled(Collector, 'edge')
    await apply({})
    expect((await ns.settled(Collector, 'edge')).spec.autoscaler).toBeUndefined()
    expect(await ns.get(kinds.HorizontalPodAutoscaler, 'edge-collector')).toBeUndefined()
  })

  it('waits for an API server that is unreachable at the start or later, stays alive, and stops cleanly', async () => {
    const proxy = await faultProxy(cluster.connection)
    const kubeconfig = join(sandbox.dir, 'through-proxy')
    const name = 'proxy'
    writeFileSync(
      kubeconfig,
      toYaml({
        'current-context': name,
        clusters: [{ name, cluster: { server: proxy.url } }],
        contexts: [{ name, context: { cluster: name } }],
      }),
    )
    const probes = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`
    const probe = (path) =>
      fetch(`http://${probes}${path}`).then(async (response) => [response.status, await response.text()])
    const complaints = () => jsonLines(operator.stderr).filter(({ msg }) => msg === 'waiting for the API server').length

    process.kill(cluster.operatorPid(), 'SIGSTOP')
    const operator = launchKeelson([
      'run',
      '--kubeconfig',
      kubeconfig,
      '--health-probe-bind-address',
      probes,
      '--webhook-bind-address=0',
    ])
    try {
      for (const collectorName of ['early', 'late']) {
        const earlier = complaints()
        await proxy.close()
        await ns.create(Collector, collector({}, { name: collectorName }))
        await eventually(() => expect(complaints()).toBeGreaterThan(earlier))
        expect(await probe('/healthz')).toEqual([200, 'ok'])
        await proxy.open()
        await ns.settled(Collector, collectorName)
      }
      expect(await probe('/readyz?verbose&exclude=running')).toEqual([200, '[+]webhooks ok\n'])
    } finally {
      operator.child.kill('SIGTERM')
      await operator.ended
      await proxy.close()
    }
    expect([(await operator.ended).code, jsonLines(operator.stderr).at(-1).msg]).toEqual([0, 'stopped'])
  })
})
