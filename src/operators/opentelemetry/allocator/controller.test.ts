import { describe, expect, it } from 'vitest'
import { allocator, JOB, renderFirst, scraping } from '../../../../test/support/allocators.ts'
import { collector } from '../../../../test/support/collectors.ts'

const FILE = 'targetallocator.yaml'
const LABEL = { 'opentelemetry.io/target-allocator': 'pool' }
const render = (spec, { metadata, others = [], settings } = {}) =>
  renderFirst([allocator({ scrapeConfigs: [JOB], ...spec }, metadata), ...others], settings)
const labelled = (prometheus, name = 'edge') => collector(scraping(undefined, prometheus), { name, labels: LABEL })
const names = (list) => list.map(({ name }) => name)

it('has its children, and no more than were asked for', async () => {
  const kinds = async (spec) => (await render(spec)).children.map(({ kind }) => kind).join(' ')
  expect(await kinds({})).toBe('ConfigMap ServiceAccount Role RoleBinding Deployment Service PodDisruptionBudget')
  expect(
    await kinds({
      serviceAccount: 'mine',
      allocationStrategy: 'least-weighted',
      networkPolicy: { enabled: true },
      observability: { metrics: { enableMetrics: true } },
    }),
  ).toBe('ConfigMap Role RoleBinding Deployment Service NetworkPolicy ServiceMonitor')
})

it('goes on working for the collector that embeds it when a restore has left it no owner', async () => {
  const embedding = collector(scraping({}), { name: 'pool' })
  const [embedded] = (await renderFirst([embedding])).children.filter(({ kind }) => kind === 'TargetAllocator')
  const restored = await renderFirst([allocator(embedded.spec, { labels: embedded.metadata.labels }), embedding])
  expect(restored.file(FILE)).toEqual((await renderFirst([embedding])).file(FILE))
  const namesake = await renderFirst([allocator(embedded.spec), embedding])
  expect(JSON.stringify(namesake.file(FILE))).not.toContain(JOB.job_name)
})

describe('metadata', () => {
  it("selects on a user's name label, even one that is filtered", async () => {
    const metadata = { labels: { 'app.kubernetes.io/name': 'mine', 'app.kubernetes.io/tier': 'x' } }
    const { children, child, pod } = await render({}, { metadata, settings: { labelsFilter: ['^app\\.'] } })
    const { matchLabels } = child('Deployment').spec.selector
    expect(matchLabels).toEqual({
      'app.kubernetes.io/name': 'mine',
      'app.kubernetes.io/instance': 'shop.pool',
      'app.kubernetes.io/component': 'opentelemetry-targetallocator',
      'app.kubernetes.io/managed-by': 'opentelemetry-operator',
      'app.kubernetes.io/part-of': 'opentelemetry',
    })
    expect(child('Service').spec.selector).toEqual(matchLabels)
    for (const { metadata: own } of [...children, pod()])
      expect(own.labels).toEqual({ ...matchLabels, 'app.kubernetes.io/version': 'latest' })
  })

  it("lets the resource's annotations win over podAnnotations", async () => {
    const { pod, child } = await render(
      { podAnnotations: { a: 'pod', b: 'pod' } },
      { metadata: { annotations: { a: 'own' } } },
    )
    expect(pod().metadata.annotations).toMatchObject({ a: 'own', b: 'pod' })
    expect(child('Service').metadata.annotations).toEqual({ a: 'own' })
  })
})

describe('the pod', () => {
  it('honours the fields that the Go operator accepts and ignores', async () => {
    const { pod, child } = await render({ hostPID: true, dnsPolicy: 'Default', sessionAffinity: 'ClientIP' })
    expect(pod().spec).toMatchObject({ hostPID: true, dnsPolicy: 'Default' })
    expect(child('Service').spec.sessionAffinity).toBe('ClientIP')
  })

  it("has the allocator last, with sorted flags and the user's variables first", async () => {
    const spec = {
      additionalContainers: [{ name: 'proxy' }],
      args: { z: '1', a: '2' },
      env: [{ name: 'GOMEMLIMIT', value: '1GiB' }],
    }
    const { pod } = await render(spec, { settings: { targetAllocatorImage: 'mine:1', collectorNoProxy: '.svc' } })
    expect(pod().spec.containers).toMatchObject([{ name: 'proxy' }, { image: 'mine:1', args: ['--a=2', '--z=1'] }])
    const { env } = pod().spec.containers[1]
    expect(names(env)).toEqual(['GOMEMLIMIT', 'OTELCOL_NAMESPACE', 'GOMAXPROCS', 'NO_PROXY', 'no_proxy'])
    expect(env[0].value).toBe('1GiB')
  })

  it('restarts for another config, and not for another order of keys', async () => {
    const annotations = async (global) => (await render({ global })).pod().metadata.annotations
    expect(await annotations({ a: 1, b: 2 })).toEqual(await annotations({ b: 2, a: 1 }))
    expect(await annotations({ a: 1, b: 2 })).not.toEqual(await annotations({ a: 1, b: 3 }))
  })
})

