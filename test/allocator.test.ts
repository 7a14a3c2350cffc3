import { beforeAll, beforeEach, expect, it } from 'vitest'
import * as kinds from '../src/kube/kinds.ts'
import { ConfigMap, Deployment, Pod, Secret, StatefulSet } from '../src/kube/kinds.ts'
import { TargetAllocator } from '../src/operators/opentelemetry/api/allocator.ts'
import { OpAMPBridge } from '../src/operators/opentelemetry/api/bridge.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { allocator, bridge, certManagerSecrets, JOB, scraping } from './support/allocators.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { keelson } from './support/process.ts'

const LABEL = { 'opentelemetry.io/target-allocator': 'pool' }
const MTLS = { mtls: { enabled: true } }
const holding = (file, text) => ({ data: { [file]: expect.stringContaining(text) } })

let cluster, ns

beforeAll(async () => {
  cluster = await connectCluster()
})
beforeEach(async () => {
  ns = await cluster.namespace()
})

it("runs an embedded allocator, follows the collector's config and shows under it", async () => {
  expect((await ns.kubectl(['apply', '-f', '-'], collector(scraping(MTLS)))).stderr).toBe('')
  const { metadata } = await ns.until(TargetAllocator, 'edge', {
    metadata: { ownerReferences: [{ kind: Collector.kind, controller: true }] },
    status: { version: '0.158.0', image: expect.stringContaining('target-allocator:0.158.0') },
  })
  const deployment = await ns.until(Deployment, 'edge-targetallocator', { status: { readyReplicas: 1 } })
  expect(deployment.metadata.labels['keelson.dev/owner-uid']).toBe(metadata.uid)
  expect(JSON.stringify(deployment.spec.template)).not.toContain('keelson.dev')
  // The collector has waited for its certificate, and so has not had to restart for it.
  await ns.until(StatefulSet, 'edge-collector', { metadata: { generation: 1 }, status: { readyReplicas: 1 } })

  const [pod] = await ns.names(Pod, { labelSelector: 'app.kubernetes.io/component=opentelemetry-targetallocator' })
  await ns.patch(Pod, pod, { metadata: { annotations: { 'sandbox.keelson.dev/state': 'CrashLoopBackOff' } } })
  await ns.until(Deployment, 'edge-targetallocator', { status: { unavailableReplicas: 1 } })
  const { code, stdout } = await keelson(['status', '--kubeconfig', cluster.kubeconfig, '-n', ns.name, '-o', 'json'])
  const crashing = { name: pod, summary: expect.stringContaining('CrashLoopBackOff') }
  expect(code).toBe(1)
  expect(JSON.parse(stdout).resources).toMatchObject([
    {
      state: 'failed',
      children: [{ state: 'ready' }, { kind: 'TargetAllocator', children: [{ children: [crashing] }] }],
    },
  ])

  const { config } = scraping({}, { config: { scrape_configs: [{ ...JOB, job_name: 'tills' }] } })
  await ns.patch(Collector, 'edge', { spec: { config } })
  await ns.until(ConfigMap, 'edge-targetallocator', holding('targetallocator.yaml', 'job_name: tills'))
  await ns.patch(Collector, 'edge', { spec: { targetAllocator: { enabled: false } } })
  await ns.untilGone(TargetAllocator, 'edge')
})

it("waits for the allocator that a label names, and hears of that allocator's trouble", async () => {
  await ns.create(Collector, collector(scraping(), { labels: LABEL }))
  await ns.notReady(Collector, 'edge', 'no TargetAllocator pool')
  await ns.create(TargetAllocator, allocator())
  await ns.settled(Collector, 'edge')
  await ns.until(ConfigMap, 'pool-targetallocator', holding('targetallocator.yaml', `${ns.name}.edge`))

  await ns.create(Collector, collector(scraping(), { name: 'second', labels: LABEL }))
  const warning = async () => conditionOf(await ns.get(Collector, 'edge'), 'Warning')?.message
  await eventually(async () =>
    expect(await warning()).toContain('TargetAllocator pool: it can work for one collector only'),
  )
  await ns.delete(Collector, 'second')
  await eventually(async () => expect(await warning()).toBeUndefined())
})

