// A new operator is a new process, so these tests start their own, in a sandbox that has none.
import { afterAll, beforeAll, expect, it } from 'vitest'
import { Deployment, make, Pod, Secret } from '../src/kube/kinds.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { policyWebhook } from './support/policy.ts'
import { startReplica } from './support/replicas.ts'
import { startSandbox } from './support/sandbox.ts'

const [GOOD, BAD, BETTER] = ['1', '2-crashes', '3'].map((tag) => `collector.test/otel:${tag}`)
/** Fifty collectors take their time beside the other tests. */
const FLEET = { timeoutMs: 180_000 }
let sandbox, cluster

beforeAll(async () => {
  sandbox = await startSandbox(['--no-operator'])
  cluster = await connectCluster(sandbox.dir)
})
afterAll(() => sandbox?.stop())

const start = (ns, image, ...flags) =>
  startReplica(cluster, ns.name, [`--watch-namespace=${ns.name}`, `--collector-image=${image}`, ...flags])
const imageOf = ({ spec }) => spec.template.spec.containers[0].image
const running = async (ns, image) =>
  (await ns.list(Deployment)).filter((one) => imageOf(one) === image).map(({ metadata }) => metadata.name)
const withReason = async (ns, reason) =>
  (await ns.list(Collector))
    .filter(({ status }) => status.conditions?.some((one) => one.reason === reason && one.status === 'True'))
    .map(({ metadata }) => metadata.name)

/** The simulated nodes go by an annotation, so a webhook gives it to each pod of the image. */
function crashPodsOf(ns, image) {
  const crashing = [{ op: 'add', path: '/metadata/annotations/sandbox.keelson.dev~1state', value: 'CrashLoopBackOff' }]
  const probe = make(
    Pod,
    { name: 'probe', namespace: ns.name, annotations: { a: 'b' } },
    { spec: { containers: [{ name: 'a', image }] } },
  )
  return policyWebhook(
    cluster,
    ns,
    { apiGroups: [''], resources: ['pods'], operations: ['CREATE'] },
    (pod) => (pod.spec.containers[0].image === image ? crashing : []),
    async () =>
      expect(JSON.stringify(await cluster.client.create(Pod, probe, { dryRun: true }))).toContain('CrashLoop'),
  )
}

it('stops a bad default image after three of fifty collectors, through a restart too, and lets an edit pass', async () => {
  const ns = await cluster.namespace()
  const first = await start(ns, GOOD)
  const names = Array.from({ length: 50 }, (_, index) => `edge-${index}`)
  for (const name of names)
    await ns.create(Collector, collector({ envFrom: [{ secretRef: { name, optional: true } }] }, { name }))
  await eventually(async () => expect(await withReason(ns, 'Reconciled')).toHaveLength(50), FLEET)
  await first.stop()

  await crashPodsOf(ns, BAD)
  const second = await start(ns, BAD)
  await eventually(async () => expect(await withReason(ns, 'UpgradeStopped')).toHaveLength(47), FLEET)
  const canaries = await running(ns, BAD)
  expect(canaries).toHaveLength(3)
  await second.stop()

  const third = await start(ns, BAD)
  await third.untilSaid('controller started', 4)
  const [edited, reading] = await withReason(ns, 'UpgradeStopped')
  expect(conditionOf(await ns.get(Collector, edited)).status).toBe('True')
  await ns.patch(Collector, edited, { spec: { replicas: 2 } })
  await eventually(async () => expect(await running(ns, BAD)).toContain(`${edited}-collector`))
  await ns.create(Secret, { metadata: { name: reading }, stringData: { token: 'a' } })
  await eventually(async () => expect(await running(ns, BAD)).toContain(`${reading}-collector`))
  expect(await running(ns, BAD)).toHaveLength(5)
  await third.stop()

  await start(ns, BETTER, '--max-concurrent-upgrades=12')
  await eventually(async () => {
    const deployments = await ns.list(Deployment)
    expect(
      deployments.filter((one) => imageOf(one) !== BETTER || one.metadata.annotations['keelson.dev/upgrading']),
    ).toEqual([])
    expect([(await withReason(ns, 'Reconciled')).length, await withReason(ns, 'UpgradeWaiting')]).toEqual([50, []])
  }, FLEET)
}, 600_000)
