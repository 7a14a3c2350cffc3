import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { get } from 'node:https'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import getPort from 'get-port'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import * as kinds from '../src/kube/kinds.ts'
import { describe as nameOf } from '../src/kube/objects.ts'
import { parseYamlDocuments, toYaml } from '../src/kube/yaml.ts'
import { DEFAULT_CHART_VERSION } from '../src/operators/dapr/settings.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { HELM_VERSION } from '../src/sandbox/releases.ts'
import { watchedHelm } from './support/charts.ts'
import { connectCluster, eventually, jsonLines } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { keelson, launch, launchKeelson, ROOT } from './support/process.ts'
import { startSandbox } from './support/sandbox.ts'
import { readyStack } from './support/stacks.ts'

const CHART = join(ROOT, 'deploy/chart')
const GATES = 'featureGates:\n  lokiStackGateway: true # {{ not a template }}\n'
const VALUES = {
  image: { repository: 'example.test/k', pullPolicy: 'Always' },
  metrics: { secure: false },
  monitoring: { enabled: true, labels: { release: 'prometheus' } },
  networkPolicy: { enabled: true, from: [{ ipBlock: { cidr: '10.0.0.0/8' } }], egress: [{}] },
  runFlags: ['--trust-authors'],
  env: [
    { name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'login', key: 'token' } } },
    { name: 'ODD', value: '⟦name⟧ {{ .Release }}' },
  ],
  envFrom: [{ secretRef: { name: 'more' } }],
  resources: { limits: { memory: null, cpu: 2 } },
  podSecurityContext: { runAsUser: 1000 },
  securityContext: null,
  tolerations: [{ operator: 'Exists' }],
  podLabels: { 'app.kubernetes.io/name': 'other', tier: 'ops' },
  podAnnotations: { note: 'yes' },
  serviceAccountAnnotations: { role: 'arn' },
  volumes: [{ name: 'more', emptyDir: {} }],
  volumeMounts: [{ name: 'more', mountPath: '/more' }],
  extraObjects: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'extra' }, data: { a: '{{ b }}' } }],
}
const asList = (items) => ({ apiVersion: 'v1', kind: 'List', items })
const ofKind = (objects, { kind }) => objects.filter((object) => object.kind === kind)

let helm
beforeAll(async () => {
  helm = await watchedHelm()
  writeFileSync(join(helm.dir, 'gates.yaml'), GATES)
  writeFileSync(join(helm.dir, 'values.yaml'), `\ufeff${toYaml(VALUES).replaceAll('\n', '\r\n')}`)
  writeFileSync(join(helm.dir, 'wrong.yaml'), 'webhook: {prot: 1}')
})
afterAll(() => helm.remove())

function tryHelm(args, values = {}) {
  const env = { PATH: helm.env.PATH, HOME: helm.dir }
  return launch('helm', args, { env, cwd: helm.dir, input: JSON.stringify(values) }).ended
}

async function succeeding(running) {
  const { code, stdout, stderr } = await running
  expect(code, stderr).toBe(0)
  return stdout
}

async function manifests(...flags) {
  return JSON.parse(await succeeding(keelson(['manifests', '-o', 'json', ...flags], { cwd: helm.dir }))).items
}

/** One line for each thing that a role allows, however its rules are grouped. */
function permissionsOf({ rules }) {
  const lines = rules.flatMap(({ apiGroups = [''], resources, nonResourceURLs, resourceNames = ['*'], verbs }) =>
    apiGroups.flatMap((group) =>
      (resources ?? nonResourceURLs).flatMap((resource) =>
        resourceNames.flatMap((name) => verbs.map((verb) => `${verb} ${resource}.${group} ${name}`)),
      ),
    ),
  )
  return [...new Set(lines)].sort()
}

