/** What a result says that the stored status does not. Going by the status keeps a restart from repeating it. */
import type { Resource } from '../api/kind.ts'
import { formatProblem, isFailure, isWarning, type Problem } from '../controller/problems.ts'
import type { Result } from '../controller/result.ts'
import { conditionOf, STATE_CONDITIONS, warningsOf } from '../health/verdict.ts'
import type { Notice } from './events.ts'
import { lineOf } from './status.ts'

export function noticeOf(problem: Problem): Notice {
  return { type: 'Warning', reason: problem.reason, message: formatProblem(problem) }
}

export function newWarnings({ problems }: Result, stored: Resource): Problem[] {
  const known = new Set(warningsOf(stored))
  return problems.filter((problem) => isWarning(problem) && !known.has(lineOf(problem)) && known.add(lineOf(problem)))
}

/**
 * A failure is news when the resource enters its state or the reason changes, and when a new spec fails in other words.
 * So pods that crash one after another are one piece of news.
 */
export function isNewFailure({ state, problems, ready }: Result, stored: Resource): boolean {
  if (state === 'current' || state === 'suspended' || !problems.some(isFailure)) return false
  const earlier = conditionOf(stored, STATE_CONDITIONS[state])
  if (earlier?.reason !== ready.reason) return true
  return earlier.observedGeneration !== stored.metadata.generation && earlier.message !== ready.message
}
