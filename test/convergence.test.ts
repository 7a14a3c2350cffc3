import { beforeAll, describe, it } from 'vitest'
import { ControllerRevision, DaemonSet, Deployment, make, Namespace, Pod, StatefulSet } from '../src/kube/kinds.ts'
import { isRolledOut } from '../src/kube/workloads.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { Instrumentation } from '../src/operators/opentelemetry/api/instrumentation.ts'
import { asking, instrumentation, podOf } from '../src/operators/opentelemetry/injection/pods.fixture.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { collector, config } from './support/collectors.ts'
import { keelson } from './support/process.ts'

const JAVA = asking({ 'inject-java': 'true' }).annotations
const AUTOMATIC = { strategy: 'Automatic', minReadySeconds: 0 }
const MARK = 'keelson.dev/restarted-for'
const STATE = 'sandbox.keelson.dev/state'
const sampling = (argument, more) => ({ sampler: { type: 'traceidratio', argument }, ...more })
let cluster

beforeAll(async () => {
  cluster = await connectCluster()
})

/** A namespace with the calls that these tests share. */
async function scene(expect, metadata) {
  const ns = await cluster.namespace(metadata)
  const pods = async (app) =>
    (await ns.list(Pod, { labelSelector: `app=${app}` })).filter(({ metadata }) => !metadata.deletionTimestamp)
  const rolledOut = (kind, name) =>
    eventually(async () => {
      const live = await ns.get(kind, name)
      expect(isRolledOut(live), `${name} has rolled out`).toBe(true)
      return live
    })
  return Object.assign(ns, {
    pods,
    rolledOut,
    async run(name, annotations, { kind = Deployment, spec, labels } = {}) {
      const template = { metadata: { labels: { app: name, ...labels }, annotations }, spec: podOf().spec }
      await ns.create(
        kind,
        make(kind, { name }, { spec: { selector: { matchLabels: { app: name } }, template, ...spec } }),
      )
      return rolledOut(kind, name)
    },
    /** Waits for these states, by workload. Resolves to the whole entries. */
    standings: (states, kind = Instrumentation, name = 'agents') =>
      eventually(async () => {
        const { workloads = [] } = (await ns.get(kind, name)).status?.injection ?? {}
        const told = ({ state, message }) => (message ? `${state}: ${message}` : state)
        expect(Object.fromEntries(workloads.map((one) => [one.name, told(one)]))).toEqual(states)
      }),
    ratios: async (app) =>
      (await pods(app)).map(
        ({ spec }) => spec.containers[0].env?.find(({ name }) => name === 'OTEL_TRACES_SAMPLER_ARG')?.value,
      ),
    command: (...args) => keelson([...args, '--kubeconfig', cluster.kubeconfig, '-n', ns.name]),
    /** Has the next pod of a restart crash, as a bad agent would. */
    crashRestarted: (app) =>
      eventually(async () => {
        const [restarted] = (await pods(app)).filter(({ metadata }) => metadata.annotations?.[MARK])
        await ns.patch(Pod, restarted.metadata.name, { metadata: { annotations: { [STATE]: 'CrashLoopBackOff' } } })
      }),
  })
}

