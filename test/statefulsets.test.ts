// What the runtime does for any StatefulSet, shown on collectors, under the shared operator's narrow RBAC rules.
import { beforeAll, describe, it } from 'vitest'
import { Pod, StatefulSet } from '../src/kube/kinds.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'

const SET = 'edge-collector'
const STATE = 'sandbox.keelson.dev/state'

let cluster

beforeAll(async () => {
  cluster = await connectCluster()
})

/** A collector of two pods in a namespace of its own. */
async function start(spec = {}, status = 'True') {
  const ns = await cluster.namespace()
  const ordered = { mode: 'statefulset', replicas: 2, podManagementPolicy: 'OrderedReady' }
  await ns.create(Collector, collector({ ...ordered, ...spec }))
  await ns.settled(Collector, 'edge', status)
  return {
    ns,
    async change(patch, status = 'True') {
      await ns.patch(Collector, 'edge', { spec: patch })
      return ns.settled(Collector, 'edge', status)
    },
    pods: async () => (await ns.list(Pod)).map(({ metadata }) => metadata.uid),
    simulate: (ordinal, state) => ns.patch(Pod, `${SET}-${ordinal}`, { metadata: { annotations: { [STATE]: state } } }),
    problem: (reason) =>
      eventually(async () => {
        const { status } = await ns.get(Collector, 'edge')
        const found = status.problems?.find((problem) => problem.reason === reason)
        if (!found) throw new Error(`no ${reason} in ${JSON.stringify(status)}`)
        return found
      }),
  }
}

describe.concurrent('a stuck rollout', () => {
  it.for([
    ['CrashLoop', { podAnnotations: { [STATE]: 'CrashLoopBackOff' } }, { podAnnotations: null }],
    ['Unschedulable', { nodeSelector: { disk: 'tape' } }, { nodeSelector: null }],
  ])('ends with a revert after %s, and the healthy pod stays', async ([reason, bad, revert], { expect }) => {
    const { ns, change, pods, problem } = await start()
    const [healthy] = await pods()
    await change(bad, 'False')
    await problem(reason)
    await change(revert)
    expect((await pods())[0]).toBe(healthy)
    await eventually(async () => expect(await ns.events('ReplacedPod')).toMatchObject([{ count: 1 }]))
  })

  it('ends with a mended spec when every pod crashes, under a strategy without a partition', async ({ expect }) => {
    const { ns, change, simulate } = await start()
    await ns.edit(StatefulSet, SET, { spec: { updateStrategy: { type: 'RollingUpdate', rollingUpdate: null } } })
    for (const ordinal of [0, 1]) await simulate(ordinal, 'CrashLoopBackOff')
    await ns.until(StatefulSet, SET, { status: { availableReplicas: 0 } })
    await change({ image: 'otelcol:2' })
    await eventually(async () => expect(await ns.events('ReplacedPod')).toMatchObject([{ count: 1 }, { count: 1 }]))
  })

  it('waits for a pod that may be recovering, and says for how long', async ({ expect }) => {
    const { ns, change, pods, problem, simulate } = await start()
    const before = await pods()
    await simulate(0, 'Running')
    await ns.until(StatefulSet, SET, { status: { readyReplicas: 1 } })
    await change({ image: 'otelcol:2' }, 'False')
    expect((await problem('OutdatedPod')).message).toMatch(/pod edge-collector-0 .* is replaced at 20\S+Z/)
    expect(await pods()).toEqual(before)
    await simulate(0, 'Ready')
    await ns.settled(Collector, 'edge')
    expect(await ns.events('ReplacedPod')).toEqual([])
  })

  it('is left to the user under OnDelete, who is told which pod to delete', async ({ expect }) => {
    const { ns, change, pods, problem, simulate } = await start()
    const before = await pods()
    await ns.edit(StatefulSet, SET, { spec: { updateStrategy: { type: 'OnDelete', rollingUpdate: null } } })
    await simulate(0, 'CrashLoopBackOff')
    await change({ image: 'otelcol:2' }, 'False')
    const next = expect.stringContaining('delete pod/edge-collector-0')
    expect(await problem('OutdatedPod')).toMatchObject({ severity: 'stalled', next })
    expect(await pods()).toEqual(before)
  })
})
