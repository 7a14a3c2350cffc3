import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest'
import { ConfigMap, Deployment, make, Namespace, Pod } from '../src/kube/kinds.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { Instrumentation } from '../src/operators/opentelemetry/api/instrumentation.ts'
import { asking, instrumentation, podOf } from '../src/operators/opentelemetry/injection/pods.fixture.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { startSandbox } from './support/sandbox.ts'

const JAVA = asking({ 'inject-java': 'true' })
const SIDECAR = { 'sidecar.opentelemetry.io/inject': 'true' }
const JAVA_IMAGE = 'example.test/java-agent:2.5.0'
const RECORD = 'instrumentation.opentelemetry.io/default-auto-instrumentation-java-image'
const SAMPLED = { sampler: { type: 'always_on' } }
let sandbox, cluster, ns

const pod = (metadata, spec) => podOf({ namespace: ns.name, ...metadata }, spec)
const names = (list) => list?.map(({ name }) => name)
const envOf = ({ spec }) => Object.fromEntries(spec.containers[0].env.map(({ name, value }) => [name, value]))
const messages = async (reason) => (await ns.events(reason)).map(({ message }) => message)

function deployment(name, annotations) {
  const labels = { app: name }
  const template = { metadata: { labels, annotations }, spec: podOf().spec }
  return make(Deployment, { name }, { spec: { selector: { matchLabels: labels }, template } })
}

// It has a sandbox of its own, since it stops the operator and counts its requests.
beforeAll(async () => {
  const flags = ['--operators=opentelemetry', '--enable-python-instrumentation=false']
  const env = { ...process.env, RELATED_IMAGE_AUTO_INSTRUMENTATION_JAVA: JAVA_IMAGE }
  sandbox = await startSandbox(['--', ...flags], { env })
  cluster = await connectCluster(sandbox.dir)
})
afterAll(() => sandbox?.stop())
beforeEach(async () => {
  ns = await cluster.namespace()
})

it("gives a Deployment's pods the sidecar and the agent, and keeps JVM options from envFrom", async () => {
  await ns.create(Collector, collector({ mode: 'sidecar' }))
  await ns.create(Instrumentation, instrumentation(SAMPLED))
  await ns.create(ConfigMap, { metadata: { name: 'jvm' }, data: { JAVA_TOOL_OPTIONS: '-Xss2m' } })
  const ledger = deployment('ledger', { ...JAVA.annotations, ...SIDECAR })
  ledger.spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'jvm' } }]
  await ns.create(Deployment, ledger)
  await ns.until(Deployment, 'ledger', { status: { readyReplicas: 1 } })

  const [running] = await ns.list(Pod)
  expect(running.spec.initContainers).toMatchObject([
    { name: 'otc-container', restartPolicy: 'Always' },
    { image: JAVA_IMAGE },
  ])
  expect(envOf(running).OTEL_SERVICE_NAME).toBe('ledger')
  expect(envOf(running).JAVA_TOOL_OPTIONS).toMatch(/^\$\(JAVA_TOOL_OPTIONS\) -javaagent:/)
  const copy = await ns.create(Pod, { metadata: { name: 'copy', ...JAVA }, spec: running.spec })
  expect(copy.spec).toEqual(running.spec)
})

it('makes pods that the API server accepts, in every language', async () => {
  await ns.create(Instrumentation, instrumentation(SAMPLED))
  const languages = ['java', 'nodejs', 'dotnet', 'go', 'apache-httpd', 'nginx', 'sdk']
  const annotations = languages.flatMap((name) => [
    [`inject-${name}`, 'true'],
    [`${name}-container-names`, name],
  ])
  const metadata = asking({ ...Object.fromEntries(annotations), 'otel-go-auto-target-exe': '/till' })
  const containers = languages.map((name) => ({ name, image: 'example.test/till:3' }))
  const created = await ns.create(Pod, pod(metadata, { containers }))
  expect(created.metadata.annotations['keelson.dev/instrumented']).toBe(languages.join(','))
})

it("follows the namespace's annotation", async () => {
  ns = await cluster.namespace(JAVA)
  await ns.create(Instrumentation, instrumentation(SAMPLED))
  expect(names((await ns.create(Pod, pod())).spec.initContainers)).toEqual(['opentelemetry-auto-instrumentation-java'])
  await cluster.client.patch(Namespace, { name: ns.name }, { metadata: asking({ 'inject-java': 'false' }) })
  await eventually(async () => {
    const tried = await cluster.client.create(Pod, pod({ name: 'later' }), { dryRun: true })
    expect(tried.spec.initContainers).toBeUndefined()
  })
})

