import { renderOffline, withDescendants } from '../../src/inspect/offline.ts'
import { OPERATORS } from '../../src/operators/index.ts'
import { controllerFor, hasWebhooks } from '../../src/runtime/controller/controller.ts'
import { ProblemError } from '../../src/runtime/controller/problems.ts'
import { readResource } from '../../src/runtime/render/validate.ts'
import { hookContext } from '../../src/runtime/render/world.ts'
import { admissionRoutes } from '../../src/runtime/webhooks/admission.ts'
import { diceFor } from '../faults/dice.ts'
import { bucket } from '../support/stacks.ts'
import { generateResource } from './resources.ts'

const CONTROLLERS = OPERATORS.flatMap((operator) => operator.controllers(operator.settings.parse({})))
const OTHERS = [{ ...bucket(), metadata: { name: 'bucket', namespace: 'shop' } }]

/** Resolves to the `resource`, whether it was `accepted`, and the `fault` if something other than a refusal went wrong. */
export async function tryGenerated(seed, index) {
  const resource = generateResource(diceFor(seed, 'fuzz', index))
  try {
    return { resource, accepted: await carryOut(resource) }
  } catch (fault) {
    return { resource, fault }
  }
}

async function carryOut(object) {
  const controller = controllerFor(object, CONTROLLERS)
  if (hasWebhooks(controller)) await mutate(controller, object)
  const rendered = await renderOffline(controller, object, OTHERS)
  const { mistakes } = await withDescendants(object, rendered, CONTROLLERS, OTHERS)
  return mistakes.length === 0 && (await declares(controller, readResource(controller, object)))
}

/** The validating webhook runs what `renderOffline` does. This one also applies the defaults, and makes a patch of them. */
async function mutate(controller, object) {
  const [[, route]] = admissionRoutes(controller, {})
  const { status } = await route.answer({ object, oldObject: null, userInfo: {} })
  if (status?.code === 500) throw new Error(`admission failed: ${status.message}`)
}

/** Grafana's content is worked out in `sync`. Here it finds no instance, and no effect ever runs. */
async function declares(controller, resource) {
  if (!resource.apiVersion.includes('integreatly.org/') || resource.kind === 'Grafana') return true
  const world = { now: new Date(), children: [], get: async () => undefined, list: async () => [] }
  const context = { ...hookContext(controller, resource, world, []), wakeAt() {}, effect: () => ({ state: 'pending' }) }
  try {
    await controller.sync?.(resource, context)
    return true
  } catch (error) {
    if (error instanceof ProblemError) return false
    throw error
  }
}
