import type { KubeObject } from '../../kube/objects.ts'
import type { StatedCondition } from '../api/conditions.ts'
import { formatProblem, isFailure, type Problem } from './problems.ts'

/** As kstatus has them, where `progressing` is InProgress and `stalled` is Failed. */
export type State = 'current' | 'progressing' | 'stalled' | 'suspended'

/** How a reconcile ended. The conditions, Events and metrics all follow from it. */
export interface Result<Synced = unknown> {
  state: State
  /** Those of the hooks and the writes, then those of the children's health. The warnings are among them. */
  problems: Problem[]
  /** The live children, as this reconcile left them. */
  children: KubeObject[]
  /** The `Ready` condition, in the runtime's words. */
  ready: StatedCondition
  /** Why the spec could not be carried out, as one problem. Pods that fail to run are no part of it. */
  failure?: Problem
  /** What `sync` returned, if the reconcile got that far. */
  synced?: Synced
}

/** A message that names more children than this counts the rest. */
const MAX_CHILDREN_NAMED = 5

/**
 * @param own what the hooks and the writes have met
 * @param unhealthy what is wrong with the children
 */
export function resultOf(own: Problem[], unhealthy: Problem[], children: KubeObject[], synced?: unknown): Result {
  const problems = [...own, ...unhealthy]
  const state = stateOf(problems)
  const failures = own.filter(isFailure)
  const failure = failures[0] && {
    ...failures[0],
    severity: failures.some(({ severity }) => severity === 'stalled') ? ('stalled' as const) : ('retrying' as const),
    path: undefined,
    message: failures.map(formatProblem).join('; '),
  }
  return { state, problems, children, failure, synced, ready: readyCondition(state, problems, unhealthy) }
}

function stateOf(problems: Problem[]): State {
  const severities = new Set(problems.map(({ severity }) => severity))
  if (severities.has('stalled')) return 'stalled'
  if (severities.has('retrying') || severities.has('waiting')) return 'progressing'
  return severities.has('suspended') ? 'suspended' : 'current'
}

/** The problems that explain the state, worst first. A wait goes untold beside a failure, which it may only follow from. */
export function explaining(problems: Problem[]): Problem[] {
  const of = (wanted: Problem['severity']): Problem[] => problems.filter(({ severity }) => severity === wanted)
  return [[...of('stalled'), ...of('retrying')], of('waiting'), of('suspended')].find((some) => some.length > 0) ?? []
}

function readyCondition(state: State, problems: Problem[], unhealthy: Problem[]): StatedCondition {
  if (state === 'current') return { status: 'True', reason: 'Reconciled', message: 'Successfully reconciled' }
  const told = explaining(problems)
  const unnamed = told.filter((problem) => unhealthy.includes(problem)).slice(MAX_CHILDREN_NAMED)
  const messages = told.filter((problem) => !unnamed.includes(problem)).map(formatProblem)
  const message = [...messages, ...(unnamed.length > 0 ? [`and ${unnamed.length} more`] : [])].join('; ')
  return { status: 'False', reason: told[0]?.reason ?? '', message }
}
