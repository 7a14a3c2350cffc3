import { setTimeout } from 'node:timers/promises'
import { Client } from '../../src/kube/client.ts'
import { Secret } from '../../src/kube/kinds.ts'
import { kubeconfigConnection } from '../../src/kube/kubeconfig.ts'
import { burst } from '../burst.ts'
import { Floor } from '../floor.ts'
import type { Figures } from '../results.ts'
import type { Rig } from '../rig.ts'
import { withCosts } from '../usage.ts'
import { createAll, resourceOf, resourcesOf, secretsOf, type Workload } from '../workloads.ts'

/** The server holds back creates of a kind that is younger than 2 s, and the controller manager is still starting. */
export const WARM_UP_MS = 2500

/** One resource goes first, untimed, and shows that the contender is up. */
export async function timeChildren(rig: Rig, workload: Workload, count: number, floor?: Floor): Promise<Figures> {
  const [first, others] = [resourceOf(workload, 0), resourcesOf(workload, count)]
  await createAll(rig.admin, Secret, secretsOf(workload, [first, ...others]))
  await burst(rig, workload, [first], floor)
  await setTimeout(WARM_UP_MS)
  return withCosts(rig.pids(), async () => ({ ...(await burst(rig, workload, others, floor)) }))
}

export async function timeFloor(rig: Rig, workload: Workload, count: number): Promise<Figures> {
  const client = new Client(await kubeconfigConnection([await rig.operatorKubeconfig()]))
  return timeChildren(rig, workload, count, new Floor(client, workload.kind)).finally(() => client.close())
}
