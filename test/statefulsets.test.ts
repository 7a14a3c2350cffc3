// What the runtime does for any StatefulSet, shown on collectors, under the shared operator's narrow RBAC rules.
import { beforeAll, describe, it } from 'vitest'
import { PersistentVolumeClaim, Pod, StatefulSet, StorageClass } from '../src/kube/kinds.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'

const SET = 'edge-collector'
const STATE = 'sandbox.keelson.dev/state'

const volume = (storageClassName, storage = '1Gi', metadata = {}) => ({
  metadata: { name: 'queue', ...metadata },
  spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } },
})
const queue = (...args) => ({ volumeClaimTemplates: [volume(...args)] })

let cluster

beforeAll(async () => {
  cluster = await connectCluster()
})

/** A collector of two pods, with a namespace and a storage class of its own. `spec` may be a function of their name. */
async function start(spec = {}, status = 'True') {
  const ns = await cluster.namespace()
  await ns.create(StorageClass, {
    metadata: { name: ns.name },
    provisioner: 'sandbox.keelson.dev',
    allowVolumeExpansion: true,
  })
  const ordered = { mode: 'statefulset', replicas: 2, podManagementPolicy: 'OrderedReady' }
  await ns.create(Collector, collector({ ...ordered, ...(typeof spec === 'function' ? spec(ns.name) : spec) }))
  await ns.settled(Collector, 'edge', status)
  return {
    ns,
    async change(patch, status = 'True') {
      await ns.patch(Collector, 'edge', { spec: patch })
      return ns.settled(Collector, 'edge', status)
    },
    pods: async () => (await ns.list(Pod)).map(({ metadata }) => metadata.uid),
    sizes: async () => (await ns.list(PersistentVolumeClaim)).map(({ status }) => status.capacity?.storage),
    claims: async () => (await ns.list(PersistentVolumeClaim)).map(({ metadata }) => metadata.uid),
    warning: (text) =>
      eventually(async () => {
        const { message = '' } = conditionOf(await ns.get(Collector, 'edge'), 'Warning') ?? {}
        if (!message.includes(text)) throw new Error(`"${text}" is not in "${message}"`)
      }),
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

describe.concurrent('a volume', () => {
  it('grows under running pods, and all that others have set on the StatefulSet stays', async ({ expect }) => {
    const retention = { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } }
    const { ns, change, pods, sizes, claims, problem } = await start((name) => ({ ...queue(name), ...retention }))
    await ns.kubectl(['rollout', 'restart', `statefulset/${SET}`])
    await ns.patch(StatefulSet, SET, { spec: { replicas: 3 } }, { subresource: 'scale', fieldManager: 'autoscaler' })
    await ns.kubectl(['rollout', 'status', `statefulset/${SET}`])
    const before = [await pods(), await claims()]
    const simulate = (state) =>
      ns.patch(PersistentVolumeClaim, `queue-${SET}-1`, { metadata: { annotations: { [STATE]: state } } })
    await simulate('Pending')
    await change(queue(ns.name, '1.5Gi'), 'False')
    await eventually(async () =>
      expect((await problem('Resizing')).message).toBe(`PersistentVolumeClaim queue-${SET}-1 is growing to 1.5Gi`),
    )
    await simulate(null)
    await ns.settled(Collector, 'edge')
    expect(await sizes()).toEqual(['1536Mi', '1536Mi', '1536Mi'])
    const { metadata, spec } = await ns.get(StatefulSet, SET)
    expect(spec).toMatchObject({ ...queue(ns.name, '1536Mi'), ...retention, replicas: 3 })
    expect(metadata.managedFields.map(({ manager }) => manager)).toEqual(
      expect.arrayContaining(['keelson', 'kubectl-rollout', 'autoscaler']),
    )
    expect([await pods(), await claims()]).toEqual(before)
    await eventually(async () => expect(await ns.events('Replaced')).toMatchObject([{ count: 1 }]))
  })

  it('is reported while it cannot grow or shrink, and grows once its class allows it', async ({ expect }) => {
    const { ns, change, sizes, warning } = await start(queue)
    const allow = (allowVolumeExpansion) => ns.patch(StorageClass, ns.name, { allowVolumeExpansion })
    const { uid } = (await ns.get(StatefulSet, SET)).metadata
    await allow(false)
    await change(queue(ns.name, '500Mi'))
    await warning('keeps 1Gi, since it cannot shrink to 500Mi')
    await change({ ...queue(ns.name, '2Gi'), image: 'otelcol:2' })
    await warning(`cannot grow to 2Gi: the storage class "${ns.name}" does not set allowVolumeExpansion`)
    const template = { spec: { containers: [{ image: 'otelcol:2' }] } }
    expect(await ns.get(StatefulSet, SET)).toMatchObject({ metadata: { uid }, spec: { ...queue(ns.name), template } })
    await allow(true)
    await ns.until(StatefulSet, SET, { spec: queue(ns.name, '2Gi') })
    expect(await sizes()).toEqual(['2Gi', '2Gi'])
  })

  it('that its driver fails to grow is reported, and can be given a lesser size', async ({ expect }) => {
    const { ns, change, sizes, warning } = await start((name) => ({ ...queue(name), replicas: 1 }))
    const simulate = (state) =>
      ns.patch(PersistentVolumeClaim, `queue-${SET}-0`, { metadata: { annotations: { [STATE]: state } } })
    await simulate('Failed')
    await change(queue(ns.name, '9Ti'))
    await warning('the simulated driver has no room')
    await ns.patch(Collector, 'edge', { spec: queue(ns.name, '9Gi') })
    await ns.until(PersistentVolumeClaim, `queue-${SET}-0`, { spec: volume(ns.name, '9Gi').spec })
    await simulate(null)
    await ns.until(StatefulSet, SET, { spec: queue(ns.name, '9Gi') })
    expect(await sizes()).toEqual(['9Gi'])
  })

  it('that was never bound is made anew from a mended template', async ({ expect }) => {
    const { ns, change, problem } = await start(queue('typo', '1Gi', { annotations: { [STATE]: 'Pending' } }), 'False')
    await problem('UnboundClaim')
    await change(queue(ns.name))
    const classes = (await ns.list(PersistentVolumeClaim)).map(({ spec }) => spec.storageClassName)
    expect(classes).toEqual([ns.name, ns.name])
  })
})

describe.concurrent('a StatefulSet that has to be replaced', () => {
  it('keeps its pods if only the object changes', async ({ expect }) => {
    const { ns, change, pods } = await start(queue)
    const before = await pods()
    await change({ podManagementPolicy: 'Parallel' })
    expect([(await ns.get(StatefulSet, SET)).spec.podManagementPolicy, await pods()]).toEqual(['Parallel', before])
  })

  // The first successor never turns ready, so the other pod is seen to wait for it.
  it.for([
    ['Service', () => ({ serviceName: 'peers' }), 0, { subdomain: 'peers' }],
    ['volume', (name) => ({ volumeClaimTemplates: [volume(name), volume(name, '1Gi', { name: 'more' })] }), 1, {}],
  ])('rolls its pods one by one for a new %s', async ([, changeFor, last, spec], { expect }) => {
    const { ns, change, pods, claims, simulate } = await start(queue)
    const [before, claimed] = [await pods(), await claims()]
    await change({ ...changeFor(ns.name), podAnnotations: { [STATE]: 'Running' } }, 'False')
    const starting = { metadata: { annotations: { [STATE]: 'Running' } }, spec, status: { phase: 'Running' } }
    await ns.until(Pod, `${SET}-${1 - last}`, starting)
    await ns.until(StatefulSet, SET, { status: { replicas: 2, readyReplicas: 1 } })
    expect((await pods())[last]).toBe(before[last])
    await simulate(1 - last, 'Ready')
    await ns.until(Pod, `${SET}-${last}`, starting)
    await simulate(last, 'Ready')
    await ns.settled(Collector, 'edge')
    expect(await claims()).toEqual(expect.arrayContaining(claimed))
  })

  it('adopts the pods that an interrupted replacement has left, whatever their labels and Service', async ({
    expect,
  }) => {
    const { ns, change, pods } = await start()
    const before = await pods()
    await ns.patch(Collector, 'edge', { spec: { managementState: 'unmanaged' } })
    await ns.suspended(Collector, 'edge')
    await ns.kubectl(['delete', 'statefulset', SET, '--cascade=orphan'])
    await ns.kubectl(['label', 'pods', '--all', '--overwrite', 'app.kubernetes.io/component=earlier'])
    await change({ managementState: 'managed' })
    expect(await pods()).toEqual(before)
    await change({ serviceName: 'peers' })
    expect((await ns.list(Pod)).map(({ spec }) => spec.subdomain)).toEqual(['peers', 'peers'])
  })
})
