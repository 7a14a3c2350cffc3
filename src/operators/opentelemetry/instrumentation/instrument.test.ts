import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { ConfigMap, make, Secret } from '../../../kube/kinds.ts'
import { encodeData } from '../../../kube/secrets.ts'
import { admit, asking, instrumentation, podOf } from '../injection/pods.fixture.ts'
import { LANGUAGES } from './languages.ts'

const AGENT = 'opentelemetry-auto-instrumentation'
const names = (list) => list?.map(({ name }) => name)
const envOf = (values) => Object.entries(values).map(([name, value]) => ({ name, value }))
const FROM_SECRET = { secretKeyRef: { name: 'jvm', key: 'options' } }

/** Injects one language into a pod whose container `app` has these fields. */
function inject(
  language,
  { app = {}, spec = {}, annotations = {}, pod = {}, metadata = {}, others = [], ...rest } = {},
) {
  const asked = asking({ [`inject-${language}`]: 'true', ...annotations })
  const given = podOf(
    { ...metadata, annotations: { ...asked.annotations, ...metadata.annotations } },
    { containers: [{ name: 'app', image: 'example.test/till:3', ...app }], ...pod },
  )
  return admit(given, { objects: [instrumentation(spec), ...others], ...rest }).then((result) => ({ ...result, given }))
}

