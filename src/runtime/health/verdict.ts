/** A result as it is read back from a status, by a parent, the metrics and the commands alike. */
import type { Condition, StoredProblem } from '../api/conditions.ts'
import { isObserved, type Resource } from '../api/kind.ts'
import type { State } from '../controller/result.ts'

export const WARNING_CONDITION = 'Warning'

/** The condition that is true in each state but `current`. */
export const STATE_CONDITIONS = { stalled: 'Stalled', progressing: 'Reconciling', suspended: 'Suspended' } as const

export const NOT_OBSERVED = 'NotObserved'

/** What a resource's status says of its latest spec. */
export interface Verdict {
  state: State
  /** `NotObserved` while the status is behind the spec. */
  reason: string
  message: string
  /** Empty under a CRD that has no field for them. */
  problems: StoredProblem[]
}

/**
 * Reads a resource's status as kstatus does.
 *
 * @example const stalled = context.existing(Greeting).filter((child) => verdictOf(child).state === 'stalled')
 */
export function verdictOf(resource: Resource): Verdict {
  if (!isObserved(resource)) {
    const message = 'no operator has seen its latest spec. If this lasts, check that one is on for its kind and labels'
    return { state: 'progressing', reason: NOT_OBSERVED, message, problems: [] }
  }
  const problems = resource.status?.problems ?? []
  for (const [state, type] of Object.entries(STATE_CONDITIONS) as [State, string][]) {
    const condition = conditionOf(resource, type)
    if (condition?.status === 'True') return { state, reason: condition.reason, message: condition.message, problems }
  }
  const { status = 'True', reason = 'Reconciled', message = '' } = conditionOf(resource, 'Ready') ?? {}
  return { state: status === 'True' ? 'current' : 'progressing', reason, message, problems }
}

/**
 * The warnings in a resource's status.
 *
 * @example const inherited = context.existing(Greeting).flatMap(warningsOf)
 */
export function warningsOf({ status }: Resource): string[] {
  const conditions = status?.conditions?.filter(({ type, status }) => type === WARNING_CONDITION && status === 'True')
  return conditions?.flatMap(({ message: lines }) => lines.split('\n')) ?? []
}

/**
 * The first condition of a type in a resource's status.
 *
 * @example const since = context.existing(Greeting).map((child) => conditionOf(child, 'Ready')?.lastTransitionTime)
 */
export function conditionOf({ status }: Resource, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type)
}
