import type { Controller } from '../runtime/controller/controller.ts'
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