describe('languages', () => {
  it('Java gets the agent and its extensions on a path of its own', async () => {
    const { pod, env, container } = await inject('java', {
      app: { env: envOf({ JAVA_TOOL_OPTIONS: '-Xss2m' }), securityContext: { runAsUser: 7 } },
      spec: { imagePullPolicy: 'Always', java: { extensions: [{ image: 'example.test/more:1', dir: '/jars' }] } },
    })
    const home = '/otel-auto-instrumentation-java'
    expect(env().JAVA_TOOL_OPTIONS).toBe(
      `-Xss2m -javaagent:${home}-app/javaagent.jar -Dotel.javaagent.extensions=${home}-app/extensions`,
    )
    expect(container('app').volumeMounts).toEqual([{ name: `${AGENT}-java`, mountPath: `${home}-app` }])
    const shared = { imagePullPolicy: 'Always', securityContext: { runAsUser: 7 }, volumeMounts: [{ mountPath: home }] }
    expect(pod.spec.initContainers).toMatchObject([
      { ...shared, name: `${AGENT}-java`, resources: { requests: { memory: '64Mi' } } },
      { ...shared, image: 'example.test/more:1', command: ['cp', '-r', '/jars/.', `${home}/extensions`] },
    ])
    expect(pod.spec.volumes).toEqual([{ name: `${AGENT}-java`, emptyDir: { sizeLimit: '200Mi' } }])
  })

  it('Node.js can have its agent on a claim', async () => {
    const volumeClaimTemplate = { spec: { accessModes: ['ReadWriteOnce'] } }
    const { pod, env } = await inject('nodejs', { spec: { nodejs: { volumeClaimTemplate } } })
    expect(env()).toMatchObject({
      NODE_OPTIONS: ' --require /otel-auto-instrumentation-nodejs/autoinstrumentation.js',
      OTEL_METRICS_EXPORTER: 'otlp',
    })
    expect(pod.spec.volumes[0].ephemeral).toEqual({ volumeClaimTemplate })
  })

  it('takes the empty claim template that the Go operator stores for none', async () => {
    const nodejs = { volumeClaimTemplate: { metadata: {}, spec: { resources: {} } } }
    expect((await inject('nodejs', { spec: { nodejs } })).pod.spec.volumes[0].emptyDir).toBeDefined()
  })

  it("Python's path goes around the user's", async () => {
    const { env, container } = await inject('python', {
      app: { env: envOf({ PYTHONPATH: '/src' }) },
      annotations: { 'otel-python-platform': 'musl' },
      spec: { env: envOf({ OTEL_LOGS_EXPORTER: 'none' }) },
    })
    expect(env().PYTHONPATH).toMatch(/auto_instrumentation:\/src:\/otel-auto-instrumentation-python$/)
    expect(env()).toMatchObject({ OTEL_LOGS_EXPORTER: 'none', OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf' })
    expect(container(`${AGENT}-python`).command).toContain('/autoinstrumentation-musl/.')
  })

  it(".NET's lists are extended, and its runtime picks the profiler", async () => {
    const { env } = await inject('dotnet', {
      app: { env: envOf({ DOTNET_SHARED_STORE: '/store' }) },
      annotations: { 'otel-dotnet-auto-runtime': 'linux-musl-x64' },
    })
    expect(env().DOTNET_SHARED_STORE).toBe('/store:/otel-auto-instrumentation-dotnet/store')
    expect(env().CORECLR_PROFILER_PATH).toContain('/linux-musl/')
  })

  it('Go gets a container beside the application, which stays as it is', async () => {
    const { pod, given, env, container } = await inject('go', { annotations: { 'otel-go-auto-target-exe': '/till' } })
    expect(container('app')).toEqual(given.spec.containers[0])
    expect(container(AGENT).securityContext).toEqual({ privileged: true, runAsUser: 0 })
    expect(env(AGENT)).toMatchObject({ OTEL_GO_AUTO_TARGET_EXE: '/till', OTEL_SERVICE_NAME: 'till' })
    expect(env(AGENT).OTEL_RESOURCE_ATTRIBUTES).toContain('k8s.container.name=app,')
    expect(pod.spec).toMatchObject({ shareProcessNamespace: true, volumes: [{ name: 'kernel-debug' }] })
  })
})

describe('variables', () => {
  it('come in an order in which each can refer to those before it, and the first to set a name wins', async () => {
    const { env } = await inject('nodejs', {
      app: { env: envOf({ OTEL_RESOURCE_ATTRIBUTES: 'team=a', A: 'container' }) },
      spec: {
        nodejs: { env: envOf({ A: 'language', B: 'language' }) },
        env: envOf({ B: 'common', C: 'common' }),
        exporter: { endpoint: 'http://$(OTEL_NODE_IP):4318\n' },
        propagators: ['b3', 'baggage'],
        sampler: { type: 'traceidratio', argument: '0.5' },
        resource: { addK8sUIDAttributes: true },
      },
    })
    expect(Object.keys(env()).join(' ').replaceAll('OTEL_', '').replaceAll('RESOURCE_ATTRIBUTES_', '')).toBe(
      'NODE_IP POD_IP A B C NODE_OPTIONS METRICS_EXPORTER SERVICE_NAME EXPORTER_OTLP_ENDPOINT POD_NAME POD_UID NODE_NAME PROPAGATORS TRACES_SAMPLER TRACES_SAMPLER_ARG RESOURCE_ATTRIBUTES',
    )
    expect(env()).toMatchObject({ A: 'container', B: 'language', OTEL_PROPAGATORS: 'b3,baggage' })
    expect(env().OTEL_EXPORTER_OTLP_ENDPOINT).toBe('http://$(OTEL_NODE_IP):4318')
  })

  it("do not pair our sampler with the container's argument", async () => {
    const app = { env: envOf({ OTEL_TRACES_SAMPLER_ARG: '1' }) }
    const { env } = await inject('sdk', { app, spec: { sampler: { type: 'xray' } } })
    expect(env().OTEL_TRACES_SAMPLER).toBeUndefined()
  })

  it('from envFrom are referred to, never hidden or copied', async () => {
    const data = { TOOL_OPTIONS: '-Dpassword=hunter2' }
    const { env, pod } = await inject('java', {
      app: { envFrom: [{ secretRef: { name: 'jvm' }, prefix: 'JAVA_' }, { configMapRef: { name: 'otel' } }] },
      others: [
        make(Secret, { name: 'jvm' }, { data: encodeData(data) }),
        make(ConfigMap, { name: 'otel' }, { data: { OTEL_SERVICE_NAME: 'mine', OTEL_RESOURCE_ATTRIBUTES: 'a=b' } }),
      ],
    })
    expect(env().JAVA_TOOL_OPTIONS).toMatch(/^\$\(JAVA_TOOL_OPTIONS\) -javaagent:/)
    expect(env().OTEL_RESOURCE_ATTRIBUTES).toMatch(/^k8s\..*,\$\(OTEL_RESOURCE_ATTRIBUTES\)$/)
    expect(env().OTEL_SERVICE_NAME).toBeUndefined()
    expect(JSON.stringify(pod)).not.toContain('hunter2')
  })

  it('get no reference that the kubelet could not resolve', async () => {
    const { env } = await inject('java', {
      app: { envFrom: [{ configMapRef: { name: 'other' } }, { secretRef: { name: 'absent', optional: true } }] },
      others: [make(ConfigMap, { name: 'other' }, { data: { COLOUR: 'red' } })],
    })
    expect(env().JAVA_TOOL_OPTIONS).toMatch(/^ -javaagent:/)
  })

  it('leave resource attributes that use valueFrom as they are', async () => {
    const entry = { name: 'OTEL_RESOURCE_ATTRIBUTES', valueFrom: FROM_SECRET }
    const { container, warnings } = await inject('sdk', { app: { env: [entry] } })
    expect(container('app').env.filter(({ name }) => name === entry.name)).toEqual([entry])
    expect(warnings).toEqual([expect.stringContaining('app gets no resource attributes')])
  })

  it("point at the exporter's certificates", async () => {
    const tls = {
      secretName: 'a.b',
      configMapName: 'ca',
      ca_file: 'ca.crt',
      cert_file: 'tls.crt',
      key_file: '/own.key',
    }
    const { env, container } = await inject('sdk', {
      spec: { exporter: { tls } },
      others: [make(Secret, { name: 'a.b' }, {}), make(ConfigMap, { name: 'ca' }, {})],
    })
    expect(env()).toMatchObject({
      OTEL_EXPORTER_OTLP_CERTIFICATE: '/otel-auto-instrumentation-configmap-ca/ca.crt',
      OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: '/otel-auto-instrumentation-secret-a.b/tls.crt',
      OTEL_EXPORTER_OTLP_CLIENT_KEY: '/own.key',
    })
    expect(names(container('app').volumeMounts)).toEqual(['otel-auto-secret-a-b', 'otel-auto-configmap-ca'])
  })
})

describe('resource attributes', () => {
  const attributesOf = ({ env }) => env().OTEL_RESOURCE_ATTRIBUTES.split(',')
  const ownedBy = (kind, name) => ({ ownerReferences: [{ kind, name, uid: 'u' }] })
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'close-1', ...ownedBy('CronJob', 'close') } }

  it("rank the container's over annotations, those over facts, and those over the spec's", async () => {
    const resourceAttributes = { a: 'spec', b: 'spec', c: 'spec', 'k8s.namespace.name': 'spec' }
    const annotations = { 'resource.opentelemetry.io/b': 'x,y=z\n', 'resource.opentelemetry.io/c': 'pod' }
    const result = await inject('sdk', {
      app: { env: envOf({ OTEL_RESOURCE_ATTRIBUTES: 'c=own,' }), image: 'registry.test:5000/till:3@sha256:ab' },
      spec: { resource: { resourceAttributes } },
      metadata: { annotations },
      pod: { nodeName: 'n1' },
    })
    expect(attributesOf(result)).toEqual([
      'c=own',
      'a=spec',
      'b=x%2Cy%3Dz',
      'k8s.container.name=app',
      'k8s.namespace.name=shop',
      'k8s.node.name=n1',
      'k8s.pod.name=$(OTEL_RESOURCE_ATTRIBUTES_POD_NAME)',
      'service.instance.id=shop.$(OTEL_RESOURCE_ATTRIBUTES_POD_NAME).app',
      'service.namespace=shop',
      'service.version=3@sha256:ab',
    ])
  })

  const labels = { 'app.kubernetes.io/name': 'labelled' }
  it.each([
    ['annotated', { annotations: { 'resource.opentelemetry.io/service.name': 'annotated' }, labels }, true],
    ['labelled', { labels, ...ownedBy('Job', 'close-1') }, true],
    ['close', { labels, ...ownedBy('Job', 'close-1') }, false],
    ['till', {}, false],
    ['app', { name: undefined }, false],
  ])('name the service %s', async (name, metadata, useLabelsForResourceAttributes) => {
    const spec = { defaults: { useLabelsForResourceAttributes } }
    expect((await inject('sdk', { metadata, spec, others: [job] })).env().OTEL_SERVICE_NAME).toBe(name)
  })

  it('do without an owner that cannot be read', async () => {
    const result = await inject('sdk', { metadata: ownedBy('Job', 'close-1'), failing: ['Job'] })
    expect(attributesOf(result)).toContain('k8s.job.name=close-1')
    expect(result.warnings).toEqual(['The resource attributes lack the owner of Job close-1: jobs are forbidden'])
  })
})

