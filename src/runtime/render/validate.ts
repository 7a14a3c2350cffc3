import type { KubeObject } from '../../kube/objects.ts'
import { parseResource, type Resource } from '../api/kind.ts'
import { withoutRuntimeKeys } from '../apply/metadata.ts'
import type { Controller } from '../controller/controller.ts'
import { type Finding, type Findings, InvalidInput, type Problem } from '../controller/problems.ts'
import { warnInto } from './world.ts'

/**
 * Parses a stored resource and applies the controller's defaults.
 *
 * @example const { spec } = readResource(greetings, live)
 */
export function readResource<T extends Resource>(controller: Controller<T>, stored: KubeObject): T {
  const resource = parseResource(controller.for, { ...stored, metadata: withoutRuntimeKeys(stored.metadata) })
  return controller.defaults ? { ...resource, spec: controller.defaults(resource) } : resource
}

/**
 * Throws one InvalidInput for all that the controller rejects, and adds the rest to `warnings`.
 *
 * @example validateResource(greetings, readResource(greetings, child))
 */
export function validateResource<T extends Resource>(
  controller: Controller<T>,
  resource: T,
  { now = new Date(), previous, warnings = [] }: { now?: Date; previous?: T; warnings?: Problem[] } = {},
): void {
  const mistakes: Finding[] = []
  const reject: Findings['reject'] = (path, message, reason) => void mistakes.push({ path, message, reason })
  controller.validate?.(resource, { now, previous, reject, warn: warnInto(warnings) })
  if (mistakes.length > 0) throw new InvalidInput(mistakes[0]?.reason ?? 'InvalidSpec', mistakes)
}
