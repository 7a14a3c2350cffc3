import { describe, type KubeObject } from '../../kube/objects.ts'
import type { Resource } from '../../runtime/api/kind.ts'
import { ownerId } from '../../runtime/apply/metadata.ts'
import { type Controller, controllerFor } from '../../runtime/controller/controller.ts'
import { controllersOf, type OperatorUnderTest, placed } from '../operators.ts'
import { hostOperator } from '../sandbox.ts'
import { checkKills } from './kills.ts'
import { MortalOperator } from './mortal.ts'
import { checkConversions, checkPurity } from './offline.ts'

/** What `checkController` takes beside the objects. */
export interface CheckOptions extends OperatorUnderTest {
  /** How long one step may take. Default 120,000. */
  timeoutMs?: number
}

/**
 * Checks that `render` is pure, that conversions round-trip, and that an operator which is killed after each of its writes
 * ends with the same children and statuses. It starts a sandbox, and effects are really run.
 *
 * @param objects applied one after another and then deleted. After each, every resource has to become ready, so put inputs
 * first. A resource that comes twice is updated
 * @throws Error that names every fault
 *
 * @example await checkController([resource, { ...resource, spec: { to: 'you' } }], { operators: [greeter] })
 */
export async function checkController<T extends KubeObject>(objects: T[], options: CheckOptions): Promise<void> {
  const controllers = controllersOf(options)
  const all = objects.map((object) => placed(object, controllers))
  const now = new Date()
  const faults: string[] = []
  if (!all.some((object) => controllerFor(object, controllers))) throw new Error('none of the objects has a controller')
  for (const [index, object] of all.entries()) {
    const controller = controllerFor(object, controllers)
    if (!controller) continue
    faults.push(...(await checkPurity(controller, object, all.slice(0, index), now)))
    faults.push(...checkConversions(controller, object as KubeObject as Resource))
  }
  // An impure render would never settle.
  if (faults.length === 0) faults.push(...(await inSandbox(all, now, options)))
  if (faults.length > 0) throw new Error(faults.join('\n'))
}

async function inSandbox(objects: KubeObject[], now: Date, options: CheckOptions): Promise<string[]> {
  const chance: Chance = { now, values: new Map(), generatedFor: new Set() }
  const repeatable = (): Controller[] => controllersOf(options).map((controller) => withFixedChance(controller, chance))
  const operator = new MortalOperator(repeatable)
  const controllers = controllersOf(options)
  const { sandbox, admin } = await hostOperator(controllers, operator, options)
  return checkKills(objects, {
    sandbox,
    admin,
    operator,
    controllers,
    generatedFor: chance.generatedFor,
    timeoutMs: options.timeoutMs ?? 120_000,
  }).finally(sandbox.stop)
}

interface Chance {
  now: Date
  values: Map<string, unknown>
  generatedFor: Set<string>
}

/** Both runs get the same time and the same keys, or no two would be alike. */
function withFixedChance(controller: Controller, { now, values, generatedFor }: Chance): Controller {
  const render: Controller['render'] = (resource, context) => {
    const generate = <V>(make: () => V | Promise<V>, placeholder: V): Promise<V> =>
      context.generate(async () => {
        const key = `${ownerId(resource)} ${make}`
        if (!values.has(key)) values.set(key, await make())
        generatedFor.add(describe(resource))
        return values.get(key) as V
      }, placeholder)
    return controller.render?.(resource, { ...context, now, wakeAt() {}, generate }) ?? []
  }
  return { ...controller, render }
}