describe.concurrent('by default', () => {
  it('lists the current, the stale and the missed, and restarts none', async ({ expect }) => {
    const ns = await scene(expect)
    const before = [await ns.run('early', JAVA), await ns.run('plain')]
    await ns.create(Instrumentation, instrumentation(sampling('0.1')))
    await ns.run('till', JAVA)
    await ns.run('script', asking({ 'inject-nodejs': 'agents' }).annotations)
    await ns.run('odd', { ...JAVA, ...asking({ 'container-names': 'absent' }).annotations })
    const odd = 'missed: Skipped java instrumentation of absent: the pod has no such container'
    await ns.standings({ early: 'missed', odd, till: 'current', script: 'current' })

    const edited = instrumentation(sampling('0.1', { java: { image: 'example.test/java:9' } }))
    const preview = await keelson(['diff', '--kubeconfig', cluster.kubeconfig, '-n', ns.name, '-'], {
      input: JSON.stringify(edited),
    })
    expect(preview.stdout.split('\n').filter((line) => line.includes(' would be '))).toEqual([
      `Deployment ${ns.name}/till would be stale (Instrumentation ${ns.name}/agents)`,
    ])
    await ns.patch(Instrumentation, 'agents', { spec: edited.spec })
    await ns.standings({ early: 'missed', odd, till: 'stale', script: 'current' })
    const { code, stdout } = await ns.command('status', 'otelinst/agents')
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/ready \(1 workload\)\n.*early: missed\n.*odd: missed.*\n.*till: stale\n/),
    ])
    expect((await ns.get(Deployment, 'early')).metadata.generation).toBe(before[0].metadata.generation)
  })

  it('knows a pod of an earlier operator by what it runs', async ({ expect }) => {
    const ns = await scene(expect)
    await ns.create(Instrumentation, instrumentation(sampling('0.1')))
    await ns.run('till', JAVA)
    const [{ metadata }] = await ns.pods('till')
    await ns.patch(Pod, metadata.name, { metadata: { annotations: { 'keelson.dev/injected-from': null } } })
    await ns.run('later', JAVA)
    await ns.standings({ till: 'current', later: 'current' })
    await ns.patch(Instrumentation, 'agents', { spec: sampling('0.2') })
    await ns.standings({ till: 'stale', later: 'stale' })
  })
})

