import { beforeAll, beforeEach, describe, expect, it } from 'vitest'
import { ConfigMap, Deployment, Ingress, Pod, Secret } from '../src/kube/kinds.ts'
import { GrafanaDashboard, GrafanaFolder } from '../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../src/operators/grafana/api/datasource.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import { GrafanaManifest } from '../src/operators/grafana/api/manifest.ts'
import { MAX_REQUESTS } from '../src/operators/grafana/client/client.ts'
import { createCa, issueCertificate } from '../src/runtime/certificates/pki.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { externalGrafana, register, SITE, selecting, simulatedGrafana, untilCondition } from './support/grafana.ts'

let cluster, ns

const dashboard = (name, spec, scope = ns) =>
  scope.create(GrafanaDashboard, {
    metadata: { name },
    spec: { ...selecting(), json: JSON.stringify({ uid: name, title: name }), ...spec },
  })
const managed = (spec = {}) => ns.create(Grafana, { metadata: { name: 'main', labels: SITE }, spec })
const setPods = (state) =>
  ns.kubectl(['annotate', 'pods', '--all', '--overwrite', `sandbox.keelson.dev/state${state ? `=${state}` : '-'}`])
const envOf = async (name) =>
  (await ns.get(Deployment, 'main-deployment')).spec.template.spec.containers[0].env.find(
    (variable) => variable.name === name,
  )?.value

beforeAll(async () => {
  cluster = await connectCluster()
})
beforeEach(async () => {
  ns = await cluster.namespace()
})

