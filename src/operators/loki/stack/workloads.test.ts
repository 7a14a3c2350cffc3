import { describe, expect, it } from 'vitest'
import {
  CLUSTER_DNS,
  clusterConfig,
  GATEWAY_ON,
  INHERITED,
  namespace,
  RULES_ON,
  reconcileLoki,
  renderLoki,
  rolled,
} from '../../../../test/support/render-loki.ts'
import { parseQuantity } from '../../../kube/quantity.ts'

const EVERYTHING = { ...RULES_ON, ...GATEWAY_ON }
const STATEFUL = ['compactor', 'index-gateway', 'ingester', 'ruler']
const ZONED = { replication: { factor: 2, zones: [{ topologyKey: 'example.test/rack', maxSkew: 1 }] } }
const COMMON = {
  'app.kubernetes.io/name': 'lokistack',
  'app.kubernetes.io/instance': 'orchard',
  'app.kubernetes.io/managed-by': 'lokistack-controller',
  'app.kubernetes.io/created-by': 'lokistack-controller',
}
const labelsOf = (component) => ({ ...COMMON, 'app.kubernetes.io/component': component })
const claimSizes = ({ spec }) => spec.volumeClaimTemplates.map((claim) => claim.spec.resources.requests.storage)

describe('sizes', () => {
  it.each([
    ['distributor', '1', '2 500m 500Mi', '2 1 1Gi', '2 2 2Gi', '2 2 2Gi'],
    ['ingester', '1', '3 500m 3Gi', '3 1 5.25Gi', '3 2.5 13.25Gi', '3 6 30Gi'],
    ['querier', '1', '2 750m 1.5Gi', '2 1.5 3Gi', '2 4 4Gi', '3 6 10Gi'],
    ['query-frontend', '1', '2 500m 500Mi', '2 1 1Gi', '2 4 2.5Gi', '2 4 2.5Gi'],
    ['compactor', '1', '1 500m 500Mi', '1 1 2Gi', '1 2 4Gi', '1 2 4Gi'],
    ['index-gateway', '1', '2 150m 250Mi', '2 500m 1Gi', '2 1 2Gi', '2 1 2Gi'],
    ['ruler', '1', '2 500m 1Gi', '2 1 2Gi', '2 4 8Gi', '2 8 16Gi'],
    ['gateway', '2', '2 500m 500Mi', '2 500m 500Mi', '2 1 1Gi', '2 1 1Gi'],
  ])('give the %s its replicas and requests, and no limits', async (component, ...columns) => {
    for (const [index, size] of ['demo', 'pico', 'extra-small', 'small', 'medium'].entries()) {
      const { workload, container } = await renderLoki({ ...EVERYTHING, size: `1x.${size}` })
      const { requests = {}, limits } = container(component).resources ?? {}
      const found = [workload(component).spec.replicas, requests.cpu, requests.memory].filter(Boolean)
      expect(found.map(parseQuantity), size).toEqual(columns[index].split(' ').map(parseQuantity))
      expect(limits).toBeUndefined()
    }
  })

  it.each([
    ['1x.demo', '10Gi', '10Gi'],
    ['1x.pico', '150Gi', '50Gi'],
    ['1x.extra-small', '150Gi', '50Gi'],
    ['1x.small', '150Gi', '50Gi'],
    ['1x.medium', '150Gi', '50Gi'],
  ])('%s has a wal of %s and an index of %s', async (size, wal, index) => {
    const { workload } = await renderLoki({ ...RULES_ON, size })
    expect(STATEFUL.map(workload).map(claimSizes)).toEqual([['10Gi'], [index], ['10Gi', wal], ['10Gi', wal]])
  })
})

