import { expect, it } from 'vitest'
import { GATEWAY_ON, RULES_ON, reconcileLoki, renderLoki } from '../../../../test/support/render-loki.ts'
import { matchesSelector } from '../../../kube/selectors.ts'

it('has no monitors and no alerts without their gates', async () => {
  const { names, mistakes } = await renderLoki()
  expect([...names('ServiceMonitor'), ...names('PrometheusRule'), ...mistakes]).toEqual([])
})

it.each([
  [{}, 6],
  [{ ...RULES_ON, ...GATEWAY_ON }, 8],
  [{ tenants: { mode: 'openshift-logging' }, template: { patternIngester: {} } }, 8],
])('monitors each running component of %j at ports that its Service has', async (spec, count) => {
  const { all, child, components } = await renderLoki(spec, { gates: { serviceMonitors: true } })
  expect([all('ServiceMonitor').length, components.length]).toEqual([count, count])
  for (const component of components) {
    const { selector, endpoints, jobLabel } = child('ServiceMonitor', `orchard-${component}-monitor`).spec
    const service = child('Service', `orchard-${component}-http`)
    expect(jobLabel).toBe('loki.grafana.com/component')
    expect(matchesSelector(selector, service.metadata.labels)).toBe(true)
    expect(endpoints.map(({ port, scheme }) => `${scheme} ${port}`)).toEqual(
      service.spec.ports.filter(({ name }) => name !== 'public').map(({ name }) => `http ${name}`),
    )
  }
})

it("under httpEncryption, scrapes Loki with a client certificate, and the gateway with its account's token", async () => {
  const gates = { serviceMonitors: true, httpEncryption: true }
  const { child } = await renderLoki({ tenants: {} }, { gates })
  expect(child('ServiceMonitor', 'orchard-querier-monitor').spec.endpoints[0]).toMatchObject({
    scheme: 'https',
    tlsConfig: {
      serverName: 'orchard-querier-http.farm.svc.cluster.local',
      ca: { configMap: { name: 'orchard-ca-bundle', key: 'service-ca.crt' } },
      cert: { secret: { name: 'orchard-querier-http', key: 'tls.crt' } },
      keySecret: { name: 'orchard-querier-http', key: 'tls.key' },
    },
  })
  expect(child('ServiceMonitor', 'orchard-gateway-monitor').spec.endpoints[0]).toMatchObject({
    scheme: 'https',
    authorization: { credentials: { name: 'orchard-gateway-token', key: 'token' } },
    tlsConfig: { ca: { configMap: { name: 'orchard-gateway-ca-bundle' } } },
  })
})

it('runs without monitors where the cluster lacks their kind, and says so', async () => {
  const { names, warnings } = await reconcileLoki(
    { networkPolicies: { allowFrom: [] } },
    { gates: { serviceMonitors: true }, absentKinds: ['ServiceMonitor'] },
  )
  expect(names('ServiceMonitor')).toEqual([])
  expect(warnings).toEqual([expect.stringMatching(/orchard-querier-monitor.*left out/)])
})
