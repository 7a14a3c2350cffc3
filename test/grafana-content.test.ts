import { gzipSync } from 'node:zlib'
import { beforeAll, beforeEach, describe, expect, it } from 'vitest'
import { ConfigMap, Secret } from '../src/kube/kinds.ts'
import { decodeData } from '../src/kube/secrets.ts'
import { GrafanaAlertRuleGroup } from '../src/operators/grafana/api/alert-rule-group.ts'
import { GrafanaDashboard, GrafanaFolder, GrafanaLibraryPanel } from '../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../src/operators/grafana/api/datasource.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import {
  GrafanaContactPoint,
  GrafanaNotificationPolicy,
  GrafanaNotificationPolicyRoute,
  GrafanaNotificationTemplate,
} from '../src/operators/grafana/api/notifications.ts'
import { GrafanaServiceAccount } from '../src/operators/grafana/api/service-account.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { externalGrafana, model, register, selecting, serve, untilCondition } from './support/grafana.ts'

let cluster, ns, grafana

const declare = (kind, name, spec, metadata) =>
  ns.create(kind, { metadata: { name, ...metadata }, spec: { ...selecting(), ...spec } })
const synced = (kind, name, spec) => declare(kind, name, spec).then(() => ns.settled(kind, name))
const remove = (kind, name) => ns.delete(kind, name).then(() => ns.untilGone(kind, name))
const titlesAtRoot = async () => (await grafana.get('/api/folders')).map(({ title }) => title)
const secret = (name, stringData) => ns.create(Secret, { metadata: { name }, stringData })
const fromSecret = (targetPath, name, key) => [{ targetPath, valueFrom: { secretKeyRef: { name, key } } }]

/** Keeps the bodies of the writes to a path, which the stand-in then gets as usual. */
function capture(part) {
  const bodies = []
  grafana.intercept = (request) => {
    if (request.method === 'GET' || !request.url.includes(part)) return
    const read = request.read.bind(request)
    request.read = (size) => {
      const chunk = read(size)
      if (chunk) bodies.push(JSON.parse(chunk))
      return chunk
    }
  }
  return bodies
}

beforeAll(async () => {
  cluster = await connectCluster()
})
beforeEach(async () => {
  ns = await cluster.namespace()
  grafana = await externalGrafana()
  await register(ns, grafana)
})

