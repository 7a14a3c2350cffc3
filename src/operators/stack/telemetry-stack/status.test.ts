import { expect, it } from 'vitest'
import { telemetryController, telemetryStack } from '../../../../test/support/telemetry.ts'
import { resultOf } from '../../../runtime/controller/result.ts'
import { childProblems } from '../../../runtime/health/children.ts'
import { renderResource } from '../../../runtime/render/render.ts'
import { readResource } from '../../../runtime/render/validate.ts'
import { hookContext } from '../../../runtime/render/world.ts'

const condition = (type, status, reason) => ({ type, status, reason, message: 'why', observedGeneration: 1 })
const READY = { conditions: [condition('Ready', 'True', 'Reconciled')], adminUrl: 'http://service' }
const stalled = (reason, name) => ({
  conditions: [condition('Ready', 'False', reason), condition('Stalled', 'True', reason)],
  problems: [{ severity: 'stalled', reason, message: 'why', subject: { kind: 'GrafanaFolder', name } }],
})

/** The status of a stack whose children are all ready, but for those of the kinds in `statuses`. */
async function statusWith(statuses, spec) {
  const controller = telemetryController()
  const stack = readResource(controller, telemetryStack(spec, { namespace: 'obs' }))
  const world = { source: 'files', unavailable: () => undefined, list: async () => [], get: async () => undefined }
  world.current = world.get
  const plan = await renderResource(controller, stack, world, [])
  const children = plan.children.map(({ object }) => ({
    ...object,
    metadata: { ...object.metadata, generation: 1 },
    status: statuses[object.kind] ?? READY,
  }))
  const reported = []
  const context = hookContext(controller, stack, { ...world, children }, reported)
  await controller.sync(stack, context)
  const evidence = { lookup: () => world.list }
  const unhealthy = await childProblems(stack, children, reported, {
    controller,
    evidence,
    clock: { now: () => world.now },
  })
  return controller.status(stack, resultOf(reported, unhealthy, children), context)
}

it.each([
  ['PartsReady', {}],
  ['PartsReady', { Grafana: { conditions: [condition('Suspended', 'True', 'Suspended')] } }],
  ['InProgress', { LokiStack: { conditions: [{ ...READY.conditions[0], observedGeneration: 0 }] } }],
  ['InProgress', { GrafanaDashboard: stalled('NotFound', 'shop-folder') }],
  ['PartFailed', { GrafanaDashboard: stalled('NotFound', 'theirs') }],
  ['PartFailed', { LokiStack: { observedGeneration: -1 }, GrafanaDashboard: stalled('ApplyFailed', 'shop-folder') }],
])('is %s with %j', async (reason, statuses) => {
  expect((await statusWith(statuses)).conditions.Ready).toMatchObject({ reason })
})

it.each([
  ['https://logs.test/', 'https://logs.test/'],
  ['%(protocol)s://%(domain)s/', 'http://service'],
])('takes the root_url %s for %s', async (root_url, url) => {
  const { grafana } = await statusWith({}, { grafana: { spec: { config: { server: { root_url } } } } })
  expect(grafana).toEqual({ url, adminSecret: 'shop-grafana-admin-credentials' })
})
