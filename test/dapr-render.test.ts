// These need Helm and no cluster.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import getPort from 'get-port'
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest'
import { renderOffline } from '../src/inspect/offline.ts'
import { APIService, make, Secret } from '../src/kube/kinds.ts'
import { DaprInstance } from '../src/operators/dapr/api/kinds.ts'
import { inWorkspace } from '../src/operators/dapr/helm/program.ts'
import { dapr } from '../src/operators/dapr/operator.ts'
import { formatProblem } from '../src/runtime/controller/problems.ts'
import { chartServer, LOGIN, TEST_CHART, watchedHelm } from './support/charts.ts'
import { eventually } from './support/cluster.ts'
import { keelson } from './support/process.ts'

let helm, charts, archive, temporary

beforeAll(async () => {
  helm = await watchedHelm()
  charts = await chartServer(helm)
  archive = charts.publish('1.16.1')
  charts.publish('2.0.0')
  temporary = join(helm.dir, 'tmp')
  mkdirSync(temporary)
  vi.stubEnv('PATH', helm.env.PATH)
  vi.stubEnv('TMPDIR', temporary)
})
afterAll(() => {
  vi.unstubAllEnvs()
  charts?.close()
  helm?.remove()
})

const namespace = 'dapr-system'
const login = (stringData = LOGIN) => make(Secret, { name: 'login', namespace }, { stringData })

async function render(spec, others = [], settings = { daprChart: archive }) {
  const [controller] = dapr.controllers(dapr.settings.parse({ daprChartRepo: charts.url, ...settings }))
  const instance = make(DaprInstance, { name: 'dapr-instance', namespace }, { spec })
  const { children, warnings, mistakes } = await renderOffline(controller, instance, others)
  const child = (name) => children.find(({ metadata }) => metadata.name === name)
  return {
    child,
    facts: child('facts')?.spec,
    warnings: warnings.map(formatProblem),
    mistakes: mistakes.map(formatProblem),
  }
}

it("renders the example from the stand-in chart, whatever the user's own Helm settings", async () => {
  const broken = join(helm.dir, 'broken')
  writeFileSync(broken, 'not even YAML: [')
  const { code, stdout, stderr } = await keelson(
    ['render', 'examples/dapr', '--dapr-chart', 'examples/dapr/stand-in', '-o', 'json'],
    { env: { ...process.env, KUBECONFIG: broken, HELM_PLUGINS: broken, HELM_DRIVER: 'none' } },
  )
  expect([code, stderr]).toEqual([0, ''])
  expect(
    JSON.parse(stdout)
      .items.map(({ kind, metadata }) => `${kind} ${metadata.namespace ?? '-'}`)
      .sort(),
  ).toEqual([
    'ClusterRole -',
    'ClusterRoleBinding -',
    'CustomResourceDefinition -',
    'Deployment dapr-system',
    'ServiceAccount dapr-system',
    'Setting dapr-system',
    'StatefulSet dapr-system',
  ])
})

it('downloads the default chart at its pinned version, once', async () => {
  expect((await render({}, [], {})).facts).toMatchObject({ version: '1.16.1', namespaceUid: 'none' })
  const requests = charts.requests.length
  expect((await render({}, [], {})).facts.version).toBe('1.16.1')
  expect(charts.requests).toHaveLength(requests)
})

it.each(['url', 'oci'])('logs in by %s, with nothing of that on a command line or left on disk', async (way) => {
  const chart = { repo: `${charts[way]}/private`, secret: 'login' }
  const fromFiles = login({ username: `${LOGIN.username}\n`, password: `${LOGIN.password}\r\n` })
  expect((await render({ chart }, [fromFiles])).facts.version).toBe('2.0.0')
  await expect(
    render({ chart: { ...chart, version: '2.0.0' } }, [login({ ...LOGIN, password: 'wrong' })]),
  ).rejects.toThrow(/^fetching chart dapr from .*Check the username and password/)
  await expect(render({ chart: { repo: chart.repo } })).rejects.toThrow('name a Secret with one')
  await expect(render({ chart: { ...chart, version: '9.9.9' } }, [login()])).rejects.toThrow(
    'Check repo, name and version',
  )
  expect(helm.runs().join()).not.toMatch(/robot|p@ss/)
  expect(readdirSync(temporary)).toEqual([expect.stringMatching(/^keelson-charts-/)])
})

