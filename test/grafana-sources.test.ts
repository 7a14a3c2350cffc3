import { beforeAll, describe, expect, it } from 'vitest'
import { ConfigMap, Secret } from '../src/kube/kinds.ts'
import { GrafanaDashboard } from '../src/operators/grafana/api/dashboards.ts'
import { LegacyDashboard } from '../src/operators/grafana/legacy/api/content.ts'
import { LegacyGrafana } from '../src/operators/grafana/legacy/api/grafana.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { instanceIn, model, SITE, selecting, serve, tarball } from './support/grafana.ts'
import { keelson } from './support/process.ts'

let cluster
beforeAll(async () => {
  cluster = await connectCluster()
})

const instance = (options, registration) => instanceIn(cluster, options, registration)

it('G12: takes the form that the UI saves, and fills in the constants of an export', async () => {
  const { grafana, synced } = await instance()
  const saved = {
    apiVersion: 'dashboard.grafana.app/v1beta1',
    kind: 'Dashboard',
    metadata: { name: 'ui' },
    spec: { title: 'UI' },
  }
  await synced(GrafanaDashboard, 'ui', { json: JSON.stringify(saved) })
  expect((await grafana.dashboard('ui')).dashboard.title).toBe('UI')
  const __inputs = ['SITE', 'ZONE'].map((name) => ({ name: `VAR_${name}`, type: 'constant', value: 'no "rth"' }))
  const datasources = [{ inputName: 'VAR_ZONE', datasourceName: 'b' }]
  await synced(GrafanaDashboard, 'export', {
    ...model('export', { __inputs, title: '${VAR_SITE} ${VAR_ZONE}' }),
    datasources,
  })
  expect((await grafana.dashboard('export')).dashboard.title).toBe('no "rth" b')
})

it('G12: says that a Grafana before 13 takes no v2 dashboard', async () => {
  const { declare, failure } = await instance({ version: '12.3.0' })
  await declare(GrafanaDashboard, 'd', model('d', { elements: {}, layout: {} }))
  await failure(GrafanaDashboard, 'd', 'Grafana 12.3.0 does not take dashboards of dashboard.grafana.app/v2')
})

it('G27: keeps no download that is not a dashboard', async () => {
  const { ns, declare, failure } = await instance()
  const url = await serve((_, response) => response.end('{"title":"Keys","token":"fig"}'))
  await declare(GrafanaDashboard, 'd', { url })
  await failure(GrafanaDashboard, 'd', 'the answer is JSON, but not a dashboard')
  expect((await ns.get(GrafanaDashboard, 'd')).status.contentCache).toBeUndefined()
})

describe('Jsonnet', () => {
  it('is evaluated again when a variable changes, and a mistake keeps the copy and shows no secret', async () => {
    const { ns, grafana, synced, failure } = await instance()
    await ns.create(Secret, { metadata: { name: 'env' }, stringData: { KEY: 'quince' } })
    const gzipJsonnetProject = (
      await tarball({
        'shop/main.jsonnet': "(import 'title.libsonnet') + { uid: 'j' }",
        'shop/vendor/title.libsonnet': "{ title: std.extVar('SITE') + ' ' + std.extVar('KEY') }",
      })
    ).toString('base64')
    const { status } = await synced(GrafanaDashboard, 'j', {
      jsonnetLib: { fileName: 'main.jsonnet', jPath: ['vendor'], gzipJsonnetProject },
      envs: [{ name: 'SITE', value: 'north' }],
      envFrom: [{ secretKeyRef: { name: 'env', key: 'KEY' } }],
    })
    const title = async () => (await grafana.dashboard('j')).dashboard.title
    expect([await title(), status.contentCache]).toEqual(['north quince', undefined])
    await ns.patch(Secret, 'env', { stringData: { KEY: 'damson' } })
    await eventually(async () => expect(await title()).toBe('north damson'))

    await ns.patch(GrafanaDashboard, 'j', { spec: { jsonnetLib: null, jsonnet: "error 'bad ' + std.extVar('KEY')" } })
    await failure(GrafanaDashboard, 'j', /spec.jsonnet: .*bad \[secret\]/)
    expect(await title()).toBe('north damson')
  })

  it("of a legacy dashboard imports its Grafana's libraries", async () => {
    const ns = await cluster.namespace()
    const selector = { matchLabels: SITE }
    const metadata = { name: 'lib', labels: SITE, annotations: { 'jsonnet/library': 'true' } }
    await ns.create(ConfigMap, { metadata, data: { 'base.libsonnet': "{ title: 'From a library' }" } })
    const spec = { config: {}, dashboardLabelSelector: [selector], jsonnet: { libraryLabelSelector: selector } }
    await ns.create(LegacyGrafana, { metadata: { name: 'old' }, spec })
    await ns.create(LegacyDashboard, {
      metadata: { name: 'd', labels: SITE },
      spec: { jsonnet: "import 'lib/base.libsonnet'" },
    })
    await ns.until(LegacyDashboard, 'd', { status: { slug: 'from-a-library' } })
  })

  it('is evaluated by the render command, which only warns without an evaluator', async () => {
    const { apiVersion, kind } = GrafanaDashboard
    const render = (jsonnet, env) =>
      keelson(['render', '-'], {
        env,
        input: JSON.stringify({ apiVersion, kind, metadata: { name: 'd' }, spec: { ...selecting(), jsonnet } }),
      })
    const [good, bad] = await Promise.all([render("{ title: 'A' }"), render('{ title: nothing }')])
    expect([good.code, bad.code]).toEqual([0, 1])
    expect(bad.stderr).toMatch(/spec.jsonnet: .*Unknown variable: nothing/)
    const bare = await render('{ title: nothing }', { PATH: '/absent', XDG_CACHE_HOME: '/absent' })
    expect([bare.code, bare.stderr]).toEqual([0, expect.stringContaining('there is no jsonnet on PATH')])
  })
})
