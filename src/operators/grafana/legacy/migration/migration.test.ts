import { gzipSync } from 'node:zlib'
import { describe, expect, it } from 'vitest'
import { renderIn } from '../../../../../test/support/render-grafana.ts'
import { successorsOffline } from '../../../../inspect/offline.ts'
import { ConfigMap, make, Namespace } from '../../../../kube/kinds.ts'
import { isKind } from '../../../../kube/objects.ts'
import { matchesSelector } from '../../../../kube/selectors.ts'
import { parseResource } from '../../../../runtime/api/kind.ts'
import { formatProblem } from '../../../../runtime/controller/problems.ts'
import { GrafanaDashboard, GrafanaFolder } from '../../api/dashboards.ts'
import { GrafanaDatasource } from '../../api/datasource.ts'
import { Grafana } from '../../api/grafana.ts'
import { instanceChildren } from '../../instance/children.ts'
import { MIGRATING } from './kinds.ts'

const legacy = (kind, spec, metadata, status) =>
  make(MIGRATING[kind], { name: 'x', namespace: 'shop', ...metadata }, { spec, status })
const grafana = (spec, metadata) =>
  legacy('grafana', { dashboardLabelSelector: [{}], ...spec }, { name: 'g', ...metadata })

/** Also checks that each result is a valid resource of its kind. */
function migrate(object, others = [grafana()]) {
  const kind = Object.values(MIGRATING).find((candidate) => isKind(candidate, object))
  const { successors, warnings } = successorsOffline(kind, object, [object, ...others])
  for (const successor of successors) {
    const current = [Grafana, GrafanaDashboard, GrafanaFolder, GrafanaDatasource].find((one) => isKind(one, successor))
    parseResource(current, successor)
  }
  return { successors, spec: successors[0]?.spec, warnings: warnings.map(formatProblem) }
}

describe('a Grafana', () => {
  it('G21: loses the alerting that its new version would not start with', () => {
    const { spec, warnings } = migrate(grafana({ config: { alerting: { enabled: true, max_attempts: 2 } } }))
    expect(spec.config.alerting).toEqual({ max_attempts: '2' })
    expect(warnings).toContainEqual(expect.stringContaining('spec.config.alerting.enabled: is left out'))
  })

  it('runs with what it had', async () => {
    const { successors, spec } = migrate(
      grafana({
        baseImage: 'grafana/grafana:9.5.2',
        config: { auth: { disable_login_form: true }, database: { max_idle_conn: 0, host: '' } },
        secrets: ['tls'],
        containers: [{ name: 'proxy', image: 'proxy' }],
        deployment: { replicas: 2, env: [{ name: 'A', value: '1' }], skipCreateAdminAccount: true },
        dataStorage: { accessModes: ['ReadWriteOnce'], size: '1Gi', class: 'fast' },
        ingress: { enabled: true, hostname: 'g.example' },
      }),
    )
    expect(spec).toMatchObject({
      config: { auth: { disable_login_form: 'true' }, database: { max_idle_conn: '0' } },
      client: { timeout: 5, preferIngress: true },
      disableDefaultAdminSecret: true,
    })
    const hooks = { for: Grafana, render: (current, context) => instanceChildren(current, {}, {}, context) }
    const { deployment, pod, container, child } = await renderIn(hooks, successors[0])
    const mount = { name: 'secret-tls', mountPath: '/etc/grafana-secrets/tls' }
    expect([deployment.spec.replicas, container.image, container.env[0].name]).toEqual([
      2,
      'grafana/grafana:9.5.2',
      'A',
    ])
    expect(pod.containers.map(({ volumeMounts }) => volumeMounts[0])).toEqual([mount, mount])
    expect(pod.volumes).toContainEqual({ name: 'grafana-data', persistentVolumeClaim: { claimName: 'g-pvc' } })
    expect(child('g-pvc').spec.storageClassName).toBe('fast')
    expect(child('g-ingress').spec.rules[0].http.paths[0].backend.service.name).toBe('g-service')
  })

  it('lists what has no equivalent', () => {
    const spec = {
      baseImage: 'a:1',
      initImage: 'i',
      compat: {},
      service: { name: 's' },
      serviceAccount: { skip: true },
    }
    expect(migrate(grafana(spec)).warnings.map((warning) => warning.split(': has no equivalent')[0])).toEqual([
      'spec.initImage',
      'spec.compat',
      'spec.service.name',
      'spec.serviceAccount.skip',
    ])
  })

  it("drops the server's metadata", () => {
    const { metadata } = migrate(grafana({}, { uid: 'u', resourceVersion: '1', finalizers: ['a/b'] })).successors[0]
    expect(Object.keys(metadata)).toEqual(['name', 'namespace', 'labels'])
  })
})

