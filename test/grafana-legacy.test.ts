import { gzipSync } from 'node:zlib'
import { beforeAll, describe, expect, it } from 'vitest'
import {
  ConfigMap,
  Deployment,
  Ingress,
  make,
  Namespace,
  PersistentVolumeClaim,
  Secret,
  Service,
} from '../src/kube/kinds.ts'
import { toYaml } from '../src/kube/yaml.ts'
import {
  LegacyDashboard,
  LegacyDataSource,
  LegacyFolder,
  LegacyNotificationChannel,
} from '../src/operators/grafana/legacy/api/content.ts'
import { LegacyGrafana } from '../src/operators/grafana/legacy/api/grafana.ts'
import { derivedUid } from '../src/operators/grafana/legacy/content/uid.ts'
import { legacyChildren } from '../src/operators/grafana/legacy/instance/children.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { serve, simulatedGrafana } from './support/grafana.ts'
import { keelson } from './support/process.ts'
import { renderIn } from './support/render-grafana.ts'

const SUCCESS = { status: { phase: 'reconciling', message: 'success' } }
const failing = (text) => ({ status: { phase: 'failing', message: expect.stringContaining(text) } })
const labels = { app: 'grafana' }
const SELECTING = { dashboardLabelSelector: [{ matchLabels: { other: 'x' } }, { matchLabels: labels }] }

let cluster

beforeAll(async () => {
  cluster = await connectCluster()
})

const reach = (ns) => simulatedGrafana(cluster, ns, { service: 'grafana-service', secret: 'grafana-admin-credentials' })

async function instance(spec, metadata) {
  const ns = await cluster.namespace(metadata)
  await ns.create(LegacyGrafana, { metadata: { name: 'old' }, spec: { config: {}, ...SELECTING, ...spec } })
  await ns.until(LegacyGrafana, 'old', SUCCESS)
  return { ns, grafana: await reach(ns) }
}

const json = (uid, fields) => JSON.stringify({ uid, title: uid, ...fields })
const addDashboard = (ns, name, spec, metadata) =>
  ns.create(LegacyDashboard, { metadata: { name, labels, ...metadata }, spec })
const uidsIn = async (grafana) => (await grafana.get('/api/search?type=dash-db')).map(({ uid }) => uid).sort()
const untilHolds = (grafana, uids) => eventually(async () => expect(await uidsIn(grafana)).toEqual(uids))

