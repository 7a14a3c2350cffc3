import type { KubeObject } from '../src/kube/objects.ts'
import type { Child } from '../src/runtime/render/plan.ts'
import { isWrite } from './audit.ts'
import type { Floor } from './floor.ts'
import { childrenOf } from './rendering.ts'
import type { Rig } from './rig.ts'
import { until } from './until.ts'
import { createAll, resourceNameIn, type Workload } from './workloads.ts'

export interface Burst {
  /** From the first request that creates a resource to the answer that creates the last child. */
  seconds: number
  /** The most writes, beyond one for each child, that any resource cost until it had all its children. */
  extraWrites: number
  /** Of any verb, for all resources. */
  requests: number
}

/** Creates the resources as fast as the server takes them, and waits until all their children exist. */
export async function burst(rig: Rig, workload: Workload, resources: KubeObject[], floor?: Floor): Promise<Burst> {
  const children = await childrenOf(workload, resources)
  const served: Promise<void>[] = []
  await rig.audit.news()
  const startedAt = Date.now()
  await createAll(rig.admin, workload.kind, resources, (stored) => {
    if (floor) served.push(floor.serve(stored, children.get(stored.metadata.name) ?? []))
  })
  await Promise.all(served)
  return awaitChildren(rig, children, startedAt)
}

async function awaitChildren({ audit }: Rig, children: Map<string, Child[]>, startedAt: number): Promise<Burst> {
  const owed = new Map(
    [...children].map(([name, own]) => [name, { plurals: own.map(({ kind }) => kind.plural), extraWrites: 0 }]),
  )
  const result: Burst = { seconds: 0, extraWrites: 0, requests: 0 }
  await until('the children', async () => {
    for (const request of await audit.news()) {
      if (owed.size > 0) result.requests++
      const name = resourceNameIn(request.name) ?? ''
      const debt = owed.get(name)
      if (!debt || !isWrite(request)) continue
      const index = request.code === 201 ? debt.plurals.indexOf(request.resource ?? '') : -1
      if (index === -1) debt.extraWrites++
      else debt.plurals.splice(index, 1)
      if (debt.plurals.length > 0) continue
      owed.delete(name)
      result.seconds = (request.at - startedAt) / 1000
      result.extraWrites = Math.max(result.extraWrites, debt.extraWrites)
    }
    return owed.size === 0
  })
  return result
}