describe.concurrent('with strategy Automatic', () => {
  it('restarts the missed and the stale, one at a time, and touches no field of theirs', async ({ expect }) => {
    const ns = await scene(expect)
    await ns.run('a', JAVA)
    await ns.run('b', JAVA, { kind: StatefulSet })
    await ns.run('c', JAVA, { kind: DaemonSet })
    await ns.run('manual', JAVA, { kind: StatefulSet, spec: { updateStrategy: { type: 'OnDelete' } } })
    await ns.create(Pod, podOf({ name: 'bare', namespace: ns.name, annotations: JAVA }))
    const left = { manual: 'missed: its update strategy is OnDelete', bare: 'missed: a Pod is not restarted' }
    await ns.create(Instrumentation, instrumentation(sampling('0.1', { rollout: { ...AUTOMATIC, maxConcurrent: 1 } })))
    await ns.standings({ a: 'current', b: 'current', c: 'current', ...left })
    await ns.settled(Instrumentation, 'agents')

    await ns.patch(Instrumentation, 'agents', { spec: sampling('0.2') })
    await eventually(async () => {
      const { restarts = [] } = (await ns.get(Instrumentation, 'agents')).status.injection
      expect.soft(restarts.length).toBeLessThan(2)
      expect(await Promise.all(['a', 'b', 'c'].map(ns.ratios))).toEqual([['0.2'], ['0.2'], ['0.2', '0.2', '0.2']])
    })
    await ns.settled(Instrumentation, 'agents')
    const { metadata } = await ns.get(Deployment, 'a')
    const ours = metadata.managedFields.filter(({ fieldsV1 }) => JSON.stringify(fieldsV1).includes(MARK))
    expect([metadata.generation, ours]).toMatchObject([3, [{ manager: 'keelson', operation: 'Update' }]])
    await eventually(async () =>
      expect(await ns.list(ControllerRevision, { labelSelector: 'keelson.dev/owner-uid' })).toHaveLength(1),
    )
  })

  it.for([Deployment, StatefulSet])('puts a $kind that crashes back as it was, and stops', async (kind, { expect }) => {
    const ns = await scene(expect)
    const rollout = { strategy: 'Automatic', maxConcurrent: 1, minReadySeconds: 600 }
    await ns.create(Instrumentation, instrumentation(sampling('0.1', { rollout })))
    const { spec } = await ns.run('a', JAVA, { kind })
    const other = await ns.run('b', JAVA)
    await ns.standings({ a: 'current', b: 'current' })
    await ns.patch(Instrumentation, 'agents', { spec: sampling('0.2') })
    await ns.crashRestarted('a')

    const halted = await ns.until(Instrumentation, 'agents', { status: { problems: [{ reason: 'RolloutHalted' }] } })
    expect(conditionOf(halted).message).toMatch(new RegExp(`${kind.kind} ${ns.name}/a turned unhealthy.*crash loop`))
    await eventually(async () => {
      expect((await ns.rolledOut(kind, 'a')).spec.template).toEqual(spec.template)
      expect((await ns.pods('a')).map(({ metadata }) => metadata.annotations[MARK])).toEqual([undefined])
    })
    const [{ metadata }] = await ns.pods('a')
    await ns.delete(Pod, metadata.name)
    await eventually(async () => {
      expect((await ns.pods('a')).map((pod) => pod.metadata.uid === metadata.uid)).toEqual([false])
    })
    expect(await ns.ratios('a')).toEqual(['0.1'])
    expect((await ns.get(Deployment, 'b')).metadata.generation).toBe(other.metadata.generation)

    await ns.patch(Instrumentation, 'agents', { spec: sampling('0.3', { rollout: AUTOMATIC }) })
    await ns.standings({ a: 'current', b: 'current' })
    expect([await ns.ratios('a'), await ns.ratios('b')]).toEqual([['0.3'], ['0.3']])
    await ns.settled(Instrumentation, 'agents')
  })

  it('leaves a workload without an agent if it had none, when its new pods never turn ready', async ({ expect }) => {
    const ns = await scene(expect)
    await ns.run('a', JAVA)
    const rollout = { strategy: 'Automatic', minReadySeconds: 600, progressDeadlineSeconds: 2 }
    await ns.create(Instrumentation, instrumentation(sampling('0.1', { rollout })))
    await eventually(async () => {
      const [restarted] = (await ns.pods('a')).filter(({ metadata }) => metadata.annotations[MARK])
      await ns.patch(Pod, restarted.metadata.name, { metadata: { annotations: { [STATE]: 'Running' } } })
    })
    await ns.standings({ a: 'missed: reverted: its new pods were not all ready after 2 s' })
    await eventually(async () => expect(await ns.ratios('a')).toEqual([undefined]))
  })

  it('does not fight something that takes its annotation away', async ({ expect }) => {
    const ns = await scene(expect)
    await ns.run('a', JAVA)
    // The old pod stays until the new one has been ready that long.
    await ns.patch(Deployment, 'a', { spec: { minReadySeconds: 300, progressDeadlineSeconds: 900 } })
    await ns.create(Instrumentation, instrumentation(sampling('0.1', { rollout: AUTOMATIC })))
    await ns.until(Deployment, 'a', {
      spec: { template: { metadata: { annotations: { [MARK]: expect.any(String) } } } },
    })
    const { metadata } = await ns.patch(Deployment, 'a', {
      spec: { template: { metadata: { annotations: { [MARK]: null } } } },
    })
    await ns.standings({ a: `missed: ineffective: something else has removed ${MARK} from its template` })
    expect((await ns.get(Deployment, 'a')).metadata.generation).toBe(metadata.generation)
  })

  it('restarts the workloads of a sidecar, whose config may have fragments', async ({ expect }) => {
    const ns = await scene(expect)
    await ns.run('a', undefined, { labels: { tier: 'web' } })
    const fragment = (text) =>
      ns.kubectl(['apply', '-f', '-'], {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'more' },
        data: { a: text },
      })
    await fragment('exporters: { debug: { verbosity: detailed } }')
    const reach = { selector: { matchLabels: { tier: 'web' } }, rollout: AUTOMATIC, configFrom: [{ name: 'more' }] }
    await ns.create(Collector, collector({ mode: 'sidecar', config: config(), ...reach }))
    await ns.standings({ a: 'current' }, Collector, 'edge')
    const configs = async () =>
      (await ns.pods('a')).map(
        ({ spec }) => spec.initContainers?.[0].env.find(({ name }) => name === 'OTEL_CONFIG').value,
      )
    expect(await configs()).toEqual([expect.stringContaining('verbosity: detailed')])

    await fragment('exporters: [')
    await ns.until(Collector, 'edge', { status: { problems: [{ reason: 'InvalidFragment' }] } })
    const tried = await cluster.client.create(Pod, podOf({ namespace: ns.name, labels: { tier: 'web' } }), {
      dryRun: true,
    })
    expect(JSON.stringify(tried.spec.initContainers)).toContain('verbosity: detailed')
    await fragment('exporters: { debug: { verbosity: basic } }')
    await eventually(async () => expect(await configs()).toEqual([expect.stringContaining('verbosity: basic')]))
  })
})