describe('names and selectors', () => {
  it.each([
    ['distributor', 'Deployment', [3100, 9095, 7946]],
    ['querier', 'Deployment', [3100, 9095, 7946]],
    ['query-frontend', 'Deployment', [3100, 9095]],
    ['ingester', 'StatefulSet', [3100, 9095, 7946]],
    ['compactor', 'StatefulSet', [3100, 9095]],
    ['index-gateway', 'StatefulSet', [3100, 9095]],
    ['ruler', 'StatefulSet', [3100, 9095, 7946]],
  ])('the %s is a %s with two Services', async (component, kind, ports) => {
    const { child, pod, container, volumeAt } = await renderLoki(RULES_ON)
    const [name, labels] = [`orchard-${component}`, labelsOf(component)]
    const matchLabels = { ...labels, 'loki.grafana.com/gossip': 'true' }
    expect(child(kind, name).metadata.labels).toMatchObject(labels)
    expect(child(kind, name).spec.selector).toEqual({ matchLabels })
    expect(pod(component).metadata.labels).toEqual(matchLabels)
    expect(pod(component).metadata.name).toBe(`loki-${component}-orchard`)
    expect(pod(component).spec.serviceAccountName).toBe('orchard')
    expect(volumeAt(component, '/etc/loki/config').configMap).toEqual({ name: 'orchard-config', defaultMode: 420 })
    expect(container(component).ports.map(({ containerPort }) => containerPort)).toEqual(ports)
    expect(container(component)).toMatchObject({
      name: `loki-${component}`,
      image: 'docker.io/grafana/loki:3.7.3',
      args: [
        `-target=${component}`,
        '-config.file=/etc/loki/config/config.yaml',
        '-runtime-config.file=/etc/loki/config/runtime-config.yaml',
        '-config.expand-env=true',
        ...(component === 'compactor' ? Array(6).fill(expect.stringMatching(/^-compactor\./)) : []),
      ],
      livenessProbe: { httpGet: { path: '/loki/api/v1/status/buildinfo', port: 3100 }, failureThreshold: 10 },
      readinessProbe: {
        httpGet: { path: component === 'query-frontend' ? '/loki/api/v1/status/buildinfo' : '/ready' },
      },
    })

    const [http, grpc] = ['http', 'grpc'].map((protocol) => child('Service', `${name}-${protocol}`).spec)
    expect([http.selector, grpc.selector]).toEqual([labels, labels])
    expect([http.clusterIP, grpc.clusterIP]).toEqual([undefined, 'None'])
    expect([...http.ports, ...grpc.ports]).toMatchObject([
      { name: 'metrics', port: 3100 },
      { name: 'grpclb', port: 9095 },
    ])
    expect(child('PodDisruptionBudget', name)?.spec).toEqual(
      component === 'compactor' ? undefined : { maxUnavailable: 1, selector: { matchLabels: labels } },
    )
  })

  it('the gossip ring selects the whole stack', async () => {
    const { spec } = (await renderLoki()).child('Service', 'orchard-gossip-ring')
    expect(spec).toMatchObject({ clusterIP: 'None', ports: [{ name: 'gossip-ring', port: 7946 }] })
    expect(spec.selector).toEqual(COMMON)
  })

  it('the gateway has its own label and does not gossip', async () => {
    const { workload, child } = await renderLoki(GATEWAY_ON)
    const matchLabels = labelsOf('lokistack-gateway')
    expect(workload('gateway').spec.selector).toEqual({ matchLabels })
    expect(child('PodDisruptionBudget', 'orchard-gateway').spec.selector).toEqual({ matchLabels })
    expect(child('Service', 'orchard-gateway-http').spec.selector).toEqual(matchLabels)
  })

  it('nothing of the ruler or the gateway is there unless asked for', async () => {
    const { children, components, warnings } = await renderLoki({ rules: { enabled: false } })
    expect(components.join(' ')).toBe('compactor distributor index-gateway ingester querier query-frontend')
    expect(children.filter(({ metadata }) => /^orchard-(rule|gateway)/.test(metadata.name))).toEqual([])
    expect(warnings).toEqual([])
  })
})