describe.concurrent('an instance', () => {
  it('is a success only once it has answered, and fails with an Event', async () => {
    const ns = await cluster.namespace()
    const spec = { ...SELECTING, deployment: { nodeSelector: { disk: 'none' } } }
    await ns.create(LegacyGrafana, { metadata: { name: 'old' }, spec })
    await ns.until(LegacyGrafana, 'old', failing('waiting for a ready pod'))
    await ns.patch(LegacyGrafana, 'old', { spec: { deployment: null } })
    await ns.until(LegacyGrafana, 'old', SUCCESS)
    expect(await ns.events('ProcessingError')).toEqual([])

    // The labels keep changing under the reconcile that has to store the failure.
    await ns.patch(LegacyGrafana, 'old', { spec: { containers: [{ name: 'proxy', imag: 'proxy' }] } })
    for (const round of '12345') await ns.patch(LegacyGrafana, 'old', { metadata: { labels: { round } } })
    await ns.until(LegacyGrafana, 'old', failing('spec.containers[0].imag: unknown field'))
    await eventually(async () =>
      expect((await ns.events('ProcessingError'))[0]).toMatchObject({
        type: 'Warning',
        involvedObject: { name: 'old' },
      }),
    )
    await ns.patch(LegacyGrafana, 'old', { spec: { containers: null } })
    await ns.until(LegacyGrafana, 'old', SUCCESS)
  })

  it('is reached by its Ingress, watches its children, and follows a renamed Service', async () => {
    const ns = await cluster.namespace()
    const spec = {
      ingress: { enabled: true, hostname: `${ns.name}.example` },
      dataStorage: { accessModes: ['ReadWriteOnce'], size: '1Gi', labels: { keep: 'me' } },
    }
    await ns.create(LegacyGrafana, { metadata: { name: 'old' }, spec })
    await ns.until(Ingress, 'grafana-ingress')
    await ns.patch(
      Ingress,
      'grafana-ingress',
      { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } },
      { subresource: 'status' },
    )
    await ns.until(LegacyGrafana, 'old', SUCCESS)

    await ns.edit(PersistentVolumeClaim, 'grafana-pvc', { metadata: { labels: { keep: null } } })
    await ns.until(PersistentVolumeClaim, 'grafana-pvc', { metadata: { labels: { keep: 'me' } } })
    await ns.edit(Secret, 'grafana-admin-credentials', { data: { GF_SECURITY_ADMIN_USER: null } })
    await ns.until(Secret, 'grafana-admin-credentials', { data: { GF_SECURITY_ADMIN_USER: btoa('admin') } })

    await ns.patch(LegacyGrafana, 'old', { spec: { service: { name: 'renamed' }, client: { preferService: true } } })
    await ns.until(LegacyGrafana, 'old', { status: { ...SUCCESS.status, previousServiceName: 'renamed' } })
    expect(await ns.names(Service)).toEqual(['grafana-alert', 'renamed'])
  })

  it("signs in with the user's own Secret", async () => {
    const ns = await cluster.namespace()
    const stringData = { GF_SECURITY_ADMIN_USER: 'root', GF_SECURITY_ADMIN_PASSWORD: 'plum-42' }
    await ns.create(Secret, { metadata: { name: 'mine' }, stringData })
    const deployment = { skipCreateAdminAccount: true, envFrom: [{ secretRef: { name: 'mine' } }] }
    await ns.create(LegacyGrafana, { metadata: { name: 'old' }, spec: { deployment } })
    await ns.until(LegacyGrafana, 'old', SUCCESS)
    expect(await ns.names(Secret)).toEqual(['mine'])
  })

  it('is adopted with its pod, its image, its password and its dashboards', async () => {
    const [ns, elsewhere] = await Promise.all([cluster.namespace(), cluster.namespace()])
    // A spec that cannot be read keeps the operator's hands off while the stage is set.
    const held = { ...SELECTING, containers: [{ name: 'hold', on: true }] }
    const owner = await ns.create(LegacyGrafana, { metadata: { name: 'old' }, spec: held })
    await ns.until(LegacyGrafana, 'old', failing('unknown field'))
    const render = (grafana, context) => legacyChildren(grafana, [], {}, context)
    const theirs = await renderIn({ for: LegacyGrafana, reads: [LegacyDataSource], render }, { ...owner, spec: {} })
    theirs.container.image = 'docker.io/grafana/grafana:9.5.2'
    for (const variable of theirs.container.env.slice(0, 3)) variable.value = 'theirs'
    for (const { metadata } of theirs.children) {
      metadata.annotations = undefined
      metadata.ownerReferences[0].uid = owner.metadata.uid
    }
    await ns.kubectl(['create', '-f', '-'], { apiVersion: 'v1', kind: 'List', items: theirs.children })
    const before = await ns.until(Deployment, 'grafana-deployment', { status: { readyReplicas: 1 } })
    const grafana = await reach(ns)
    await eventually(() => grafana.saveDashboard({ uid: 'gone', title: 'Gone' }))
    const listed = [
      { namespace: ns.name, name: 'renumbered', uid: 'gone', hash: 'x' },
      { namespace: elsewhere.name, name: 'scanned', uid: 'scanned', hash: 'x' },
    ]
    await ns.patch(LegacyGrafana, 'old', { status: { dashboards: listed } }, { subresource: 'status' })
    await addDashboard(ns, 'renumbered', { json: json('kept') })
    await addDashboard(elsewhere, 'scanned', { json: json('scanned') })

    await ns.patch(LegacyGrafana, 'old', { spec: { containers: null } })
    await untilHolds(grafana, ['kept', 'scanned'])
    const after = await ns.get(Deployment, 'grafana-deployment')
    expect(after.metadata.labels).toHaveProperty(['keelson.dev/owner-uid'])
    expect(after.spec.template).toEqual(before.spec.template)
  })

  it('installs plugins and datasources, and has its dashboards again after the restart', async () => {
    const { ns, grafana } = await instance()
    const plugins = [{ name: 'clock-panel', version: '1.0.2' }]
    await addDashboard(ns, 'clock', { json: json('clock'), plugins })
    const source = { name: 'P', type: 'prometheus', isDefault: true, secureJsonData: { password: '$PASSWORD' } }
    for (const name of ['first', 'second'])
      await ns.create(LegacyDataSource, { metadata: { name }, spec: { name: 'f.yaml', datasources: [source] } })
    await ns.until(LegacyDataSource, 'first', SUCCESS)
    await ns.until(LegacyDataSource, 'second', failing('first has the default already'))
    expect((await ns.get(ConfigMap, 'grafana-datasources')).data).toEqual({
      [`${ns.name}_first.yaml`]: expect.stringContaining('password: $PASSWORD'),
    })
    await ns.until(LegacyGrafana, 'old', { status: { installedPlugins: plugins } })
    const { metadata, spec } = await ns.get(Deployment, 'grafana-deployment')
    expect(spec.template.spec.initContainers[0].env).toEqual([{ name: 'GRAFANA_PLUGINS', value: 'clock-panel:1.0.2' }])
    const status = { observedGeneration: metadata.generation, replicas: 1, updatedReplicas: 1 }
    await ns.until(Deployment, 'grafana-deployment', { status })
    await untilHolds(grafana, ['clock'])

    await ns.delete(LegacyDataSource, 'first')
    await ns.until(LegacyDataSource, 'second', SUCCESS)
    expect(Object.keys((await ns.get(ConfigMap, 'grafana-datasources')).data)).toEqual([`${ns.name}_second.yaml`])
  })

  it('selects by labels and namespaces, whatever other instances do', async () => {
    const team = await cluster.namespace()
    const [wide, narrow] = await Promise.all([
      instance({ dashboardNamespaceSelector: { matchLabels: { team: team.name } } }),
      instance({ config: { security: { admin_user: 'other', admin_password: 'pass#word' } } }),
    ])
    await addDashboard(team, 'shared', { json: json('shared') })
    await addDashboard(narrow.ns, 'own', { json: json('own') })
    await addDashboard(narrow.ns, 'unlabelled', { json: json('unlabelled') }, { labels: {} })
    await team.until(LegacyDashboard, 'shared', failing('no legacy Grafana selects it'))
    await narrow.ns.until(LegacyDashboard, 'unlabelled', failing('no legacy Grafana selects it'))

    const label = (value) =>
      cluster.client.patch(Namespace, { name: team.name }, { metadata: { labels: { team: value } } })
    await label(team.name)
    await untilHolds(wide.grafana, ['shared'])
    await untilHolds(narrow.grafana, ['own'])
    await label(null)
    await untilHolds(wide.grafana, [])

    await wide.ns.delete(LegacyGrafana, 'old')
    await narrow.ns.patch(LegacyDashboard, 'unlabelled', { metadata: { labels } })
    await narrow.ns.patch(LegacyDashboard, 'own', { metadata: { labels: null } })
    await untilHolds(narrow.grafana, ['unlabelled'])
  })
})

