import { setTimeout } from 'node:timers/promises'
import { dig } from '../../src/kube/json.ts'
import type { KubeObject } from '../../src/kube/objects.ts'
import { Grafana } from '../../src/operators/grafana/api/grafana.ts'
import { withGrafana } from '../grafana.ts'
import type { Figures } from '../results.ts'
import type { Rig } from '../rig.ts'
import { until } from '../until.ts'
import { withCosts } from '../usage.ts'
import { createAll, DASHBOARDS, resourceOf, resourcesOf } from '../workloads.ts'
import { WARM_UP_MS } from './children.ts'

/** From the first request that creates a resource until Grafana has saved the last dashboard. */
export function timeDashboards(rig: Rig, count: number): Promise<Figures> {
  return withGrafana(rig, async (grafana) => {
    const send = async (resources: KubeObject[]): Promise<void> => {
      const total = grafana.saved.size + resources.length
      await createAll(rig.admin, DASHBOARDS.kind, resources)
      await until('the dashboards', () => grafana.saved.size === total)
    }
    await until('the Grafana', async () => {
      const { items } = await rig.admin.list(Grafana)
      return dig(items[0], 'status', 'stageStatus') === 'success'
    })
    await send([resourceOf(DASHBOARDS, 0)])
    await setTimeout(WARM_UP_MS)
    await rig.audit.news()
    return withCosts(rig.pids(), async () => {
      const [startedAt, earlierRequests] = [Date.now(), grafana.requests]
      await send(resourcesOf(DASHBOARDS, count))
      return {
        seconds: (Math.max(...grafana.saved.values()) - startedAt) / 1000,
        requests: (await rig.audit.news()).length,
        grafanaRequests: grafana.requests - earlierRequests,
      }
    })
  })
}
