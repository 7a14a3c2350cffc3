import { describe, inNamespace, type KubeObject } from '../kube/objects.ts'
import { type Controller, controllerFor } from '../runtime/controller/controller.ts'
import type { Operator } from '../runtime/controller/operator.ts'

/** What a test runs. */
export interface OperatorUnderTest {
  operators: Operator[]
  /** By the names in the operators' `settings`. The others have their defaults. */
  settings?: Record<string, unknown>
}

export function controllersOf({ operators, settings = {} }: OperatorUnderTest): Controller[] {
  return operators.flatMap((operator) => operator.controllers(operator.settings.parse(settings)))
}

export function controllerOf(resource: KubeObject, controllers: Controller[]): Controller {
  const controller = controllerFor(resource, controllers)
  if (!controller) throw new Error(`none of the operators has a controller for ${describe(resource)}`)
  return controller
}

/** In the namespace `default`, if it needs one and names none. */
export function placed<T extends KubeObject>(object: T, controllers: Controller[]): T {
  return controllerFor(object, controllers)?.for.namespaced === false ? object : inNamespace(object, 'default')
}