describe('claim templates', () => {
  it.each([
    ['ingester', 'OrderedReady', { storage: '/tmp/loki', wal: '/tmp/wal' }],
    ['compactor', 'OrderedReady', { storage: '/tmp/loki' }],
    ['index-gateway', 'OrderedReady', { storage: '/tmp/loki' }],
    ['ruler', 'Parallel', { storage: '/tmp/loki', wal: '/tmp/wal' }],
  ])('the %s has the fields that cannot change later', async (component, podManagementPolicy, claims) => {
    const { workload, container } = await renderLoki(RULES_ON)
    expect(workload(component).spec.serviceName).toBeFalsy()
    expect(workload(component).spec).toMatchObject({
      podManagementPolicy,
      revisionHistoryLimit: 10,
      volumeClaimTemplates: Object.keys(claims).map((name) => ({
        metadata: { name, labels: labelsOf(component) },
        spec: { accessModes: ['ReadWriteOnce'], volumeMode: 'Filesystem', storageClassName: 'plain' },
      })),
    })
    for (const [name, mountPath] of Object.entries(claims))
      expect(container(component).volumeMounts).toContainEqual({ name, mountPath })
  })

  const sized = (volumeSizes) => ({ template: { ingester: { volumeSizes } } })

  it('have the sizes that are stated', async () => {
    const template = { ingester: { volumeSizes: { wal: '1Ti' } }, compactor: { volumeSizes: { storage: '1.5Gi' } } }
    const { workload } = await renderLoki({ ...RULES_ON, template })
    expect(STATEFUL.map(workload).map(claimSizes)).toEqual([['1.5Gi'], ['50Gi'], ['10Gi', '1Ti'], ['10Gi', '150Gi']])
  })

  it.each(['big', '-1Gi', '200', '200m'])('cannot have the size %s', async (wal) => {
    expect((await renderLoki(sized({ wal }))).mistakes).toEqual([expect.stringMatching(/volumeSizes.wal: must be a/)])
  })

  it.each([
    [sized({ wal: '20Gi' }), ['10Gi', '20Gi']],
    [{ size: '1x.small' }, ['10Gi', '150Gi']],
    [{ storageClassName: 'fast', ...sized({ storage: '11Gi', wal: '1Gi' }) }, ['11Gi', '10Gi']],
  ])('grow after %j, and keep their class', async (change, sizes) => {
    const before = await reconcileLoki({ size: '1x.demo' })
    const ingester = (await reconcileLoki({ size: '1x.demo', ...change }, { live: before.children })).workload(
      'ingester',
    )
    expect(claimSizes(ingester)).toEqual(sizes)
    expect(ingester.spec.volumeClaimTemplates.map(({ spec }) => spec.storageClassName)).toEqual(['plain', 'plain'])
  })

  it.each([
    [{ storageClassName: 'fast' }, /^spec.storageClassName: .*orchard-ingester.*"plain"/],
    [sized({ wal: '5Gi' }), /^spec.template.ingester.volumeSizes.wal: .*orchard-ingester keep 10Gi/],
  ])('the live ones stay after %j, with a warning', async (change, warning) => {
    const before = await reconcileLoki({ size: '1x.demo' })
    const after = await reconcileLoki({ size: '1x.demo', ...change }, { live: before.children })
    const claims = ({ workload }) => workload('ingester').spec.volumeClaimTemplates
    expect(claims(after)).toEqual(claims(before))
    expect(after.warnings).toContainEqual(expect.stringMatching(warning))
  })

  it('take another class only for a volume that was never bound', async () => {
    const claim = (volume, phase) => ({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { namespace: 'farm', name: `${volume}-orchard-ingester-0`, labels: labelsOf('ingester') },
      status: { phase },
    })
    const live = [...(await reconcileLoki()).children, claim('storage', 'Bound'), claim('wal', 'Pending')]
    const { spec } = (await reconcileLoki({ storageClassName: 'fast' }, { live })).workload('ingester')
    expect(spec.volumeClaimTemplates.map((template) => template.spec.storageClassName)).toEqual(['plain', 'fast'])
  })

  it('a second reconcile changes nothing and warns of nothing', async () => {
    const { children } = await reconcileLoki(RULES_ON)
    const second = await reconcileLoki(RULES_ON, { live: children })
    expect(second.children).toEqual(children)
    expect(second.warnings).toEqual([])
  })
})

