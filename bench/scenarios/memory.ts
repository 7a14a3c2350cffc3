import { setTimeout } from 'node:timers/promises'
import { ConfigMap, make, Pod, Secret } from '../../src/kube/kinds.ts'
import type { Kind } from '../../src/kube/objects.ts'
import { withGrafana } from '../grafana.ts'
import type { Peer } from '../peers.ts'
import type { Figures } from '../results.ts'
import type { KeelsonRig, Rig } from '../rig.ts'
import { until } from '../until.ts'
import { residentMiB } from '../usage.ts'
import { createAll, DASHBOARDS, GRAFANA_LABELS, NAMESPACE, nameOf } from '../workloads.ts'

const KIB = 'x'.repeat(1024)

const UNRELATED: [Kind, object][] = [
  [Secret, { stringData: { text: KIB } }],
  [ConfigMap, { data: { text: KIB } }],
  [
    Pod,
    { spec: { nodeName: 'node-a', containers: [{ name: 'app', image: 'app', env: [{ name: 'TEXT', value: KIB }] }] } },
  ],
]

const NAMED = { name: nameOf(0), namespace: NAMESPACE }
const DASHBOARD_FILE = make(ConfigMap, NAMED, { data: { json: JSON.stringify({ title: NAMED.name }) } })
/** A kind is watched only once it has been read. This reads a ConfigMap, and its Grafana a Secret. */
const DASHBOARD_FROM_FILE = make(DASHBOARDS.kind, NAMED, {
  spec: { instanceSelector: { matchLabels: GRAFANA_LABELS }, configMapRef: { name: NAMED.name, key: 'json' } },
})

/** Of an operator with nothing to do, and what the unrelated objects add once it has a resource that reads their kinds. */
export async function observeMemory(rig: KeelsonRig, unrelated: number, idleSeconds: number): Promise<Figures> {
  await setTimeout(idleSeconds * 1000)
  const idleMiB = residentMiB(rig.pid())
  return withGrafana(rig, async ({ saved }) => {
    await rig.admin.create(ConfigMap, DASHBOARD_FILE)
    await rig.admin.create(DASHBOARDS.kind, DASHBOARD_FROM_FILE)
    await until('the dashboard', () => saved.size > 0)
    await setTimeout(idleSeconds * 1000)
    const beforeMiB = residentMiB(rig.pid())
    await createUnrelated(rig, unrelated)
    await setTimeout(idleSeconds * 1000)
    return { idleMiB, unrelatedMiB: residentMiB(rig.pid()) - beforeMiB }
  })
}

async function createUnrelated({ admin }: Rig, count: number): Promise<void> {
  for (const [kind, content] of UNRELATED) {
    const objects = Array.from({ length: Math.ceil(count / UNRELATED.length) }, (_, index) =>
      make(kind, { name: `unrelated-${index}`, namespace: NAMESPACE }, content),
    )
    await createAll(admin, kind, objects)
  }
}

export async function observePeersMemory(rig: Rig, peers: Peer[], idleSeconds: number): Promise<Figures> {
  await setTimeout(idleSeconds * 1000)
  const each = rig.pids().map(residentMiB)
  return {
    idleMiB: each.reduce((sum, mib) => sum + mib, 0),
    ...Object.fromEntries(peers.map(({ name }, index) => [name, each[index]])),
  }
}
