import type { HookContext, Problem, Resource, Result, StatedStatus } from 'keelson'
import { isObserved, timestamp, truncate } from 'keelson/advanced'
import type { ContentStatus } from '../api/content.ts'
import { SECRET_WITHHELD } from '../values.ts'
import type { Report, Trouble } from './sync.ts'

export const APPLY_FAILED = 'ApplyFailed'
export const NO_SUCH_FOLDER = 'NotFound'
export const NO_MATCHING_INSTANCE = 'NoMatchingInstance'

export const SUSPENSION: Problem = {
  severity: 'suspended',
  reason: 'ApplySuspended',
  message: 'spec.suspend is set, so nothing is sent',
}

type Conditions = StatedStatus<Resource>['conditions']

/** The Go operator's conditions, which it removes when they are not true. */
const NONE: Conditions = {
  InvalidSpec: undefined,
  NoMatchingInstance: undefined,
  NoMatchingFolder: undefined,
  FolderUIDMismatch: undefined,
  NotificationPolicyLoopDetected: undefined,
}

const TYPE_BY_REASON: Record<string, string | undefined> = {
  [NO_SUCH_FOLDER]: 'NoMatchingFolder',
}

export function listTroubles(troubles: Trouble[]): string {
  return troubles.map(({ instance, message }) => `${instance}: ${message}`).join('; ')
}

/** What Grafana has refused needs a person. An outage does not. */
export function applyFailure(troubles: Trouble[], message: string): Problem {
  const cause = troubles.map((trouble) => trouble.cause)
  const problem = { reason: APPLY_FAILED, message, cause }
  if (troubles.every(({ isOutage }) => isOutage))
    return { ...problem, severity: 'retrying', next: 'It is sent again as soon as Grafana answers' }
  const next = 'Correct what Grafana objects to. It is sent again when the resource changes, and from time to time'
  return { ...problem, severity: 'stalled', next }
}

/** @param unselected says why no instance takes the resource */
export function reportInstances(report: Report, unselected: string, context: HookContext): void {
  const { placed, failed, unready, strangers, isPending } = report
  const count = `failed in ${failed.length} of ${failed.length + placed.length} instances`
  if (failed.length > 0) context.report(applyFailure(failed, `${count}. ${listTroubles(failed)}`))
  if (unready.length > 0)
    context.report({
      severity: 'waiting',
      reason: 'InstanceNotReady',
      message: `waiting for Grafana ${listTroubles(unready)}`,
      next: 'It is sent as soon as that Grafana is ready',
      cause: unready.map(({ cause }) => cause),
    })
  const isNowhere = !isPending && placed.length + failed.length + unready.length === 0
  if (strangers.length > 0)
    context.report({
      severity: isNowhere ? 'stalled' : 'warning',
      reason: strangers.some(({ isWithheld }) => isWithheld) ? SECRET_WITHHELD : APPLY_FAILED,
      message: truncate(`not up to date in Grafana ${listTroubles(strangers)}`, 2000),
      cause: strangers.map(({ cause }) => cause),
    })
  else if (isNowhere)
    context.report({
      severity: 'stalled',
      reason: NO_MATCHING_INSTANCE,
      message: unselected,
      next: "Make the resource's selector and the labels of a Grafana agree",
    })
}

/** @param synchronized such as `DashboardSynchronized` */
export function contentConditions(synchronized: string, result: Result<Report | undefined>): Conditions {
  const { state, failure, synced: report } = result
  const none = { ...NONE, [synchronized]: undefined }
  if (state === 'suspended') return none
  if (failure && failure.reason !== NO_MATCHING_INSTANCE) {
    const isBadInput = failure.severity === 'stalled' && !report && failure.reason !== APPLY_FAILED
    return isBadInput
      ? { ...none, [TYPE_BY_REASON[failure.reason] ?? 'InvalidSpec']: { status: 'True' } }
      : { ...none, [synchronized]: { reason: APPLY_FAILED } }
  }
  const count = report?.placed.length ?? 0
  const message = `applied to ${count} ${count === 1 ? 'instance' : 'instances'}`
  const Ready = state === 'current' ? { message } : state === 'progressing' ? { status: 'Unknown' as const } : {}
  return count === 0
    ? { ...none, NoMatchingInstance: { status: 'True', reason: 'EmptyAPIReply' }, Ready }
    : { ...none, [synchronized]: { status: 'True', reason: 'ApplySuccessful', message }, Ready }
}

/** A resync that finds nothing to do changes none of these, and so costs no write. */
export function contentFields(
  resource: Resource<unknown, ContentStatus>,
  { synced: report }: Result<Report | undefined>,
): ContentStatus {
  const { lastResync, hash, NoMatchingInstances } = resource.status ?? {}
  if (!report) return { lastResync, hash, NoMatchingInstances }
  const { placed, failed, unready, strangers } = report
  const isNews = placed.length > 0 && (!lastResync || !isObserved(resource))
  const times = [isNews && new Date(), ...placed.map(({ wroteAt }) => wroteAt)].map((time) => time && timestamp(time))
  const isEverywhere = failed.length + unready.length + strangers.length === 0 && placed.length > 0
  return {
    lastResync: [lastResync, ...times]
      .filter((time) => typeof time === 'string')
      .sort()
      .at(-1),
    // While nothing has changed, an instance that is away has not missed anything.
    hash: hash === report.hash || isEverywhere ? report.hash : undefined,
    NoMatchingInstances: failed.length === 0 && placed.length === 0 ? true : undefined,
  }
}
