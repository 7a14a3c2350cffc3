// Each kind's calls, from creation to removal. With GRAFANA_URL=http://USER:PASSWORD@HOST:PORT they go to that server, in
// place of the stand-in. Use a Grafana that can be thrown away: its notification policy and home dashboard are replaced.
import { randomUUID } from 'node:crypto'
import { beforeAll, describe, expect, it } from 'vitest'
import { Secret } from '../src/kube/kinds.ts'
import { decodeData } from '../src/kube/secrets.ts'
import { GrafanaAlertRuleGroup } from '../src/operators/grafana/api/alert-rule-group.ts'
import { GrafanaDashboard, GrafanaFolder, GrafanaLibraryPanel } from '../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../src/operators/grafana/api/datasource.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import { GrafanaManifest } from '../src/operators/grafana/api/manifest.ts'
import {
  GrafanaContactPoint,
  GrafanaMuteTiming,
  GrafanaNotificationPolicy,
  GrafanaNotificationTemplate,
} from '../src/operators/grafana/api/notifications.ts'
import { GrafanaServiceAccount } from '../src/operators/grafana/api/service-account.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { alertRule, contentIn, externalGrafana, register, selecting } from './support/grafana.ts'

const id = `t${randomUUID().slice(0, 8)}`
const ALERTING = '/api/v1/provisioning'
const V2 = '/apis/dashboard.grafana.app/v2/namespaces/default/dashboards'
const EDITABLE = { 'X-Disable-Provenance': 'true' }
const webhook = { type: 'webhook', settings: { url: 'http://hooks.invalid/a' } }

const rule = (uid, fields) => alertRule(`${id}-${uid}`, { title: uid, ...fields })

/**
 * `path` shows the content, which should look like `shown`. `writeCount` is what it takes to create it, with its folder and the like. `edit` does what a user might in the UI. The specs are
 * written in forms that Grafana does not give back as they are.
 */
