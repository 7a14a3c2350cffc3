// What Grafana refuses, ignores or answers oddly. The contract tests have the cases that a real server can show.
import { beforeAll, describe, expect, it } from 'vitest'
import { Pod, Secret } from '../src/kube/kinds.ts'
import { decodeData } from '../src/kube/secrets.ts'
import { GrafanaAlertRuleGroup } from '../src/operators/grafana/api/alert-rule-group.ts'
import { GrafanaDashboard, GrafanaFolder } from '../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../src/operators/grafana/api/datasource.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import { GrafanaManifest } from '../src/operators/grafana/api/manifest.ts'
import {
  GrafanaContactPoint,
  GrafanaNotificationPolicy,
  GrafanaNotificationPolicyRoute,
} from '../src/operators/grafana/api/notifications.ts'
import { GrafanaServiceAccount } from '../src/operators/grafana/api/service-account.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { alertRule, contentIn, grafanaApi, instanceIn, model, SITE, simulatedGrafana } from './support/grafana.ts'

let cluster
beforeAll(async () => {
  cluster = await connectCluster()
})

const instance = (options, registration) => instanceIn(cluster, options, registration)

describe('a mistake', () => {
  it('G9: in a selected route leaves out that route alone, in an emptied Grafana too', async () => {
    const { ns, grafana, synced, failure } = await instance()
    const route = (name, receiver) =>
      ns.create(GrafanaNotificationPolicyRoute, {
        metadata: { name, labels: SITE },
        spec: { receiver, object_matchers: [['team', '=', name]] },
      })
    const teams = async () =>
      (await grafana.get('/api/v1/provisioning/policies')).routes?.map(({ object_matchers }) => object_matchers[0][2])
    const webhook = { type: 'webhook', settings: { url: 'http://hooks.invalid' }, resyncPeriod: '200ms' }
    await synced(GrafanaContactPoint, 'ops', webhook)
    await Promise.all([route('a', 'ops'), route('b', 'opps'), route('c', 'ops')])
    await synced(GrafanaNotificationPolicy, 'p', { route: { receiver: 'ops', routeSelector: { matchLabels: SITE } } })
    await failure(GrafanaNotificationPolicyRoute, 'b', "receiver 'opps' does not exist")
    await ns.settled(GrafanaNotificationPolicyRoute, 'a')
    expect(await teams()).toEqual(['a', 'c'])

    grafana.empty()
    await eventually(async () => expect(await teams()).toEqual(['a', 'c']))
    await synced(GrafanaContactPoint, 'opps', webhook)
    await ns.settled(GrafanaNotificationPolicyRoute, 'b')
    expect(await teams()).toEqual(['a', 'b', 'c'])
  })

  it("G8: in a dashboard's successor, or in a token's new expiry, removes nothing", async () => {
    const { ns, grafana, synced, failure } = await instance()
    await synced(GrafanaDashboard, 'd', model('old'))
    await ns.patch(GrafanaDashboard, 'd', { spec: model('new', { tags: ['x'.repeat(60)] }) })
    await failure(GrafanaDashboard, 'd', 'tag too long')
    expect(await grafana.dashboard('old')).toBeDefined()

    const account = { instanceSelector: undefined, instanceName: 'main', role: 'Viewer' }
    await synced(GrafanaServiceAccount, 'bot', { ...account, tokens: [{ name: 'ci', secretName: 'ci' }] })
    const authorization = `Bearer ${decodeData((await ns.get(Secret, 'ci')).data).token}`
    grafana.intercept = ({ method, url }, response) =>
      method === 'POST' && url.endsWith('/tokens') && response.writeHead(400).end('{"message":"past the limit"}')
    const tokens = [{ name: 'ci', secretName: 'ci', expires: '2099-01-01T00:00:00Z' }]
    await ns.patch(GrafanaServiceAccount, 'bot', { spec: { tokens } })
    await failure(GrafanaServiceAccount, 'bot', 'past the limit')
    expect((await fetch(`${grafana.url}/api/search`, { headers: { authorization } })).status).toBe(200)
  })

  it('G8: ends the replacement of a datasource that was cut short with both in Grafana', async () => {
    const { ns, grafana, synced, failure } = await instance()
    const names = async () => (await grafana.get('/api/datasources')).map(({ uid, name }) => `${uid}: ${name}`)
    await synced(GrafanaDatasource, 'd', { datasource: { uid: 'old', name: 'Logs', type: 'loki' } })
    grafana.intercept = ({ method }, response) => method === 'DELETE' && response.writeHead(500).end()
    await ns.patch(GrafanaDatasource, 'd', { spec: { datasource: { uid: 'new' } } })
    await failure(GrafanaDatasource, 'd')
    expect(await names()).toEqual(['old: Logs', 'new: Logs (new)'])
    grafana.intercept = undefined
    await ns.settled(GrafanaDatasource, 'd')
    expect(await names()).toEqual(['new: Logs'])
  })

  it('G25: of a second default datasource leaves the first its place, until that goes', async () => {
    const { grafana, synced, warned, remove } = await instance()
    const defaults = async () =>
      (await grafana.get('/api/datasources')).filter((one) => one.isDefault).map(({ uid }) => uid)
    for (const uid of ['z', 'a'])
      await synced(GrafanaDatasource, uid, {
        uid,
        datasource: { type: 'loki', isDefault: true },
        resyncPeriod: '100ms',
      })
    await warned(GrafanaDatasource, 'a', 'whose default is the GrafanaDatasource')
    const writes = grafana.writes()
    await grafana.reread('/uid/a', 3)
    expect([await defaults(), grafana.writes()]).toEqual([['z'], writes])
    grafana.empty()
    await eventually(async () => expect(await grafana.get('/api/datasources')).toHaveLength(2))
    expect(await defaults()).toEqual(['z'])
    await remove(GrafanaDatasource, 'z')
    await eventually(async () => expect(await defaults()).toEqual(['a']))
  })

  it('names a datasource that the instance lacks, until it comes', async () => {
    const { ns, synced, warned } = await instance()
    const panels = [
      { datasource: { uid: 'logs' } },
      { datasource: '$source' },
      { targets: [{ datasource: '-- Grafana --' }] },
    ]
    await synced(GrafanaFolder, 'f', {})
    await synced(GrafanaDashboard, 'd', model('d', { panels, templating: { list: [{ name: 'source' }] } }))
    const rules = [
      alertRule('r', { data: [{ refId: 'A', datasourceUid: 'logs', relativeTimeRange: { from: 60 }, model: {} }] }),
    ]
    await synced(GrafanaAlertRuleGroup, 'd', { folderRef: 'f', interval: '1m', rules })
    for (const kind of [GrafanaDashboard, GrafanaAlertRuleGroup])
      expect(conditionOf(await warned(kind, 'd', 'datasource'), 'Warning').message).toMatch(/has no datasource logs$/)
    await synced(GrafanaDatasource, 'logs', { uid: 'logs', datasource: { type: 'loki' } })
    for (const kind of [GrafanaDashboard, GrafanaAlertRuleGroup])
      await eventually(async () => expect(conditionOf(await ns.get(kind, 'd'), 'Warning')).toBeUndefined())
  })
})

