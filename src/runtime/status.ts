import { plain } from '../kube/json.ts'
import { type StatedCondition, stampConditions } from './api/conditions.ts'
import type { CommonStatus, Resource } from './api/kind.ts'
import type { Controller, Outcome } from './controller.ts'
import type { Notice } from './events.ts'
import { formatProblem, InvalidInput } from './problems.ts'

export const WARNING_CONDITION = 'Warning'

function reasonOf(error: Error): string {
  return error instanceof InvalidInput ? error.reason : 'ReconcileError'
}

/** True once the children are as rendered. It says nothing about their pods. */
export function readyCondition({ error }: Outcome): StatedCondition {
  return error
    ? { type: 'Ready', status: 'False', reason: reasonOf(error), message: error.message }
    : { type: 'Ready', status: 'True', reason: 'Reconciled', message: 'Successfully reconciled' }
}

/**
 * The whole status after a pass.
 *
 * @param resource undefined if the spec could not be parsed, in which case the controller's own fields stay as they were
 */
export function nextStatus(
  controller: Controller,
  stored: Resource,
  resource: Resource | undefined,
  outcome: Outcome,
  now: Date,
): CommonStatus {
  const { generation } = stored.metadata
  const previous = stored.status?.conditions ?? []
  const stated = [...(controller.conditions?.(outcome) ?? [readyCondition(outcome)])]
  if (outcome.warnings.length > 0) {
    const message = [...new Set(outcome.warnings.map(formatProblem))].join('\n')
    stated.push({ type: WARNING_CONDITION, status: 'True', reason: 'NeedsAttention', message })
  }
  const foreign = previous.filter(
    ({ type }) => type !== WARNING_CONDITION && !stated.some((condition) => condition.type === type),
  )
  return plain({
    ...(resource ? controller.status?.(resource, outcome) : stored.status),
    observedGeneration: generation,
    conditions: [...stampConditions(stated, previous, generation, now), ...foreign],
  })
}

/** Events for what the stored status does not say yet. Going by the status keeps a restart from repeating them. */
export function newsOf({ error, warnings }: Outcome, previous: CommonStatus | undefined): Notice[] {
  const notices: Notice[] = [
    ...(error ? [{ type: 'Warning' as const, reason: reasonOf(error), message: error.message }] : []),
    ...warnings.map((warning) => ({
      type: 'Warning' as const,
      reason: 'NeedsAttention',
      message: formatProblem(warning),
    })),
  ]
  return notices.filter(
    ({ message }) => !previous?.conditions?.some((condition) => condition.message.includes(message)),
  )
}