describe('content', () => {
  let ns
  let grafana

  beforeAll(async () => {
    ;({ ns, grafana } = await instance({ compat: { fixAnnotations: true, fixHeights: true }, client: { timeout: 20 } }))
  })

  const installed = async (name) =>
    (await ns.get(LegacyGrafana, 'old')).status.dashboards?.filter((one) => one.name === name) ?? []

  it('loads a dashboard of version 3 whole, lists it, and removes it', async () => {
    const model = { title: 'Old', rows: [{ height: 250 }], annotations: { list: [{ name: 'a', tags: ['b'] }] } }
    await addDashboard(ns, 'v3', { name: 'old.json', json: JSON.stringify(model), customFolderName: 'Ops' })
    const uid = derivedUid(ns.name, 'v3')
    const { status } = await ns.until(LegacyDashboard, 'v3', SUCCESS)
    const { dashboard, meta } = await grafana.dashboard(uid)
    expect([dashboard, status]).toMatchObject([model, { uid, id: dashboard.id, slug: 'old' }])
    expect(await installed('v3')).toEqual([
      { namespace: ns.name, name: 'v3', uid, hash: status.hash, folderId: meta.folderId, folderName: 'Ops' },
    ])
    await ns.delete(LegacyDashboard, 'v3')
    await ns.untilGone(LegacyDashboard, 'v3')
    expect([await grafana.dashboard(uid), await installed('v3')]).toEqual([undefined, []])
  })

  it('ends with one dashboard when the uid in its JSON changes, and then writes no more', async () => {
    await addDashboard(ns, 'tide', { json: json('tide-a', { title: 'Tide' }) })
    await ns.until(LegacyDashboard, 'tide', SUCCESS)
    await ns.patch(LegacyDashboard, 'tide', { spec: { json: json('tide-b', { title: 'Tide' }) } })
    await ns.until(LegacyDashboard, 'tide', { status: { ...SUCCESS.status, uid: 'tide-b' } })
    expect([await grafana.dashboard('tide-a'), await installed('tide')]).toMatchObject([undefined, [{ uid: 'tide-b' }]])

    const deployment = await ns.get(Deployment, 'grafana-deployment')
    await ns.patch(LegacyGrafana, 'old', { spec: { client: { timeout: 30 } } })
    await ns.patch(LegacyDashboard, 'tide', { spec: { name: 'tide.json' } })
    await Promise.all([ns.settled(LegacyGrafana, 'old'), ns.settled(LegacyDashboard, 'tide')])
    expect((await grafana.dashboard('tide-b')).dashboard.version).toBe(1)
    expect(await ns.get(Deployment, 'grafana-deployment')).toEqual(deployment)
  })

  it('takes the first source that answers, and reports when none does', async () => {
    const url = await serve((request, response) =>
      request.url === '/there' ? response.end(json('ignored', { title: 'Fetched' })) : response.writeHead(404).end(),
    )
    const uid = derivedUid(ns.name, 'sources')
    await addDashboard(ns, 'sources', { url: `${url}/absent`, gzipConfigMapRef: { name: 'zipped', key: 'k' } })
    const { status } = await ns.until(
      LegacyDashboard,
      'sources',
      failing('spec.gzipConfigMapRef: there is no ConfigMap'),
    )
    expect(status.error.code).toBe(404)
    await eventually(async () => expect((await ns.events('ProcessingError'))[0].involvedObject.name).toBe('sources'))

    const binaryData = { k: gzipSync('{"title": "Zipped"}').toString('base64') }
    await ns.create(ConfigMap, { metadata: { name: 'zipped' }, binaryData })
    expect((await ns.until(LegacyDashboard, 'sources', SUCCESS)).status.error).toBeUndefined()
    expect((await grafana.dashboard(uid)).dashboard.title).toBe('Zipped')

    await ns.patch(LegacyDashboard, 'sources', { spec: { url: `${url}/there` } })
    await ns.until(LegacyDashboard, 'sources', { status: { contentUrl: `${url}/there` } })
    expect((await grafana.dashboard(uid)).dashboard.title).toBe('Fetched')
  })

  it("sets a folder's permissions, and leaves a folder that it found", async () => {
    await grafana.call('POST', '/api/folders', { uid: 'by-hand', title: 'Restricted' })
    const permissions = [{ permissionTargetType: 'role', permissionTarget: 'Editor', permissionLevel: 2 }]
    await ns.create(LegacyFolder, {
      metadata: { name: 'restricted', labels },
      spec: { title: 'Restricted', permissions },
    })
    await ns.until(LegacyFolder, 'restricted', SUCCESS)
    expect(await grafana.get('/api/folders/by-hand/permissions')).toMatchObject([{ role: 'Editor', permission: 2 }])
    await ns.delete(LegacyFolder, 'restricted')
    await ns.untilGone(LegacyFolder, 'restricted')
    expect(await grafana.folder('by-hand')).toBeDefined()
  })

  it('says that a notification channel is not supported, and does not hold up its deletion', async () => {
    await ns.create(LegacyNotificationChannel, { metadata: { name: 'pager', labels }, spec: { name: 'p', json: '{}' } })
    const { metadata } = await ns.until(LegacyNotificationChannel, 'pager', failing('Use a GrafanaContactPoint'))
    expect(metadata.finalizers).toBeUndefined()
  })
})

it('migrates to resources that give a Grafana with the same dashboard', async () => {
  const ns = await cluster.namespace()
  const metadata = { name: 'main', namespace: ns.name, labels }
  const input = [
    make(LegacyGrafana, metadata, {
      spec: { ...SELECTING, config: { auth: { disable_login_form: true } }, compat: {} },
    }),
    make(LegacyDashboard, metadata, { spec: { json: '{"title": "Kept"}' } }),
    make(LegacyNotificationChannel, metadata, { spec: { name: 'p', json: '{}' } }),
  ]
  const { code, stdout, stderr } = await keelson(['migrate', '-', '-o', 'json'], {
    input: input.map(toYaml).join('---\n'),
  })
  expect(code).toBe(0)
  expect(stderr).toMatch(/^stdin:\d+: warning: Grafana main: spec.compat: has no equivalent/m)
  expect(stderr).toMatch(/^stdin:\d+: warning: GrafanaNotificationChannel main: kind: has no equivalent/m)
  await ns.kubectl(['apply', '-f', '-'], JSON.parse(stdout))
  await untilHolds(await simulatedGrafana(cluster, ns), [derivedUid(ns.name, 'main')])
})
