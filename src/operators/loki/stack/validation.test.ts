import { expect, it } from 'vitest'
import { GATEWAY_ON, RULES_ON, renderLoki, STORAGE } from '../../../../test/support/render-loki.ts'

const fields = (problems) => problems.map((problem) => problem.split(':')[0])
const retained = (selector) => ({ retention: { days: 1, streams: [{ selector, days: 2 }] } })
const labelled = { streamLabels: { resourceAttributes: [{ name: 'tree' }] } }
const dropping = (name) => ({ drop: { resourceAttributes: [{ name }] } })

it.each([
  ['spec.size', { size: '1x.huge' }],
  ['spec.replicationFactor', { replicationFactor: 2, replication: { zones: [] } }],
  ['spec.replication.factor', { replication: { factor: 0 } }],
  ['spec.replication.factor', { size: '1x.demo', replication: { factor: 3 } }],
  ['spec.replication.factor', { template: { ingester: { replicas: 1 } } }],
  ['spec.replication.factor', { replication: { factor: 6 } }],
  ['spec.replicationFactor', { size: '1x.demo', replicationFactor: 2 }],
  [
    'spec.hashRing.memberlist.instanceAddrType',
    { hashRing: { memberlist: { enableIPv6: true, instanceAddrType: 'default' } } },
  ],
  ['spec.template.querier.replicas', { template: { querier: { replicas: -1 } } }],
  ['spec.template.querier.resources.limits.cpu', { template: { querier: { resources: { limits: { cpu: '100m' } } } } }],
  ['spec.limits.global.retention.streams[0].selector', { limits: { global: retained('app=press') } }],
  ['spec.limits.tenants.a.retention.streams[0].selector', { limits: { tenants: { a: retained('{a="b"} |= "c"') } } }],
  [
    'spec.limits.global.otlp.drop.resourceAttributes[0]',
    { limits: { global: { otlp: { ...labelled, ...dropping('tree') } } } },
  ],
  [
    'spec.limits.tenants.a.otlp.drop.resourceAttributes[0]',
    { limits: { global: { otlp: labelled }, tenants: { a: { otlp: dropping('tree') } } } },
  ],
  [
    'spec.limits.global.otlp.drop.resourceAttributes[0]',
    { tenants: { mode: 'openshift-logging' }, limits: { global: { otlp: dropping('log_type') } } },
  ],
  [
    'spec.rules.selector',
    { rules: { enabled: true, selector: { matchExpressions: [{ key: 'a', operator: 'Near' }] } } },
  ],
  ['spec.image', { image: 'loki 3' }],
  ['spec.imagePullSecrets[0].name', { imagePullSecrets: [{ name: 'Pull' }] }],
  ['is reserved', { template: { podLabels: { 'app.kubernetes.io/component': 'logs' } } }],
  ['is reserved', { template: { querier: { podAnnotations: { 'loki.grafana.com/config-hash': '' } } } }],
  ['spec.template.podLabels.team: must be at most 63', { template: { podLabels: { team: 'a b' } } }],
  ['must be a key', { template: { podAnnotations: { 'a/b/c': '' } } }],
  [
    'spec.template.querier.topologySpreadConstraints[0]: the querier is already spread',
    {
      replication: { zones: [{ topologyKey: 'hall' }] },
      template: {
        querier: {
          topologySpreadConstraints: [{ topologyKey: 'hall', maxSkew: 2, whenUnsatisfiable: 'DoNotSchedule' }],
        },
      },
    },
  ],
  ['spec.template.ingester.autoscaler', { template: { ingester: { autoscaler: { maxReplicas: 9 } } } }],
  ['spec.template.querier.autoscaler.maxReplicas', { template: { querier: { autoscaler: { maxReplicas: 1 } } } }],
  [
    'spec.template.querier.resources.requests.cpu',
    { size: '1x.demo', template: { querier: { autoscaler: { maxReplicas: 3 } } } },
  ],
  ['spec.networkPolicies.allowFrom', { networkPolicies: { ruleSet: 'None', allowFrom: [] } }],
  ['spec.networkPolicies.allowFrom[0]: needs either', { networkPolicies: { allowFrom: [{}] } }],
  ['spec.networkPolicies.allowFrom[0].ipBlock.cidr', { networkPolicies: { allowFrom: [{ ipBlock: { cidr: '10' } }] } }],
  ['spec.monitoring.alerts', { monitoring: { alerts: true, serviceMonitors: false } }],
  ['spec.tenants.ingress', { tenants: { ...GATEWAY_ON.tenants, ingress: {}, disableIngress: true } }],
  ['spec.tenants.ingress', { tenants: { mode: 'openshift-logging', ingress: {} } }],
  ['spec.tenants.ingress.host', { tenants: { ...GATEWAY_ON.tenants, ingress: { host: 'https://logs.test' } } }],
])('refuses %s in %j', async (field, spec) => {
  const { mistakes, children } = await renderLoki(spec)
  expect(mistakes).toEqual([expect.stringContaining(field)])
  expect(children).toEqual([])
})

