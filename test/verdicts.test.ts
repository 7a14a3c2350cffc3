// One resource of every kind goes through each cause, and every place that tells its state has to tell the same one.
// The tests share a sandbox with all the operators, and run in order.
import getPort from 'get-port'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { Event, Pod, Secret, ValidatingWebhookConfiguration } from '../src/kube/kinds.ts'
import { groupOf } from '../src/kube/objects.ts'
import { GrafanaDashboard } from '../src/operators/grafana/api/dashboards.ts'
import { argoCdHealth } from './support/argocd.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { KINDS, kindOf, SAMPLES, SECRETS, UNSUPPORTED } from './support/every-kind.ts'
import { externalGrafana, register, selecting } from './support/grafana.ts'
import { keelson, ROOT } from './support/process.ts'
import { startSandbox } from './support/sandbox.ts'

/** How each place says each state. The conditions are those of kstatus. */
const STATES = {
  current: { condition: 'Ready', command: 'ready', argoCd: 'Healthy' },
  progressing: { condition: 'Reconciling', command: 'waiting', argoCd: 'Progressing' },
  stalled: { condition: 'Stalled', command: 'failed', argoCd: 'Degraded' },
  suspended: { condition: 'Suspended', command: 'ready', argoCd: 'Suspended' },
}
const ALL = SAMPLES.map(({ object }) => object)
const DAPR_INSTANCE = { ...ALL.find(({ kind }) => kind === 'DaprControlPlane'), kind: 'DaprInstance' }
DAPR_INSTANCE.metadata = { name: 'dapr-instance' }
const WITH_PODS = [...SAMPLES.filter(({ hasPods }) => hasPods).map(({ object }) => object), DAPR_INSTANCE]

let sandbox, cluster, ns, metricsPort, healthOf

beforeAll(async () => {
  metricsPort = await getPort({ host: '127.0.0.1' })
  sandbox = await startSandbox([
    '--',
    '--operators=loki,opentelemetry,grafana,dapr,stack',
    `--dapr-chart=${ROOT}examples/dapr/stand-in`,
    '--dapr-namespace=all',
    `--metrics-bind-address=127.0.0.1:${metricsPort}`,
  ])
  cluster = await connectCluster(sandbox.dir)
  ns = await cluster.namespace({ name: 'all' })
  healthOf = await argoCdHealth()
  // Bad input is stored when it comes while the webhooks are not registered, as under a Go operator.
  await ns.delete(ValidatingWebhookConfiguration, 'keelson-webhooks')
  for (const secret of SECRETS) await ns.create(Secret, secret)
})
afterAll(() => sandbox?.stop())

const nameOf = ({ kind, metadata }) => `${kind} ${metadata.name}`
const live = (object) => ns.get(kindOf(object), object.metadata.name)
const respec = (object, spec) => ns.patch(kindOf(object), object.metadata.name, { spec })
const scrape = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text()
const withDescendants = (node) => [node, ...node.children.flatMap(withDescendants)]

/** Waits until the conditions give this state. Resolves to the resources, each with its reason. */
function stored(objects, state, reason = expect.any(String)) {
  const check = async (object) => {
    const resource = await live(object)
    const { generation } = resource.metadata
    const active = Object.values(STATES).flatMap(({ condition }) => {
      const found = conditionOf(resource, condition)
      return found?.status === 'True' ? found : []
    })
    expect(
      [resource.status.observedGeneration, active],
      JSON.stringify([nameOf(object), resource.status]),
    ).toMatchObject([generation, [{ type: STATES[state].condition, reason, observedGeneration: generation }]])
    return { resource, reason: active[0].reason }
  }
  return eventually(() => Promise.all(objects.map(check)), { intervalMs: 250 })
}