const CASES = [
  {
    title: 'G19: a dashboard with too quick a refresh',
    kind: GrafanaDashboard,
    writeCount: 2,
    condition: 'DashboardSynchronized',
    spec: {
      folder: `${id} boards`,
      json: JSON.stringify({ id: 7, uid: id, title: 'Kiln', refresh: '1s', panels: [] }),
    },
    path: `/api/dashboards/uid/${id}`,
    shown: {
      dashboard: expect.not.objectContaining({ description: 'by hand' }),
      meta: { folderTitle: `${id} boards` },
    },
    edit: (grafana, { dashboard, meta }) =>
      grafana.saveDashboard({ ...dashboard, description: 'by hand' }, meta.folderUid),
  },
  {
    writeCount: 3,
    title: 'a public link',
    kind: GrafanaDashboard,
    condition: 'DashboardSynchronized',
    spec: { uid: `${id}-p`, json: '{"title":"Public"}', publicSharing: { timeSelectionEnabled: true } },
    path: `/api/dashboards/uid/${id}-p/public-dashboards`,
    shown: { isEnabled: true, timeSelectionEnabled: true, annotationsEnabled: false },
    edit: (grafana, { uid }) =>
      grafana.call('PATCH', `/api/dashboards/uid/${id}-p/public-dashboards/${uid}`, { isEnabled: false }),
  },
  {
    title: 'G12: a v2 dashboard',
    kind: GrafanaDashboard,
    condition: 'DashboardSynchronized',
    spec: {
      folder: 'General',
      json: JSON.stringify({
        apiVersion: 'dashboard.grafana.app/v2',
        kind: 'Dashboard',
        metadata: { name: `${id}-v` },
        spec: { title: 'Sails', elements: {}, layout: { kind: 'GridLayout', spec: { items: [] } } },
      }),
    },
    path: `${V2}/${id}-v`,
    shown: { spec: { title: 'Sails', layout: { kind: 'GridLayout' } } },
    edit: (grafana, live) => grafana.call('PUT', `${V2}/${id}-v`, { ...live, spec: { ...live.spec, title: 'x' } }),
  },
  {
    title: "G22: a datasource by its plugin's earlier id",
    kind: GrafanaDatasource,
    condition: 'DatasourceSynchronized',
    spec: { uid: `${id}-g`, datasource: { name: `${id}-g`, type: 'postgres', user: 'reader' } },
    path: `/api/datasources/uid/${id}-g`,
    shown: { type: 'grafana-postgresql-datasource', user: 'reader' },
    edit: (grafana, live) => grafana.call('PUT', `/api/datasources/uid/${id}-g`, { ...live, user: 'other' }),
  },
  {
    kind: GrafanaFolder,
    condition: 'FolderSynchronized',
    spec: { uid: `${id}-f`, title: `${id} harbour` },
    path: `/api/folders/${id}-f`,
    shown: { title: `${id} harbour` },
    edit: (grafana) => grafana.call('PUT', `/api/folders/${id}-f`, { title: `${id} other`, overwrite: true }),
  },
  {
    writeCount: 2,
    title: "a folder's permissions",
    kind: GrafanaFolder,
    condition: 'FolderSynchronized',
    spec: { uid: `${id}-r`, title: `${id} rights`, permissions: '{"items": [{"role": "Viewer", "permission": 2}]}' },
    path: `/api/folders/${id}-r/permissions`,
    shown: [{ role: 'Viewer', permission: 2 }],
    edit: (grafana) => grafana.call('POST', `/api/folders/${id}-r/permissions`, { items: [] }),
  },
  {
    kind: GrafanaDatasource,
    condition: 'DatasourceSynchronized',
    spec: {
      uid: id,
      datasource: { name: id, type: 'loki', jsonData: { maxLines: 50 }, secureJsonData: { password: 'fig' } },
    },
    path: `/api/datasources/uid/${id}`,
    shown: { access: 'proxy', url: '', jsonData: { maxLines: 50 }, secureJsonFields: { password: true } },
    edit: (grafana, live) =>
      grafana.call('PUT', `/api/datasources/uid/${id}`, { ...live, url: 'http://x.invalid', jsonData: {} }),
  },
  {
    kind: GrafanaLibraryPanel,
    condition: 'LibraryPanelSynchronized',
    spec: { json: JSON.stringify({ uid: id, name: id, type: 'text', title: 'Notes' }) },
    path: `/api/library-elements/${id}`,
    shown: { result: { name: id, model: { title: 'Notes', description: '' } } },
    edit: (grafana, { result }) =>
      grafana.call('PATCH', `/api/library-elements/${id}`, {
        ...result,
        model: { ...result.model, description: 'by hand' },
      }),
  },
  {
    kind: GrafanaAlertRuleGroup,
    writeCount: 4,
    condition: 'AlertGroupSynchronized',
    needs: [GrafanaFolder, { uid: `${id}-a`, title: `${id} alerts` }],
    spec: {
      name: 'a/b c',
      folderRef: 'needed',
      interval: '1m',
      editable: true,
      rules: [rule('one', { for: '0.5d', keepFiringFor: '90s', labels: { team: 'a' } }), rule('two')],
    },
    path: `${ALERTING}/folder/${id}-a/rule-groups/a%2Fb%20c`,
    shown: { interval: 60, rules: [{ title: 'one', for: '12h' }, { title: 'two' }] },
    edit: (grafana, live) =>
      grafana.call(
        'PUT',
        `${ALERTING}/folder/${id}-a/rule-groups/a%2Fb%20c`,
        { ...live, rules: live.rules.slice(0, 1) },
        EDITABLE,
      ),
  },
  {
    kind: GrafanaContactPoint,
    condition: 'ContactPointSynchronized',
    spec: {
      name: id,
      editable: true,
      receivers: [{ ...webhook, settings: { ...webhook.settings, username: 'u', password: 'fig' } }],
    },
    path: `${ALERTING}/contact-points?name=${id}`,
    shown: [{ type: 'webhook', settings: { username: 'u', password: '[REDACTED]' } }],
    gone: [],
    edit: (grafana) => grafana.call('POST', `${ALERTING}/contact-points`, { name: id, ...webhook }, EDITABLE),
  },
  {
    kind: GrafanaNotificationPolicy,
    writeCount: 2,
    condition: 'NotificationPolicySynchronized',
    needs: [GrafanaContactPoint, { name: `${id}-pager`, ...webhook }],
    spec: {
      route: {
        receiver: `${id}-pager`,
        repeat_interval: '24h',
        routes: [
          {
            continue: false,
            matchers: [{ name: 'zone', value: 'a.*', isRegex: true }],
            object_matchers: [['zz', '!=', 'b']],
          },
        ],
      },
    },
    path: `${ALERTING}/policies`,
    shown: {
      receiver: `${id}-pager`,
      routes: [
        {
          object_matchers: [
            ['zone', '=~', 'a.*'],
            ['zz', '!=', 'b'],
          ],
        },
      ],
    },
    gone: expect.not.objectContaining({ receiver: `${id}-pager` }),
    edit: (grafana, live) => grafana.call('PUT', `${ALERTING}/policies`, { ...live, routes: [] }, EDITABLE),
  },
  {
    kind: GrafanaNotificationTemplate,
    condition: 'NotificationTemplateSynchronized',
    spec: { name: id, template: 'first\nsecond\n' },
    path: `${ALERTING}/templates/${id}`,
    shown: { template: expect.stringContaining('second') },
    edit: (grafana) => grafana.call('PUT', `${ALERTING}/templates/${id}`, { template: 'other' }, EDITABLE),
  },
  {
    kind: GrafanaMuteTiming,
    condition: 'MuteTimingSynchronized',
    spec: {
      name: id,
      time_intervals: [{ weekdays: ['Saturday:Saturday'], months: ['january:March'], days_of_month: ['01:-1'] }],
    },
    path: `${ALERTING}/mute-timings/${id}`,
    shown: { time_intervals: [{ weekdays: ['saturday'] }] },
    edit: (grafana) =>
      grafana.call(
        'PUT',
        `${ALERTING}/mute-timings/${id}`,
        { name: id, time_intervals: [{ weekdays: ['monday'] }] },
        EDITABLE,
      ),
  },
  {
    kind: GrafanaServiceAccount,
    writeCount: 2,
    condition: 'ServiceAccountSynchronized',
    spec: {
      instanceSelector: undefined,
      instanceName: 'main',
      name: id,
      role: 'Editor',
      tokens: [{ name: 'ci', expires: '2099-01-01T00:00:00Z' }],
    },
    path: `/api/serviceaccounts/search?query=${id}`,
    shown: { serviceAccounts: [{ name: id, role: 'Editor', tokens: 1 }] },
    gone: expect.objectContaining({ serviceAccounts: [] }),
    edit: (grafana, { serviceAccounts: [account] }) =>
      grafana.call('PATCH', `/api/serviceaccounts/${account.id}`, { name: 'renamed', role: 'Admin' }),
  },
  {
    kind: GrafanaManifest,
    condition: 'ManifestSynchronized',
    spec: {
      template: {
        apiVersion: 'playlist.grafana.app/v0alpha1',
        kind: 'Playlist',
        metadata: { name: id },
        spec: { interval: '5m', items: [] },
      },
      patch: {
        scripts: ['.spec.title = env.NAME'],
        env: [{ name: 'NAME', valueFrom: { grafanaRef: { fieldPath: 'metadata.name' } } }],
      },
    },
    path: `/apis/playlist.grafana.app/v0alpha1/namespaces/default/playlists/${id}`,
    shown: { spec: { title: 'main' } },
    edit: (grafana, live) =>
      grafana.call('PUT', `/apis/playlist.grafana.app/v0alpha1/namespaces/default/playlists/${id}`, {
        ...live,
        spec: { ...live.spec, title: 'x' },
      }),
  },
]

