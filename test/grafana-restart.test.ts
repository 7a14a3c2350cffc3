// These tests kill the operator and change its settings, so they have a sandbox of their own.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import getPort from 'get-port'
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest'
import { CustomResourceDefinition, Deployment, Pod, Route, Secret } from '../src/kube/kinds.ts'
import { GrafanaDashboard, GrafanaFolder } from '../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../src/operators/grafana/api/datasource.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import { GrafanaContactPoint, GrafanaMuteTiming } from '../src/operators/grafana/api/notifications.ts'
import { GrafanaServiceAccount } from '../src/operators/grafana/api/service-account.ts'
import { crdName } from '../src/runtime/api/crd.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import {
  externalGrafana,
  register,
  SITE,
  selecting,
  serve,
  simulatedGrafana,
  untilCondition,
} from './support/grafana.ts'
import { temporaryDir } from './support/process.ts'
import { startSandbox } from './support/sandbox.ts'

const files = temporaryDir()
const tokenFile = join(files.path, 'token')
let sandbox, cluster, ns, metricsAddress

const declare = (kind, name, spec) => ns.create(kind, { metadata: { name }, spec: { ...selecting(), ...spec } })

async function whileDead(action) {
  process.kill(cluster.operatorPid(), 'SIGSTOP')
  await action()
  await cluster.killOperator()
}

