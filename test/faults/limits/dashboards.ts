import { once } from 'node:events'
import http from 'node:http'
import { setTimeout } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import { GrafanaDashboard } from '../../../src/operators/grafana/api/dashboards.ts'
import { Grafana } from '../../../src/operators/grafana/api/grafana.ts'
import { conditionOf } from '../../support/cluster.ts'
import { SITE, selecting } from '../../support/grafana.ts'
import { MIB } from './cap.ts'
import { expectVerdict, filled, tryOperator } from './trial.ts'

const SCENARIO = { operators: ['grafana'], kinds: () => [Grafana, GrafanaDashboard] }
const HEAD = '{"uid":"big","title":"Big","panels":['
const SMALL = `${HEAD}]}`

const PANEL = JSON.stringify({
  type: 'timeseries',
  title: 'Requests by status',
  description: 'How many requests the tills have answered in each minute, by the status of the answer',
  gridPos: { x: 0, y: 0, w: 12, h: 8 },
  datasource: { type: 'loki', uid: 'logs' },
  targets: [{ refId: 'A', expr: 'sum by (status) (count_over_time({app="tills"} | json | status != "" [1m]))' }],
})

const ofLength = (length) => filled(length, { head: HEAD, piece: (index) => (index ? ',' : '') + PANEL, tail: ']}' })
const ofSize = (over) => ofLength(32 * MIB + over)
const resource = ({ apiVersion, kind }, spec, name = 'main') => ({
  apiVersion,
  kind,
  metadata: { name, labels: SITE },
  spec,
})
const zipped = (text) => ({ gzipJson: gzipSync(text).toString('base64') })

/** `serve(over)` answers the dashboard's URL, unless `source(over)` gives another source. */
function dashboardLimit({ name, refusal, source, serve, hooks, mostlyWaits }) {
  return {
    name,
    mostlyWaits,
    async attempt(rig, isOver) {
      const over = Number(isOver)
      const server = http.createServer(async (_, response) => response.end(await serve(over)))
      await once(server.listen(0, '127.0.0.1'), 'listening')
      const spec = { ...selecting(), ...(source?.(over) ?? { url: `http://127.0.0.1:${server.address().port}` }) }
      const script = async (run) => {
        await run.apply(resource(Grafana, { client: { timeout: 0 } }))
        await run.until('Grafana', async () => conditionOf(await run.ns.get(Grafana, 'main'))?.status === 'True')
        await expectVerdict(run, resource(GrafanaDashboard, spec), isOver && refusal)
      }
      return tryOperator(rig, SCENARIO, script, hooks?.(over)).finally(() => server.close())
    },
  }
}

/** Many dashboards that wait in the cluster when the operator starts. */
const manyDashboards = {
  name: 'many-dashboards',
  sides: {
    '400-of-1-MiB-zipped': { count: 400, source: () => zipped(ofLength(MIB)), peakMiB: 300 },
    '24-of-31-MiB-zipped': { count: 24, source: () => zipped(ofLength(31 * MIB)) },
    '300-of-1-MiB-plain': { count: 300, source: () => ({ json: ofLength(MIB) }), peakMiB: 300, fillsEtcd: true },
  },
  async attempt(rig, { count, source, peakMiB = Number.POSITIVE_INFINITY }) {
    const [names, model] = [Array.from({ length: count }, (_, index) => `d${index}`), source()]
    const script = async (run) => {
      run.operator.running.child.kill('SIGSTOP')
      await run.apply(resource(Grafana, {}))
      for (const name of names) {
        const spec = { ...selecting(), ...model, uid: name, folder: `Folder ${name}` }
        await run.ns.create(GrafanaDashboard, resource(GrafanaDashboard, spec, name))
      }
      run.operator.running.child.kill('SIGCONT')
      for (const name of names)
        await run.until(name, async () => conditionOf(await run.ns.get(GrafanaDashboard, name))?.status === 'True')
    }
    const result = await tryOperator(rig, SCENARIO, script, { request: withoutStoring })
    if (result.peakMiB > peakMiB) result.problems.push(`the peak is over ${peakMiB} MiB`)
    return result
  },
}

/** The stand-in for Grafana keeps every dashboard in the sandbox's memory, which these would fill. */
function withoutStoring(exchange, pass) {
  if (exchange.path !== '/api/dashboards/db') return pass()
  exchange.reply({ status: 200, headers: { 'content-type': 'application/json' }, body: '{"status":"success"}' })
}

export const DASHBOARD_LIMITS = [
  manyDashboards,
  dashboardLimit({ name: 'dashboard-fetched', refusal: 'limit of 32 MiB', serve: ofSize }),
  dashboardLimit({ name: 'dashboard-unzipped', refusal: 'limit of 32 MiB', source: (over) => zipped(ofSize(over)) }),
  dashboardLimit({
    name: 'dashboard-nesting',
    refusal: 'limit of 200 levels',
    source: (over) => ({ json: `${HEAD}${'['.repeat(198 + over)}${']'.repeat(198 + over)}]}` }),
  }),
  dashboardLimit({
    name: 'dashboard-values',
    refusal: 'limit of 2 million',
    source: (over) => zipped(`${HEAD}${Array(999_998 + over).fill('{}')}]}`),
  }),
  dashboardLimit({
    name: 'dashboard-download-time',
    mostlyWaits: true,
    refusal: 'limit of 30 s',
    serve: (over) => setTimeout(over ? 35_000 : 25_000, SMALL),
  }),
  dashboardLimit({
    name: 'sync-time',
    mostlyWaits: true,
    refusal: 'timed out after 120 s',
    source: () => ({ json: SMALL }),
    hooks: (over) => ({
      async request({ path, closed }, pass) {
        if (path === '/api/dashboards/db')
          await Promise.race([closed, setTimeout(over ? 130_000 : 110_000, 0, { ref: false })])
        await pass()
      },
    }),
  }),
]