let cluster
beforeAll(async () => {
  cluster = await connectCluster()
})

async function instance() {
  const ns = await cluster.namespace()
  const grafana = await externalGrafana({ upstream: process.env.GRAFANA_URL })
  await register(ns, grafana)
  return { ns, grafana }
}

describe.each(CASES.map((entry) => ({ title: entry.kind.kind, ...entry })))(
  '$title',
  ({ kind, condition, spec, needs, path, shown, gone, edit, writeCount = 1 }) => {
    it('is created, left alone while it matches, restored after an edit, and removed', async () => {
      const { ns, grafana } = await instance()
      if (needs) await ns.create(needs[0], { metadata: { name: 'needed' }, spec: { ...selecting(), ...needs[1] } })
      if (needs) await ns.settled(needs[0], 'needed')
      await ns.create(kind, { metadata: { name: 'it' }, spec: { ...selecting(), resyncPeriod: '150ms', ...spec } })
      const settled = await ns.settled(kind, 'it')
      expect(conditionOf(settled, condition)).toMatchObject({ status: 'True', reason: 'ApplySuccessful' })
      expect(await grafana.get(path)).toMatchObject(shown)

      // A comparison that fails to know Grafana's form would write again.
      await grafana.reread(path.split('?')[0], 3)
      const writes = grafana.writes()
      expect(writes).toHaveLength(writeCount)
      expect((await ns.get(kind, 'it')).metadata.resourceVersion).toBe(settled.metadata.resourceVersion)

      await edit(grafana, await grafana.get(path))
      await eventually(() => expect(grafana.writes().length).toBeGreaterThan(writes.length))
      await eventually(async () => expect(await grafana.get(path)).toMatchObject(shown))

      await ns.delete(kind, 'it')
      await ns.untilGone(kind, 'it')
      expect(await grafana.get(path)).toEqual(gone)
      if (needs) await ns.delete(needs[0], 'needed').then(() => ns.untilGone(needs[0], 'needed'))
      const { metadata, status } = await ns.get(Grafana, 'main')
      expect(Object.values(status).filter(Array.isArray)).toEqual([status.conditions])
      expect(Object.keys(metadata.annotations)).toEqual(['keelson.dev/author'])
    })
  },
)