describe('an odd answer', () => {
  it('G20: of 404 from a locked database does not end a deletion', async () => {
    const { ns, grafana, synced } = await instance()
    await synced(GrafanaDashboard, 'd', model('locked'))
    grafana.intercept = ({ url }, response) => url.includes('/uid/locked') && response.writeHead(404).end('{}')
    await ns.delete(GrafanaDashboard, 'd')
    await grafana.reread('/uid/locked', 2)
    grafana.intercept = undefined
    await ns.untilGone(GrafanaDashboard, 'd')
    expect(await grafana.dashboard('locked')).toBeUndefined()
  })

  it("G22: of a Git Sync repository's changing status causes no write", async () => {
    const { grafana, synced } = await instance()
    const template = {
      apiVersion: 'provisioning.grafana.app/v0alpha1',
      kind: 'Repository',
      metadata: { name: 'boards' },
      spec: { type: 'github' },
      secure: { token: { create: 'fig' } },
    }
    await synced(GrafanaManifest, 'm', { template, resyncPeriod: '100ms' })
    await grafana.reread('/repositories/boards', 4)
    expect(grafana.writes()).toHaveLength(1)
  })

  it('G14: of a Grafana before 9.4 is taken', async () => {
    const { ns } = await instance({ version: '8.5.27' })
    expect((await ns.settled(Grafana, 'main')).status.version).toBe('8.5.27')
  })
})

