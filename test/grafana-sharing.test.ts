// Instances and content in different namespaces.
import { beforeAll, describe, expect, it } from 'vitest'
import { ConfigMap, Deployment, Secret } from '../src/kube/kinds.ts'
import { GrafanaDashboard, GrafanaFolder } from '../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../src/operators/grafana/api/datasource.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { contentIn, externalGrafana, model, register, selecting } from './support/grafana.ts'

let cluster
beforeAll(async () => {
  cluster = await connectCluster()
})

/** A team's namespace with a password, and a label that no other test's content selects. */
async function team() {
  const ns = await cluster.namespace()
  const labels = { platform: ns.name }
  const across = { ...selecting(labels), allowCrossNamespaceImport: true }
  await ns.create(Secret, { metadata: { name: 'db' }, stringData: { pw: 'fig' } })
  const valuesFrom = [{ targetPath: 'secureJsonData.password', valueFrom: { secretKeyRef: { name: 'db', key: 'pw' } } }]
  const datasource = { ...across, uid: 'db', datasource: { type: 'mysql' }, valuesFrom }
  return { ns, labels, across, datasource, ...contentIn(ns) }
}

/** A namespace with an external Grafana that the admin has written. */
async function platform(labels, spec) {
  const ns = await cluster.namespace()
  const grafana = await externalGrafana()
  await register(ns, grafana, { labels, spec })
  await ns.settled(Grafana, 'main')
  return { ns, grafana }
}

/** The same, and a user whose rights end at its Grafanas. `write` makes them the author. */
async function tenant(labels, spec) {
  const { ns, grafana } = await platform(labels, spec)
  const user = `tenant-${ns.name}`
  const grafanas = 'grafanas.grafana.integreatly.org'
  await ns.kubectl(['create', 'role', 'own', '--verb=*', `--resource=${grafanas}`])
  await ns.kubectl(['create', 'rolebinding', 'own', '--role=own', `--user=${user}`])
  const write = (patch) =>
    eventually(() => ns.kubectl(['patch', grafanas, 'main', '--type=merge', '-p', JSON.stringify(patch), '--as', user]))
  return { ns, grafana, write }
}

describe('G23: a Secret', () => {
  it("reaches the platform's Grafana, and a tenant's that copies its labels only once the content names it", async () => {
    const { ns, labels, datasource, synced, warned } = await team()
    const [ours, theirs] = [await platform(labels), await tenant({})]
    await theirs.write({ metadata: { labels } })
    await synced(GrafanaDatasource, 'db', datasource)
    await warned(GrafanaDatasource, 'db', `its author, tenant-${theirs.ns.name}, lacks permissions`)
    expect(await ours.grafana.get('/api/datasources/uid/db')).toMatchObject({ secureJsonFields: { password: true } })
    expect(theirs.grafana.writes()).toEqual([])

    // Neither an entry in its status nor the admin's record makes it somebody else's.
    const { annotations } = (await ours.ns.get(Grafana, 'main')).metadata
    await theirs.ns.patch(Grafana, 'main', { status: { datasources: [`${ns.name}/db/db`] } }, { subresource: 'status' })
    await theirs.write({ metadata: { annotations } })
    await ns.patch(GrafanaDatasource, 'db', { spec: { datasource: { user: 'reader' } } })
    await warned(GrafanaDatasource, 'db', 'lacks permissions')
    expect(theirs.grafana.writes()).toEqual([])

    await ns.patch(GrafanaDatasource, 'db', { spec: { shareSecretsWith: [theirs.ns.name] } })
    await eventually(async () => expect(await theirs.grafana.get('/api/datasources/uid/db')).toBeDefined())
  })

  it('reaches a Grafana whose version Keelson has pinned and that an autoscaler has scaled', async () => {
    const { labels, datasource, synced } = await team()
    const home = await cluster.namespace()
    await home.create(Grafana, { metadata: { name: 'main', labels }, spec: {} })
    await home.until(Grafana, 'main', { spec: { version: expect.any(String) } })
    await home.kubectl(['scale', 'grafanas.grafana.integreatly.org/main', '--replicas=1'])
    expect((await home.get(Grafana, 'main')).metadata.annotations['keelson.dev/author']).not.toContain('serviceaccount')
    expect(conditionOf(await synced(GrafanaDatasource, 'db', datasource), 'Warning')).toBeUndefined()
  })

  it('goes on reaching an instance that had it before authors were checked', async () => {
    const { ns, labels, datasource, synced } = await team()
    const theirs = await tenant(labels)
    await synced(GrafanaDatasource, 'db', datasource)
    await theirs.write({ metadata: { labels: { touched: 'yes' } } })
    const { uid } = (await theirs.ns.get(Grafana, 'main')).metadata
    // As the last release left the status. A reconcile that has yet to see this can write the empty list once more.
    await eventually(async () => {
      const { inheritedInstances } = (await ns.get(GrafanaDatasource, 'db')).status
      if (inheritedInstances?.length === 0) {
        await ns.patch(GrafanaDatasource, 'db', { status: { inheritedInstances: null } }, { subresource: 'status' })
        await ns.patch(Secret, 'db', { stringData: { pw: `lime-${Date.now()}` } })
      }
      expect(inheritedInstances).toEqual([uid])
    })
    await ns.patch(GrafanaDatasource, 'db', { spec: { datasource: { user: 'reader' } } })
    await eventually(async () => expect((await theirs.grafana.get('/api/datasources/uid/db')).user).toBe('reader'))
  })

  it("is not read for a tenant's certSecretRef", async () => {
    const { ns } = await team()
    const theirs = await tenant({})
    await theirs.write({ spec: { client: { tls: { certSecretRef: { name: 'db', namespace: ns.name } } } } })
    expect(conditionOf(await theirs.ns.settled(Grafana, 'main', 'False'))).toMatchObject({ reason: 'SecretWithheld' })
  })
})

