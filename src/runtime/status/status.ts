import type { JsonPatchOperation } from '../../kube/client.ts'
import { formatPath, plain, sameJson } from '../../kube/json.ts'
import { type StatedCondition, type StoredProblem, stampConditions, truncate } from '../api/conditions.ts'
import type { CommonStatus, Resource, StatedStatus } from '../api/kind.ts'
import { formatProblem, isWarning, type Problem } from '../controller/problems.ts'
import { explaining, type Result } from '../controller/result.ts'
import { STATE_CONDITIONS, WARNING_CONDITION } from '../health/verdict.ts'

const MAX_PROBLEMS = 10
const MAX_PROBLEM_BYTES = 2048

type Typed = StatedCondition & { type: string }

/**
 * The whole status after a reconcile.
 *
 * @param stated what the controller's `status` gave
 */
export function nextStatus(stored: Resource, stated: StatedStatus<Resource>, result: Result, now: Date): CommonStatus {
  const { generation } = stored.metadata
  const previous = stored.status?.conditions ?? []
  const { conditions: given, eventReason: _, ...fields } = stated
  // A hook that spreads the stored status brings the stored list along.
  const own = Array.isArray(given) ? {} : (given ?? {})
  const conditions = [...conditionsOf(result, own), ...warningConditions(result.problems.filter(isWarning))]
  const ours = ['Ready', WARNING_CONDITION, ...Object.values(STATE_CONDITIONS), ...Object.keys(own)]
  const problems = result.state === 'suspended' ? [] : explaining(result.problems).slice(0, MAX_PROBLEMS)
  return plain({
    ...fields,
    observedGeneration: generation,
    conditions: [
      ...stampConditions(conditions, previous, generation, now),
      ...previous.filter(({ type }) => !ours.includes(type)),
    ],
    problems: problems.length > 0 ? problems.map(toStored) : undefined,
  })
}

/** `Ready` is first unless the hook places it. As kstatus expects, the condition for a state is there only while it is true. */
function conditionsOf(
  { state, ready, problems }: Result,
  own: NonNullable<StatedStatus<Resource>['conditions']>,
): Typed[] {
  const worded = own.Ready?.status === 'True' ? ready.status : (own.Ready?.status ?? ready.status)
  const suspension = problems.find(({ severity }) => severity === 'suspended')
  const all: typeof own = {
    ...('Ready' in own ? {} : { Ready: {} }),
    ...own,
    Ready: state === 'suspended' ? undefined : { ...own.Ready, status: state === 'current' ? 'True' : worded },
    ...(state !== 'current' && { [STATE_CONDITIONS[state]]: { status: 'True' } }),
    ...(suspension && { Suspended: { status: 'True', reason: suspension.reason, message: suspension.message } }),
  }
  return Object.entries(all).flatMap(([type, words]) => (words ? { type, ...ready, ...plain(words) } : []))
}

function warningConditions(warnings: Problem[]): Typed[] {
  return [...new Set(warnings.map(({ reason }) => reason))].map((reason) => {
    const lines = warnings.filter((warning) => warning.reason === reason).map(lineOf)
    return { type: WARNING_CONDITION, status: 'True', reason, message: [...new Set(lines)].join('\n') }
  })
}

/** A condition contains one warning in each line. */
export function lineOf(warning: Problem): string {
  return formatProblem(warning).replaceAll('\n', ' ')
}

function toStored({ severity, reason, message, path, subject, next }: Problem): StoredProblem {
  const field = path?.length ? truncate(formatPath(path), MAX_PROBLEM_BYTES) : undefined
  return { severity, reason, message: truncate(message, MAX_PROBLEM_BYTES), field, subject, next }
}

/** Replaces only the fields that differ, so that it cannot undo what an effect has just stored in another. */
export function statusPatch(previous: object, next: object): JsonPatchOperation[] {
  const [before, after] = [new Map(Object.entries(previous)), new Map(Object.entries(next))]
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((field) => !sameJson(before.get(field), after.get(field)))
    .map((field) => ({ op: after.has(field) ? 'add' : 'remove', path: `/status/${field}`, value: after.get(field) }))
}

/** Another operator's CRD drops these two, and the conditions change whenever they would first appear. */
const REPEATED_IN_CONDITIONS = ['observedGeneration', 'problems']

/** Whether a change is not worth a write of its own. */
export function isFutile({ path }: JsonPatchOperation, previous: object, droppedFields: Set<string>): boolean {
  const field = path.slice('/status/'.length)
  return !(field in previous) && (droppedFields.has(field) || REPEATED_IN_CONDITIONS.includes(field))
}