it('issues a token that Grafana accepts, and another when its Secret is lost', async () => {
  const { ns, grafana } = await instance()
  const spec = {
    instanceName: 'main',
    name: `${id}-bot`,
    role: 'Viewer',
    tokens: [{ name: 'ci', secretName: 'ci-token' }],
  }
  await ns.create(GrafanaServiceAccount, { metadata: { name: 'bot' }, spec })
  const { status } = await ns.settled(GrafanaServiceAccount, 'bot')
  expect(status.account).toMatchObject({ name: `${id}-bot`, tokens: [{ name: 'ci', secret: { name: 'ci-token' } }] })
  const token = async () => decodeData((await ns.until(Secret, 'ci-token')).data).token
  const answerTo = async (key) =>
    (await fetch(`${grafana.url}/api/search`, { headers: { authorization: `Bearer ${key}` } })).status
  const first = await token()
  expect(await answerTo(first)).toBe(200)

  await ns.delete(Secret, 'ci-token')
  expect(await answerTo(await token())).toBe(200)
  expect(await answerTo(first)).toBe(401)
  await ns.delete(GrafanaServiceAccount, 'bot')
  await ns.untilGone(GrafanaServiceAccount, 'bot')
})

it('sets the home dashboard, and no other preference', async () => {
  const { ns, grafana } = await instance()
  await grafana.call('PATCH', '/api/org/preferences', { theme: 'light' })
  await ns.create(GrafanaDashboard, {
    metadata: { name: 'home' },
    spec: { ...selecting(), uid: `${id}-h`, json: '{"title":"Home"}' },
  })
  await ns.settled(GrafanaDashboard, 'home')
  await ns.patch(Grafana, 'main', { spec: { preferences: { homeDashboardUid: `${id}-h` } } })
  await eventually(async () =>
    expect(await grafana.get('/api/org/preferences')).toMatchObject({ theme: 'light', homeDashboardUID: `${id}-h` }),
  )
  await ns.delete(GrafanaDashboard, 'home')
  await ns.untilGone(GrafanaDashboard, 'home')
})

it('G8: keeps a rule group whose renamed successor is refused, and moves its rules once that is mended', async () => {
  const { ns, grafana } = await instance()
  const { synced, failure, remove } = contentIn(ns)
  const titles = async (group) =>
    (await grafana.get(`${ALERTING}/folder/${id}-k/rule-groups/${group}`))?.rules.map(({ title }) => title)
  await synced(GrafanaFolder, 'f', { uid: `${id}-k`, title: `${id} kept` })
  await synced(GrafanaAlertRuleGroup, 'g', {
    name: 'old',
    folderRef: 'f',
    interval: '1m',
    rules: [rule('k1'), rule('k2')],
  })
  const rules = [rule('k1'), rule('k2', { notificationSettings: { receiver: 'opps' } })]
  await ns.patch(GrafanaAlertRuleGroup, 'g', { spec: { name: 'new', rules } })
  await failure(GrafanaAlertRuleGroup, 'g', 'opps')
  expect([await titles('old'), await titles('new')]).toEqual([['k1', 'k2'], undefined])

  await ns.patch(GrafanaAlertRuleGroup, 'g', { spec: { rules: [rule('k1'), rule('k2')] } })
  await ns.settled(GrafanaAlertRuleGroup, 'g')
  expect([await titles('old'), await titles('new')]).toEqual([undefined, ['k1', 'k2']])
  await remove(GrafanaAlertRuleGroup, 'g')
  await remove(GrafanaFolder, 'f')
})