describe('an instance in the cluster', () => {
  it('is ready once it has answered, and gets what was waiting for it', async () => {
    await dashboard('early')
    const unmatched = await untilCondition(ns, GrafanaDashboard, 'early', 'NoMatchingInstance', {
      reason: 'EmptyAPIReply',
    })
    expect(unmatched.status.NoMatchingInstances).toBe(true)
    await managed({ deployment: { spec: { replicas: 0 } } })
    await ns.until(Grafana, 'main', {
      status: { stageStatus: 'in progress', lastMessage: expect.stringContaining('scaled to zero') },
    })

    await ns.kubectl(['scale', 'grafana/main', '--replicas=1'])
    const { spec, status } = await untilCondition(ns, Grafana, 'main', 'GrafanaReady')
    expect(status).toMatchObject({
      stage: 'complete',
      stageStatus: 'success',
      version: spec.version,
      adminUrl: `http://main-service.${ns.name}.svc:3000`,
      replicas: 1,
      selector: 'app=main',
    })
    const synced = await ns.settled(GrafanaDashboard, 'early')
    expect(synced.status.conditions.map(({ type }) => type)).toEqual(['DashboardSynchronized', 'Ready'])
    expect(await (await simulatedGrafana(cluster, ns)).dashboard('early')).toBeDefined()
  })

  it('G7: gets its content back after it has been unready, and in a new pod', async () => {
    await managed()
    await ns.create(GrafanaFolder, { metadata: { name: 'f' }, spec: selecting() })
    await dashboard('ferries', { resyncPeriod: '12h', folderRef: 'f' })
    await ns.settled(GrafanaDashboard, 'ferries')
    const grafana = await simulatedGrafana(cluster, ns)
    const isBack = () =>
      eventually(async () => expect((await grafana.dashboard('ferries'))?.meta.folderTitle).toBe('f'))

    await grafana.call('DELETE', '/api/dashboards/uid/ferries')
    await setPods('Running')
    await ns.settled(Grafana, 'main', 'Unknown')
    await setPods()
    await isBack()

    const [pod] = await ns.names(Pod)
    await ns.kubectl(['rollout', 'restart', 'deployment/main-deployment'])
    await ns.untilGone(Pod, pod)
    await isBack()
  })

  it("installs its content's plugins, at the highest version, for as long as they are asked for", async () => {
    await managed()
    await dashboard('a', { plugins: [{ name: 'clock', version: '1.9.0' }] })
    await dashboard('b', { plugins: [{ name: 'clock', version: '1.10.0' }] })
    await dashboard('elsewhere', { ...selecting({ site: 'south' }), plugins: [{ name: 'pie', version: 'latest' }] })
    await eventually(async () => expect(await envOf('GF_INSTALL_PLUGINS')).toBe('clock 1.10.0'))
    await ns.delete(GrafanaDashboard, 'b')
    await eventually(async () => expect(await envOf('GF_INSTALL_PLUGINS')).toBe('clock 1.9.0'))
    expect(Object.keys((await ns.get(ConfigMap, 'main-plugins')).binaryData)).toEqual([`dashboard_${ns.name}_a`])
  })

  it('signs in with the variables of its Deployment, through its Ingress', async () => {
    await ns.create(Secret, { metadata: { name: 'own' }, stringData: { pw: 'quince' } })
    const env = [
      { name: 'GF_SECURITY_ADMIN_USER', value: 'root' },
      { name: 'GF_SECURITY_ADMIN_PASSWORD', valueFrom: { secretKeyRef: { name: 'own', key: 'pw' } } },
    ]
    const host = `${ns.name}.example.test`
    const backend = { service: { name: 'main-service', port: { number: 3000 } } }
    await managed({
      disableDefaultAdminSecret: true,
      deployment: { spec: { template: { spec: { containers: [{ name: 'grafana', env }] } } } },
      client: { preferIngress: true },
      ingress: { spec: { rules: [{ host, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }] } },
    })
    await ns.until(Grafana, 'main', { status: { stage: 'ingress', stageStatus: 'in progress' } })
    const status = { loadBalancer: { ingress: [{ hostname: 'balancer.example.test' }] } }
    await ns.patch(Ingress, 'main-ingress', { status }, { subresource: 'status' })
    expect((await ns.settled(Grafana, 'main')).status.adminUrl).toBe(`http://${host}`)
    expect(await ns.names(Secret)).toEqual(['own'])
  })

  it("adds its keys to a user's Secret of that name, which stays the user's", async () => {
    await ns.create(Secret, { metadata: { name: 'main-admin-credentials' }, stringData: { 'client-id': 'x' } })
    await managed()
    await ns.settled(Grafana, 'main')
    const { metadata, data } = await ns.get(Secret, 'main-admin-credentials')
    expect(Object.keys(data)).toEqual(['GF_SECURITY_ADMIN_PASSWORD', 'GF_SECURITY_ADMIN_USER', 'client-id'])
    expect(metadata.ownerReferences).toBeUndefined()
  })

  it('reports a bad override, and changes no child while it is suspended', async () => {
    await managed({ deployment: { spec: { template: { spec: { containers: [{ name: 'grafna' }] } } } } })
    const { status } = await untilCondition(ns, Grafana, 'main', 'InvalidDeploymentOverride', {
      reason: 'MergingCustomDeployment',
    })
    expect(status).toMatchObject({ stage: 'deployment', stageStatus: 'failed' })
    await ns.patch(Grafana, 'main', { spec: { deployment: null } })
    expect(conditionOf(await ns.settled(Grafana, 'main'), 'InvalidDeploymentOverride')).toBeUndefined()

    const hash = await envOf('CONFIG_HASH')
    await ns.patch(Grafana, 'main', { spec: { suspend: true, config: { log: { level: 'debug' } } } })
    await untilCondition(ns, Grafana, 'main', 'Suspended', { reason: 'ReconcileSuspended' })
    await dashboard('still')
    await ns.settled(GrafanaDashboard, 'still')
    expect(await envOf('CONFIG_HASH')).toBe(hash)
  })
})

it('says how to sign in again after the admin Secret of a lasting database is lost', async () => {
  const persistentVolumeClaim = {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  }
  await ns.create(Grafana, { metadata: { name: 'main' }, spec: { persistentVolumeClaim } })
  await ns.settled(Grafana, 'main')
  await ns.delete(Secret, 'main-admin-credentials')
  const next = expect.stringMatching(/admin Secret was lost.*get secret main-admin-credentials.*reset-admin-password/)
  await ns.until(Grafana, 'main', { status: { problems: [{ next }] } })
})