beforeAll(async () => {
  const flags = ['--operators=grafana', `--grafana-token-file=${tokenFile}`, '--grafana-token-urls=http://127.0.0.1:*']
  metricsAddress = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`
  sandbox = await startSandbox(['--', ...flags, `--metrics-bind-address=${metricsAddress}`])
  cluster = await connectCluster(sandbox.dir)
})
beforeEach(async () => {
  ns = await cluster.namespace()
})
afterAll(async () => {
  await sandbox?.stop()
  files.remove()
})

it('writes and downloads nothing after a restart, but sends a secret that changed meanwhile', async () => {
  const grafana = await externalGrafana()
  let downloads = 0
  const url = await serve((_, response) => response.end(`{"uid":"web","title":"Web ${++downloads}"}`))
  const resyncPeriod = '200ms'
  const valuesFrom = [{ targetPath: 'secureJsonData.password', valueFrom: { secretKeyRef: { name: 'db', key: 'pw' } } }]
  await ns.create(Secret, { metadata: { name: 'db' }, stringData: { pw: 'one' } })
  await register(ns, grafana)
  const content = [
    [GrafanaFolder, { uid: 'f', permissions: '{}' }],
    [GrafanaDashboard, { url, folderRef: 'it' }],
    [GrafanaDatasource, { uid: 'db', datasource: { type: 'mysql' }, valuesFrom }],
    [GrafanaContactPoint, { type: 'webhook', settings: { url: 'http://hooks.invalid', username: 'u', password: 'p' } }],
    [
      GrafanaServiceAccount,
      { instanceSelector: undefined, instanceName: 'main', role: 'Viewer', tokens: [{ name: 't' }] },
    ],
  ]
  for (const [kind, spec] of content)
    await declare(kind, 'it', { ...spec, resyncPeriod }).then(() => ns.settled(kind, 'it'))
  const resynced = () =>
    Promise.all(
      ['/permissions', '/uid/web', '/uid/db', '/contact-points', '/tokens'].map((part) => grafana.reread(part)),
    )

  await resynced()
  const [settled, before] = [Date.now(), grafana.writes()]
  await cluster.killOperator()
  await resynced()
  expect(cluster.writes(settled).filter(({ requestURI }) => requestURI.includes(ns.name))).toEqual([])
  expect(grafana.writes()).toEqual(before)
  expect(downloads).toBe(1)

  await whileDead(() => ns.patch(Secret, 'db', { stringData: { pw: 'two' } }))
  await eventually(() => expect(grafana.writes()).toEqual([...before, 'PUT /api/datasources/uid/db']))
  await ns.delete(Grafana, 'main')
})

it('G7: fills a Grafana that was emptied while the operator was dead, and finishes a deletion', async () => {
  await ns.create(Grafana, { metadata: { name: 'main', labels: SITE }, spec: {} })
  for (const uid of ['ferries', 'doomed']) {
    await declare(GrafanaDashboard, uid, { resyncPeriod: '12h', json: JSON.stringify({ uid, title: uid }) })
    await ns.settled(GrafanaDashboard, uid)
  }
  const grafana = await simulatedGrafana(cluster, ns)
  const pods = await ns.names(Pod)
  await whileDead(async () => {
    await grafana.call('DELETE', '/api/dashboards/uid/ferries')
    await ns.delete(GrafanaDashboard, 'doomed')
  })
  await eventually(async () =>
    expect(await grafana.get('/api/search?type=dash-db')).toMatchObject([{ uid: 'ferries' }]),
  )
  await ns.untilGone(GrafanaDashboard, 'doomed')
  expect(await ns.names(Pod)).toEqual(pods)
})

it("signs in with the operator's token where its settings allow that, and follows its rotation", async () => {
  const grafana = await externalGrafana()
  const { id } = await grafana.call('POST', '/api/serviceaccounts', { name: 'operator', role: 'Admin' })
  const issue = async (name) => (await grafana.call('POST', `/api/serviceaccounts/${id}/tokens`, { name })).key
  writeFileSync(tokenFile, await issue('first'))
  await register(ns, grafana, { client: { useKubeAuth: true } })
  await ns.settled(Grafana, 'main')
  const second = await issue('second')
  writeFileSync(tokenFile, `${second}\n`)
  await declare(GrafanaFolder, 'f', {})
  await ns.settled(GrafanaFolder, 'f')
  expect(grafana.requests.at(-1).headers.authorization).toBe(`Bearer ${second}`)
})

it("writes no status at each resync when the Go operator's CRD drops a field of ours", async () => {
  const field = '/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/hash'
  await cluster.client.patch(CustomResourceDefinition, { name: crdName(GrafanaMuteTiming) }, [
    { op: 'remove', path: field },
  ])
  const grafana = await externalGrafana()
  await register(ns, grafana)
  await declare(GrafanaMuteTiming, 'm', {
    name: 'm',
    time_intervals: [{ weekdays: ['sunday'] }],
    resyncPeriod: '100ms',
  })
  expect((await ns.settled(GrafanaMuteTiming, 'm')).status.hash).toBeUndefined()
  const settled = Date.now()
  await grafana.reread('/mute-timings', 4)
  expect(cluster.writes(settled).filter(({ requestURI }) => requestURI.includes('/grafanamutetimings/m/'))).toEqual([])
  await ns.delete(Grafana, 'main')
})

it('makes a Route as soon as the cluster has that kind', async () => {
  await ns.create(Grafana, { metadata: { name: 'main' }, spec: { route: { spec: { host: 'grafana.example.test' } } } })
  await untilCondition(ns, Grafana, 'main', 'Warning', { message: expect.stringContaining('Route') })
  await ns.until(Deployment, 'main-deployment')
  const pid = cluster.operatorPid()
  await cluster.installKind(Route)
  await ns.until(Route, 'main-route', { spec: { host: 'grafana.example.test', to: { name: 'main-service' } } })
  expect(cluster.operatorPid()).toBe(pid)
})

it("counts calls and downloads under the Go operator's names, for as long as the resource exists", async () => {
  const url = await serve((_, response) => response.end('{"uid":"web","title":"Web"}'))
  await register(ns, await externalGrafana())
  await declare(GrafanaDashboard, 'web', { url })
  await ns.settled(GrafanaDashboard, 'web')
  const series = async () =>
    (await (await fetch(`http://${metricsAddress}/metrics`)).text())
      .split('\n')
      .filter((line) => line.startsWith('grafana_operator_') && line.includes(ns.name))
  const instance = `instance_namespace="${ns.name}",instance_name="main"`
  expect(await series()).toEqual(
    expect.arrayContaining([
      expect.stringContaining(`grafana_operator_reconciler_reconciles{${instance}} `),
      `grafana_operator_grafana_api_requests{${instance},method="POST",status="200"} 2`,
      `grafana_operator_content_requests{kind="GrafanaDashboard",resource="${ns.name}/web",method="GET",status="200"} 1`,
    ]),
  )
  await Promise.all([ns.delete(Grafana, 'main'), ns.delete(GrafanaDashboard, 'web')])
  await eventually(async () => expect(await series()).toEqual([]))
})