describe('a dashboard', () => {
  it('G1: loses a panel that was added in the UI', async () => {
    await synced(GrafanaDashboard, 'kiln', {
      resyncPeriod: '200ms',
      uid: 'kiln',
      json: '{"title":"Kiln heat","panels":[]}',
    })
    const { dashboard, meta } = await grafana.dashboard('kiln')
    await grafana.saveDashboard({ ...dashboard, panels: [{ id: 1, type: 'text' }] }, meta.folderUid)
    await eventually(async () =>
      expect((await grafana.dashboard('kiln')).dashboard).toMatchObject({ panels: [], version: 3 }),
    )
  })

  it('G3: is not asked after with a period of zero, and still follows its spec', async () => {
    await synced(GrafanaDashboard, 'once', { resyncPeriod: '0s', ...model('once') })
    const calls = () => grafana.requests.filter(({ url }) => url.includes('/once')).length
    const before = calls()
    await synced(GrafanaDashboard, 'clock', { resyncPeriod: '100ms', ...model('clock') })
    await grafana.reread('/clock', 5)
    expect(calls()).toBe(before)
    await ns.patch(GrafanaDashboard, 'once', { spec: model('once', { title: 'Again' }) })
    await eventually(async () => expect((await grafana.dashboard('once')).dashboard.title).toBe('Again'))
  })

  it('G6: ends under its new uid alone, and then causes no write', async () => {
    await synced(GrafanaDashboard, 'tides', { resyncPeriod: '100ms', ...model('tide-a', { title: 'Tides' }) })
    await ns.patch(GrafanaDashboard, 'tides', { spec: model('tide-b', { title: 'Tides' }) })
    expect((await ns.settled(GrafanaDashboard, 'tides')).status.uid).toBe('tide-b')
    expect(await grafana.get('/api/search?type=dash-db')).toMatchObject([{ uid: 'tide-b' }])
    expect((await ns.get(Grafana, 'main')).status.dashboards).toEqual([`${ns.name}/tides/tide-b`])
    const writes = grafana.writes()
    await grafana.reread('tide-b', 3)
    expect(grafana.writes()).toEqual(writes)
  })

  it('waits for a folder that is applied with it and is slow to be made, and fails only if that does', async () => {
    const held = []
    grafana.intercept = (request, response) =>
      request.method === 'POST' && request.url === '/api/folders' && held.push(response)
    await declare(GrafanaFolder, 'slow', { uid: 'slow' })
    await eventually(() => expect(held).not.toEqual([]))
    await declare(GrafanaDashboard, 'early', { ...model('early'), folderRef: 'slow' })
    const waiting = await ns.settled(GrafanaDashboard, 'early', 'Unknown')
    expect(conditionOf(waiting).message).toContain('GrafanaFolder slow is not there yet')
    expect(await ns.events('ApplyFailed')).toEqual([])

    grafana.intercept = (request, response) =>
      request.method === 'POST' && request.url === '/api/folders' && response.writeHead(500).end()
    for (const response of held) response.destroy()
    await ns.notReady(GrafanaDashboard, 'early', 'there is no folder with the uid slow')
    grafana.intercept = undefined
    await ns.settled(GrafanaDashboard, 'early')
  })

  it('moves in place, and a folder that was made for it goes with its last item', async () => {
    await grafana.call('POST', '/api/folders', { title: 'By Hand' })
    await synced(GrafanaDashboard, 'a', model('a'))
    await synced(GrafanaDashboard, 'b', model('b'))
    const { dashboard, meta } = await grafana.dashboard('a')
    expect(meta.folderTitle).toBe(ns.name)

    await ns.patch(GrafanaDashboard, 'a', { spec: { folder: 'by hand' } })
    await ns.settled(GrafanaDashboard, 'a')
    expect(await grafana.dashboard('a')).toMatchObject({
      dashboard: { id: dashboard.id },
      meta: { folderTitle: 'By Hand' },
    })
    await ns.patch(GrafanaDashboard, 'b', { spec: { folder: 'General' } })
    await ns.settled(GrafanaDashboard, 'b')
    expect((await grafana.dashboard('b')).meta.folderUid).toBe('')
    await remove(GrafanaDashboard, 'a')
    expect(await titlesAtRoot()).toEqual(['By Hand'])
  })

  it('leaves another of the same title alone', async () => {
    await grafana.saveDashboard({ uid: 'theirs', title: 'Sales' })
    await synced(GrafanaDashboard, 'ours', { folder: 'General', json: '{"title":"Sales"}' })
    await remove(GrafanaDashboard, 'ours')
    expect(await grafana.get('/api/search')).toMatchObject([{ uid: 'theirs' }])
  })

  it('is refused a uid that another has, until that one lets go', async () => {
    await synced(GrafanaDashboard, 'first', model('shared', { title: 'First' }))
    await declare(GrafanaDashboard, 'second', model('shared', { title: 'Second' }))
    await declare(GrafanaDashboard, 'third', model('shared', { title: 'Third' }))
    await ns.notReady(GrafanaDashboard, 'second', `belongs to the GrafanaDashboard ${ns.name}/first`)
    await remove(GrafanaDashboard, 'third')
    expect((await grafana.dashboard('shared')).dashboard.title).toBe('First')
    await remove(GrafanaDashboard, 'first')
    await eventually(async () => expect((await grafana.dashboard('shared')).dashboard.title).toBe('Second'))
  })

  it('keeps its copy in Grafana while it is not valid, or suspended', async () => {
    await synced(GrafanaDashboard, 'd', model('d'))
    const writes = grafana.writes()
    await ns.patch(GrafanaDashboard, 'd', { spec: { json: null, jsonnet: '{' } })
    const { status } = await untilCondition(ns, GrafanaDashboard, 'd', 'InvalidSpec', {
      message: expect.stringContaining('spec.jsonnet'),
    })
    expect(conditionOf({ status }, 'DashboardSynchronized')).toBeUndefined()
    await ns.patch(GrafanaDashboard, 'd', { spec: { jsonnet: null, ...model('d', { title: 'New' }), suspend: true } })
    expect((await untilCondition(ns, GrafanaDashboard, 'd', 'Suspended')).status.conditions).toHaveLength(1)
    expect(grafana.writes()).toEqual(writes)
    await ns.patch(GrafanaDashboard, 'd', { spec: { suspend: false, json: '{' } })
    await untilCondition(ns, GrafanaDashboard, 'd', 'InvalidSpec', { reason: 'InvalidModelResolution' })
    await remove(GrafanaDashboard, 'd')
    expect(await grafana.dashboard('d')).toBeUndefined()
  })

  it('follows a ConfigMap that has no label, and reads gzip', async () => {
    await declare(GrafanaDashboard, 'mapped', { configMapRef: { name: 'boards', key: 'a.json' } })
    await ns.notReady(GrafanaDashboard, 'mapped', 'no ConfigMap named "boards"')
    await ns.create(ConfigMap, { metadata: { name: 'boards' }, data: { 'a.json': model('mapped').json } })
    await ns.settled(GrafanaDashboard, 'mapped')
    await ns.patch(ConfigMap, 'boards', { data: { 'a.json': model('mapped', { title: 'Later' }).json } })
    await eventually(async () => expect((await grafana.dashboard('mapped')).dashboard.title).toBe('Later'))
    await synced(GrafanaDashboard, 'zipped', { gzipJson: gzipSync(model('zipped').json).toString('base64') })
    expect(await grafana.dashboard('zipped')).toBeDefined()
  })

  it('is downloaded once, applies later inputs to that copy, and outlasts its server', async () => {
    const served = { downloads: 0, status: 503, title: '${SITE}' }
    const url = await serve((_, response) => {
      served.downloads++
      response.writeHead(served.status).end(model('web', { title: served.title }).json)
    })
    const title = async () => (await grafana.dashboard('web')).dashboard.title
    await declare(GrafanaDashboard, 'web', { url, datasources: [{ inputName: 'SITE', datasourceName: 'north' }] })
    await ns.notReady(GrafanaDashboard, 'web', '503')
    Object.assign(served, { status: 200, downloads: 0 })
    expect((await ns.settled(GrafanaDashboard, 'web')).status).toMatchObject({ contentCache: expect.any(String) })
    await ns.patch(GrafanaDashboard, 'web', { spec: { datasources: [{ inputName: 'SITE', datasourceName: 'south' }] } })
    await ns.settled(GrafanaDashboard, 'web')
    expect([await title(), served.downloads]).toEqual(['south', 1])

    served.title = 'fresh'
    await ns.patch(GrafanaDashboard, 'web', { spec: { contentCacheDuration: '200ms' } })
    await eventually(async () => expect(await title()).toBe('fresh'))
    served.status = 500
    await untilCondition(ns, GrafanaDashboard, 'web', 'Warning', { reason: 'DownloadFailed' })
    await ns.settled(GrafanaDashboard, 'web')
    await remove(GrafanaDashboard, 'web')
  })

  it('withdraws its public link when that is no longer declared', async () => {
    const { metadata, status } = await synced(GrafanaDashboard, 'p', { ...model('p'), publicSharing: {} })
    expect(status.publicSharingPath).toBe(`/public-dashboards/${metadata.uid.replaceAll('-', '')}`)
    await ns.patch(GrafanaDashboard, 'p', { spec: { publicSharing: null } })
    expect((await ns.settled(GrafanaDashboard, 'p')).status.publicSharingPath).toBeUndefined()
    expect(await grafana.get('/api/dashboards/uid/p/public-dashboards')).toBeUndefined()
  })

  it('blocks the deletion of a library panel that it uses', async () => {
    await synced(GrafanaLibraryPanel, 'panel', model('panel', { type: 'text' }))
    await synced(
      GrafanaDashboard,
      'user',
      model('user', { panels: [{ id: 1, libraryPanel: { uid: 'panel', name: 'panel' } }] }),
    )
    await ns.delete(GrafanaLibraryPanel, 'panel')
    await ns.notReady(GrafanaLibraryPanel, 'panel', 'still used by 1 dashboard')
    await remove(GrafanaDashboard, 'user')
    await ns.untilGone(GrafanaLibraryPanel, 'panel')
  })

  it.each([
    [{ instanceSelector: { matchLabels: { site: 'south' } } }, 'cannot be changed'],
    [{ uid: 'late' }, 'uid cannot be added or removed'],
    [{ folder: 'a', folderUID: 'b' }, 'only one of'],
  ])('is refused the change %j by the API server', async (spec, message) => {
    await declare(GrafanaDashboard, 'd', model('d'))
    await expect(ns.patch(GrafanaDashboard, 'd', { spec })).rejects.toThrow(message)
  })
})