describe('an external instance', () => {
  it('is not ready with the wrong password, and takes the right one from its Secret', async () => {
    const grafana = await externalGrafana()
    await ns.create(Secret, { metadata: { name: 'login' }, stringData: { user: grafana.user, pw: 'wrong' } })
    await register(ns, grafana, {
      external: { adminUser: { name: 'login', key: 'user' }, adminPassword: { name: 'login', key: 'pw' } },
    })
    await ns.notReady(Grafana, 'main', /401.*Check the credentials/)
    await ns.patch(Secret, 'login', { stringData: { pw: `${grafana.password}\n` } })
    await ns.settled(Grafana, 'main')
    expect(await ns.names(Deployment)).toEqual([])
  })

  it('prefers its apiKey, and sends its headers to /apis too', async () => {
    const grafana = await externalGrafana()
    const { id } = await grafana.call('POST', '/api/serviceaccounts', { name: 'operator', role: 'Admin' })
    const { key } = await grafana.call('POST', `/api/serviceaccounts/${id}/tokens`, { name: 't' })
    await ns.create(Secret, { metadata: { name: 'login' }, stringData: { key } })
    await register(ns, grafana, {
      client: { headers: { 'X-Team': 'a' } },
      external: { apiKey: { name: 'login', key: 'key' } },
    })
    const template = {
      apiVersion: 'playlist.grafana.app/v0alpha1',
      kind: 'Playlist',
      metadata: { name: 'p' },
      spec: { title: 'p', interval: '5m', items: [] },
    }
    await ns.create(GrafanaManifest, {
      metadata: { name: 'p' },
      spec: { ...selecting(), template, patch: { scripts: ['.metadata.name = "q"'] } },
    })
    await untilCondition(ns, GrafanaManifest, 'p', 'Warning', { reason: 'ProhibitedPatchDetected' })
    expect(grafana.writes()).toEqual([expect.stringMatching(/^POST \/apis/)])
    for (const { headers } of grafana.requests)
      expect(headers).toMatchObject({ 'x-team': 'a', authorization: `Bearer ${key}` })
  })

  it("is not sent the operator's token", async () => {
    const grafana = await externalGrafana()
    await register(ns, grafana, { client: { useKubeAuth: true } })
    await ns.notReady(Grafana, 'main', `--grafana-token-urls=${grafana.url}`)
    expect(grafana.requests).toEqual([])
  })

  it('has its certificate verified, against the CA in its Secret', async () => {
    const authority = await createCa({ commonName: 'test', days: 1 })
    const grafana = await externalGrafana({
      tls: await issueCertificate(authority, { commonName: 'g', hosts: ['127.0.0.1'], days: 1 }),
    })
    await register(ns, grafana)
    await ns.notReady(Grafana, 'main', /certificate/)
    await ns.create(Secret, { metadata: { name: 'ca' }, stringData: { 'ca.crt': authority.cert } })
    await ns.patch(Grafana, 'main', { spec: { client: { tls: { certSecretRef: { name: 'ca' } } } } })
    await ns.settled(Grafana, 'main')
  })

  it('turns unready when it stops answering, and gets everything again when it is back', async () => {
    const grafana = await externalGrafana()
    await register(ns, grafana, { client: { timeout: 1 } })
    await dashboard('rare', { resyncPeriod: '12h' })
    await dashboard('often', { resyncPeriod: '100ms' })
    await ns.settled(GrafanaDashboard, 'rare')
    grafana.intercept = () => true
    await ns.notReady(Grafana, 'main', 'no answer within 1 s')
    await untilCondition(ns, GrafanaDashboard, 'rare', 'DashboardSynchronized', { reason: 'ApplyFailed' })
    grafana.empty()
    grafana.intercept = undefined
    await eventually(async () => expect(await grafana.dashboard('rare')).toBeDefined())
    await ns.delete(Grafana, 'main')
  })
})