describe.concurrent('the power to restart', () => {
  async function developerIn(ns, expect, resources, user = `developer-${ns.name}`) {
    const name = resources.split(',')[0]
    await ns.kubectl(['create', 'role', name, '--verb=*', `--resource=${resources}`])
    await ns.kubectl(['create', 'rolebinding', name, `--role=${name}`, `--user=${user}`])
    await eventually(async () =>
      expect((await ns.tryKubectl(['auth', 'can-i', 'patch', name, '--as', user])).code).toBe(0),
    )
    return user
  }
  const WORKLOADS = 'deployments,statefulsets,daemonsets'

  it('is refused to an author who could not restart workloads, and so is a selector', async ({ expect }) => {
    const ns = await scene(expect)
    const user = await developerIn(ns, expect, 'instrumentations')
    const apply = (spec, metadata) =>
      ns.tryKubectl(['apply', '-f', '-', '--as', user], instrumentation(sampling('0.1', spec), metadata))
    const refusal = { code: 1, stderr: expect.stringContaining('lacks permissions in') }
    expect(await apply({ rollout: AUTOMATIC })).toMatchObject(refusal)
    expect(await apply({ selector: { language: 'java' } })).toMatchObject(refusal)
    expect(await apply({})).toMatchObject({ code: 0 })

    const { metadata } = await ns.patch(Instrumentation, 'agents', { spec: { rollout: AUTOMATIC } })
    await ns.patch(Instrumentation, 'agents', { spec: { rollout: null } })
    const annotations = { 'keelson.dev/author': metadata.annotations['keelson.dev/author'] }
    expect(await apply({ rollout: AUTOMATIC }, { annotations })).toMatchObject(refusal)
  })

  it('reaches another namespace only with its consent, and only for an author who could', async ({ expect }) => {
    const platform = await scene(expect)
    const ns = await scene(expect, asking({ 'inject-java': `${platform.name}/agents` }))
    await ns.run('a')
    const user = await developerIn(platform, expect, `instrumentations,${WORKLOADS}`)
    await platform.kubectl(['apply', '-f', '-', '--as', user], instrumentation(sampling('0.1', { rollout: AUTOMATIC })))
    await platform.standings({
      a: `missed: its namespace lacks the annotation keelson.dev/injection-from=${platform.name}`,
    })

    const annotations = { 'keelson.dev/injection-from': platform.name }
    await cluster.client.patch(Namespace, { name: ns.name }, { metadata: { annotations } })
    await platform.standings({ a: expect.stringContaining(`its author, ${user}, lacks permissions in ${ns.name}`) })
    expect((await ns.get(Deployment, 'a')).metadata.generation).toBe(1)

    await platform.kubectl(['annotate', '--overwrite', 'otelinst/agents', 'keelson.dev/author=me'])
    await platform.standings({ a: 'current' })
  })

  it("keeps its author through Keelson's own edit of a default image", async ({ expect }) => {
    const ns = await scene(expect)
    const user = await developerIn(ns, expect, `instrumentations,${WORKLOADS}`)
    const image = 'example.test/python:0.1'
    const annotations = { 'instrumentation.opentelemetry.io/default-auto-instrumentation-python-image': image }
    const resource = instrumentation(sampling('0.1', { rollout: AUTOMATIC, python: { image } }), { annotations })
    await ns.kubectl(['create', '-f', '-', '--as', user], resource)
    await ns.until(Instrumentation, 'agents', { metadata: { generation: 2 } })
    const migrated = await ns.settled(Instrumentation, 'agents')
    expect(migrated.metadata.annotations['keelson.dev/author']).toContain(`"username":"${user}"`)
    expect(conditionOf(migrated, 'Warning')).toBeUndefined()
  })
})
