import { describe, expect, it } from 'vitest'
import { allocator, JOB, renderFirst, scraping } from '../../../../test/support/allocators.ts'
import { collector } from '../../../../test/support/collectors.ts'
import { renderOffline, withDescendants } from '../../../inspect/offline.ts'
import { parseYaml } from '../../../kube/yaml.ts'
import { openTelemetry } from '../operator.ts'

const labelled = (spec = scraping()) => collector(spec, { labels: { 'opentelemetry.io/target-allocator': 'pool' } })
const receiver = ({ file }) => file('collector.yaml').receivers.prometheus

describe('an embedded allocator', () => {
  it("takes over the scrape configs, and leaves the rest of the receiver's settings", async () => {
    const prometheus = {
      config: { global: { scrape_interval: '5s' }, scrape_configs: [JOB] },
      target_allocator: { endpoint: 'http://other', http_sd_config: { refresh_interval: '9s' } },
    }
    const rendered = await renderFirst([collector(scraping({ collectorTargetReloadInterval: '1m' }, prometheus))])
    expect(receiver(rendered)).toEqual({
      config: { global: { scrape_interval: '5s' } },
      target_allocator: {
        endpoint: 'http://edge-targetallocator:80',
        interval: '1m0s',
        collector_id: '${POD_NAME}',
        http_sd_config: { refresh_interval: '9s' },
      },
    })
    expect(rendered.file('targetallocator.yaml').config).toEqual(prometheus.config)
    expect(rendered.warnings).toEqual([])
  })

  it("gets the collector's filtered metadata, and passes on none of Keelson's own keys", async () => {
    const given = { team: 'a', 'argocd.test/app': 'x' }
    const spec = { ...scraping({ replicas: 2 }), podAnnotations: { pod: 'only' } }
    const settings = { labelsFilter: ['argocd'], annotationsFilter: ['argocd'] }
    const { child, children, pod } = await renderFirst(
      [collector(spec, { labels: given, annotations: given })],
      settings,
    )
    expect(child('TargetAllocator')).toMatchObject({
      metadata: { name: 'edge', labels: { team: 'a', 'app.kubernetes.io/managed-by': 'opentelemetry-operator' } },
      spec: { replicas: 2, networkPolicy: { enabled: true } },
    })
    expect(pod().metadata).toMatchObject({
      labels: { team: 'a', 'app.kubernetes.io/name': 'edge-targetallocator' },
      annotations: { team: 'a', pod: 'only' },
    })
    expect(JSON.stringify(children)).not.toMatch(/argocd|keelson\.dev\/(owner|name|hash)/)
  })

  it.each([
    [undefined, 'puller'],
    [[{ name: 'own' }], 'own'],
  ])(
    "with the pull secrets %j pulls with %s, and its collector with the collector's",
    async (imagePullSecrets, name) => {
      const { pod } = await renderFirst([
        collector({ ...scraping({ imagePullSecrets }), imagePullSecrets: [{ name: 'puller' }] }),
      ])
      expect(pod('Deployment').spec.imagePullSecrets).toEqual([{ name }])
      expect(pod('StatefulSet').spec.imagePullSecrets).toEqual([{ name: 'puller' }])
    },
  )

  it('has its warnings told on its collector', async () => {
    expect((await renderFirst([collector(scraping({}, {}))])).warnings).toEqual([
      expect.stringContaining('TargetAllocator edge: the allocator will not start'),
    ])
  })
})

