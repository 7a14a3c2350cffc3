import { X509Certificate } from 'node:crypto'
import { describe, expect, it } from 'vitest'
import {
  CLUSTER_DNS,
  configMap,
  GATEWAY_ON,
  INHERITED,
  manifest,
  PASSTHROUGH,
  RULES_ON,
  reconcileLoki,
  refusal,
  renderLoki,
} from '../../../../test/support/render-loki.ts'
import { matchesSelector } from '../../../kube/selectors.ts'

const MUTUAL_TLS = { mutualTLS: { enabled: true } }
const SHOP = { namespaceSelector: { matchLabels: { team: 'shop' } } }
const NAMESPACES = {
  farm: {},
  shop: { team: 'shop' },
  stranger: {},
  monitoring: { 'kubernetes.io/metadata.name': 'openshift-monitoring' },
}

/** The namespaces from which a pod, here one with Prometheus' label, gets through to a component's port. */
function admitted({ all, pod }, component, port) {
  const policies = all('NetworkPolicy').filter(
    ({ spec }) =>
      spec.policyTypes.includes('Ingress') && matchesSelector(spec.podSelector, pod(component).metadata.labels),
  )
  const isPeer = (name, { namespaceSelector, podSelector = {} }) =>
    (namespaceSelector ? matchesSelector(namespaceSelector, NAMESPACES[name]) : name === 'farm') &&
    matchesSelector(podSelector, { 'app.kubernetes.io/name': 'prometheus' })
  const rules = policies
    .flatMap(({ spec }) => spec.ingress ?? [])
    .filter(({ ports }) => !ports || ports.some((open) => open.port === port))
  return Object.keys(NAMESPACES).filter(
    (name) =>
      policies.length === 0 || rules.some(({ from }) => !from?.length || from.some((peer) => isPeer(name, peer))),
  )
}

const EVERYBODY = Object.keys(NAMESPACES)

describe('a new stack', () => {
  it("admits only its namespace to Loki's ports, and everybody to its gateway", async () => {
    const stack = await reconcileLoki({ ...GATEWAY_ON, ...RULES_ON, template: { patternIngester: {} } })
    for (const component of stack.components.filter((name) => name !== 'gateway'))
      for (const port of [3100, 9095, 7946]) expect(admitted(stack, component, port), component).toEqual(['farm'])
    expect(admitted(stack, 'gateway', 8080)).toEqual(EVERYBODY)
    expect(stack.all('NetworkPolicy').flatMap(({ spec }) => spec.policyTypes)).toEqual(['Ingress'])
    expect(stack.warnings).toEqual([])
  })

  it.each([
    [{ networkPolicies: { allowFrom: [] } }, {}, ['farm']],
    [{ networkPolicies: { allowFrom: [SHOP] } }, {}, ['farm', 'shop']],
    [{ networkPolicies: { allowFrom: [SHOP], ruleSet: 'RestrictIngressEgress' } }, {}, ['shop']],
    [{ networkPolicies: { allowFrom: [], ruleSet: 'RestrictIngressEgress' } }, {}, []],
    [{ networkPolicies: { ruleSet: 'None' } }, {}, EVERYBODY],
    [MUTUAL_TLS, {}, EVERYBODY],
    [{ ...MUTUAL_TLS, networkPolicies: { allowFrom: [] } }, {}, ['farm']],
    [{}, { httpEncryption: true }, ['farm']],
    [{}, { serviceMonitors: true, openshift: { enabled: true } }, ['farm', 'monitoring']],
  ])('with %j and the gates %j admits %j', async (spec, gates, namespaces) => {
    expect(admitted(await renderLoki(spec, { gates }), 'distributor', 3100)).toEqual(namespaces)
  })

  it("keeps allowFrom off Loki's gRPC and gossip", async () => {
    const stack = await renderLoki({ networkPolicies: { allowFrom: [SHOP] } })
    expect([9095, 7946].map((port) => admitted(stack, 'ingester', port))).toEqual([['farm'], ['farm']])
  })

  it('says that a Prometheus elsewhere cannot scrape it', async () => {
    const monitoring = { serviceMonitors: true }
    expect((await renderLoki({ monitoring })).warnings).toEqual([expect.stringMatching(/allowFrom: .*Prometheus/)])
    expect((await renderLoki({ monitoring, networkPolicies: { allowFrom: [SHOP] } })).warnings).toEqual([])
  })
})