function everywhere(objects, state, expectedReason) {
  return eventually(async () => {
    const verdicts = await stored(objects, state, expectedReason)
    const { stdout } = await keelson(['status', '--kubeconfig', cluster.kubeconfig, '-n', ns.name, '-o', 'json'])
    const nodes = JSON.parse(stdout).resources.flatMap(withDescendants)
    const metrics = (await scrape()).split('\n')
    for (const { resource, reason } of verdicts) {
      const { kind, metadata } = resource
      const series = `keelson_resource_ready{group="${groupOf(resource)}",kind="${kind}",namespace="all",name="${metadata.name}",`
      const node = nodes.find((other) => other.kind === kind && other.name === metadata.name)
      const told = {
        metric: metrics.filter((line) => line.startsWith(series)),
        command: [node.state, node.reason],
        argoCd: healthOf(resource).status,
      }
      expect(told, nameOf(resource)).toEqual({
        metric:
          state === 'suspended' ? [] : [`${series}state="${state}",reason="${reason}"} ${+(state === 'current')}`],
        command: [STATES[state].command, STATES[state].command === 'ready' ? undefined : reason],
        argoCd: STATES[state].argoCd,
      })
    }
    return verdicts
  })
}

/** Each resource's count of Warning Events with this reason, and of log lines that say it is stalled for it. */
async function announcements(verdicts) {
  const events = await ns.list(Event, { fieldSelector: 'type=Warning' })
  const log = cluster.operatorLog().filter(({ msg }) => msg === 'resource is stalled')
  return verdicts.map(({ resource, reason }) => {
    const { apiVersion, kind, metadata } = resource
    const own = events.filter(({ involvedObject }) => involvedObject.uid === metadata.uid)
    // The legacy operator has one reason for all its Events.
    const told = own.filter((event) =>
      apiVersion.startsWith('integreatly.org/') ? event.message.includes(SIGNS[reason] ?? '') : event.reason === reason,
    )
    const lines = log.filter(
      (line) => line.controller === kind && line.name === metadata.name && line.reason === reason,
    )
    return { name: nameOf(resource), events: told.reduce((sum, { count }) => sum + count, 0), lines: lines.length }
  })
}
const SIGNS = { CrashLoop: 'crash loop', ImagePull: 'cannot be pulled', PodsRefused: 'exceeded quota' }

function announcedOnce(verdicts) {
  const once = verdicts.map(({ resource }) => ({ name: nameOf(resource), events: 1, lines: 1 }))
  return eventually(async () => expect(await announcements(verdicts)).toEqual(once))
}

async function setEveryPod(state) {
  const patch = { metadata: { annotations: { 'sandbox.keelson.dev/state': state } } }
  await Promise.all((await ns.names(Pod)).map((name) => ns.patch(Pod, name, patch)))
}

it('is not observed at first, and then current', async () => {
  const objects = [...ALL, UNSUPPORTED]
  expect(new Set([...objects, DAPR_INSTANCE].map(kindOf))).toEqual(new Set(KINDS))
  for (const object of objects) {
    const created = await ns.create(kindOf(object), object)
    expect([created.status, healthOf(created).status]).toEqual([{ observedGeneration: -1 }, 'Progressing'])
  }
  await everywhere([...ALL, DAPR_INSTANCE], 'current')
  await announcedOnce(await everywhere([UNSUPPORTED], 'stalled', 'Unsupported'))
  expect(await scrape()).toContain(
    'lokistack_status_condition{stack_namespace="all",stack_name="logs",size="1x.demo",condition="Ready",reason="ReadyComponents",status="true"} 1',
  )
})

it.each([
  ['CrashLoopBackOff', 'CrashLoop'],
  ['ImagePullBackOff', 'ImagePull'],
])('is stalled while pods are in %s, and says so once', async (podState, reason) => {
  await setEveryPod(podState)
  const verdicts = await everywhere(WITH_PODS, 'stalled', reason)
  const { status } = await live(ALL.find(({ kind }) => kind === 'TelemetryStack'))
  expect([conditionOf({ status }).reason, status.parts[0].state]).toEqual(['PartFailed', 'Failed'])
  await setEveryPod(null)
  await stored(ALL, 'current')
  await announcedOnce(verdicts)
})