describe('an allocator named in the label', () => {
  it("is reached over mutual TLS, with that allocator's client certificate", async () => {
    const spec = {
      ...scraping(undefined, { target_allocator: { tls: { min_version: '1.3' } } }),
      volumes: [{ name: 'data' }],
    }
    const rendered = await renderFirst([labelled(spec), allocator({ mtls: { enabled: true } })])
    expect(receiver(rendered).target_allocator).toMatchObject({
      endpoint: 'https://pool-targetallocator:443',
      tls: { min_version: '1.3', ca_file: '/tls/ca.crt', cert_file: '/tls/tls.crt', key_file: '/tls/tls.key' },
    })
    const { volumes, containers } = rendered.pod('StatefulSet').spec
    expect(volumes).toMatchObject([{}, { secret: { secretName: 'pool-ta-client-cert' } }, { name: 'data' }])
    expect(containers[0].volumeMounts[1]).toEqual({ name: volumes[1].name, mountPath: '/tls' })
    expect(rendered.child('TargetAllocator')).toBeUndefined()
  })

  it("restarts the pods, although the ConfigMap keeps the Go operator's name", async () => {
    const [alone, linked] = [await renderFirst([collector(scraping())]), await renderFirst([labelled(), allocator()])]
    expect(linked.child('ConfigMap').metadata.name).toBe(alone.child('ConfigMap').metadata.name)
    expect(linked.pod('StatefulSet').metadata.annotations).not.toEqual(alone.pod('StatefulSet').metadata.annotations)
  })

  it.each([
    ['wins over spec.targetAllocator', scraping({}), {}],
    ['has no effect in mode sidecar', { ...scraping(), mode: 'sidecar' }, {}],
    [
      'is embedded in the collector pool',
      scraping(),
      { ownerReferences: [{ kind: 'OpenTelemetryCollector', name: 'pool' }] },
    ],
  ])('warns: %s', async (message, spec, metadata) => {
    expect((await renderFirst([labelled(spec), allocator({}, metadata)])).warnings).toEqual([
      expect.stringContaining(message),
    ])
  })
})

it.each([
  ['there is no TargetAllocator pool', labelled()],
  ['needs a receiver named exactly prometheus', labelled({})],
  [
    'scrape_configs: must be a list of maps',
    labelled(scraping(undefined, { config: { scrape_configs: '${file:jobs}' } })),
  ],
  ['prometheus.target_allocator: must be a map', collector(scraping({}, { target_allocator: 'on' }))],
  [
    'collectorTargetReloadInterval: must be longer than 0s',
    collector(scraping({ collectorTargetReloadInterval: '0s' })),
  ],
  [
    'spec.targetAllocator.podDisruptionBudget: needs the allocationStrategy',
    collector(scraping({ allocationStrategy: 'least-weighted', podDisruptionBudget: { minAvailable: 1 } })),
  ],
])('rejects: %s', async (message, resource) => {
  expect(await renderFirst([resource])).toMatchObject({ mistakes: [expect.stringContaining(message)], children: [] })
})

describe('variables in scrape configs (O14)', () => {
  const jobs = (target) => ({
    config: {
      scrape_configs: [
        { job_name: 'a', static_configs: [{ targets: [target] }], relabel_configs: [{ replacement: '$${1}:${port}' }] },
      ],
    },
  })
  const rendered = async (target, env) => {
    const resource = collector({ ...scraping({}, jobs(target)), env }, { namespace: 'shop' })
    const controllers = openTelemetry.controllers(openTelemetry.settings.parse({}))
    return withDescendants(resource, await renderOffline(controllers[0], resource), controllers, [resource])
  }

  it.each([
    ['${env:SHELF}', [{ name: 'SHELF', value: 'shelf-a:9100' }]],
    ['${SHELF}:9100', [{ name: 'SHELF', value: 'shelf-a' }]],
    ['${env:SHELF:-shelf-a:9100}', []],
  ])('gives the allocator the value of %s', async (target, env) => {
    const { children } = await rendered(target, env)
    const file = children.find(({ data }) => data?.['targetallocator.yaml']).data['targetallocator.yaml']
    expect(parseYaml(file).config.scrape_configs).toMatchObject([
      { static_configs: [{ targets: ['shelf-a:9100'] }], relabel_configs: [{ replacement: '${1}:${port}' }] },
    ])
  })

  it.each([
    ['${env:SHELF}', [{ name: 'SHELF', valueFrom: { secretKeyRef: { name: 'a', key: 'b' } } }]],
    ['${env:SHELF}', []],
    ['${file:/etc/shelf}', []],
  ])('refuses %s with the variables %j', async (target, env) => {
    expect((await rendered(target, env)).mistakes).toMatchObject([
      { message: expect.stringContaining(`cannot expand ${target}`), path: expect.arrayContaining(['targets', 0]) },
    ])
  })
})
