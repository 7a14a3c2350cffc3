/**
 * One workload's restart, from its start to its end or its undoing.
 *
 * Keelson adds one annotation to the pod template, as `kubectl rollout restart` does, and the workload's own controller does
 * the rest. No GitOps tool has stated that field, so none takes it for drift. Each step is in the status before it is
 * taken, and the next reconcile goes on from there.
 */
import { podHealth, truncate } from 'keelson/advanced'
import { controllerOf, dig, isRolledOut, Pod, podCounts, StatefulSet, sameJson, type Workload } from 'keelson/kube'
import type { Restart } from '../api/injection.ts'
import { staysReverted } from '../injection/revisions.ts'
import { idOf, sourceOf, stampsOf, workloadOf } from '../injection/stamps.ts'
import { type Counted, type Group, hindmost, type Subject } from './census.ts'

export const RESTART_ANNOTATION = 'keelson.dev/restarted-for'

export const MAX_MESSAGE = 400

/** A restart has no effect if the webhook is away meanwhile, as while Keelson itself is upgraded. */
const MAX_TRIES = 3

/** Every replica's webhook has to have seen that a workload is put back before its pods are made. */
const SPREAD_MS = 1000

export interface Target {
  live: Workload
  /** Absent while none of its pods has to do with the resource. */
  group?: Group
  /** Whether this restart is still wanted, and allowed. */
  mayRestart(): Promise<boolean>
}

/** Why the template must not be changed now, or would restart no pod, if so. */
export function whyNotRestartable(live: Workload): string | undefined {
  const owner = controllerOf(live)
  if (owner) return `its template belongs to ${owner.kind} ${owner.name}`
  if (dig(live, 'spec', 'paused') === true) return 'it is paused'
  const strategy = dig(live, 'spec', 'updateStrategy')
  if (dig(strategy, 'type') === 'OnDelete') return 'its update strategy is OnDelete'
  if (dig(strategy, 'rollingUpdate', 'partition')) return 'its update has a partition'
  return isRolledOut(live) ? undefined : 'it is restarted once all its pods are ready'
}

/** @param earlier a try that has not reached every pod */
export function begin(live: Workload, group: Group, behind: Counted, subject: Subject, earlier?: Restart): Restart {
  const { resource, revision, context } = subject
  const restart: Restart = {
    ...group.workload,
    state: 'Restarting',
    since: context.now.toISOString(),
    tries: (earlier?.tries ?? 0) + 1,
    revision,
    resourceGeneration: resource.metadata.generation ?? 0,
    workloadGeneration: live.metadata.generation ?? 0,
    previous: Object.fromEntries(Object.entries(behind.own).map(([part, stamp]) => [part, stamp.revision])),
    previousMark: markIn(live),
  }
  setMark(live, markOf(restart, subject), subject)
  context.wakeAt(new Date(context.now.getTime() + deadlineMs(subject)))
  return restart
}

/** The restart as it stands now, or undefined if it is over. */
export async function advance(restart: Restart, target: Target, subject: Subject): Promise<Restart | undefined> {
  const { live, group } = target
  const { resource, revision } = subject
  if (restart.state === 'Reverted') {
    const isBack = await putBack(restart, live, subject)
    return isBack && !staysReverted(restart, resource, revision) ? undefined : restart
  }
  if (restart.state === 'Ineffective')
    return restart.resourceGeneration === resource.metadata.generation && hindmost(group?.pods ?? [])
      ? restart
      : undefined
  return markIn(live) === markOf(restart, subject)
    ? watch(restart, target, subject)
    : unmarked(restart, target, subject)
}

/**
 * The pod of the present template that is furthest behind, if one is. Workloads, pods and the census each have a watch of
 * their own, so the last two may still show a pod that a restart has replaced, in a StatefulSet under its successor's name.
 */
export async function stillBehind(live: Workload, group: Group, subject: Subject): Promise<Counted | undefined> {
  const pods = await podsOf(live, markIn(live), subject)
  const stamps = new Map(pods.map(({ metadata }) => [metadata.name, stampsOf(metadata)]))
  return hindmost(group.pods.filter((pod) => sameJson(pod.stamps, stamps.get(pod.name))))
}

/** Those of the workload's pods that have this mark. */
async function podsOf(live: Workload, mark: string | undefined, { context }: Subject): Promise<Pod[]> {
  const { namespace = '', name } = live.metadata
  const id = idOf({ kind: live.kind, namespace, name })
  const pods = await context.list(Pod, { namespace, selector: live.spec?.selector })
  // A Deployment leaves an evicted pod lying beside its successor.
  return pods.filter(
    ({ metadata, status }) =>
      metadata.annotations?.[RESTART_ANNOTATION] === mark &&
      !metadata.deletionTimestamp &&
      status?.phase !== 'Failed' &&
      idOf(workloadOf(metadata, namespace)) === id,
  )
}