describe('a folder', () => {
  it('G5: is found under the uid that its adopted parent really has, and that parent is never moved or deleted', async () => {
    await grafana.call('POST', '/api/folders', { uid: 'by-hand', title: 'Harbour' })
    await declare(GrafanaFolder, 'cranes', { title: 'Cranes', parentFolderRef: 'harbour' })
    await untilCondition(ns, GrafanaFolder, 'cranes', 'NoMatchingFolder', { reason: 'NotFound' })
    await synced(GrafanaFolder, 'harbour', { title: 'Harbour' })
    const { metadata } = await ns.settled(GrafanaFolder, 'cranes')
    expect(await grafana.folder(metadata.uid)).toMatchObject({ title: 'Cranes', parentUid: 'by-hand' })
    await untilCondition(ns, GrafanaFolder, 'harbour', 'FolderUIDMismatch', {
      status: 'True',
      reason: 'FolderUIDInferred',
    })

    await synced(GrafanaFolder, 'port', { uid: 'port' })
    await ns.patch(GrafanaFolder, 'harbour', { spec: { parentFolderRef: 'port' } })
    await untilCondition(ns, GrafanaFolder, 'harbour', 'Warning', { message: expect.stringContaining('is not moved') })
    await remove(GrafanaFolder, 'cranes')
    await remove(GrafanaFolder, 'harbour')
    expect(await titlesAtRoot()).toEqual(['Harbour', 'port'])
  })

  it('moves when it is ours, and refuses a circle', async () => {
    await synced(GrafanaFolder, 'a', { uid: 'a' })
    await synced(GrafanaFolder, 'b', { uid: 'b' })
    await ns.patch(GrafanaFolder, 'b', { spec: { parentFolderRef: 'a' } })
    await eventually(async () => expect((await grafana.folder('b')).parentUid).toBe('a'))
    await ns.patch(GrafanaFolder, 'a', { spec: { parentFolderRef: 'b' } })
    await untilCondition(ns, GrafanaFolder, 'a', 'InvalidSpec', {
      reason: 'CyclicParent',
      message: expect.stringContaining('a -> b -> a'),
    })
  })

  it('stays, with a warning, if it contains what nobody declared', async () => {
    await synced(GrafanaFolder, 'f', { uid: 'f' })
    await grafana.saveDashboard({ uid: 'notes', title: 'Notes' }, 'f')
    await remove(GrafanaFolder, 'f')
    expect(await grafana.dashboard('notes')).toBeDefined()
    await eventually(async () =>
      expect(await ns.events('FolderNotEmpty')).toMatchObject([
        { message: expect.stringContaining('dashboard notes') },
      ]),
    )
  })

  it('says so too when its instance is no longer selected', async () => {
    await synced(GrafanaFolder, 'f', { uid: 'f' })
    await grafana.saveDashboard({ uid: 'notes', title: 'Notes' }, 'f')
    await ns.patch(Grafana, 'main', { metadata: { labels: { site: 'moved' } } })
    await eventually(async () => expect(await ns.events('FolderNotEmpty')).toHaveLength(1))
  })

  it('outlives its resource until its declared content has gone', async () => {
    const data = [{ refId: 'A', datasourceUid: '__expr__', model: { type: 'math', expression: '1' } }]
    const rules = [{ uid: 'r', title: 'r', condition: 'A', noDataState: 'OK', execErrState: 'OK', data }]
    await declare(GrafanaFolder, 'outer', {})
    await declare(GrafanaFolder, 'inner', { parentFolderRef: 'outer' })
    await synced(GrafanaDashboard, 'd', { ...model('d'), folderRef: 'inner' })
    await synced(GrafanaAlertRuleGroup, 'g', { folderRef: 'inner', interval: '1m', rules })
    await remove(GrafanaFolder, 'outer')
    await remove(GrafanaFolder, 'inner')
    expect(await grafana.dashboard('d')).toBeDefined()
    await remove(GrafanaDashboard, 'd')
    expect(await grafana.get('/api/v1/provisioning/alert-rules')).toHaveLength(1)
    await remove(GrafanaAlertRuleGroup, 'g')
    expect(await titlesAtRoot()).toEqual([])
    expect((await ns.get(Grafana, 'main')).status.folders).toBeUndefined()
  })

  it('is not made anew when the lookup fails, and is found on a later page', async () => {
    for (let index = 0; index < 1001; index++) await grafana.call('POST', '/api/folders', { title: `f${1000 + index}` })
    grafana.intercept = ({ url }, response) => url.startsWith('/api/folders?') && response.writeHead(500).end()
    await declare(GrafanaFolder, 'last', { title: 'f2000' })
    await ns.notReady(GrafanaFolder, 'last', 'GET /api/folders answered 500')
    grafana.intercept = undefined
    await ns.settled(GrafanaFolder, 'last')
    expect(grafana.writes()).toEqual([])
  })
})