describe('targets', () => {
  const containers = [{ name: 'app' }, { name: 'worker' }, { name: 'proxy' }]

  it('get the agent before the earliest init container among them', async () => {
    const { pod, env } = await inject('python', {
      annotations: { 'container-names': 'app, seed,migrate' },
      pod: { initContainers: [{ name: 'wait' }, { name: 'migrate' }, { name: 'seed' }] },
    })
    expect(names(pod.spec.initContainers)).toEqual(['wait', `${AGENT}-python`, 'migrate', 'seed'])
    expect(['wait', 'migrate', 'seed', 'app'].filter((name) => env(name).PYTHONPATH)).toEqual([
      'migrate',
      'seed',
      'app',
    ])
  })

  it('can each have a language, and one that fails holds back no other', async () => {
    const { pod, env, warnings } = await inject('java', {
      annotations: {
        'java-container-names': 'worker,gone',
        'inject-nodejs': 'agents',
        'nodejs-container-names': 'app',
        'inject-python': 'other',
        'python-container-names': 'proxy',
      },
      pod: { containers },
    })
    expect(pod.metadata.annotations['keelson.dev/instrumented']).toBe('java,nodejs')
    expect([env('worker').NODE_OPTIONS, env('app').JAVA_TOOL_OPTIONS, env('proxy')]).toEqual([undefined, undefined, {}])
    expect(warnings).toEqual([
      'Skipped java instrumentation of gone: the pod has no such container',
      'Skipped python instrumentation: there is no Instrumentation shop/other',
    ])
  })

  it('are shared by all languages when multi-instrumentation is off', async () => {
    const settings = { enableMultiInstrumentation: false }
    const { container } = await inject('java', { annotations: { 'inject-nodejs': 'true' }, settings })
    const variables = names(container('app').env)
    expect(variables).toEqual(expect.arrayContaining(['JAVA_TOOL_OPTIONS', 'NODE_OPTIONS']))
    expect(variables).toEqual([...new Set(variables)])
  })

  const exe = { 'otel-go-auto-target-exe': '/till' }
  const hook = [{ name: 'JAVA_TOOL_OPTIONS', valueFrom: FROM_SECRET }]
  it.each([
    ['JAVA_TOOL_OPTIONS uses valueFrom', 'java', { app: { env: hook } }],
    ['JAVA_TOOL_OPTIONS uses valueFrom', 'java', { spec: { env: hook } }],
    ['Secret late does not exist yet', 'nodejs', { app: { envFrom: [{ secretRef: { name: 'late' } }] } }],
    ['must be glibc or musl', 'python', { annotations: { 'otel-python-platform': 'constructor' } }],
    ['OTEL_DOTNET_AUTO_HOME is set', 'dotnet', { app: { env: envOf({ OTEL_DOTNET_AUTO_HOME: '/x' }) } }],
    ['seems to have some', 'java', { app: { env: envOf({ OTEL_RESOURCE_ATTRIBUTES_NODE_NAME: 'n' }) } }],
    ['otel-go-auto-target-exe', 'go', {}],
    ['shareProcessNamespace', 'go', { annotations: exe, pod: { shareProcessNamespace: false } }],
    ['only one container', 'go', { annotations: { ...exe, 'container-names': 'app,worker' }, pod: { containers } }],
    ['--enable-go-instrumentation', 'go', { annotations: exe, settings: { enableGoInstrumentation: '0' } }],
    ['init container', 'nginx', { annotations: { 'container-names': 'i' }, pod: { initContainers: [{ name: 'i' }] } }],
    ['java-container-names', 'java', { annotations: { 'inject-sdk': 'true', 'sdk-container-names': 'app' } }],
    ['app is named twice', 'java', { annotations: { 'container-names': 'app', 'java-container-names': 'app' } }],
    ['has no Secret certs for exporter.tls', 'sdk', { spec: { exporter: { tls: { secretName: 'certs' } } } }],
    ['is not valid: spec.sampler.argument', 'sdk', { spec: { sampler: { type: 'traceidratio', argument: '2' } } }],
    ['request, 1Gi, is above the limit', 'java', { spec: { java: { resources: { requests: { memory: '1Gi' } } } } }],
  ])('stay as they are, with no init container, when the warning says "%s"', async (reason, language, options) => {
    const { pod, given, warnings } = await inject(language, options)
    expect(pod).toEqual(given)
    expect(warnings).toEqual([expect.stringContaining(reason)])
  })
})

it('keeps unknown fields, leaves its input alone, and changes nothing the second time', async () => {
  const request = fc.record({
    language: fc.constantFrom(...names(LANGUAGES)),
    target: fc.constantFrom('app', 'early'),
    nodeName: fc.constantFrom(undefined, 'n1'),
  })
  const property = fc.asyncProperty(request, async ({ language, target, nodeName }) => {
    const given = podOf(
      asking({ [`inject-${language}`]: 'true', 'container-names': target, 'otel-go-auto-target-exe': '/till' }),
      { nodeName, future: 1, containers: [{ name: 'app', future: 2 }], initContainers: [{ name: 'early' }] },
    )
    const before = structuredClone(given)
    const { pod, container } = await admit(given)
    expect(given).toEqual(before)
    expect([pod.spec.future, container('app').future]).toEqual([1, 2])
    expect((await admit(pod)).pod).toEqual(pod)
  })
  await fc.assert(property, { numRuns: 40 })
})