/** The patch has yet to land, or somebody has taken it back. */
async function unmarked(
  restart: Restart,
  { live, mayRestart }: Target,
  subject: Subject,
): Promise<Restart | undefined> {
  const { context } = subject
  const edits = (live.metadata.generation ?? 0) - restart.workloadGeneration
  if (edits > 1)
    return entering(
      'Ineffective',
      restart,
      `something else has removed ${RESTART_ANNOTATION} from its template`,
      subject,
    )
  if (edits !== 0 || !(await mayRestart())) return undefined
  if (context.now.getTime() > Date.parse(restart.since) + deadlineMs(subject))
    return entering('Ineffective', restart, 'the API server refuses the change of its template', subject)
  setMark(live, markOf(restart, subject), subject)
  return restart
}

async function watch(
  restart: Restart,
  { live, group, mayRestart }: Target,
  subject: Subject,
): Promise<Restart | undefined> {
  const { resource, context } = subject
  const now = context.now.getTime()
  const pods = await podsOf(live, markOf(restart, subject), subject)
  const readySince = pods.map(({ status }) => {
    const ready = status?.conditions?.find(({ type, status }) => type === 'Ready' && status === 'True')
    return ready ? Date.parse(ready.lastTransitionTime ?? restart.since) : Number.POSITIVE_INFINITY
  })
  const steadyAt = Math.max(0, ...readySince) + (resource.spec.rollout?.minReadySeconds ?? 30) * 1000
  const created = pods.map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? ''))
  const overdueAt = Math.max(Date.parse(restart.since), ...created) + deadlineMs(subject)
  // The workload's status may tell of pods that our watch has yet to show, and that have not been steady for a moment.
  const isUp = isRolledOut(live) && pods.length >= podCounts(live).updated && Number.isFinite(steadyAt)
  const trouble =
    troubleOf(live, pods, context.now) ??
    (!isUp && now >= overdueAt ? `its new pods were not all ready after ${deadlineMs(subject) / 1000} s` : undefined)
  if (trouble) {
    context.wakeAt(new Date(now + SPREAD_MS))
    return entering('Reverted', { ...restart, revertedAt: context.now.toISOString() }, trouble, subject)
  }
  if (!isUp || now < steadyAt) {
    context.wakeAt(new Date(isUp ? steadyAt : overdueAt))
    return restart
  }
  const behind = group && (await stillBehind(live, group, subject))
  if (!group || !behind || !(await mayRestart())) return undefined
  if (restart.tries < MAX_TRIES) return begin(live, group, behind, subject, restart)
  return entering('Ineffective', restart, `its pods still lack it after ${MAX_TRIES} restarts`, subject)
}

function troubleOf(live: Workload, pods: Pod[], now: Date): string | undefined {
  for (const pod of pods) {
    const { problem } = podHealth(pod, now)
    if (problem?.severity === 'stalled') return `pod ${pod.metadata.name}: ${problem.message}`
  }
  const isSeen = live.status?.observedGeneration === live.metadata.generation
  const conditions = isSeen ? (live.status?.conditions ?? []) : []
  return conditions.find(({ type, status }) => type === 'ReplicaFailure' && status === 'True')?.message
}

/** Resolves to whether there is nothing left to undo. */
async function putBack(restart: Restart, live: Workload, subject: Subject): Promise<boolean> {
  const { context } = subject
  const mark = markOf(restart, subject)
  if (markIn(live) === mark) {
    const dueAt = new Date(Date.parse(restart.revertedAt ?? restart.since) + SPREAD_MS)
    if (context.now < dueAt) context.wakeAt(dueAt)
    else setMark(live, restart.previousMark ?? null, subject)
    return false
  }
  if (live.kind !== StatefulSet.kind) return true
  if (live.status?.observedGeneration !== live.metadata.generation) return false
  // A StatefulSet waits for its broken pod to turn ready before it replaces it (kubernetes#67250).
  const stuck = (await podsOf(live, mark, subject)).filter((pod) => podHealth(pod, context.now).problem)
  for (const pod of stuck) context.delete(pod)
  return stuck.length === 0
}

function entering(state: Restart['state'], restart: Restart, message: string, { resource }: Subject): Restart {
  return {
    ...restart,
    state,
    message: truncate(message, MAX_MESSAGE),
    resourceGeneration: resource.metadata.generation ?? 0,
  }
}

function deadlineMs({ resource }: Subject): number {
  return (resource.spec.rollout?.progressDeadlineSeconds ?? 600) * 1000
}

function markOf({ since }: Restart, { resource }: Subject): string {
  return `${sourceOf(resource)} at ${since}`
}

function markIn(live: Workload): string | undefined {
  return live.spec?.template.metadata?.annotations?.[RESTART_ANNOTATION]
}

function setMark(live: Workload, mark: string | null, { context }: Subject): void {
  context.patch(live, { spec: { template: { metadata: { annotations: { [RESTART_ANNOTATION]: mark } } } } })
}