describe('the config', () => {
  it('has no defaults without a spec', async () => {
    const { file, warnings } = await renderFirst([allocator()])
    expect(file(FILE)).toEqual({
      allocation_strategy: 'consistent-hashing',
      collector_selector: null,
      filter_strategy: '',
    })
    expect(warnings).toEqual([expect.stringContaining('will not start without prometheusCR or a scrape config')])
  })

  it("adds the labelled collector's scrape configs, with single dollars in replacements alone", async () => {
    const rule = { regex: 'a$$', replacement: '$$1:$$2' }
    const job = { job_name: 'tills', relabel_configs: [rule], metric_relabel_configs: [rule, { action: 'drop' }] }
    const others = [labelled({ config: { global: { scrape_interval: '5s' }, scrape_configs: [job] } })]
    const single = { regex: 'a$$', replacement: '$1:$2' }
    expect((await render({}, { others })).file(FILE)).toMatchObject({
      collector_selector: { matchlabels: { 'app.kubernetes.io/instance': 'shop.edge' }, matchexpressions: [] },
      config: {
        global: { scrape_interval: '5s' },
        scrape_configs: [JOB, { relabel_configs: [single], metric_relabel_configs: [single, { action: 'drop' }] }],
      },
    })
    expect(rule.replacement).toBe('$$1:$$2')
    expect((await render({ global: { a: 1 } }, { others })).file(FILE).config.global).toEqual({ a: 1 })
  })

  it('reads a collector in v1alpha1', async () => {
    const { spec, ...rest } = labelled()
    const old = {
      ...rest,
      apiVersion: 'opentelemetry.io/v1alpha1',
      spec: { ...spec, config: JSON.stringify(spec.config) },
    }
    expect((await render({ scrapeConfigs: [] }, { others: [old] })).file(FILE).config.scrape_configs).toEqual([JOB])
  })

  it('tells an empty selector from an absent one, and spells durations as Go does', async () => {
    const prometheusCR = {
      enabled: true,
      scrapeInterval: '90s',
      evaluationInterval: '0.5s',
      serviceMonitorSelector: {},
      probeSelector: { matchExpressions: [{ key: 'team', operator: 'Exists' }] },
    }
    expect((await render({ prometheusCR })).file(FILE).prometheus_cr).toMatchObject({
      scrape_interval: '1m30s',
      evaluation_interval: '500ms',
      pod_monitor_selector: null,
      service_monitor_selector: { matchlabels: {}, matchexpressions: [] },
      probe_selector: { matchexpressions: [{ key: 'team', operator: 'Exists', values: [] }] },
    })
  })

  it('names a fallback strategy when the operator is told to', async () => {
    const { file } = await render({}, { settings: { targetAllocatorFallback: true } })
    expect(file(FILE).allocation_fallback_strategy).toBe('consistent-hashing')
  })
})

describe('the network policy', () => {
  const spec = { networkPolicy: { enabled: true }, ports: [{ name: 'gossip', port: 7946, protocol: 'UDP' }] }
  const slice = (name, address) => ({
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { name, namespace: 'default', labels: { 'kubernetes.io/service-name': 'kubernetes' } },
    endpoints: [{ addresses: [address] }],
    ports: [{ name: 'https', port: 7443 }],
  })

  it("admits each port's protocol, and reaches the API server at any address (O9)", async () => {
    const { child } = await render(spec, { others: [slice('six', 'fd00::1'), slice('four', '10.0.0.1')] })
    expect(child('NetworkPolicy').spec).toMatchObject({
      ingress: [{ ports: [{ port: 8080 }, { port: 7946, protocol: 'UDP' }] }],
    })
    expect(child('NetworkPolicy').spec.egress).toEqual([
      { ports: [443, 6443, 8443, 7443].map((port) => ({ port, protocol: 'TCP' })) },
    ])
  })

  it('opens the usual ports where the API server has no endpoints', async () => {
    expect((await render(spec)).child('NetworkPolicy').spec.egress).toEqual([
      { ports: [443, 6443, 8443].map((port) => ({ port, protocol: 'TCP' })) },
    ])
  })
})

it.each([
  ['spec.scrapeConfig: unknown field. Did you mean "scrapeConfigs"?', { scrapeConfig: [] }],
  ['spec.replicas: must be at least 0', { replicas: -1 }],
  [
    'spec.podDisruptionBudget: needs the allocationStrategy',
    { allocationStrategy: 'least-weighted', podDisruptionBudget: {} },
  ],
  ['spec.podDisruptionBudget: takes minAvailable or', { podDisruptionBudget: { minAvailable: 1, maxUnavailable: 1 } }],
  [
    'spec.prometheusCR: takes allowNamespaces or',
    { prometheusCR: { enabled: true, allowNamespaces: ['a'], denyNamespaces: ['b'] } },
  ],
  ['spec.collectorNotReadyGracePeriod: must not be negative', { collectorNotReadyGracePeriod: '-1s' }],
  ['spec.mtls.tls: needs serverCertificate', { mtls: { enabled: true, useCertManager: false } }],
  ['spec.ports[0]: the port name ""', { ports: [{ port: 1 }] }],
  ['spec.ports[0].name: the container has another port named http', { ports: [{ name: 'http', port: 1 }] }],
  ['name it in their label opentelemetry.io/target-allocator: a, b', {}, [labelled({}, 'a'), labelled({}, 'b')]],
])('rejects: %s', async (message, spec, others) => {
  expect(await render(spec, { others })).toMatchObject({ mistakes: [expect.stringContaining(message)], children: [] })
})

it.each([
  ['spec.ports[0].nodePort: has no effect', { ports: [{ name: 'extra', port: 1, nodePort: 30_000 }] }],
  ['spec.mtls.tls: has no effect without useCertManager: false', { mtls: { enabled: true, tls: {} } }],
  ['spec.replicas: under least-weighted', { allocationStrategy: 'least-weighted', replicas: 2 }],
  ['two scrape configs whose job_name is shelves', {}, [labelled()]],
  [
    'so dns_sd_configs will need a policy of your own',
    { networkPolicy: { enabled: true }, scrapeConfigs: [{ dns_sd_configs: [], kubernetes_sd_configs: [] }] },
  ],
])('warns: %s', async (message, spec, others) => {
  expect(await render(spec, { others })).toMatchObject({ warnings: [expect.stringContaining(message)], mistakes: [] })
})