it("takes over cert-manager's Secrets as they are, and restarts both sides for a new CA", async () => {
  const inherited = await certManagerSecrets('pool', ns.name)
  for (const secret of inherited) await ns.create(Secret, secret)
  await ns.create(TargetAllocator, allocator(MTLS))
  await ns.create(Collector, collector(scraping(), { labels: LABEL }))
  for (const { metadata, data } of inherited)
    await ns.until(Secret, metadata.name, { data, metadata: { ownerReferences: [{ kind: 'TargetAllocator' }] } })
  await ns.until(ConfigMap, 'pool-targetallocator', holding('targetallocator.yaml', 'shelves'))
  const workloads = [
    [Deployment, await ns.until(Deployment, 'pool-targetallocator')],
    [StatefulSet, await ns.until(StatefulSet, 'edge-collector')],
  ]

  await ns.delete(Secret, 'pool-ca-cert')
  for (const [kind, { metadata, spec }] of workloads)
    await eventually(async () => expect((await ns.get(kind, metadata.name)).spec.template).not.toEqual(spec.template))
  const { data } = await ns.get(Secret, 'pool-ta-client-cert')
  expect(data['tls.crt']).toBe(inherited[2].data['tls.crt'])
  expect(atob(data['ca.crt']).match(/BEGIN CERTIFICATE/g)).toHaveLength(2)
})

it('makes no collector pods while their certificate cannot be issued, and says why', async () => {
  await ns.create(Secret, { metadata: { name: 'edge-ca-cert' } })
  await ns.create(Collector, collector(scraping(MTLS)))
  await ns.notReady(Collector, 'edge', 'Secret edge-ca-cert: it exists already')
  await ns.notReady(Collector, 'edge', 'until the allocator has issued the Secret edge-ta-client-cert')
  expect(await ns.names(StatefulSet)).toEqual([])
  await ns.delete(Secret, 'edge-ca-cert')
  await ns.until(StatefulSet, 'edge-collector')
})

it('validates at admission, grants what its settings need, and prunes', async () => {
  await expect(ns.create(TargetAllocator, allocator({ replicas: -1 }))).rejects.toThrow('must be at least 0')
  const spec = { prometheusCR: { enabled: true }, networkPolicy: { enabled: true } }
  expect((await ns.kubectl(['apply', '-f', '-'], allocator(spec))).stderr).toBe('')
  await ns.until(kinds.NetworkPolicy, 'pool-targetallocator-networkpolicy')
  await ns.patch(TargetAllocator, 'pool', { spec: { networkPolicy: null, allocationStrategy: 'least-weighted' } })
  await ns.untilGone(kinds.NetworkPolicy, 'pool-targetallocator-networkpolicy')
  await ns.untilGone(kinds.PodDisruptionBudget, 'pool-targetallocator')
})

it('takes over a ServiceAccount that was made for it, and spares it once the spec names it', async () => {
  const name = 'pool-targetallocator'
  const { metadata } = await ns.create(kinds.ServiceAccount, {
    metadata: { name },
    imagePullSecrets: [{ name: 'puller' }],
  })
  await ns.create(TargetAllocator, allocator({ scrapeConfigs: [JOB] }))
  await ns.settled(TargetAllocator, 'pool')
  await ns.patch(TargetAllocator, 'pool', { spec: { serviceAccount: name } })
  await ns.settled(TargetAllocator, 'pool')
  expect(await ns.get(kinds.ServiceAccount, name)).toMatchObject({
    metadata: { uid: metadata.uid, ownerReferences: [{ name: 'pool' }] },
    imagePullSecrets: [{ name: 'puller' }],
  })
})

it("runs a bridge, and adopts the Go operator's children by their labels", async () => {
  const labels = {
    'app.kubernetes.io/managed-by': 'opentelemetry-operator',
    'app.kubernetes.io/instance': `${ns.name}.fleet`,
    'app.kubernetes.io/part-of': 'opentelemetry',
    'app.kubernetes.io/component': 'opentelemetry-opamp-bridge',
  }
  await ns.create(kinds.ServiceAccount, { metadata: { name: 'fleet-opamp-bridge', labels } })
  const { spec } = await ns.create(OpAMPBridge, bridge())
  expect(spec).toMatchObject({ replicas: 1, upgradeStrategy: 'automatic', capabilities: { ReportsStatus: true } })
  expect((await ns.settled(OpAMPBridge, 'fleet')).status.version).toBe('0.158.0')
  await ns.until(Deployment, 'fleet-opamp-bridge', { spec: { selector: { matchLabels: labels } } })
  await ns.until(kinds.ServiceAccount, 'fleet-opamp-bridge', { metadata: { ownerReferences: [{ name: 'fleet' }] } })
})