describe('the chart', () => {
  const selector = 'shard = a,example.test/tier notin (x, y),!skip,owned,size!='
  test.each([
    ['by default', [], {}],
    [
      'for listed namespaces',
      [
        '--watch-namespace=a,ops',
        '--image=example.test/k:2',
        '--image-pull-secret=pull',
        '--replicas=3',
        '--no-crds',
        '--',
        '--no-takeover',
      ],
      {
        watch: { namespaces: ['a', 'ops'] },
        image: { repository: 'example.test/k', tag: '2' },
        imagePullSecrets: ['pull'],
        replicas: 3,
        crds: false,
        runFlags: ['--no-takeover'],
      },
    ],
    [
      'for a shard',
      [
        `--watch-label-selectors=${selector}`,
        '--watch-namespace-selector=team==red',
        '--loki-config=gates.yaml',
        '--',
        '--old-lease=loki=older',
      ],
      {
        watch: { labelSelector: selector, namespaceSelector: 'team==red' },
        lokiConfig: GATES,
        runFlags: ['--old-lease=loki=older'],
      },
    ],
    [
      'for a cluster with many rules',
      [
        ...[
          '--host-network',
          '--webhook-port=10250',
          '--metrics-port=9001',
          '--probes-port=9002',
          '--image-registry=m.test/p',
        ],
        ...[
          '--pod-webhook-exclude-namespaces=a,b',
          '--pod-webhook-namespace-selector=team',
          '--pod-webhook-object-selector=!skip',
        ],
        ...[
          '--pod-webhook-timeout=9',
          '--monitoring',
          '--dashboards',
          '--network-policy',
          '--labels=cost=ops',
          '--service-account=mine',
        ],
      ],
      {
        hostNetwork: true,
        webhook: {
          port: 10250,
          pods: {
            excludeNamespaces: ['a', 'b'],
            namespaceSelector: 'team',
            objectSelector: '!skip',
            timeoutSeconds: 9,
          },
        },
        metrics: { port: 9001 },
        probes: { port: 9002 },
        imageRegistry: 'm.test/p',
        monitoring: { enabled: true, dashboards: true },
        networkPolicy: { enabled: true },
        commonLabels: { cost: 'ops' },
        serviceAccountName: 'mine',
      },
    ],
    ['from a file of values', ['--values=values.yaml'], VALUES],
    [
      'with Dapr alone, and its metrics',
      ['--operators=dapr', '--monitoring'],
      { operators: ['dapr'], monitoring: { enabled: true } },
    ],
    ['with Dapr and Grafana', ['--operators=dapr,grafana'], { operators: ['dapr', 'grafana'] }],
  ])('gives the objects that manifests does, %s', async (_, flags, values) => {
    const [printed, rendered] = await Promise.all([
      manifests('--installation=blue', '--namespace=ops', '--no-create-namespace', ...flags),
      succeeding(
        tryHelm(['template', 'blue', CHART, '--namespace=ops', '--kube-version=1.34.0', '--values=-'], values),
      ),
    ])
    const charted = parseYamlDocuments(rendered).map(({ value }) => value)
    for (const { metadata } of ofKind(charted, kinds.CustomResourceDefinition)) {
      expect(metadata.annotations).toEqual({ 'helm.sh/resource-policy': 'keep' })
      delete metadata.annotations
    }
    const comparable = (objects) =>
      Object.fromEntries(
        objects.map((object) => [nameOf(object), { ...object, rules: object.rules && permissionsOf(object) }]),
      )
    expect(comparable(charted)).toEqual(comparable(printed))
    expect(rendered).not.toMatch(/keelson-system|RELEASE_NAME|SCOPE_DIGEST/)
  })

  test.each([
    [{ operators: ['tempo'] }, 'there is no operator "tempo"'],
    [{ watch: { labelSelector: 'a: b' } }, '"a: b" is none of'],
    [{ runFlags: ['--watch-namespace=a'] }, 'runFlags'],
    [{ replica: 3 }, 'replica'],
  ])('refuses %j', async (values, message) => {
    const result = await tryHelm(['template', CHART, '--kube-version=1.34.0', '--values=-'], values)
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) })
  })
})

