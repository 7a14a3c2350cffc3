import { setTimeout } from 'node:timers/promises'
import { Deployment, make, Pod, ReplicaSet } from '../../src/kube/kinds.ts'
import type { Kind, OwnerReference } from '../../src/kube/objects.ts'
import { Instrumentation } from '../../src/operators/opentelemetry/api/instrumentation.ts'
import { type Figures, median, percentile } from '../results.ts'
import type { Rig } from '../rig.ts'
import { until } from '../until.ts'
import { withCosts } from '../usage.ts'
import { NAMESPACE } from '../workloads.ts'
import { WARM_UP_MS } from './children.ts'

export const PODS_PER_SECOND = 50

const SHOP = { name: 'shop', namespace: NAMESPACE }
const CONTAINERS = [{ name: 'app', image: 'app', env: [{ name: 'REGION', value: 'north' }] }]

/** What a defaulting webhook would add is spelt out. */
const AGENT = {
  exporter: { endpoint: 'http://127.0.0.1:4318' },
  java: { image: 'agent:1', resources: { limits: { cpu: '500m', memory: '256Mi' } } },
}

/** Times the creation of pods that ask for an agent. They come at a steady rate, whether or not the last was answered. */
export async function timePods(rig: Rig, count: number): Promise<Figures> {
  const { admin } = rig
  const hasWebhook = rig.pids().length > 0
  await admin.create(Instrumentation as Kind, make(Instrumentation as Kind, SHOP, { spec: AGENT }))
  const ownerReferences = [await replicaSetOf(rig)]
  const annotations = { 'instrumentation.opentelemetry.io/inject-java': 'true' }
  const create = async (name: string, dryRun = false): Promise<{ ms: number; isInjected: boolean }> => {
    // No scheduler has this name, so the cluster has no more work with a pod than to store it.
    const spec = { schedulerName: 'none', containers: CONTAINERS }
    const pod = make(Pod, { name, namespace: NAMESPACE, annotations, ownerReferences }, { spec })
    const sentAt = performance.now()
    const stored = await admin.create(Pod, pod, { dryRun })
    return { ms: performance.now() - sentAt, isInjected: stored.spec?.initContainers !== undefined }
  }
  const createSteadily = async (prefix: string, total: number): Promise<number[]> => {
    const sent = Array.from({ length: total }, (_, index) =>
      setTimeout((index * 1000) / PODS_PER_SECOND).then(() => create(`${prefix}-${index}`)),
    )
    const created = await Promise.all(sent)
    if (created.some(({ isInjected }) => isInjected !== hasWebhook)) throw new Error('a pod was not injected')
    return created.map(({ ms }) => ms)
  }

  await until('the webhook', async () => (await create('probe', true)).isInjected === hasWebhook)
  await setTimeout(WARM_UP_MS)
  await createSteadily('first', Math.ceil(count / 10))
  return withCosts(rig.pids(), async () => {
    const times = await createSteadily('pod', count)
    return { medianMs: median(times), p99Ms: percentile(times, 0.99) }
  })
}

/** A webhook looks up a pod's Deployment through this. It is not the pods' controller, or it would delete them. */
async function replicaSetOf({ admin }: Rig): Promise<OwnerReference> {
  const labels = { app: SHOP.name }
  const template = { metadata: { labels }, spec: { containers: CONTAINERS } }
  const spec = { replicas: 0, selector: { matchLabels: labels }, template }
  await admin.create(Deployment, make(Deployment, SHOP, { spec }))
  await until('the ReplicaSet', async () => (await admin.list(ReplicaSet)).items.length > 0)
  const { name = '', uid = '' } = (await admin.list(ReplicaSet)).items[0]?.metadata ?? {}
  return { apiVersion: ReplicaSet.apiVersion, kind: ReplicaSet.kind, name, uid }
}
