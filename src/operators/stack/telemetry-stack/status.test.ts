import { expect, it } from 'vitest'
import { telemetryController, telemetryStack } from '../../../../test/support/telemetry.ts'
import { readResource, renderResource } from '../../../runtime/render.ts'

const READY = { type: 'Ready', status: 'True', reason: 'Reconciled', message: '', observedGeneration: 1 }
const refused = (reason, message) => [{ ...READY, status: 'False', reason, message }]

/** The status of a stack whose children are all ready, but for those of the kinds in `conditions`. */
async function statusWith(conditions, spec) {
  const controller = telemetryController()
  const stack = readResource(controller, telemetryStack(spec, { namespace: 'obs' }))
  const plan = await renderResource(controller, stack, { purpose: 'offline', obstacle: () => undefined }, [])
  const children = plan.children.map(({ object }) => ({
    ...object,
    metadata: { ...object.metadata, generation: 1 },
    status: { conditions: conditions[object.kind] ?? [READY], adminUrl: 'http://service' },
  }))
  return controller.status(stack, { children, warnings: [] }, { list: async () => [] })
}

it.each([
  ['PartsReady', {}],
  ['PartsReady', { Grafana: [{ ...READY, type: 'Suspended' }] }],
  ['InProgress', { LokiStack: [{ ...READY, observedGeneration: 0 }] }],
  ['InProgress', { GrafanaDashboard: refused('NotFound', 'there is no GrafanaFolder named shop-folder') }],
  ['PartFailed', { GrafanaDashboard: refused('NotFound', 'there is no GrafanaFolder named theirs') }],
  ['PartFailed', { LokiStack: [], GrafanaDashboard: refused('ApplyFailed', 'shop-folder is gone') }],
])('is %s with %j', async (reason, conditions) => {
  expect((await statusWith(conditions)).conditions).toMatchObject([{ reason }])
})

it.each([
  ['https://logs.test/', 'https://logs.test/'],
  ['%(protocol)s://%(domain)s/', 'http://service'],
])('takes the root_url %s for %s', async (root_url, url) => {
  const { grafana } = await statusWith({}, { grafana: { spec: { config: { server: { root_url } } } } })
  expect(grafana).toEqual({ url, adminSecret: 'shop-grafana-admin-credentials' })
})
