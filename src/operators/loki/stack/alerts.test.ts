import { expect, it } from 'vitest'
import { configMap, lokiController, lokiStack, PASSTHROUGH, renderLoki } from '../../../../test/support/render-loki.ts'

async function expressions(spec = {}) {
  const others = [configMap('clients', { ca: 'a' })]
  const gates = { serviceMonitors: true, lokiStackAlerts: true, httpEncryption: true }
  const [{ rules }] = (await renderLoki(spec, { gates, others })).child('PrometheusRule', 'orchard-prometheus-rule')
    .spec.groups
  return Object.fromEntries(rules.map(({ alert, expr }) => [alert, expr]))
}

/** Each as its name, the labels beside the stack's own, and its value. */
function scrape(resource) {
  return lokiController('LokiStack').gauges.flatMap(({ name, labelNames, series }) =>
    series(resource).map(([labels, value]) => {
      const { stack_namespace, stack_name, size, ...own } = labels
      expect([stack_namespace, stack_name, size]).toEqual(['farm', 'orchard', '1x.pico'])
      expect(Object.keys(labels)).toEqual(labelNames)
      return `${name}{${Object.values(own)}} ${value}`
    }),
  )
}

it("confines every series in every alert to the stack's own", async () => {
  const selectors = Object.values(await expressions({ tenants: {} })).flatMap((expr) => expr.match(/{.*?}/g))
  expect(selectors.length).toBeGreaterThan(15)
  for (const selector of selectors)
    expect(selector).toMatch(/namespace="farm",(service=~?"orchard-|stack_name="orchard")/)
})

it('alerts on a component with no pod at all, and for as long as a write-ahead log stays full', async () => {
  const { LokiComponentDown, LokiWriteAheadLogFull } = await expressions()
  expect(LokiComponentDown).toContain('or absent(up{namespace="farm",service="orchard-ingester-http"})')
  expect(LokiWriteAheadLogFull).toMatch(/loki_ingester_wal_disk_usage_percent.* >= 0.9/)
})

it.each([
  [{}, undefined],
  [{ tenants: {} }, expect.stringContaining('(http_requests_total{')],
  [
    { tenants: { mode: 'passthrough', passthrough: { ca: { configMapName: 'clients', key: 'ca' } } } },
    expect.stringContaining('(lokistack_gateway_requests_total{'),
  ],
])('watches the gateway of %j by the metrics of its program', async (spec, expr) => {
  expect((await expressions(spec)).LokiGatewayRequestsFailing).toEqual(expr)
})

it("exports the Go operator's metrics", () => {
  const conditions = [
    { type: 'Ready', status: 'False', reason: 'PendingComponents' },
    { type: 'Warning', status: 'True', reason: 'StorageNeedsSchemaUpdate' },
  ]
  const status = { conditions, storage: { credentialMode: 'token', schemas: [{ version: 'v11' }, { version: 'v12' }] } }
  expect(scrape(lokiStack({ ...PASSTHROUGH, template: { querier: { replicas: 5 } } }, { status }))).toEqual(
    expect.arrayContaining([
      'lokistack_info{s3,token,v12,passthrough} 1',
      'lokistack_status_condition{Ready,PendingComponents,true} 0',
      'lokistack_status_condition{Ready,PendingComponents,false} 1',
      'lokistack_status_condition{Warning,StorageNeedsSchemaUpdate,true} 1',
      'lokistack_status_condition{Degraded,,true} 0',
      'lokistack_status_condition{Degraded,,false} 1',
      'lokistack_component_replicas{querier} 5',
      'lokistack_component_replicas{ingester} 3',
      'lokistack_component_replicas{query-frontend} 2',
      `lokistack_global_ingestion_rate_limit_bytes{} ${4 * 2 ** 20}`,
    ]),
  )
})

it('counts a stack with no status as not ready, unless it is unmanaged', () => {
  expect(scrape(lokiStack())).toContain('lokistack_status_condition{Ready,,false} 1')
  expect(scrape(lokiStack({ managementState: 'Unmanaged' })).join()).not.toContain('Ready')
})