it.each(['9lives', 'a.b', 'n'.repeat(39)])('refuses the name %s', async (name) => {
  expect(fields((await renderLoki({}, { metadata: { name } })).mistakes)).toEqual(['metadata.name'])
})

it('fits every derived name under the longest that it accepts', async () => {
  const { all, children, mistakes } = await renderLoki(
    { ...RULES_ON, tenants: {}, template: { patternIngester: {} } },
    { metadata: { name: 'n'.repeat(38) }, gates: { httpEncryption: true, grpcEncryption: true } },
  )
  const longest = (names) => Math.max(...names.map((name) => name.length))
  const volumes = children.flatMap(({ spec }) => spec?.template?.spec.volumes ?? [])
  expect(mistakes).toEqual([])
  expect(longest([...all('Service').map(({ metadata }) => metadata), ...volumes].map(({ name }) => name))).toBeLessThan(
    64,
  )
  // Kubernetes adds 11 characters to make the revision label.
  expect(longest(all('StatefulSet').map(({ metadata }) => metadata.name))).toBeLessThanOrEqual(63 - 11)
})

const V12 = { version: 'v12', effectiveDate: '2023-01-01' }

it.each([
  [{ size: '1x.demo' }, ['InsufficientIngesterReplicas']],
  [{ replication: { factor: 3 } }, ['InsufficientIngesterReplicas']],
  [{ replication: { factor: 3 }, template: { ingester: { replicas: 2 } } }, ['InsufficientIngesterReplicas']],
  [{ replication: { factor: 3 }, template: { ingester: { replicas: 4 } } }, []],
  [{ storage: { ...STORAGE, schemas: [V12] } }, ['StorageNeedsSchemaUpdate']],
  [{ storage: { ...STORAGE, schemas: [...STORAGE.schemas, V12] } }, []],
])('gives %j the warnings %j', async (spec, reasons) => {
  const { warningReasons, mistakes } = await renderLoki(spec)
  expect([warningReasons, mistakes]).toEqual([reasons, []])
})

it.each([
  ['spec.rules', { rules: { enabled: true } }, {}],
  [
    'spec.limits.tenants.a.queries.queryTimeout',
    { limits: { global: { queries: { queryTimeout: '10m' } }, tenants: { a: { queries: { queryTimeout: '3m' } } } } },
    {},
  ],
  [
    'spec.template.querier.replicas',
    { template: { querier: { replicas: 3, autoscaler: { minReplicas: 1, maxReplicas: 4 } } } },
    {},
  ],
  ['spec.tenants.gateway.tls', { tenants: { gateway: { tls: {} } } }, {}],
])('warns that %s does less than it seems to', async (field, spec, gates) => {
  expect(fields((await renderLoki(spec, { gates })).warnings)).toEqual([field])
})
