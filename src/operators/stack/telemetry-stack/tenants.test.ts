import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import {
  descendants,
  renderTelemetry,
  telemetryController,
  telemetryStack,
  tenant,
} from '../../../../test/support/telemetry.ts'
import { matchesSelector } from '../../../kube/selectors.ts'
import { editWarnings } from '../../../runtime/render/edit-warnings.ts'
import { readResource } from '../../../runtime/render/validate.ts'
import { mayQuery } from '../../loki/stack/ruler/selection.ts'
import { MAX_TENANTS } from '../api/tenants.ts'
import { tenantRouting } from './parts/routing.ts'

const ON = { enabled: true }
const TENANTS = [tenant('pears', { retentionDays: 30, ingestionRate: 10, grafana: ON }), tenant('plums')]

it('routes a namespace to the first tenant whose selector matches it, and lets its rules query no other', async () => {
  const [key, value] = [fc.constantFrom('a', 'x.io/b'), fc.constantFrom('', 'p', 'q')]
  const labels = fc.dictionary(key, value, { noNullPrototype: true })
  const requirement = fc.oneof(
    fc.record({
      key,
      operator: fc.constantFrom('In', 'NotIn'),
      values: fc.array(value, { minLength: 1, maxLength: 2 }),
    }),
    fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  )
  const selector = fc.record(
    { matchLabels: labels, matchExpressions: fc.array(requirement, { maxLength: 2 }) },
    { requiredKeys: [] },
  )
  const property = async (selectors, own) => {
    const tenants = selectors.map((namespaceSelector, index) => ({ name: `t${index}`, namespaceSelector }))
    const expected = tenants.find(({ namespaceSelector }) => matchesSelector(namespaceSelector, own))?.name
    const routing = tenantRouting(telemetryStack({ tenants }), { id: 'rest', exporterFor: (name) => ({ name }) })
    const tenantOf = (found) => {
      const attributes = Object.fromEntries(routing.labels.map(({ key, tag_name }) => [tag_name, found[key]]))
      // These conditions read as JavaScript once three words are replaced.
      const holds = ({ condition }) =>
        Function(
          'resource',
          'nil',
          `return ${condition.replaceAll(' and ', ' && ').replaceAll(' or ', ' || ')}`,
        )({ attributes })
      const [pipeline] = routing.connectors[routing.entrance].table.find(holds).pipelines
      return routing.exporters[routing.pipelines[pipeline].exporters[0]].name
    }
    expect([tenantOf({ ...own, 'kubernetes.io/metadata.name': 'n' }), tenantOf({})]).toEqual([
      expected ?? 'application',
      'application',
    ])

    const loki = (await renderTelemetry({ tenants, grafana: { enabled: false } })).child('LokiStack')
    const context = { get: async () => ({ metadata: { labels: own } }) }
    for (const name of [...tenants.map(({ name }) => name), 'application'])
      expect(await mayQuery(loki, { namespace: 'n', tenant: name }, context)).toBe(name === expected)
  }
  await fc.assert(fc.asyncProperty(fc.array(selector, { minLength: 1, maxLength: 3 }), labels, property), {
    numRuns: 60,
  })
})

it("gives a tenant its limits, a credential for its own URL, and a Grafana with no datasource but that one's", async () => {
  const { child, children, mistakes, warnings } = await renderTelemetry({ tenants: TENANTS })
  expect([mistakes, warnings]).toEqual([[], []])
  const { limits, tenants: gateway } = child('LokiStack').spec
  expect(limits.tenants.pears).toEqual({
    retention: { days: 30 },
    ingestion: { ingestionRate: 10, ingestionBurstSize: 20 },
  })
  expect(gateway.authorization.roles.map(({ tenants, permissions }) => [...tenants, ...permissions])).toEqual([
    ['pears', 'read'],
    ['plums', 'read'],
  ])
  expect(gateway.disableIngress).toBe(true)

  const sourcesOf = (name) =>
    children
      .filter(
        ({ kind, spec }) =>
          kind === 'GrafanaDatasource' &&
          matchesSelector(spec.instanceSelector, child('Grafana', name).metadata.labels),
      )
      .map(({ spec: { datasource, valuesFrom } }) => [
        datasource.url,
        datasource.secureJsonData.httpHeaderValue1,
        valuesFrom[2].valueFrom.secretKeyRef.name,
      ])
  expect(sourcesOf('shop-pears-grafana')).toEqual([
    ['https://shop-loki-gateway-http.obs.svc:8080/api/logs/v1/pears', undefined, 'shop-tenant-pears'],
  ])
  expect(sourcesOf('shop-grafana')).toEqual([
    ['https://shop-loki-query-frontend-http.obs.svc:3100', 'application|pears|plums', 'shop-loki-gateway-client-http'],
  ])
})

