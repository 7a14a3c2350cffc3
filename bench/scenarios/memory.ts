import { setTimeout } from 'node:timers/promises'
import { ConfigMap, make, Pod, Secret } from '../../src/kube/kinds.ts'
import type { Kind } from '../../src/kube/objects.ts'
import type { Peer } from '../peers.ts'
import type { Figures } from '../results.ts'
import type { KeelsonRig, Rig } from '../rig.ts'
import { residentMiB } from '../usage.ts'
import { createAll, NAMESPACE } from '../workloads.ts'

const KIB = 'x'.repeat(1024)

const UNRELATED: [Kind, object][] = [
  [Secret, { stringData: { text: KIB } }],
  [ConfigMap, { data: { text: KIB } }],
  [
    Pod,
    { spec: { nodeName: 'node-a', containers: [{ name: 'app', image: 'app', env: [{ name: 'TEXT', value: KIB }] }] } },
  ],
]

/** Of an operator with nothing to do, and of the same process once it has seen the unrelated objects arrive. */
export async function observeMemory(rig: KeelsonRig, unrelated: number, idleSeconds: number): Promise<Figures> {
  await setTimeout(idleSeconds * 1000)
  const idleMiB = residentMiB(rig.pid())
  for (const [kind, content] of UNRELATED) {
    const objects = Array.from({ length: Math.ceil(unrelated / UNRELATED.length) }, (_, index) =>
      make(kind, { name: `unrelated-${index}`, namespace: NAMESPACE }, content),
    )
    await createAll(rig.admin, kind, objects)
  }
  await setTimeout(idleSeconds * 1000)
  return { idleMiB, unrelatedMiB: residentMiB(rig.pid()) - idleMiB }
}

export async function observePeersMemory(rig: Rig, peers: Peer[], idleSeconds: number): Promise<Figures> {
  await setTimeout(idleSeconds * 1000)
  const each = rig.pids().map(residentMiB)
  return {
    idleMiB: each.reduce((sum, mib) => sum + mib, 0),
    ...Object.fromEntries(peers.map(({ name }, index) => [name, each[index]])),
  }
}