describe('a dashboard', () => {
  const zipped = gzipSync('{"uid": "zipped"}').toString('base64')

  it.each([
    [{ json: '\uFEFF{"uid": "tide"}' }, undefined, 'tide'],
    [{ gzipJson: zipped }, undefined, 'zipped'],
    [{ url: 'http://127.0.0.1/a' }, undefined, '02330cbae16118dcc92cb0129c6dd21ebfed9e1d'],
    [{ json: '{}', name: 'x.json' }, { uid: 'from-v3' }, 'from-v3'],
  ])('keeps its uid: %j', (spec, status, uid) => {
    expect(migrate(legacy('dashboard', spec, {}, status)).spec.uid).toBe(uid)
  })

  it('keeps the first source, its folder and the cache duration of its Grafana', () => {
    const dashboard = legacy('dashboard', { url: 'http://127.0.0.1/a', json: '{}', customFolderName: 'Ops' })
    const { spec, warnings } = migrate(dashboard, [grafana({ dashboardContentCacheDuration: '1h' })])
    expect(spec).toMatchObject({ url: 'http://127.0.0.1/a', folder: 'Ops', contentCacheDuration: '1h' })
    expect([spec.json, warnings]).toEqual([undefined, ['spec.json: is left out, since only url can be kept']])
  })

  it('takes a zipped ConfigMap in, or is left out without it', () => {
    const dashboard = legacy('dashboard', { gzipConfigMapRef: { name: 'c', key: 'k' } })
    const map = make(
      ConfigMap,
      { name: 'c', namespace: 'shop' },
      { binaryData: { k: zipped.replace(/.{20}/, '$&\n') } },
    )
    expect(migrate(dashboard, [map]).spec.gzipJson).toBe(zipped)
    expect(migrate(dashboard)).toMatchObject({
      successors: [],
      warnings: [expect.stringContaining('ConfigMap c'), expect.anything()],
    })
  })

  it('selects the Grafanas that selected it', () => {
    const team = (name) => ({ dashboardNamespaceSelector: { matchLabels: { team: name } } })
    const grafanas = [
      grafana({ dashboardLabelSelector: [{ matchLabels: { app: 'other' } }] }),
      grafana(team('a'), { namespace: 'one' }),
      grafana(team('b'), { namespace: 'two' }),
      grafana({}, { namespace: 'three' }),
    ]
    const namespace = make(Namespace, { name: 'shop', labels: { team: 'a' } }, {})
    const { spec } = migrate(legacy('dashboard', { json: '{}' }), [namespace, ...grafanas])
    const isSelected = (one) => matchesSelector(spec.instanceSelector, migrate(one).successors[0].metadata.labels)
    expect([spec.allowCrossNamespaceImport, grafanas.map(isSelected)]).toEqual([true, [false, true, false, false]])
  })

  it('says so when the files hold no Grafana that takes it', () => {
    const dashboard = legacy('dashboard', { json: '{}' })
    expect(migrate(dashboard, []).warnings).toEqual([expect.stringContaining('selects every Grafana of its namespace')])
    expect(migrate(dashboard, [grafana({ dashboardLabelSelector: [] })]).warnings).toEqual([
      expect.stringContaining('selects none'),
    ])
  })
})

it('makes a datasource of each entry, and names each variable', () => {
  const datasources = [
    { name: 'Main DB', type: 'mysql', uid: 'a', password: '$PASSWORD', version: 1 },
    { name: 'Logs', type: 'loki', uid: 'b', jsonData: { old: 1 }, customJsonData: { url: '$$1' } },
  ]
  const { successors, warnings } = migrate(legacy('dataSource', { name: 'f.yaml', datasources }))
  expect(successors.map(({ metadata, spec }) => [metadata.name, spec.datasource])).toEqual([
    ['x-main-db', { name: 'Main DB', type: 'mysql', uid: 'a', secureJsonData: { password: '$PASSWORD' } }],
    ['x-logs', { name: 'Logs', type: 'loki', uid: 'b', jsonData: { url: '$1' } }],
  ])
  expect(warnings).toEqual([expect.stringMatching(/^spec.datasources\[0\].password: names a variable.*valuesFrom/)])
})

it("keeps a folder's permissions, and refuses those that Grafana would", () => {
  const folder = (permissionTargetType, permissionTarget) =>
    legacy('folder', { title: 'T', permissions: [{ permissionTargetType, permissionTarget, permissionLevel: 2 }] })
  expect(JSON.parse(migrate(folder('teamId', '7')).spec.permissions)).toEqual({ items: [{ teamId: 7, permission: 2 }] })
  expect(() => migrate(folder('group', 'a'))).toThrow('must be role, teamId or userId')
})

it('leaves a notification channel out', () => {
  expect(migrate(legacy('notificationChannel', { name: 'n', json: '{}' }))).toMatchObject({
    successors: [],
    warnings: [expect.stringContaining('GrafanaContactPoint')],
  })
})
