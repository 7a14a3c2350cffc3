import type { Resource } from '../api/kind.ts'
import type { Controller } from '../controller/controller.ts'
import { formatProblem, ifValid, type Problem } from '../controller/problems.ts'
import { validateResource } from './validate.ts'

/**
 * The warnings that `validate` gives of an edit and not of the resource as such. No reconcile repeats them.
 *
 * @example const warnings = editWarnings(greetings, readResource(greetings, child), readResource(greetings, live))
 */
export function editWarnings<T extends Resource>(controller: Controller<T>, resource: T, previous: T): Problem[] {
  const warningsAfter = (earlier?: T): Problem[] => {
    const warnings: Problem[] = []
    ifValid(() => validateResource(controller, resource, { previous: earlier, warnings }))
    return warnings
  }
  const lasting = new Set(warningsAfter().map(formatProblem))
  return warningsAfter(previous).filter((warning) => !lasting.has(formatProblem(warning)))
}
