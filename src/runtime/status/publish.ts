/** The last step of a reconcile: its result becomes the status, and what is new in it an Event and a log line. */
import { digestOf } from '../../kube/json.ts'
import { isForeign, type Resource, type StatedStatus } from '../api/kind.ts'
import { isStale } from '../apply/failures.ts'
import type { ReadContext } from '../controller/context.ts'
import { isFailure, isWarning, problemsOf } from '../controller/problems.ts'
import { type Result, resultOf } from '../controller/result.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'
import { isNewFailure, newWarnings, noticeOf } from './news.ts'
import { nextStatus } from './status.ts'
import type { StoredResource } from './stored-resource.ts'

export interface StatusStep extends ReconcileOptions {
  stored: StoredResource
  /** Absent if the spec has not been parsed. */
  resource?: Resource
  context: ReadContext
  now: Date
}

/** Resolves to the result as it was published, which has the `status` hook's own failure if there was one. */
export async function publishResult(given: Result, step: StatusStep): Promise<Result> {
  const { stored, droppedFields, events, log, now } = step
  if (isForeign(step.controller.for)) return publishEvents(given, step)
  const before = stored.latest
  const { result, stated } = await askController(given, step)
  if (!(await stored.writeStatus(nextStatus(before, stated, result, now), droppedFields))) return result

  if (isNewFailure(result, before)) {
    const { reason, message } = result.ready
    log.warn({ reason, problem: message }, result.state === 'stalled' ? 'resource is stalled' : 'resource is failing')
    events.record(before, { type: 'Warning', reason: stated.eventReason ?? reason, message })
  }
  for (const notice of newWarnings(result, before).map(noticeOf)) {
    log.warn({ reason: notice.reason, problem: notice.message }, 'resource needs attention')
    events.record(before, notice)
  }
  return result
}

/** For a resource whose status is not ours. With nothing stored to go by, each problem is told once more after a restart. */
function publishEvents(result: Result, { stored, reader, events, log }: StatusStep): Result {
  const notices = result.problems.filter((problem) => isFailure(problem) || isWarning(problem)).map(noticeOf)
  for (const notice of notices.filter((one) => !reader.told?.includes(digestOf(one)))) {
    log.warn({ reason: notice.reason, problem: notice.message }, 'resource needs attention')
    events.record(stored.latest, notice)
  }
  reader.told = notices.map((notice) => digestOf(notice))
  return result
}

async function askController(
  result: Result,
  { controller, stored: { latest }, resource, context, signal }: StatusStep,
): Promise<{ result: Result; stated: StatedStatus<Resource> }> {
  const unchanged = { ...latest.status, conditions: undefined }
  if (!resource && !result.failure) return { result, stated: unchanged }
  try {
    const stated = await controller.status?.({ ...(resource ?? latest), status: latest.status }, result, context)
    return { result, stated: resource ? (stated ?? {}) : { ...unchanged, ...stated } }
  } catch (error) {
    if (isStale(error) || signal.aborted) throw error
    // Beside a failure, the hook has probably tripped over the same cause.
    if (result.failure) return { result, stated: unchanged }
    const problems = [...problemsOf(error), ...result.problems]
    return { result: resultOf(problems, [], result.children, result.synced), stated: unchanged }
  }
}