describe('manifests', () => {
  test.each([
    [['--', '--watch-namespace=a'], 'write --watch-namespace before the --'],
    [['--', '--log-levle=debug'], '"--log-levle=debug" is not a flag of "keelson run"'],
    [['--', '--default-resync-period=often'], 'must be a duration'],
    [['--', '--config', 'gates.yaml'], '--loki-config'],
    [['--loki-config=absent.yaml'], 'absent.yaml'],
    [['--values=wrong.yaml'], 'webhook: Unrecognized key: "prot"'],
    [['--webhook-port=443'], 'webhook.port'],
    [['--image-registry=https://m.test'], 'must be a host'],
    [['--watch-namespace='], 'lower-case letters'],
  ])('refuses %j, and prints nothing', async (flags, message) => {
    const result = await keelson(['manifests', ...flags], { cwd: helm.dir })
    expect(result).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) })
  })

  test('gives no wildcard by default, and listed namespaces no cluster-wide right to Secrets, workloads or roles', async () => {
    const [wide, narrow] = await Promise.all([manifests(), manifests('--watch-namespace=a')])
    expect(
      permissionsOf(ofKind(wide, kinds.ClusterRole)[0]).filter((permission) => /^\*| \*\.|\.\* /.test(permission)),
    ).toEqual([])
    const permissions = permissionsOf(ofKind(narrow, kinds.ClusterRole)[0])
    expect(permissions.filter((permission) => /secrets|configmaps|pods|\.apps|\.rbac/.test(permission))).toEqual([])
    expect(
      permissions.filter((permission) => !/^(get|list|watch) /.test(permission) && permission.endsWith('*')),
    ).toEqual(['create subjectaccessreviews.authorization.k8s.io *', 'create tokenreviews.authentication.k8s.io *'])
  })

  test("fails closed only for its own kinds, and only in the installation's scope", async () => {
    const objects = await manifests('--watch-namespace=a,b', '--watch-label-selectors=shard=red')
    const closed = objects
      .flatMap(({ webhooks = [] }) => webhooks)
      .filter(({ failurePolicy }) => failurePolicy !== 'Ignore')
    const crds = ofKind(objects, kinds.CustomResourceDefinition).map(({ metadata }) => metadata.name)
    expect(closed).not.toEqual([])
    for (const { rules, namespaceSelector, objectSelector } of closed) {
      expect(crds).toContain(`${rules[0].resources}.${rules[0].apiGroups}`)
      expect([...namespaceSelector.matchExpressions, ...objectSelector.matchExpressions]).toEqual([
        { key: 'kubernetes.io/metadata.name', operator: 'In', values: ['a', 'b'] },
        { key: 'shard', operator: 'In', values: ['red'] },
      ])
    }
  })

  test('has the monitor of deploy/monitoring', async () => {
    const [{ value }] = parseYamlDocuments(readFileSync(join(ROOT, 'deploy/monitoring/prometheus.yaml'), 'utf8'))
    expect(ofKind(await manifests('--monitoring'), kinds.ServiceMonitor)[0].spec).toEqual(value.spec)
  })

  test('agrees with the Dockerfile', async () => {
    const dockerfile = readFileSync(join(ROOT, 'Dockerfile'), 'utf8')
    const [{ spec }] = ofKind(await manifests('--operators=dapr'), kinds.Deployment)
    const chartFlag = spec.template.spec.containers[0].args.find((flag) => flag.startsWith('--dapr-chart='))
    for (const text of [`"${chartFlag}"`, `/dapr-${DEFAULT_CHART_VERSION}.tgz`, `/helm-v${HELM_VERSION}-`])
      expect(dockerfile).toContain(text)
  })
})

