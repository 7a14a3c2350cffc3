import { expect, it } from 'vitest'
import {
  BUCKET,
  CLUSTER_DNS,
  GATEWAY_ON,
  manifest,
  RULES_ON,
  reconcileLoki,
  secret,
} from '../../../../test/support/render-loki.ts'
import { matchesSelector } from '../../../kube/selectors.ts'

const ALWAYS = ['default-deny', 'loki-allow', 'loki-allow-bucket-egress']
const GATEWAY = ['loki-allow-gateway-ingress', 'gateway-allow']
const confined = (spec, options) =>
  reconcileLoki({ networkPolicies: { ruleSet: 'RestrictIngressEgress' }, ...spec }, options)
const portsOf = (rules) => rules.flatMap(({ ports }) => ports.map(({ port }) => port))

/** Whether both ends let a connection through. An end that is not a component is outside the cluster. */
function allows({ all, pod, components }, from, to, port) {
  const selects = (selector, end) => components.includes(end) && matchesSelector(selector, pod(end).metadata.labels)
  const lets = (end, direction, peers, other) =>
    !components.includes(end) ||
    all('NetworkPolicy')
      .filter(({ spec }) => selects(spec.podSelector, end))
      .flatMap(({ spec }) => spec[direction] ?? [])
      .filter((rule) => !rule.ports || portsOf([rule]).includes(port))
      .some((rule) => rule[peers]?.some((peer) => !peer.namespaceSelector && selects(peer.podSelector, other)) ?? true)
  return lets(from, 'egress', 'to', to) && lets(to, 'ingress', 'from', from)
}

it.each([
  ['no tenants', {}, {}, []],
  ['the gateway gate off', {}, { lokiStackGateway: false }, []],
  ['a gateway', GATEWAY_ON, {}, GATEWAY],
  ['rules', RULES_ON, {}, ['ruler-allow-alert-egress']],
  ['monitors outside OpenShift', {}, { serviceMonitors: true }, []],
  [
    'monitors on OpenShift',
    { tenants: { mode: 'openshift-logging' } },
    { serviceMonitors: true, openshift: { enabled: true } },
    [...GATEWAY, 'loki-allow-metrics', 'gateway-allow-metrics'],
  ],
  ['network mode', { tenants: { mode: 'openshift-network' } }, {}, [...GATEWAY, 'loki-allow-query-frontend']],
])('has the policies for %s', async (_, spec, gates, more) => {
  const { names } = await confined(spec, { gates, others: [CLUSTER_DNS] })
  expect(names('NetworkPolicy')).toEqual([...ALWAYS, ...more].map((suffix) => `orchard-${suffix}`).sort())
})

it('has none with the rule set None', async () => {
  const { names, recorded } = await reconcileLoki({ networkPolicies: { ruleSet: 'None' } })
  expect(names('NetworkPolicy')).toEqual([])
  expect(recorded.networkPolicyStatus).toEqual({ ruleSet: 'None' })
})

it('denies both directions by default', async () => {
  const { spec } = (await confined()).child('NetworkPolicy', 'orchard-default-deny')
  expect(spec).toEqual({ podSelector: expect.anything(), policyTypes: ['Ingress', 'Egress'] })
})

it.each([
  ['outside', 'gateway', 8080, true],
  ['gateway', 'distributor', 3100, true],
  ['gateway', 'query-frontend', 3100, true],
  ['gateway', 'ruler', 3100, true],
  ['distributor', 'ingester', 9095, true],
  ['distributor', 'pattern-ingester', 9095, true],
  ['compactor', 'querier', 7946, true],
  ['ingester', 'outside', 9000, true],
  ['ruler', 'outside', 9093, true],
  ['gateway', 'outside', 8443, true],
  ['gateway', 'outside', 8181, true],
  ['outside', 'distributor', 3100, false],
  ['outside', 'gateway', 8081, false],
  ['gateway', 'ingester', 3100, false],
  ['distributor', 'outside', 9000, false],
  ['ingester', 'outside', 9093, false],
])('from %s to %s on port %d: %s', async (from, to, port, allowed) => {
  const oidc = { secret: { name: 'login' }, issuerURL: 'https://login.test:8443' }
  const tenants = {
    mode: 'dynamic',
    authentication: [{ tenantName: 'pears', tenantId: 'pears', oidc }],
    authorization: { opa: { url: 'http://judge.test:8181/allow' } },
  }
  const others = [
    secret('login', { clientID: 'a' }),
    manifest('loki.grafana.com/v1', 'RulerConfig', 'orchard', {
      spec: { alertmanager: { endpoints: ['http://bell.test:9093'] } },
    }),
  ]
  const stack = await confined({ ...RULES_ON, tenants, template: { patternIngester: {} } }, { others })
  expect(allows(stack, from, to, port)).toBe(allowed)
})

it('opens no port for a ruler with nowhere to send', async () => {
  expect(allows(await confined(RULES_ON), 'ruler', 'outside', 9093)).toBe(false)
})

it.each([
  [false, 53],
  [true, 5353],
])('lets names be resolved, on OpenShift: %s', async (enabled, port) => {
  const { child } = await confined({}, { gates: { openshift: { enabled } } })
  expect(child('NetworkPolicy', 'orchard-loki-allow').spec.egress.flatMap(({ ports }) => ports)).toContainEqual({
    port,
    protocol: 'UDP',
  })
})

const service = (name, targetPort) =>
  manifest('v1', 'Service', name, {
    metadata: { namespace: 'barn' },
    spec: { ports: [{ name: 'api', port: 80, targetPort }] },
  })
const slice = manifest('discovery.k8s.io/v1', 'EndpointSlice', 'named-1', {
  metadata: { namespace: 'barn', labels: { 'kubernetes.io/service-name': 'named' } },
  ports: [
    { name: 'console', port: 9001 },
    { name: 'api', port: 9444 },
  ],
})

it.each([
  ['https://store.example.test', undefined, [443]],
  ['http://store.example.test:9000', undefined, [9000]],
  ['http://numbered.barn.svc', undefined, [9333]],
  ['http://named.barn.svc.cluster.local:80', undefined, [9444]],
  ['http://absent.barn.svc:81', undefined, [81]],
  ['https://store.example.test', { httpsProxy: 'http://out.test:3128' }, [443, 3128]],
  // Go, and so Loki, takes a proxy without a scheme for an http one.
  ['https://store.example.test', { httpsProxy: 'out.test:3128' }, [443, 3128]],
])('reaches the bucket at %s with the proxy %j', async (endpoint, proxy, ports) => {
  const others = [service('numbered', 9333), service('named', 's3'), slice]
  const { child, recorded } = await confined({ proxy }, { bucket: { ...BUCKET, endpoint }, others })
  expect(portsOf(child('NetworkPolicy', 'orchard-loki-allow-bucket-egress').spec.egress)).toEqual(ports)
  expect(recorded.networkPolicyStatus.objectStorageAllowedEgressPorts).toEqual(ports)
})