it('says what to do about a repository that cannot be reached', async () => {
  const repo = `http://127.0.0.1:${await getPort({ host: '127.0.0.1' })}`
  await expect(render({ chart: { repo } })).rejects.toThrow(/connection refused\. Check that the operator can reach/)
})

it.each([
  [{ chart: { repo: 'https://me:hunter2@127.0.0.1' } }, /^spec.chart.repo: must not contain credentials(?!.*hunter2)/],
  [{ chart: { repo: '/etc' } }, /^spec.chart.repo: must be an address/],
  [{ chart: { repo: 'http://127.0.0.1', name: '../x' } }, /^spec.chart.name: must be letters/],
  [{ chart: { repo: 'http://127.0.0.1', secret: 'other' } }, /^spec.chart.secret: there is no Secret named "other"/],
  [{ chart: { repo: 'http://127.0.0.1', secret: 'login' } }, /^spec.chart.secret: .* has no value for password/],
  [{ values: 'ha: true' }, /^spec.values: must be a map/],
  [{ values: { refuse: true } }, /^spec.values: .*facts.yaml.*refuse must not be set/],
  [{ values: { extra: [{ apiVersion: 'v1', kind: 'Secret' }] } }, /facts.yaml: metadata.name is missing/],
])('refuses %j', async (spec, message) => {
  expect((await render(spec, [login({ username: 'robot' })])).mistakes).toEqual([expect.stringMatching(message)])
})

it('passes text to the chart unchanged, and says what it leaves out or moves', async () => {
  const text = 'a, b=c\n{{ .Release.Name }} \u2028 "é" 😀'
  const configMap = (metadata) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata })
  const extra = [
    configMap({ name: 'hook', annotations: { 'helm.sh/hook': 'pre-delete' } }),
    configMap({ name: 'away', namespace: 'shop' }),
  ]
  const { facts, child, warnings } = await render({ values: { text, extra, dapr_sentry: { runAsNonRoot: false } } })
  expect([facts.text, child('hook'), child('away').metadata.namespace]).toEqual([text, undefined, namespace])
  expect(warnings).toEqual([
    'spec.values.dapr_sentry.runAsNonRoot: is always set to true',
    'Helm hooks are not run, so these are left out: ConfigMap hook',
    'made in dapr-system, and not where the chart says: ConfigMap away',
  ])
})

it('leaves the group of the volumes to OpenShift, unless the values choose one', async () => {
  const routes = [make(APIService, { name: 'v1.route.openshift.io' }, {})]
  const groupOf = async (values, others) =>
    (await render({ values }, others, { daprChart: TEST_CHART })).child('placement').spec.template.spec.securityContext
  expect([
    await groupOf({}),
    await groupOf({}, routes),
    await groupOf({ dapr_placement: { fsGroup: 7 } }, routes),
  ]).toEqual([{ fsGroup: 65532 }, {}, { fsGroup: 7 }])
})

it('cuts off output past the limit', async () => {
  // The real Helm needs many seconds to print this much.
  const endless = join(helm.dir, 'endless')
  mkdirSync(endless)
  writeFileSync(join(endless, 'helm'), '#!/bin/sh\nexec yes', { mode: 0o755 })
  onTestFinished(() => vi.stubEnv('PATH', helm.env.PATH))
  vi.stubEnv('PATH', endless + delimiter + helm.env.PATH)
  const running = inWorkspace(new AbortController().signal, (workspace) => workspace.helm([]))
  await expect(running).rejects.toThrow('larger than the limit of 64 MiB')
})

it('kills a Helm that hangs', async () => {
  const stop = new AbortController()
  const running = inWorkspace(stop.signal, (workspace) => workspace.helm(['pull', `${charts.url}/silent/dapr.tgz`]))
  await eventually(() => expect(charts.requests).toContain('/silent/dapr.tgz'))
  stop.abort()
  await expect(running).rejects.toThrow('Helm took too long, and was stopped')
})