describe('writable volumes (L1, L2)', () => {
  it('pods with claims get the group of the image, and none runs as root', async () => {
    const { pod, children } = await renderLoki(RULES_ON)
    for (const component of STATEFUL) expect(pod(component).spec.securityContext).toMatchObject({ fsGroup: 10001 })
    expect(JSON.stringify(children)).not.toContain('"runAsUser":0')
  })

  it.each([
    ['its gate', { gates: { openshift: { enabled: true } } }],
    [
      'the namespace',
      { others: [namespace('farm', { annotations: { 'openshift.io/sa.scc.uid-range': '5000/100' } })] },
    ],
  ])('OpenShift, known by %s, assigns user and group itself', async (_, options) => {
    const { pod } = await renderLoki(ZONED, options)
    expect(JSON.stringify(pod('ingester'))).not.toMatch(/fsGroup|runAsUser/)
  })

  it('a group that was set by hand stays', async () => {
    const edited = structuredClone((await reconcileLoki()).workload('ingester'))
    edited.spec.template.spec.securityContext.fsGroup = 77
    expect((await reconcileLoki({}, { live: [edited] })).pod('ingester').spec.securityContext.fsGroup).toBe(77)
  })

  it.each(['ingester', 'querier', 'gateway'])('an account that was set by hand on the %s stays', async (component) => {
    const edited = structuredClone((await reconcileLoki(GATEWAY_ON)).workload(component))
    edited.spec.template.spec.serviceAccountName = 'with-cloud-role'
    const { pod } = await reconcileLoki(GATEWAY_ON, { live: [edited] })
    expect([pod(component).spec.serviceAccountName, pod('compactor').spec.serviceAccountName]).toEqual([
      'with-cloud-role',
      'orchard',
    ])
  })
})

describe('zones (L3)', () => {
  const ANNOTATION = "metadata.annotations['loki.grafana.com/availability-zone']"

  it("a pod waits for its zone in an image other than Loki's", async () => {
    const { pod, env, container, config } = await renderLoki(ZONED)
    const [wait] = pod('ingester').spec.initContainers
    expect(wait.image).not.toBe(container('ingester').image)
    expect(wait.command.at(-1)).toContain('/etc/az-annotation/az')
    expect(wait.volumeMounts).toEqual([{ name: 'az-annotation', mountPath: '/etc/az-annotation' }])
    expect(pod('ingester').spec.volumes.find(({ name }) => name === 'az-annotation').downwardAPI.items).toMatchObject([
      { path: 'az', fieldRef: { fieldPath: ANNOTATION } },
    ])
    expect(env('ingester').INSTANCE_AVAILABILITY_ZONE).toBe(ANNOTATION)
    expect(config().common.ring).toMatchObject({
      zone_awareness_enabled: true,
      instance_availability_zone: '<INSTANCE_AVAILABILITY_ZONE>',
    })
  })

  it('every component but the compactor spreads, and the gateway does not wait', async () => {
    const zones = [{ topologyKey: 'hall' }, { topologyKey: 'rack', maxSkew: 2 }]
    const { pod, workload, components, trigger } = await renderLoki({ ...EVERYTHING, replication: { zones } })
    expect(components.filter((name) => !pod(name).spec.initContainers)).toEqual(['compactor', 'gateway'])
    expect(JSON.stringify(pod('compactor'))).not.toMatch(/zone|topologySpread/i)
    for (const name of components.filter((component) => component !== 'compactor')) {
      expect(pod(name).metadata.labels['loki.grafana.com/zone-aware']).toBe('enabled')
      expect(Object.keys(workload(name).spec.selector.matchLabels)).not.toContain('loki.grafana.com/zone-aware')
      expect(trigger(name, 'availability-zone-labels')).toBe('hall,rack')
      expect(pod(name).spec.topologySpreadConstraints).toMatchObject([
        { topologyKey: 'hall', maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' },
        { topologyKey: 'rack', maxSkew: 2, whenUnsatisfiable: 'DoNotSchedule' },
      ])
    }
  })

  it.each([
    ['a new stack', {}],
    ['an older one under its gate', { ...INHERITED, gates: { restrictedPodSecurityStandard: true } }],
  ])('in %s, the restricted standard covers every container, the waiting one too', async (_, options) => {
    const { pod, components } = await renderLoki({ ...RULES_ON, ...ZONED, tenants: {} }, options)
    expect(components).toHaveLength(8)
    for (const { spec } of components.map(pod)) {
      expect(spec.securityContext).toMatchObject({ runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } })
      for (const { securityContext } of [...(spec.initContainers ?? []), ...spec.containers])
        expect(securityContext).toMatchObject({ allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } })
    }
    expect(pod('ingester').spec.securityContext.fsGroup).toBe(10001)
    expect(pod('ingester').spec.initContainers[0].securityContext.runAsUser).toBeGreaterThan(0)
  })
})

