import { renderOffline, withDescendants } from '../inspect/offline.ts'
import type { KubeObject } from '../kube/objects.ts'
import { InvalidInput } from '../runtime/controller/problems.ts'
import { controllerOf, controllersOf, type OperatorUnderTest, placed } from './operators.ts'

/** What `renderChildren` takes beside the resource. */
export interface RenderOptions extends OperatorUnderTest {
  /** All that `render` can read. */
  inputs?: KubeObject[]
  /** Default: the present. */
  now?: Date
}

/**
 * A resource's children, as the `render` command gives them, with no cluster. The default namespace is `default`.
 *
 * @throws InvalidInput that names every mistake
 * @example
 * const resource = { apiVersion: 'example.com/v1', kind: 'Greeting', metadata: { name: 'hi' }, spec: {} }
 * const children = await renderChildren(resource, { operators: [greeter] })
 */
export async function renderChildren<T extends KubeObject>(given: T, options: RenderOptions): Promise<KubeObject[]> {
  const controllers = controllersOf(options)
  const controller = controllerOf(given, controllers)
  const resource = placed(given, controllers)
  const inputs = (options.inputs ?? []).map((input) => placed(input, controllers))
  const own = await renderOffline(controller, resource, inputs, options.now)
  const { children, mistakes } = await withDescendants(resource, own, controllers, inputs)
  if (mistakes.length > 0) throw new InvalidInput(mistakes[0]?.reason ?? 'InvalidSpec', mistakes)
  return children
}
