import { InvalidInput, type Outcome, type Resource, readyCondition, type StatedCondition } from 'keelson'
import { isObserved, timestamp } from 'keelson/advanced'
import type { ContentStatus } from '../api/content.ts'
import type { Report, Trouble } from './sync.ts'

const SUSPENDED = 'Suspended'
export const APPLY_FAILED = 'ApplyFailed'
export const NO_SUCH_FOLDER = 'NotFound'
export const LOOP_DETECTED = 'LoopDetected'

/** The Go operator's conditions, which it removes when they do not hold. */
export const CONTENT_CONDITIONS = [
  'Ready',
  SUSPENDED,
  'InvalidSpec',
  'NoMatchingInstance',
  'NoMatchingFolder',
  'FolderUIDMismatch',
  'NotificationPolicyLoopDetected',
]

export const CONTENT_NEXT_STEPS = {
  [APPLY_FAILED]: 'Correct what Grafana objects to. It is sent again when the resource changes, and from time to time',
  [NO_SUCH_FOLDER]: 'Create that folder, or name another',
  NoMatchingInstance: "Make the resource's selector and the labels of a Grafana agree",
  InstanceNotReady: 'It is sent as soon as that Grafana is ready',
}

const TYPE_BY_REASON: Record<string, string | undefined> = {
  [NO_SUCH_FOLDER]: 'NoMatchingFolder',
  [LOOP_DETECTED]: 'NotificationPolicyLoopDetected',
}

export function listTroubles(troubles: Trouble[]): string {
  return troubles.map(({ instance, message }) => `${instance}: ${message}`).join('; ')
}

export function applyFailure({ failed, placed }: Report): InvalidInput | undefined {
  const message = `failed in ${failed.length} of ${failed.length + placed.length} instances. ${listTroubles(failed)}`
  return failed.length > 0 ? new InvalidInput(APPLY_FAILED, { message }) : undefined
}

/** @param synchronized such as `DashboardSynchronized` */
export function contentConditions(synchronized: string, outcome: Outcome<Report | undefined>): StatedCondition[] {
  const { error, synced: report } = outcome
  const ready = readyCondition(outcome)
  if (error instanceof InvalidInput && !report && ready.reason !== APPLY_FAILED)
    return [{ ...ready, type: TYPE_BY_REASON[ready.reason] ?? 'InvalidSpec', status: 'True' }, ready]
  if (error) return [{ ...ready, type: synchronized, reason: APPLY_FAILED }, ready]
  if (!report)
    return [
      { type: SUSPENDED, status: 'True', reason: 'ApplySuspended', message: 'spec.suspend is set, so nothing is sent' },
    ]

  const { placed, unready } = report
  const waiting: StatedCondition | undefined = unready[0] && {
    type: 'Ready',
    status: 'Unknown',
    reason: 'InstanceNotReady',
    message: `waiting for Grafana ${listTroubles(unready)}`,
  }
  if (placed.length === 0) {
    const message =
      waiting?.message ?? 'no Grafana is selected. One in another namespace needs allowCrossNamespaceImport'
    return [
      { type: 'NoMatchingInstance', status: 'True', reason: 'EmptyAPIReply', message },
      waiting ?? { type: 'Ready', status: 'False', reason: 'NoMatchingInstance', message },
    ]
  }
  const message = `applied to ${placed.length} ${placed.length === 1 ? 'instance' : 'instances'}`
  return [{ type: synchronized, status: 'True', reason: 'ApplySuccessful', message }, waiting ?? { ...ready, message }]
}

/** A resync that finds nothing to do changes none of these, and so costs no write. */
export function contentFields(
  resource: Resource<unknown, ContentStatus>,
  { error, synced: report }: Outcome<Report | undefined>,
): ContentStatus {
  const { lastResync, hash, NoMatchingInstances } = resource.status ?? {}
  if (!report) return { lastResync, hash, NoMatchingInstances }
  const { placed, unready } = report
  const isNews = placed.length > 0 && (!lastResync || !isObserved(resource))
  const times = [isNews && new Date(), ...placed.map(({ wroteAt }) => wroteAt)].map((time) => time && timestamp(time))
  return {
    lastResync: [lastResync, ...times]
      .filter((time) => typeof time === 'string')
      .sort()
      .at(-1),
    // While nothing has changed, an instance that is away has not missed anything.
    hash: hash === report.hash || (!error && unready.length === 0 && placed.length > 0) ? report.hash : undefined,
    NoMatchingInstances: !error && placed.length === 0 ? true : undefined,
  }
}