describe('the template', () => {
  it('changes one request of one component, and nothing else (L7)', async () => {
    const expected = await renderLoki()
    expected.container('ingester').resources.requests.cpu = '120m'
    const { children } = await renderLoki({ template: { ingester: { resources: { requests: { cpu: '120m' } } } } })
    expect(children).toEqual(expected.children)
  })

  it('copies requests to limits, under those that are stated', async () => {
    const querier = { resources: { requests: { memory: '1Gi' }, limits: { cpu: '2' } } }
    const { container } = await renderLoki({ ...GATEWAY_ON, template: { useRequestsAsLimits: true, querier } })
    expect(container('querier').resources.limits).toEqual({ cpu: '2', memory: '1Gi' })
    expect(container('gateway').resources.limits).toEqual({ cpu: '500m', memory: '500Mi' })
  })

  it.each([
    ['querier', 5, 5, []],
    ['querier', 0, 2, ['spec.template.querier.replicas']],
    ['compactor', 3, 1, ['spec.template.compactor.replicas']],
  ])('asked for the %s %d times, runs %d', async (component, replicas, running, warned) => {
    const { workload, warnings } = await renderLoki({ template: { [component]: { replicas } } })
    expect(workload(component).spec.replicas).toBe(running)
    expect(warnings.map((warning) => warning.split(':')[0])).toEqual(warned)
  })

  it('places one component, and leaves the others one to a node', async () => {
    const podAntiAffinity = { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'rack' }] }
    const placed = { nodeSelector: { disk: 'fast' }, tolerations: [{ key: 'logs', operator: 'Exists' }] }
    const { pod } = await renderLoki({ template: { indexGateway: { ...placed, podAntiAffinity } } })
    expect(pod('index-gateway').spec).toMatchObject(placed)
    expect(pod('index-gateway').spec.affinity).toEqual({ podAntiAffinity })
    const matchLabels = { 'app.kubernetes.io/instance': 'orchard', 'app.kubernetes.io/component': 'querier' }
    expect(pod('querier').spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution).toEqual([
      { weight: 100, podAffinityTerm: { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels } } },
    ])
  })

  it('keeps to Linux nodes behind its gate', async () => {
    const { pod } = await renderLoki({}, { gates: { defaultNodeAffinity: true } })
    expect(JSON.stringify(pod('querier').spec.affinity.nodeAffinity)).toMatch(/kubernetes.io\/os.*linux/)
  })

  it('runs the pattern ingester when it is named (L8)', async () => {
    const { config, container, names } = await renderLoki({ template: { patternIngester: { replicas: 1 } } })
    expect(config().pattern_ingester.enabled).toBe(true)
    expect(container('pattern-ingester').args).toContain('-target=pattern-ingester')
    expect(names('Service')).toContain('orchard-pattern-ingester-grpc')
  })

  it("gives the pattern ingester's successor its name, and lets it start beside a dead one (L14)", async () => {
    const { workload, container } = await renderLoki({ template: { patternIngester: {} } })
    expect(workload('pattern-ingester')).toMatchObject({
      kind: 'StatefulSet',
      spec: { podManagementPolicy: 'Parallel' },
    })
    expect(claimSizes(workload('pattern-ingester'))).toEqual([])
    expect(container('pattern-ingester').args).toContain('-pattern-ingester.readiness-check-ring-health=false')
  })

  it("runs the stack's own image in Loki's pods, and pulls every image with its Secrets", async () => {
    const [image, imagePullSecrets] = ['mirror.test/loki:3.8.0', [{ name: 'mirror' }]]
    const { pod, container, components } = await renderLoki({ ...EVERYTHING, image, imagePullSecrets })
    expect(components.filter((name) => container(name).image !== image)).toEqual(['gateway'])
    for (const name of components) expect(pod(name).spec.imagePullSecrets).toEqual(imagePullSecrets)
  })

  it("lays a component's pod settings over those for all, and keeps them out of the selectors", async () => {
    const spread = (topologyKey) => [{ topologyKey, maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway' }]
    const all = { podLabels: { team: 'logs', tier: 'a' }, podAnnotations: { note: 'x: y' }, priorityClassName: 'usual' }
    const ingester = { podLabels: { tier: 'b' }, priorityClassName: 'high', topologySpreadConstraints: spread('shelf') }
    const template = { ...all, topologySpreadConstraints: spread('hall'), ingester }
    const { pod, workload } = await renderLoki({ ...EVERYTHING, ...ZONED, template })
    expect(pod('gateway')).toMatchObject({
      metadata: { labels: all.podLabels, annotations: all.podAnnotations },
      spec: { priorityClassName: 'usual', topologySpreadConstraints: [{}, { topologyKey: 'hall' }] },
    })
    const labelSelector = { matchLabels: { 'app.kubernetes.io/component': 'ingester' } }
    expect(pod('ingester')).toMatchObject({
      metadata: { labels: { team: 'logs', tier: 'b' } },
      spec: {
        priorityClassName: 'high',
        topologySpreadConstraints: [{ topologyKey: 'example.test/rack' }, { topologyKey: 'shelf', labelSelector }],
      },
    })
    for (const name of ['gateway', 'ingester']) expect(workload(name).spec.selector.matchLabels.team).toBeUndefined()
  })

  it.each([
    [{ maxReplicas: 6 }, 2, { cpu: 80 }],
    [{ minReplicas: 1, maxReplicas: 6, targetMemoryUtilization: 70 }, 1, { memory: 70 }],
  ])('makes an autoscaler from %j', async (autoscaler, minReplicas, targets) => {
    const { all, workload } = await renderLoki({ template: { distributor: { autoscaler } } })
    const metrics = Object.entries(targets).map(([name, averageUtilization]) => ({
      resource: { name, target: { type: 'Utilization', averageUtilization } },
    }))
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'orchard-distributor' }
    expect(all('HorizontalPodAutoscaler')).toMatchObject([
      { spec: { scaleTargetRef, minReplicas, maxReplicas: 6, metrics } },
    ])
    expect(workload('distributor').spec.replicas).toBe(minReplicas)
  })

  it.each([{}, { patternIngester: { replicas: 0 } }])('has no pattern ingester with %j (L8)', async (template) => {
    const { children, mistakes } = await renderLoki({ template })
    expect(mistakes).toEqual([])
    expect(JSON.stringify(children)).not.toMatch(/pattern.ingester/)
  })
})

