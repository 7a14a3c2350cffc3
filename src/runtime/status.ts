import type { JsonPatchOperation } from '../kube/client.ts'
import { plain, sameJson } from '../kube/json.ts'
import { type StatedCondition, stampConditions } from './api/conditions.ts'
import type { CommonStatus, Resource, StatedStatus } from './api/kind.ts'
import type { Outcome } from './context.ts'
import type { Controller } from './controller.ts'
import type { Notice } from './events.ts'
import { formatProblem, InvalidInput, type Problem } from './problems.ts'

const WARNING_CONDITION = 'Warning'
export const RECONCILE_ERROR = 'ReconcileError'

/**
 * An InvalidInput's own reason, and `ReconcileError` for any other error.
 *
 * @example const reason = outcome.error ? reasonOf(outcome.error) : 'Done'
 */
export function reasonOf(error: Error): string {
  return error instanceof InvalidInput ? error.reason : RECONCILE_ERROR
}

/**
 * True once the children are as rendered. It says nothing about their pods.
 *
 * @example const conditions = [{ ...readyCondition(outcome), type: 'Synchronized' }]
 */
export function readyCondition({ error }: Outcome): StatedCondition {
  return error
    ? { type: 'Ready', status: 'False', reason: reasonOf(error), message: error.message }
    : { type: 'Ready', status: 'True', reason: 'Reconciled', message: 'Successfully reconciled' }
}

/**
 * The whole status after a pass.
 *
 * @param stated what the controller's `status` gave, or the stored fields if it could not be asked
 */
export function nextStatus(
  controller: Controller,
  stored: Resource,
  stated: StatedStatus<Resource>,
  outcome: Outcome,
  now: Date,
): CommonStatus {
  const { generation } = stored.metadata
  const previous = stored.status?.conditions ?? []
  const own = stated.conditions ?? controller.conditions?.(outcome, previous) ?? [readyCondition(outcome)]
  // Whatever a controller calls its conditions, a failure has to show where `status` and `kubectl wait` look.
  const isUntold = outcome.error && !own.some(({ type }) => type === 'Ready')
  const conditions = [...own, ...(isUntold ? [readyCondition(outcome)] : []), ...warningConditions(outcome.warnings)]
  const ours = ['Ready', WARNING_CONDITION, ...(controller.conditionTypes ?? []), ...conditions.map(({ type }) => type)]
  const foreign = previous.filter(({ type }) => !ours.includes(type))
  return plain({
    ...stated,
    observedGeneration: generation,
    conditions: [...stampConditions(conditions, previous, generation, now), ...foreign],
  })
}

/** Replaces only the fields that differ, so that it cannot undo what an effect has just stored in another. */
export function statusPatch(previous: object, next: object): JsonPatchOperation[] {
  const [before, after] = [new Map(Object.entries(previous)), new Map(Object.entries(next))]
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((field) => !sameJson(before.get(field), after.get(field)))
    .map((field) => ({ op: after.has(field) ? 'add' : 'remove', path: `/status/${field}`, value: after.get(field) }))
}

/** Whether a change is not worth a write of its own. Every condition repeats `observedGeneration`. */
export function isFutile({ path }: JsonPatchOperation, previous: object, droppedFields: Set<string>): boolean {
  const field = path.slice('/status/'.length)
  return field === 'observedGeneration' || (droppedFields.has(field) && !(field in previous))
}

/**
 * The warnings in a resource's status.
 *
 * @example const inherited = context.existing(Greeting).flatMap(warningsOf)
 */
export function warningsOf({ status }: Resource): string[] {
  return (status?.conditions ?? [])
    .filter((condition) => condition.type === WARNING_CONDITION && condition.status === 'True')
    .flatMap(({ message }) => message.split('\n'))
}

function warningReason({ reason = 'NeedsAttention' }: Problem): string {
  return reason
}

function warningConditions(warnings: Problem[]): StatedCondition[] {
  return [...new Set(warnings.map(warningReason))].map((reason) => {
    const messages = warnings.filter((warning) => warningReason(warning) === reason).map(formatProblem)
    return { type: WARNING_CONDITION, status: 'True', reason, message: [...new Set(messages)].join('\n') }
  })
}

/** Events for what the stored status does not say yet. Going by the status keeps a restart from repeating them. */
export function newsOf(
  { error, warnings }: Pick<Outcome, 'error' | 'warnings'>,
  previous: CommonStatus | undefined,
  failureEvent?: string,
): Notice[] {
  const notices: Notice[] = [
    ...(error ? [{ type: 'Warning' as const, reason: failureEvent ?? reasonOf(error), message: error.message }] : []),
    ...warnings.map((warning) => ({
      type: 'Warning' as const,
      reason: warningReason(warning),
      message: formatProblem(warning),
    })),
  ]
  return notices.filter(
    ({ message }) => !previous?.conditions?.some((condition) => condition.message.includes(message)),
  )
}