describe('several instances', () => {
  it('are not delayed by one that hangs, which gets few requests and blocks no deletion once it is gone', async () => {
    const [quick, stuck] = [await externalGrafana(), await externalGrafana()]
    await register(ns, quick, { name: 'quick' })
    await register(ns, stuck, { name: 'stuck', client: { timeout: 0 } })
    await ns.settled(Grafana, 'stuck')
    const greetings = stuck.requests.length
    stuck.intercept = () => true
    const names = Array.from({ length: 40 }, (_, index) => `d${index}`)
    await Promise.all(names.map((name) => dashboard(name, { folder: 'General' })))
    await eventually(async () => expect(await quick.get('/api/search')).toHaveLength(names.length))
    await ns.patch(GrafanaDashboard, 'd0', { spec: { json: '{"uid":"d0","title":"Changed"}' } })
    await eventually(async () => expect((await quick.dashboard('d0')).dashboard.title).toBe('Changed'))
    expect(stuck.requests).toHaveLength(greetings + MAX_REQUESTS)

    await ns.delete(GrafanaDashboard, 'd1')
    await eventually(async () => expect(await quick.dashboard('d1')).toBeUndefined())
    expect(await ns.get(GrafanaDashboard, 'd1')).toBeDefined()
    await ns.delete(Grafana, 'stuck')
    await ns.untilGone(GrafanaDashboard, 'd1')
    await ns.settled(GrafanaDashboard, 'd39')
  })

  it('get content from other namespaces only if that allows it, and lose it when they no longer match', async () => {
    const labels = { site: ns.name }
    const [grafana, other] = [await externalGrafana(), await cluster.namespace()]
    await register(ns, grafana, { labels })
    await grafana.saveDashboard({ uid: 'by-hand', title: 'By hand' })
    await dashboard('local', selecting(labels), other)
    await dashboard('shared', { ...selecting(labels), allowCrossNamespaceImport: true }, other)
    await other.settled(GrafanaDashboard, 'shared')
    await untilCondition(other, GrafanaDashboard, 'local', 'NoMatchingInstance')
    await ns.patch(Grafana, 'main', { metadata: { labels: { site: 'moved' } } })
    await untilCondition(other, GrafanaDashboard, 'shared', 'NoMatchingInstance')
    expect(await grafana.get('/api/search')).toMatchObject([{ uid: 'by-hand' }])
  })

  it("count what the Go operator's status lists as ours", async () => {
    const grafana = await externalGrafana()
    await grafana.saveDashboard({ uid: 'listed', title: 'Listed' })
    await grafana.call('POST', '/api/datasources', { uid: 'unlisted', name: 'u', type: 'loki', access: 'proxy' })
    await register(ns, grafana, { labels: {} })
    await ns.settled(Grafana, 'main')
    await ns.patch(Grafana, 'main', { status: { dashboards: [`${ns.name}/old/listed`] } }, { subresource: 'status' })
    // Once a later edit has been dealt with, the operator has seen that list.
    await ns.patch(Grafana, 'main', { spec: { client: { timeout: 9 } } })
    await ns.settled(Grafana, 'main')
    await dashboard('old', { json: undefined, jsonnet: '{}' })
    await ns.create(GrafanaDatasource, {
      metadata: { name: 'u' },
      spec: { ...selecting(), uid: 'unlisted', datasource: { type: 'loki' } },
    })
    await untilCondition(ns, GrafanaDatasource, 'u', 'NoMatchingInstance')
    await ns.delete(GrafanaDatasource, 'u')
    await ns.untilGone(GrafanaDatasource, 'u')
    await eventually(async () => expect(await grafana.dashboard('listed')).toBeUndefined())
    expect(await grafana.get('/api/datasources')).toHaveLength(1)
  })
})