describe('on a cluster', () => {
  let sandbox
  let cluster
  let ops
  const apply = (objects, ...flags) => ops.bare(['apply', '-f', '-', ...flags], asList(objects))

  /** All that a change would show in, which a status does not. */
  async function stored(objects) {
    const { items } = JSON.parse(await ops.bare(['get', '-o', 'json', '-f', '-'], asList(objects)))
    return items.map(({ status: _, metadata: { resourceVersion: _version, ...metadata }, ...content }) => ({
      ...content,
      metadata,
    }))
  }

  beforeAll(async () => {
    sandbox = await startSandbox(['--no-operator', '--', '--operators=loki'])
    cluster = await connectCluster(sandbox.dir)
    ops = await cluster.namespace({ name: 'ops', labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } })
    // A namespace on the command line would have to be that of every object.
    ops.bare = (args, input) => succeeding(ops.tryKubectl(['--namespace=', ...args], input))
  })
  afterAll(() => sandbox?.stop())

  test('Helm installs beside CRDs that exist, and its removal leaves every CRD', async () => {
    const release = ['--namespace=ops', `--kubeconfig=${cluster.kubeconfig}`]
    const notes = await succeeding(tryHelm(['install', 'charted', CHART, '--set=operators={loki,dapr}', ...release]))
    expect(notes).toContain('lokistacks.loki.grafana.com')
    expect(notes).not.toContain('daprinstances')
    const crds = async () =>
      (await cluster.client.list(kinds.CustomResourceDefinition)).items.map(({ metadata }) => [
        metadata.name,
        metadata.deletionTimestamp,
      ])
    const installed = await crds()
    expect(installed).toContainEqual(['daprinstances.operator.dapr.io', undefined])

    await succeeding(tryHelm(['uninstall', 'charted', ...release]))
    await ops.untilGone(kinds.Deployment, 'charted')
    expect(await crds()).toEqual(installed)
  })

  test("Helm upgrades after AKS has edited the pod webhook's selector (I1)", async () => {
    const release = [
      'edited',
      CHART,
      '--set=operators={opentelemetry},crds=false',
      '--namespace=ops',
      `--kubeconfig=${cluster.kubeconfig}`,
    ]
    await succeeding(tryHelm(['install', ...release]))
    const name = { name: 'edited-webhooks' }
    const index = (await cluster.client.get(kinds.MutatingWebhookConfiguration, name)).webhooks.findIndex((one) =>
      one.name.includes('pods'),
    )
    const value = { matchExpressions: [{ key: 'control-plane', operator: 'NotIn', values: ['true'] }] }
    const edit = [{ op: 'add', path: `/webhooks/${index}/namespaceSelector`, value }]
    await cluster.client.patch(kinds.MutatingWebhookConfiguration, name, edit, { fieldManager: 'admissionsenforcer' })
    await succeeding(tryHelm(['upgrade', ...release, '--set=webhook.pods.timeoutSeconds=7']))
    expect((await cluster.client.get(kinds.MutatingWebhookConfiguration, name)).webhooks[index]).toMatchObject({
      namespaceSelector: value,
      timeoutSeconds: 7,
    })
    await succeeding(tryHelm(['uninstall', 'edited', ...release.slice(3)]))
  })

  test("a namespace's admin gets the kinds that grant nothing further (I3), and status names webhooks that are out of reach", async () => {
    const flags = ['--namespace=ops', '--installation=wide', '--operators=loki,dapr']
    await apply(await manifests(...flags))
    const ns = await cluster.namespace()
    await ns.kubectl(['create', 'rolebinding', 'admin', '--clusterrole=admin', '--user=ann'])
    const may = async (resource) => (await ns.tryKubectl(['auth', 'can-i', 'create', resource, '--as=ann'])).code === 0
    await eventually(async () => expect(await may('lokistacks.loki.grafana.com')).toBe(true))
    expect([await may('daprinstances.operator.dapr.io'), await may('daprcontrolplanes.operator.dapr.io')]).toEqual([
      false,
      false,
    ])

    // The simulated pods answer nothing.
    await eventually(async () =>
      expect(await keelson(['status', '-n', ns.name, `--kubeconfig=${cluster.kubeconfig}`])).toMatchObject({
        code: 1,
        stdout: expect.stringMatching(/the API server cannot reach it.*set hostNetwork/s),
      }),
    )
    await ops.bare(['delete', '-f', '-'], asList(await manifests('--no-crds', ...flags)))
  })

  test('the pods pass the restricted level and are spread, and a second apply changes nothing', async () => {
    const flags = ['--namespace=ops', '--installation=main', '--loki-config=gates.yaml']
    const objects = await manifests(...flags)
    await apply(objects)
    await ops.until(kinds.Deployment, 'main', { status: { readyReplicas: 2 } })
    const pods = await ops.list(kinds.Pod, { labelSelector: 'app.kubernetes.io/instance=main' })
    expect(new Set(pods.map(({ spec }) => spec.nodeName)).size).toBe(2)
    const before = await stored(objects)
    await apply(objects)
    expect(await stored(objects)).toEqual(before)
    await ops.bare(['delete', '-f', '-'], asList(await manifests('--no-crds', ...flags)))
  })

  test('an installation for one namespace has all the permissions it needs, and its removal leaves the workloads', async ({
    onTestFinished,
  }) => {
    const [ours, other] = [await cluster.namespace(), await cluster.namespace()]
    const flags = [`--watch-namespace=${ours.name}`]
    const objects = await manifests(...flags)
    // No container runs here, so a process stands in for the pods, and its address for their Service.
    const address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`
    for (const webhook of objects.flatMap(({ webhooks = [] }) => webhooks))
      webhook.clientConfig = { url: `https://${address}${webhook.clientConfig.service.path}` }
    await apply(objects)
    await other.create(Collector, collector())
    const metricsPort = await getPort({ host: '127.0.0.1' })
    const operator = await runAsItsPod(objects, address, metricsPort)
    onTestFinished(() => operator.child.kill('SIGKILL'))

    const { spec } = await eventually(() => ours.create(Collector, collector()))
    expect(spec.replicas, 'a default from the webhook').toBe(1)
    await ours.create(Grafana, { metadata: { name: 'charts' }, spec: {} })
    await readyStack(ours)
    await ours.settled(Collector, collector().metadata.name)
    await ours.until(kinds.Deployment, 'charts-deployment', { status: { readyReplicas: 1 } })
    await ours.until(Grafana, 'charts', { status: { stage: 'complete' } })
    expect(await other.names(kinds.Deployment)).toEqual([])
    expect((await other.get(Collector, collector().metadata.name)).status).toEqual({ observedGeneration: -1 })
    expect(cluster.audit().filter(({ verb }) => verb === 'patch').length).toBeGreaterThan(20)
    expect(cluster.audit().filter(({ responseStatus }) => responseStatus.code === 403)).toEqual([])
    expect(jsonLines(operator.stderr).filter((line) => /forbidden/i.test(JSON.stringify(line)))).toEqual([])

    const { data } = await cluster.client.get(kinds.Secret, { namespace: 'keelson-system', name: 'keelson-webhooks' })
    const scrape = async (token) => {
      const options = { ca: atob(data['ca.crt']), headers: token ? { Authorization: `Bearer ${token}` } : {} }
      const [response] = await once(get(`https://127.0.0.1:${metricsPort}/metrics`, options), 'response')
      return [response.statusCode, (await text(response)).includes('keelson_resource_ready')]
    }
    const token = (await ours.kubectl(['create', 'token', 'default'])).stdout.trim()
    expect([await scrape(), await scrape('guess'), await scrape(token)]).toEqual([
      [401, false],
      [401, false],
      [403, false],
    ])
    await ours.kubectl([
      'create',
      'clusterrolebinding',
      ours.name,
      '--clusterrole=keelson:metrics-reader',
      `--serviceaccount=${ours.name}:default`,
    ])
    await eventually(async () => expect(await scrape(token)).toEqual([200, true]))

    const before = await stored(objects)
    expect(ofKind(before, kinds.ValidatingWebhookConfiguration)[0].webhooks[0].clientConfig.caBundle).toBeTruthy()
    expect(before.filter(({ spec }) => spec?.conversion?.webhook)).not.toEqual([])
    await apply(objects)
    expect(await stored(objects)).toEqual(before)

    const podUids = async () =>
      (await ours.list(kinds.Pod)).map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp])
    const pods = await podUids()
    await ops.bare(['delete', '-f', '-'], asList(await manifests('--no-crds', ...flags)))
    operator.child.kill('SIGTERM')
    expect((await operator.ended).code).toBe(0)
    await ours.edit(Collector, collector().metadata.name, { spec: { replicas: 2 } })
    expect(await podUids()).toEqual(pods)
  })

  async function runAsItsPod(objects, webhookAddress, metricsPort) {
    const [{ metadata, spec }] = ofKind(objects, kinds.Deployment)
    const { serviceAccountName, containers } = spec.template.spec
    const token = await ops.bare(['create', 'token', serviceAccountName, '-n', metadata.namespace])
    const config = JSON.parse(await ops.bare(['config', 'view', '--raw', '-o', 'json']))
    config.users[0].user = { token: token.trim() }
    config.contexts[0].context.namespace = metadata.namespace
    const kubeconfig = join(helm.dir, 'operator.kubeconfig')
    writeFileSync(kubeconfig, JSON.stringify(config))
    return launchKeelson([
      ...containers[0].args,
      `--kubeconfig=${kubeconfig}`,
      `--webhook-bind-address=${webhookAddress}`,
      `--metrics-bind-address=127.0.0.1:${metricsPort}`,
      '--metrics-secure',
      '--health-probe-bind-address=0',
      `--loki-connect-to=${readFileSync(join(cluster.dir, 'loki-address'), 'utf8').trim()}`,
      `--grafana-connect-to=${new URL(readFileSync(join(cluster.dir, 'grafana-proxy'), 'utf8')).host}`,
    ])
  }
})