it('is progressing while pods run and are not ready, and so is the content of such a Grafana', async () => {
  await setEveryPod('Running')
  await everywhere([...WITH_PODS, ...ALL.filter(({ spec }) => spec.instanceSelector)], 'progressing')
  await setEveryPod(null)
  await stored(ALL, 'current')
})

it('is suspended while it is unmanaged or suspended', async () => {
  const paused = [
    ['LokiStack', { managementState: 'Unmanaged' }, { managementState: 'Managed' }],
    ['OpenTelemetryCollector', { managementState: 'unmanaged' }, { managementState: 'managed' }],
    ['GrafanaDashboard', { suspend: true }, { suspend: null }],
  ].map(([kind, on, off]) => ({ object: ALL.find((object) => object.kind === kind), on, off }))
  await Promise.all(paused.map(({ object, on }) => respec(object, on)))
  await everywhere(
    paused.map(({ object }) => object),
    'suspended',
  )
  await Promise.all(paused.map(({ object, off }) => respec(object, off)))
  await stored(ALL, 'current')
})

it('is progressing, and no terminal error, while an external Grafana is down', async () => {
  const terminal = async () =>
    /^controller_runtime_terminal\w+{controller="grafanadashboard"} \d+/m.exec(await scrape())[0]
  const [grafana, labels] = [await externalGrafana(), { site: 'far' }]
  await register(ns, grafana, { name: 'far', labels })
  const spec = { ...selecting(labels), json: '{"title":"Far"}' }
  const dashboard = await ns.create(GrafanaDashboard, { metadata: { name: 'far' }, spec })
  await stored([dashboard], 'current')
  const before = await terminal()

  grafana.intercept = ({ url }, response) => url.includes('/dashboards/') && response.writeHead(503).end()
  await respec(dashboard, { json: '{"title":"Farther"}' })
  await everywhere([dashboard], 'progressing', 'ApplyFailed')
  expect(await terminal()).toBe(before)
  grafana.intercept = undefined
  await stored([dashboard], 'current')
})

it('is stalled by bad input, and says so once', async () => {
  const mistaken = SAMPLES.filter(({ mistake }) => mistake)
  // Content goes first, or it would only wait for its Grafana.
  for (const group of [mistaken.filter(({ hasPods }) => !hasPods), mistaken.filter(({ hasPods }) => hasPods)]) {
    const objects = group.map(({ object }) => object)
    const since = cluster.operatorLog().length
    await Promise.all(group.map(({ object, mistake }) => respec(object, mistake)))
    for (const { resource, reason } of await everywhere(objects, 'stalled')) {
      const isAbout = ({ controller, name }) => controller === resource.kind && name === resource.metadata.name
      const lines = cluster
        .operatorLog()
        .slice(since)
        .filter((line) => line.msg === 'resource is stalled' && isAbout(line))
      expect(
        lines.filter((line) => line.reason === reason),
        nameOf(resource),
      ).toHaveLength(1)
      expect(resource.status.problems[0]).toMatchObject({ severity: 'stalled', reason })
    }
    for (const { object } of group)
      await ns.patch(kindOf(object), object.metadata.name, [{ op: 'replace', path: '/spec', value: object.spec }])
    await stored(ALL, 'current')
  }
})

it('is stalled while pods are refused, whatever the kind of workload', async () => {
  await ns.kubectl(['create', 'quota', 'no-pods', '--hard=pods=0'])
  await ns.kubectl(['wait', 'quota/no-pods', '--for=jsonpath={.status.hard.pods}=0'])
  await ns.kubectl(['delete', 'pods', '--all', '--wait=false'])
  await announcedOnce(await everywhere(WITH_PODS, 'stalled', 'PodsRefused'))
})