describe('proxy', () => {
  const proxy = { httpProxy: 'http://out.test:3128', httpsProxy: 'http://out.test:3129', noProxy: '.svc' }
  const others = [CLUSTER_DNS, clusterConfig('Proxy', { status: { httpProxy: 'http://platform.test' } })]

  it("reaches Loki's pods in both spellings, and not the gateway", async () => {
    const { env } = await renderLoki({ ...GATEWAY_ON, proxy })
    expect(env('distributor')).toEqual({
      HTTP_PROXY: proxy.httpProxy,
      http_proxy: proxy.httpProxy,
      HTTPS_PROXY: proxy.httpsProxy,
      https_proxy: proxy.httpsProxy,
      NO_PROXY: '.svc',
      no_proxy: '.svc',
    })
    expect(env('gateway')).toEqual({})
  })

  it.each([
    [{ tenants: { mode: 'openshift-logging' } }, 'http://platform.test'],
    [{ tenants: { mode: 'openshift-logging' }, proxy }, proxy.httpProxy],
    [GATEWAY_ON, undefined],
  ])("falls back to the cluster's only in OpenShift's modes: %j", async (spec, expected) => {
    expect((await renderLoki(spec, { others })).env('querier').HTTP_PROXY).toBe(expected)
  })
})

it('the rotation annotation on the stack rolls every pod', async () => {
  const metadata = { annotations: { 'loki.grafana.com/certRotationRequiredAt': '2026-03-01T00:00:00Z' } }
  const before = await renderLoki(EVERYTHING)
  expect(before.trigger('gateway', 'certRotationRequiredAt')).toBe('')
  expect(rolled(before, await renderLoki(EVERYTHING, { metadata }))).toHaveLength(8)
})