it("G23: a stranger's failure is only a warning, and holds up no deletion for long", async () => {
  const { ns, labels, across, synced, warned, remove } = await team()
  const [ours, theirs] = [await platform(labels), await tenant({})]
  await theirs.write({ metadata: { labels } })
  await synced(GrafanaDashboard, 'd', { ...across, ...model('d') })
  await eventually(async () => expect(await theirs.grafana.dashboard('d')).toBeDefined())
  theirs.grafana.intercept = ({ method }, response) => method !== 'GET' && response.writeHead(500).end()
  await ns.patch(GrafanaDashboard, 'd', { spec: model('d', { title: 'Again' }) })
  await warned(GrafanaDashboard, 'd', `${theirs.ns.name}/main`)
  await ns.settled(GrafanaDashboard, 'd')
  await remove(GrafanaDashboard, 'd')
  expect(await ours.grafana.dashboard('d')).toBeUndefined()
})

it('an instance takes only the kinds that it accepts from a namespace', async () => {
  const { ns, labels, across, synced, declare, failure } = await team()
  const home = await platform(labels, { acceptFrom: { default: [], dashboards: [ns.name] } })
  await synced(GrafanaDashboard, 'd', { ...across, ...model('d') })
  await declare(GrafanaFolder, 'f', across)
  await failure(GrafanaFolder, 'f', 'acceptFrom')
  await home.ns.patch(Grafana, 'main', { spec: { acceptFrom: { dashboards: null, folders: ['*'] } } })
  await ns.settled(GrafanaFolder, 'f')
  await eventually(async () => expect(await home.grafana.dashboard('d')).toBeUndefined())
})

it('G24: plugins come from the instance and from valid content that it accepts, and from no other', async () => {
  const { ns, labels, across, synced, declare, failure, warned } = await team()
  const home = await cluster.namespace()
  const asking = (name) => ({ plugins: [{ name, version: 'latest' }] })
  await home.create(Grafana, { metadata: { name: 'main', labels }, spec: asking('own') })
  await home.settled(Grafana, 'main')
  const installs = (list) =>
    eventually(async () => {
      const { env } = (await home.get(Deployment, 'main-deployment')).spec.template.spec.containers[0]
      const { value } = env.find(({ name }) => name === 'GF_INSTALL_PLUGINS')
      expect(value).toBe(list)
    })
  await declare(GrafanaDashboard, 'asleep', { ...across, ...asking('asleep'), json: '{', suspend: true })
  await declare(GrafanaDashboard, 'bad', { ...across, ...asking('bad'), json: '{' })
  await failure(GrafanaDashboard, 'bad')
  await synced(GrafanaDashboard, 'good', { ...across, ...asking('good'), ...model('good') })
  await installs('good,own')
  await ns.patch(GrafanaDashboard, 'good', { spec: { ...asking('other'), json: '{' } })
  await failure(GrafanaDashboard, 'good')
  await home.settled(Grafana, 'main')
  expect((await home.get(Deployment, 'main-deployment')).metadata.generation).toBe(2)

  await ns.patch(GrafanaDashboard, 'good', { spec: model('good') })
  await home.patch(Grafana, 'main', { spec: { acceptFrom: { plugins: [] } } })
  await installs('own')
  await warned(GrafanaDashboard, 'good', 'acceptFrom.plugins')
})

it("an instance takes in labelled ConfigMaps, other namespaces' only for an author who may read them", async () => {
  const { ns } = await team()
  const shipped = (where, name, data, annotations) =>
    where.create(ConfigMap, { metadata: { name, labels: { grafana_dashboard: '1' }, annotations }, data })
  const spec = { dashboardConfigMaps: { namespaces: [ns.name] } }
  const [ours, theirs] = [await platform({}, spec), await tenant({})]
  const beside = await externalGrafana()
  await register(ours.ns, beside, { name: 'beside' })
  await theirs.write({ spec })
  await shipped(
    ns,
    'chart',
    { 'a.json': model('a').json, 'notes.txt': 'x' },
    { grafana_folder: '/tmp/dashboards/Shop' },
  )
  await shipped(ours.ns, 'own', { 'b.json': model('b').json, 'broken.json': '{' })
  await eventually(async () => expect((await ours.grafana.dashboard('a'))?.meta.folderTitle).toBe('Shop'))
  await eventually(async () => expect((await ours.grafana.dashboard('b'))?.meta.folderUid).toBe(''))
  await contentIn(ours.ns).warned(Grafana, 'main', 'main-own-broken')
  await ours.ns.settled(Grafana, 'main')
  await contentIn(theirs.ns).warned(Grafana, 'main', 'lacks permissions')
  expect([theirs.grafana.writes(), beside.writes()]).toEqual([[], []])

  await ns.delete(ConfigMap, 'chart')
  await eventually(async () => expect(await ours.grafana.dashboard('a')).toBeUndefined())
})
