import { expect, it } from 'vitest'
import { ConfigMap, Namespace, NetworkPolicy, Pod, StatefulSet } from '../src/kube/kinds.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { readyStack, untilActive } from './support/stacks.ts'

const cluster = await connectCluster()
const ingesters = (replicas) => ({ template: { ingester: { replicas } } })
const uids = async (ns) =>
  (await ns.list(Pod, { labelSelector: 'app.kubernetes.io/component=ingester' })).map(({ metadata }) => metadata.uid)
const setBucket = (ns, state) =>
  cluster.client.patch(
    Namespace,
    { name: ns.name },
    { metadata: { annotations: { 'sandbox.keelson.dev/bucket': state } } },
  )

it.concurrent('takes ingesters away one at a time for a smaller size, and lets itself through its own policies', async () => {
  const ns = await cluster.namespace()
  await readyStack(ns, { size: '1x.pico', networkPolicies: { ruleSet: 'RestrictIngressEgress' } })
  await setBucket(ns, 'down')
  await ns.patch(LokiStack, 'logs', { spec: { size: '1x.demo' } })

  await untilActive(
    ns,
    'Degraded',
    'IngesterFlushFailed',
    'logs-ingester-2 .1 more to go after it. stays, since it cannot write its chunks',
  )
  const pods = await ns.list(Pod, { labelSelector: 'app.kubernetes.io/component=ingester' })
  expect(pods.map(({ spec }) => spec.containers[0].args.includes('-ingester.num-tokens=0'))).toEqual([
    false,
    false,
    true,
  ])
  expect((await ns.get(NetworkPolicy, 'logs-ingester-allow-operator')).spec.ingress).toEqual([
    {
      from: [{ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'keelson-system' } } }],
      ports: [{ port: 3100, protocol: 'TCP' }],
    },
  ])

  await setBucket(ns, 'up')
  await untilActive(ns, 'Pending', 'PendingComponents', 'ingester logs-ingester-1 (is|takes|has)')
  expect((await ns.get(StatefulSet, 'logs-ingester')).spec.replicas).toBe(2)
  const done = await ns.settled(LokiStack, 'logs')
  expect(await uids(ns), 'the one that stays is not restarted for the others').toEqual([pods[0].metadata.uid])
  expect(done.status.conditions.map(({ reason }) => reason)).not.toContain('FewerIngesters')
  expect(await ns.get(NetworkPolicy, 'logs-ingester-allow-operator')).toBeUndefined()
  expect(await ns.get(ConfigMap, 'logs-ingester-leaving')).toBeUndefined()
})

it.concurrent('gives a leaving ingester its place back on a revert, and closes no open stack meanwhile', async () => {
  const ns = await cluster.namespace()
  await readyStack(ns, { ...ingesters(2), networkPolicies: { ruleSet: 'None' } })
  const [before, [first]] = [await ns.get(StatefulSet, 'logs-ingester'), await uids(ns)]
  await setBucket(ns, 'down')
  await ns.patch(LokiStack, 'logs', { spec: ingesters(1) })
  const stalled = await untilActive(ns, 'Degraded', 'IngesterFlushFailed')
  expect(conditionOf(stalled, 'Stalled').status).toBe('True')
  expect(await ns.names(NetworkPolicy)).toEqual([])

  await ns.patch(LokiStack, 'logs', { spec: ingesters(2) })
  await ns.settled(LokiStack, 'logs')
  expect((await ns.get(StatefulSet, 'logs-ingester')).spec).toEqual(before.spec)
  await eventually(async () =>
    expect((await ns.get(Pod, 'logs-ingester-1')).spec.containers[0].args).toEqual(
      before.spec.template.spec.containers[0].args,
    ),
  )
  expect((await uids(ns))[0]).toBe(first)
})