it('G8: keeps a datasource whose successor of the same name is refused, with its secret', async () => {
  const { ns, grafana } = await instance()
  const { synced, failure, remove } = contentIn(ns)
  const datasource = { uid: `${id}-1`, name: `${id} logs`, type: 'loki', secureJsonData: { password: 'fig' } }
  const read = (uid) => grafana.get(`/api/datasources/uid/${id}-${uid}`)
  await synced(GrafanaDatasource, 'd', { datasource })
  await ns.patch(GrafanaDatasource, 'd', { spec: { datasource: { uid: `${id}-2`, url: 'http://a b' } } })
  await failure(GrafanaDatasource, 'd', '400')
  await eventually(async () =>
    expect(await read(1)).toMatchObject({ name: datasource.name, secureJsonFields: { password: true } }),
  )
  await ns.patch(GrafanaDatasource, 'd', { spec: { datasource: { url: 'http://logs.invalid' } } })
  await ns.settled(GrafanaDatasource, 'd')
  expect([await read(1), (await read(2)).name]).toEqual([undefined, datasource.name])
  await remove(GrafanaDatasource, 'd')
})

it("G15: makes a folder with an Editor's token", async () => {
  const { ns, grafana } = await instance()
  const { synced, remove } = contentIn(ns)
  const tokens = [{ name: `${id}-editor`, secretName: 'token' }]
  await synced(GrafanaServiceAccount, `${id}-editor`, {
    instanceSelector: undefined,
    instanceName: 'main',
    role: 'Editor',
    tokens,
  })
  const labels = { as: 'editor' }
  await register(ns, grafana, { name: 'editor', labels, external: { apiKey: { name: 'token', key: 'token' } } })
  await synced(GrafanaFolder, 'f', { ...selecting(labels), uid: `${id}-e`, title: `${id} edited` })
  expect(await grafana.folder(`${id}-e`)).toMatchObject({ title: `${id} edited` })
  await remove(GrafanaFolder, 'f')
  await remove(GrafanaServiceAccount, `${id}-editor`)
})

it('G18: reports a move of a library panel to the root that Grafana ignores, and writes it once', async () => {
  const { ns, grafana } = await instance()
  const { synced, failure, remove } = contentIn(ns)
  await synced(GrafanaFolder, 'f', { uid: `${id}-l`, title: `${id} panels` })
  const json = JSON.stringify({ uid: `${id}-m`, name: `${id} moved`, type: 'text' })
  await synced(GrafanaLibraryPanel, 'p', { json, folderRef: 'f', resyncPeriod: '150ms' })
  await ns.patch(GrafanaLibraryPanel, 'p', { spec: { folderRef: null } })
  await failure(GrafanaLibraryPanel, 'p', 'has not stored its folder as declared')
  await grafana.reread(`${id}-m`, 3)
  expect(grafana.writes().filter((write) => write.startsWith('PATCH'))).toHaveLength(1)
  await remove(GrafanaLibraryPanel, 'p')
  await remove(GrafanaFolder, 'f')
})

it('G22: gives two accounts a token of one name, and takes an empty role beside a user', async () => {
  const { ns, grafana } = await instance()
  const { synced, remove } = contentIn(ns)
  const account = {
    instanceSelector: undefined,
    instanceName: 'main',
    role: 'Viewer',
    tokens: [{ name: id }],
    resyncPeriod: '150ms',
  }
  for (const name of ['a', 'b']) await synced(GrafanaServiceAccount, `${id}-${name}`, account)
  const permissions = '{"items": [{"role": "", "userId": 1, "permission": 2}]}'
  await synced(GrafanaFolder, 'f', { uid: `${id}-u`, title: `${id} user`, permissions, resyncPeriod: '150ms' })
  const writes = grafana.writes()
  await grafana.reread('/tokens', 6)
  expect([grafana.writes(), (await ns.names(Secret)).length]).toEqual([writes, 2])
  for (const name of ['a', 'b']) await remove(GrafanaServiceAccount, `${id}-${name}`)
  await remove(GrafanaFolder, 'f')
})