describe('a datasource', () => {
  const mysql = { name: 'Orchard', type: 'mysql', access: 'proxy', url: 'orchard.invalid:3306', user: 'picker' }

  it('G2: gets a value for which it has no placeholder, and the next one too', async () => {
    const sent = capture('/api/datasources')
    await secret('orchard-db', { pw: 'plum-42' })
    const valuesFrom = fromSecret('secureJsonData.password', 'orchard-db', 'pw')
    await synced(GrafanaDatasource, 'orchard', { datasource: mysql, valuesFrom })
    await ns.patch(Secret, 'orchard-db', { stringData: { pw: 'plum-43\n' } })
    await eventually(() =>
      expect(sent.map(({ secureJsonData }) => secureJsonData.password)).toEqual(['plum-42', 'plum-43']),
    )
  })

  it("keeps a secret out of the status when Grafana's refusal quotes it", async () => {
    grafana.intercept = ({ method }, response) =>
      method === 'POST' && response.writeHead(400).end('{"message":"bad password plum-42"}')
    await secret('db', { pw: 'plum-42' })
    await declare(GrafanaDatasource, 'd', {
      datasource: mysql,
      valuesFrom: fromSecret('secureJsonData.password', 'db', 'pw'),
    })
    await ns.notReady(GrafanaDatasource, 'd', /answered 400: bad password \[secret\]$/)
  })

  it('takes over its namesake only if it states no uid', async () => {
    await grafana.call('POST', '/api/datasources', { ...mysql, uid: 'earlier' })
    await declare(GrafanaDatasource, 'stated', { uid: 'stated', datasource: mysql })
    await ns.notReady(GrafanaDatasource, 'stated', 'answered 409')
    expect((await synced(GrafanaDatasource, 'unstated', { datasource: mysql })).status.uid).toBe('earlier')
  })

  it('cannot bring plugins to an external instance', async () => {
    await declare(GrafanaDatasource, 'd', { datasource: mysql, plugins: [{ name: 'clock', version: '1.0.0' }] })
    await ns.notReady(GrafanaDatasource, 'd', 'plugins cannot be installed')
  })
})

