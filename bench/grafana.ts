import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { make, Secret } from '../src/kube/kinds.ts'
import type { Kind } from '../src/kube/objects.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import { LOOPBACK } from '../src/sandbox/control-plane.ts'
import { SimulatedGrafana } from '../src/sandbox/grafana/grafana.ts'
import type { Rig } from './rig.ts'
import { createAll, DASHBOARDS, GRAFANA_LABELS, NAMESPACE, resourceNameIn } from './workloads.ts'

export interface GrafanaTally {
  requests: number
  writes: number
  /** By name, when each dashboard was first saved. */
  saved: Map<string, number>
}

/** A simulated Grafana as an external instance, which any operator can reach with no setting of its own. */
export async function withGrafana<T>({ admin }: Rig, use: (tally: GrafanaTally) => Promise<T>): Promise<T> {
  const grafana = new SimulatedGrafana()
  const tally: GrafanaTally = { requests: 0, writes: 0, saved: new Map() }
  const server = createServer(async (request, response) => {
    tally.requests++
    if (request.method !== 'GET') tally.writes++
    let body = ''
    // The simulation reads on `readable`, which shows each chunk to this listener too.
    const handled = grafana.handle(request, response)
    request.on('data', (chunk) => {
      body += chunk
    })
    await handled
    const name = request.url === '/api/dashboards/db' && response.statusCode === 200 && resourceNameIn(body)
    if (name && !tally.saved.has(name)) tally.saved.set(name, Date.now())
  })
  await once(server.listen(0, LOOPBACK), 'listening')
  const external = {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    adminUser: { name: 'admin', key: 'user' },
    adminPassword: { name: 'admin', key: 'password' },
  }
  try {
    await createAll(admin, Secret, DASHBOARDS.secrets)
    const kind: Kind = Grafana
    await admin.create(
      kind,
      make(kind, { name: 'grafana', namespace: NAMESPACE, labels: GRAFANA_LABELS }, { spec: { external } }),
    )
    return await use(tally)
  } finally {
    server.close().closeAllConnections()
  }
}