it('says why it skips: to the author, and by an Event that a dry run does not leave', async () => {
  const tried = await ns.kubectl(['create', '--dry-run=server', '-f', '-'], pod({ name: 'tried', ...JAVA }))
  expect(tried.stderr).toContain(`Skipped java instrumentation: the namespace ${ns.name} has no Instrumentation`)
  await ns.create(Deployment, deployment('script', asking({ 'inject-python': 'true' }).annotations))
  await eventually(async () =>
    expect(await ns.events('InstrumentationRequestRejected')).toMatchObject([
      { involvedObject: { kind: 'ReplicaSet' }, message: expect.stringContaining('--enable-python-instrumentation') },
    ]),
  )
  // Events are sent in order, so one for the dry run would be there by now.
  expect(await messages('InjectionSkipped')).toEqual([])
})

it('sends no request for a pod that asks for nothing, or for the kinds that it caches', async () => {
  await ns.create(Instrumentation, instrumentation(SAMPLED))
  await ns.settled(Instrumentation, 'agents')
  // The first tries may find that the cache has yet to hear of the namespace.
  await eventually(async () => {
    const since = Date.now()
    await ns.create(Pod, pod({ name: `plain-${since}` }))
    expect((await ns.create(Pod, pod({ ...JAVA, name: `java-${since}` }))).spec.initContainers).toHaveLength(1)
    const reads = cluster
      .audit(since)
      .filter(({ verb, requestURI }) => verb !== 'patch' && requestURI.includes(ns.name))
    expect(reads).toEqual([])
  })
})

it('stores defaults, and moves an earlier default image to the present one', async () => {
  await expect(
    ns.create(Instrumentation, instrumentation({ sampler: { type: 'traceidratio', argument: '2' } })),
  ).rejects.toThrow('spec.sampler.argument: must be a number from 0 to 1')
  const current = { metadata: { annotations: { [RECORD]: JAVA_IMAGE } }, spec: { java: { image: JAVA_IMAGE } } }
  expect(await ns.create(Instrumentation, { metadata: { name: 'bare' } })).toMatchObject(current)

  for (const [name, tag] of Object.entries({ recent: '2.1.0', old: '1.9.0' })) {
    const image = JAVA_IMAGE.replace('2.5.0', tag)
    await ns.create(Instrumentation, instrumentation({ java: { image } }, { name, annotations: { [RECORD]: image } }))
  }
  await ns.until(Instrumentation, 'recent', current)
  await ns.until(Instrumentation, 'old', { status: { upgradeBlockedVersions: { java: expect.any(String) } } })
})

it('admits pods while the operator hangs, and reports them once it is back', async () => {
  await ns.create(Instrumentation, instrumentation(SAMPLED))
  const { metadata, spec } = await ns.create(Pod, pod({ name: 'served', ...JAVA }))
  const pid = cluster.operatorPid()
  process.kill(pid, 'SIGSTOP')
  const [ledger] = await Promise.all([
    ns.create(Pod, pod({ name: 'ledger', ...JAVA })),
    ns.create(Pod, pod({ name: 'plain' })),
    // As the Go operator leaves a pod: injected, but without our mark.
    ns.create(Pod, { metadata: { name: 'earlier', ...JAVA }, spec }),
  ]).finally(() => process.kill(pid, 'SIGKILL'))
  expect(ledger.spec.initContainers).toBeUndefined()

  await eventually(() => expect(cluster.operatorLog().filter(({ scanned }) => scanned > 0)).toHaveLength(1))
  expect(await ns.events('InjectionMissing')).toMatchObject([
    { involvedObject: { uid: ledger.metadata.uid }, message: expect.stringContaining('Pod ledger lacks java') },
  ])
  expect((await ns.get(Pod, 'ledger')).metadata).toMatchObject({ uid: ledger.metadata.uid })
  const fetched = cluster.audit().filter(({ verb, objectRef }) => verb === 'get' && objectRef?.resource === 'pods')
  expect(fetched.map(({ objectRef }) => objectRef.name)).not.toContain(metadata.name)
})