describe('alerting', () => {
  const pager = { name: 'pager', type: 'webhook', settings: { url: 'http://hooks.invalid' } }
  const route = (name, labels, spec) =>
    ns.create(GrafanaNotificationPolicyRoute, {
      metadata: { name, labels },
      spec: { receiver: 'pager', object_matchers: [['team', '=', name]], ...spec },
    })
  const teams = async () =>
    (await grafana.get('/api/v1/provisioning/policies')).routes?.map(({ object_matchers }) => object_matchers[0][2])

  it('takes routes by expression in the order of their names, and reports a loop and a second policy', async () => {
    const routeSelector = { matchExpressions: [{ key: 'tier', operator: 'In', values: ['1', '2'] }] }
    await route('b', { tier: '1' })
    await route('c', { tier: '3' })
    await route('bad', { tier: '1' }, { routes: [{ reciever: 'x' }] })
    await declare(GrafanaNotificationPolicy, 'first', { route: { receiver: 'pager', routeSelector } })
    await declare(GrafanaContactPoint, 'pager', pager)
    await ns.settled(GrafanaNotificationPolicy, 'first')
    await route('a', { tier: '2' })
    await ns.until(GrafanaNotificationPolicy, 'first', {
      status: { discoveredRoutes: [`${ns.name}/a`, `${ns.name}/b`] },
    })
    expect(await teams()).toEqual(['a', 'b'])
    await ns.notReady(GrafanaNotificationPolicyRoute, 'bad', 'spec.routes[0].reciever: unknown field')

    await declare(GrafanaNotificationPolicy, 'second', { route: { receiver: 'pager' } })
    await ns.notReady(GrafanaNotificationPolicy, 'second', `${ns.name}/first`)
    await remove(GrafanaNotificationPolicy, 'second')
    await ns.patch(GrafanaNotificationPolicyRoute, 'a', { spec: { routeSelector } })
    await untilCondition(ns, GrafanaNotificationPolicy, 'first', 'NotificationPolicyLoopDetected', {
      reason: 'LoopDetected',
    })
    await ns.notReady(GrafanaNotificationPolicyRoute, 'a', 'routes select each other')
    await ns.settled(GrafanaNotificationPolicy, 'first')
    expect(await teams()).toEqual(['a', 'b'])
  })

  it('leaves a hand-made tree alone when a policy that Grafana has refused is deleted', async () => {
    await synced(GrafanaContactPoint, 'pager', pager)
    await grafana.call(
      'PUT',
      '/api/v1/provisioning/policies',
      { receiver: 'pager' },
      { 'X-Disable-Provenance': 'true' },
    )
    await declare(GrafanaNotificationPolicy, 'typo', { route: { receiver: 'pagre' } })
    await ns.notReady(GrafanaNotificationPolicy, 'typo', 'answered 400')
    await remove(GrafanaNotificationPolicy, 'typo')
    expect(await grafana.get('/api/v1/provisioning/policies')).toMatchObject({ receiver: 'pager' })
  })

  it('lets go of something that Grafana has no name for', async () => {
    await declare(GrafanaNotificationTemplate, 'dots', { name: '..', template: 'x' })
    await ns.notReady(GrafanaNotificationTemplate, 'dots', 'cannot name anything')
    await remove(GrafanaNotificationTemplate, 'dots')
  })

  it('keeps a contact point editable through an update', async () => {
    await secret('hook', { url: 'http://hooks.invalid/1' })
    await synced(GrafanaContactPoint, 'pager', {
      ...pager,
      editable: true,
      valuesFrom: fromSecret('url', 'hook', 'url'),
    })
    await ns.patch(Secret, 'hook', { stringData: { url: 'http://hooks.invalid/2' } })
    const live = () => grafana.get('/api/v1/provisioning/contact-points?name=pager')
    await eventually(async () => expect(await live()).toMatchObject([{ settings: { url: 'http://hooks.invalid/2' } }]))
    expect((await live())[0].provenance).toBeUndefined()
  })
})

