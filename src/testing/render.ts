import { renderOffline, withDescendants } from '../inspect/offline.ts'
import { describe, inNamespace, type KubeObject } from '../kube/objects.ts'
import { controllerFor } from '../runtime/controller/controller.ts'
import { InvalidInput } from '../runtime/controller/problems.ts'
import { controllersOf, type OperatorUnderTest } from './operators.ts'

/** What `renderChildren` takes beside the resource. */
export interface RenderOptions extends OperatorUnderTest {
  /** All that `render` can read. */
  inputs?: KubeObject[]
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
  const controller = controllerFor(given as KubeObject, controllers)
  if (!controller) throw new Error(`none of the operators has a controller for ${describe(given)}`)
  const resource = inNamespace(given, 'default')
  const inputs = (options.inputs ?? []).map((input) => inNamespace(input, 'default'))
  const own = await renderOffline(controller, resource, inputs)
  const { children, mistakes } = await withDescendants(resource, own, controllers, inputs)
  if (mistakes.length > 0) throw new InvalidInput(mistakes[0]?.reason ?? 'InvalidSpec', mistakes)
  return children
}