it.each([
  [PASSTHROUGH, {}, 'spec.tenants.mode: without TLS'],
  [GATEWAY_ON, { lokiStackGateway: false }, 'spec.tenants: nothing authenticates'],
])('tenants that authenticate nobody refuse a new stack, and warn an old one (L17, %#)', async (spec, gates, text) => {
  expect(await refusal(spec, { gates })).toContain(`InvalidTenantsConfiguration ${text}`)
  const old = await reconcileLoki(spec, { gates, ...INHERITED })
  expect([old.blocking, old.warnings[0]]).toEqual([[], expect.stringContaining(text)])
})

describe('mutualTLS', () => {
  it('gives one stack what the three gates give all', async () => {
    const gates = { httpEncryption: true, grpcEncryption: true, builtInCertManagement: { enabled: true } }
    const { children } = await renderLoki(RULES_ON, { gates })
    expect((await renderLoki({ ...RULES_ON, ...MUTUAL_TLS })).children).toEqual(children)
  })

  it("keeps a closed stack's policy until its last pod without TLS has gone", async () => {
    const podOf = ({ pod }) => manifest('v1', 'Pod', 'orchard-ingester-0', pod('ingester'))
    const policiesWith = async (pod) => (await renderLoki(MUTUAL_TLS, { others: [pod] })).names('NetworkPolicy')
    expect(await policiesWith(podOf(await renderLoki()))).toEqual(['orchard-loki-allow-namespace'])
    expect(await policiesWith(podOf(await renderLoki(MUTUAL_TLS)))).toEqual([])
  })

  it("issues the gateway's certificate too, and makes passthrough authenticate", async () => {
    const tenants = { mode: 'passthrough', passthrough: { ca: { configMapName: 'clients', key: 'ca' } } }
    const others = [configMap('clients', { ca: 'pem' })]
    const stack = await reconcileLoki({ ...MUTUAL_TLS, tenants }, { others })
    const served = new X509Certificate(stack.secretData('orchard-gateway-http')['tls.crt'])
    const ca = new X509Certificate(stack.child('ConfigMap', 'orchard-ca-bundle').data['service-ca.crt'])
    expect(served.checkHost('orchard-gateway-http.farm.svc.cluster.local')).toBeDefined()
    expect(served.verify(ca.publicKey)).toBe(true)
    expect(stack.volumeAt('gateway', '/var/run/ca/server').projected.sources[0].configMap.name).toBe(
      'orchard-ca-bundle',
    )
    expect(stack.container('gateway').args).toContain('-tls-client-auth=RequireAndVerifyClientCert')
    expect(stack.warnings).toEqual([])
  })

  it("leaves the gateway's certificate to OpenShift where that issues it", async () => {
    const gates = { openshift: { servingCertsService: true } }
    const { names } = await renderLoki({ ...MUTUAL_TLS, tenants: {} }, { gates, others: [CLUSTER_DNS] })
    expect(names('Secret')).toContain('orchard-gateway-client-http')
    expect(names('Secret')).not.toContain('orchard-gateway-http')
  })

  it.each([true, false])("set to %s changes nothing under gates with the user's own certificates", async (enabled) => {
    const gates = { httpEncryption: true, grpcEncryption: true }
    const { children, warnings } = await renderLoki({ mutualTLS: { enabled } }, { gates })
    expect(children).toEqual((await renderLoki({}, { gates })).children)
    expect(warnings).toEqual(enabled ? [] : [expect.stringMatching(/^spec.mutualTLS.enabled: has no effect/)])
  })
})

it.each([
  [{ serviceMonitors: true }, false, [6, 0]],
  [{ alerts: true }, false, [6, 1]],
  [{ alerts: false }, true, [6, 0]],
  [{ serviceMonitors: false }, true, [0, 0]],
])('monitoring %j, with the gates %s, makes %j monitors and rules', async (monitoring, on, counts) => {
  const { all } = await renderLoki({ monitoring }, { gates: { serviceMonitors: on, lokiStackAlerts: on } })
  expect([all('ServiceMonitor').length, all('PrometheusRule').length]).toEqual(counts)
})