describe('a service account', () => {
  const account = (spec) =>
    ns.create(GrafanaServiceAccount, {
      metadata: { name: 'bot' },
      spec: { instanceName: 'main', role: 'Viewer', ...spec },
    })
  const tokens = async () => (await ns.list(Secret)).map(({ data }) => decodeData(data).token)

  it('reissues a token whose expiry changes, and drops one that is no longer declared', async () => {
    await account({ tokens: [{ name: 'a' }, { name: 'B b' }] })
    const { status } = await ns.settled(GrafanaServiceAccount, 'bot')
    const first = await tokens()
    expect(first).toHaveLength(2)
    await ns.patch(GrafanaServiceAccount, 'bot', { spec: { tokens: [{ name: 'a', expires: '2099-01-01T00:00:00Z' }] } })
    await ns.settled(GrafanaServiceAccount, 'bot')
    expect(await ns.names(Secret)).toEqual([status.account.tokens[0].secret.name])
    expect(first).not.toContain((await tokens())[0])
    expect(await grafana.get(`/api/serviceaccounts/${status.account.id}/tokens`)).toMatchObject([
      { name: 'a', expiration: expect.stringMatching(/^209[89]/) },
    ])
  })

  it("leaves alone an account that has taken its own one's name", async () => {
    await account({})
    const { status } = await ns.settled(GrafanaServiceAccount, 'bot')
    await grafana.call('DELETE', `/api/serviceaccounts/${status.account.id}`)
    const { id } = await grafana.call('POST', '/api/serviceaccounts', { name: 'bot' })
    await ns.patch(GrafanaServiceAccount, 'bot', { spec: { role: 'Admin' } })
    await ns.notReady(GrafanaServiceAccount, 'bot', 'which this resource did not make')
    await remove(GrafanaServiceAccount, 'bot')
    expect(await grafana.get(`/api/serviceaccounts/${id}`)).toMatchObject({ role: 'Viewer' })
  })

  it('takes neither an account nor a Secret that is not its own', async () => {
    const { id } = await grafana.call('POST', '/api/serviceaccounts', { name: 'bot' })
    await secret('taken', { token: 'mine' })
    await account({ tokens: [{ name: 'a', secretName: 'taken' }] })
    await ns.notReady(GrafanaServiceAccount, 'bot', 'which this resource did not make')
    await grafana.call('DELETE', `/api/serviceaccounts/${id}`)
    await ns.notReady(GrafanaServiceAccount, 'bot', 'Secret taken: it exists already')
    expect(await tokens()).toEqual(['mine'])
    await remove(GrafanaServiceAccount, 'bot')
  })
})
