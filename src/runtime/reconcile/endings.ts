/** How a reconcile has ended, for the queue, the metrics and the trace. */
import { isBug } from '../controller/problems.ts'
import type { Result } from '../controller/result.ts'
import type { ReconcileEnding } from '../metrics/meter.ts'

export function throwIfRetried(error: unknown, result?: Result): void {
  if (error !== undefined) throw error
  if (result?.problems.some(({ severity }) => severity === 'retrying')) throw new Error(result.ready.message)
}

export function outcomeOf(ending: ReconcileEnding, result?: Result): string {
  if (result) return result.state === 'current' ? 'ready' : `${result.state}: ${result.ready.message}`
  if (ending === 'stale') return 'interrupted by a newer change'
  return ending === 'done' || ending === 'scheduled' ? 'no result yet' : "failed: see the operator's log"
}

export function failureOf(error: unknown, deadline: AbortSignal): ReconcileEnding {
  if (deadline.aborted) return 'overdue'
  return isBug(error) ? 'crashed' : 'failed'
}