describe('signing in', () => {
  it('G16: never has the user blocked, when the password changes under a burst of requests', async () => {
    const { ns, grafana, declare, failure } = await instance()
    const names = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h']
    await Promise.all(names.map((name) => declare(GrafanaFolder, name, { resyncPeriod: '20ms' })))
    for (const name of names) await ns.settled(GrafanaFolder, name)
    grafana.changePassword('plum-8')
    await failure(Grafana, 'main', 'so that the user is not blocked')
    for (const admin_password of ['wrong-1', 'wrong-2', 'wrong-3']) {
      await ns.patch(Grafana, 'main', { spec: { config: { security: { admin_password } } } })
      await failure(Grafana, 'main')
    }
    const person = grafanaApi({ origin: grafana.url, user: 'admin', password: 'plum-8' })
    expect(await person.get('/api/user')).toMatchObject({ login: 'admin' })
  })

  it('G17: names wrong credentials, though visitors are let in', async () => {
    const spec = { config: { security: { admin_password: 'wrong' } } }
    const { failure } = await instance({ anonymous: 'Viewer' }, { spec })
    await failure(Grafana, 'main', 'Check the credentials')
  })

  it('G10: expands a variable in the password, as Grafana does', async () => {
    const ns = await cluster.namespace()
    await ns.create(Secret, { metadata: { name: 'env' }, stringData: { PASS: 'quince' } })
    const containers = [{ name: 'grafana', envFrom: [{ secretRef: { name: 'env' } }] }]
    const spec = {
      config: { security: { admin_password: 'a-${PASS}' } },
      deployment: { spec: { template: { spec: { containers } } } },
    }
    await ns.create(Grafana, { metadata: { name: 'main' }, spec })
    await ns.settled(Grafana, 'main')
    const api = await simulatedGrafana(cluster, ns, { password: 'a-quince' })
    expect(await api.get('/api/user')).toMatchObject({ login: 'admin' })
  })
})

it('G26: gives each pod the content, where they share no database', async () => {
  const ns = await cluster.namespace()
  const { synced, remove } = contentIn(ns)
  await ns.create(Grafana, {
    metadata: { name: 'main', labels: SITE },
    spec: { deployment: { spec: { replicas: 2 } } },
  })
  await ns.settled(Grafana, 'main')
  const found = async () => {
    const pods = (await ns.list(Pod)).filter(({ metadata, status }) => status.podIP && !metadata.deletionTimestamp)
    const apis = await Promise.all(
      pods.map(({ status }) => simulatedGrafana(cluster, ns, { host: `${status.podIP}:3000` })),
    )
    return Promise.all(apis.map(async (api) => Boolean(await api.dashboard('d'))))
  }
  await synced(GrafanaDashboard, 'd', model('d'))
  await eventually(async () => expect(await found()).toEqual([true, true]))
  await ns.delete(Pod, (await ns.names(Pod))[1])
  await eventually(async () => expect(await found()).toEqual([true, true]))
  await remove(GrafanaDashboard, 'd')
  expect(await found()).toEqual([false, false])
})