it("restarts none of Loki's own pods for a first tenant, or for one more", async () => {
  const podsWith = async (tenants) => {
    const find = await descendants({ tenants })
    const own = [...find('Deployment'), ...find('StatefulSet')].filter(({ metadata }) =>
      /^shop-loki-(?!gateway)/.test(metadata.name),
    )
    return own.map(({ spec }) => spec.template)
  }
  const none = await podsWith(undefined)
  expect(none).toHaveLength(6)
  expect([await podsWith(TENANTS.slice(1)), await podsWith(TENANTS)]).toEqual([none, none])
})

it("keeps a removed tenant's retention, and its logs in the stack's Grafana", async () => {
  const after = async (before, tenants) => renderTelemetry({ retentionDays: 7, tenants }, { others: before?.children })
  const removed = await after(await after(await after(undefined, TENANTS), []), [])
  expect(removed.child('LokiStack').spec.limits.tenants.pears).toEqual({ retention: { days: 30 } })
  expect(removed.child('GrafanaDatasource').spec.datasource.secureJsonData.httpHeaderValue1).toBe(
    'application|pears|plums',
  )
  expect(removed.child('Secret')).toBeUndefined()

  const controller = telemetryController()
  const stackWith = (tenants) =>
    readResource(controller, telemetryStack({ retentionDays: 7, tenants }, { namespace: 'obs' }))
  expect(editWarnings(controller, stackWith([]), stackWith(TENANTS))).toEqual([])
  expect(
    editWarnings(controller, stackWith([tenant('pears', { retentionDays: 9 })]), stackWith(TENANTS)),
  ).toMatchObject([
    {
      path: ['spec', 'tenants', 0, 'retentionDays'],
      message: expect.stringContaining('will delete the logs of the tenant pears'),
    },
  ])
})

it('has children that the API server can store with the most tenants', async () => {
  const tenants = Array.from({ length: MAX_TENANTS }, (_, index) => tenant(`team-${index}`.padEnd(40, 'x')))
  const { children, mistakes } = await renderTelemetry({ tenants, agent: ON, events: ON })
  expect(mistakes).toEqual([])
  // The server's record of who owns each field is about as large again.
  expect(Math.max(...children.map((child) => JSON.stringify(child).length))).toBeLessThan(400_000)
})

describe('refuses', () => {
  const collector = (config) => ({ tenants: TENANTS, collector: { spec: { config } } })
  const selecting = (namespaceSelector) => ({ tenants: [{ name: 'a', namespaceSelector }] })

  it.each([
    [{ tenants: [tenant('a'), tenant('a')] }, 'spec.tenants[1].name: a is listed twice'],
    [{ tenants: [tenant('a|b')] }, 'spec.tenants[0].name: must be'],
    [{ tenants: [tenant('keelson-probe')] }, "Keelson's own probe"],
    [{ tenants: [tenant('a'.repeat(40), { grafana: ON })] }, 'must be at most 39 characters'],
    [selecting({ matchLabels: { team: 'a" or true or "' } }), "is not a label's value"],
    [selecting({ matchExpressions: [{ key: '${env:X}', operator: 'Exists' }] }), "is not a label's key"],
    [selecting({ matchExpressions: [{ key: 'a', operator: 'In' }] }), 'a: In needs values'],
    [selecting({ matchExpressions: [{ key: 'a', operator: 'Is', values: ['b'] }] }), 'is not a selector operator'],
    [
      { tenants: [tenant('a', { grafana: { ...ON, spec: { verson: '1' } } })] },
      'spec.tenants[0].grafana.spec.verson: unknown',
    ],
    [{ tenants: TENANTS, loki: { spec: { mutualTLS: { enabled: false } } } }, "spec.tenants: need Loki's mutual TLS"],
    [
      { tenants: TENANTS, datasource: { spec: { instanceSelector: { matchLabels: null } } } },
      'spec.tenants[0].grafana: is selected',
    ],
    [{ tenants: TENANTS, datasource: { spec: { allowCrossNamespaceImport: true } } }, "would give every tenant's logs"],
    [collector({ service: { pipelines: { logs: { receivers: ['otlp'] } } } }), 'would let a sender choose its tenant'],
    [collector({ exporters: { 'otlp_http/loki': { sending_queue: { enabled: true } } } }), 'would mix the lines'],
  ])('%j', async (spec, message) => {
    expect((await renderTelemetry(spec)).mistakes).toContainEqual(expect.stringContaining(message))
  })
})
