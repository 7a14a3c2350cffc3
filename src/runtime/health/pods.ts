/** What a pod's own status says about it. */
import type { IContainerStatus } from 'kubernetes-models/v1'
import type { Pod } from '../../kube/kinds.ts'
import type { Finding } from '../controller/problems.ts'
import { type Health, kubectl, subjectOf } from './health.ts'

export const CRASH_LOOP = 'CrashLoop'

/** Every pod goes through these, so a status names them only through the workload's counts. */
export const ORDINARY_REASONS = ['Starting', 'NotReady', 'Terminating', 'Restarting']

const PULL_FAILURES = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull']

/** Programs often exit once or twice while what they depend on starts. */
const RESTARTS_IN_A_LOOP = 2
/** The kubelet forgets a container's crashes once it has run this long. */
const RECOVERED_MS = 600_000
/** A container with no readiness probe is ready from each start until its next crash. */
const STEADY_MS = 30_000

/** The kubelet's words for a variable that has no value. */
const LACKS_KEY = /couldn't find key (\S+) in (Secret|ConfigMap) [^/]+\/(\S+)/
const LACKS_OBJECT = /(secret|configmap) "([^"]+)" not found/

type Trouble = Finding & Pick<Health, 'detail' | 'until'> & { reason: string; severity?: 'waiting' | 'stalled' }

/**
 * What is wrong with a pod, if anything. A `stalled` problem will not pass by itself.
 *
 * @example const isBroken = podHealth(pod, context.now).problem?.severity === 'stalled'
 */
export function podHealth(pod: Pod, now: Date): Health {
  const trouble = troubleOf(pod, now)
  if (!trouble) return { object: pod, children: [] }
  const { detail, until, severity = 'waiting', ...finding } = trouble
  const problem = {
    severity,
    subject: subjectOf(pod),
    next: `If this lasts, see ${kubectl('describe', pod)}`,
    ...finding,
  }
  return { object: pod, problem, detail, until, children: [] }
}

function troubleOf(pod: Pod, now: Date): Trouble | undefined {
  const { metadata, status = {} } = pod
  const condition = (type: string) => status.conditions?.find((other) => other.type === type)
  if (metadata.deletionTimestamp) return { reason: 'Terminating', message: 'terminating' }
  if (status.phase === 'Failed')
    return { reason: 'PodFailed', message: status.message ?? status.reason ?? 'it has failed' }
  if (condition('PodScheduled')?.status === 'False')
    return {
      reason: 'Unschedulable',
      message: `cannot be scheduled: ${condition('PodScheduled')?.message}`,
      next: 'Add a node that fits it, or change the resources, tolerations or affinity that it asks for',
    }
  const troubles = containersOf(pod).flatMap((container) => containerTrouble(container, pod, now) ?? [])
  const trouble = troubles.find(({ severity }) => severity === 'stalled') ?? troubles[0]
  if (trouble || condition('Ready')?.status === 'True') return trouble
  return status.phase === 'Running'
    ? { reason: 'NotReady', message: 'running, and not ready yet' }
    : { reason: 'Starting', message: 'starting' }
}

export function containersOf({ status }: Pod): IContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]
}

function containerTrouble(container: IContainerStatus, pod: Pod, now: Date): Trouble | undefined {
  const { name, image, state: { waiting } = {} } = container
  const { reason = '', message = '' } = waiting ?? {}
  if (['', 'CrashLoopBackOff', 'ContainerCreating', 'PodInitializing'].includes(reason))
    return crash(container, pod, now)
  const detail = message ? `${reason}: ${message}` : reason
  // The kubelet's reason alternates between the attempt and the wait for the next.
  if (PULL_FAILURES.includes(reason))
    return {
      severity: 'stalled',
      reason: 'ImagePull',
      message: `the image ${image} cannot be pulled`,
      detail,
      next: "Check the image's name and tag, and that the nodes and the pod's pull secrets reach its registry",
    }
  // A command that cannot be run alternates with the back-off too.
  if (reason === 'RunContainerError') return crash(container, pod, now)
  const described = { reason, next: `See ${kubectl('describe', pod)}` }
  return { severity: 'stalled', message: `container ${name}: ${detail}`, ...(missingInput(message, pod) ?? described) }
}

/** Whether the container's last run is over, and was a crash. */
export function isDown({ state }: IContainerStatus): boolean {
  return (
    Boolean(state?.terminated?.exitCode) ||
    ['CrashLoopBackOff', 'RunContainerError'].includes(state?.waiting?.reason ?? '')
  )
}

/** A loop goes through running, exited and waiting. It is one trouble in all three, or the verdict would flap with it. */
function crash(container: IContainerStatus, pod: Pod, now: Date): Trouble | undefined {
  const { name, ready, restartCount, state, lastState } = container
  const { exitCode, reason, startedAt = '', finishedAt = '' } = state?.terminated ?? lastState?.terminated ?? {}
  const ending = reason === 'OOMKilled' ? 'ran out of memory' : `exited with code ${exitCode ?? 'unknown'}`
  // A container that never started has the year 1970 as its start.
  const wasBrief = reason === 'StartError' || !(Date.parse(finishedAt) - Date.parse(startedAt) >= RECOVERED_MS)
  const runningSince = Date.parse(state?.running?.startedAt ?? '')
  const until = runningSince ? new Date(runningSince + (ready ? STEADY_MS : RECOVERED_MS)) : undefined
  const isLooping = restartCount >= RESTARTS_IN_A_LOOP && wasBrief && (isDown(container) || (until && until > now))
  if (!isLooping)
    return isDown(container) ? { reason: 'Restarting', message: `container ${name} ${ending}` } : undefined
  const logs = `${kubectl('logs', pod)} -c ${name} --previous`
  return {
    severity: 'stalled',
    reason: CRASH_LOOP,
    message: `container ${name} is in a crash loop (CrashLoopBackOff): it ${ending}`,
    detail: `${restartCount} restarts`,
    until,
    next:
      reason === 'OOMKilled'
        ? 'Raise its memory limit in the resource'
        : `See the logs of the crashed container: ${logs}`,
  }
}

/** For a message of the kubelet's that names a Secret or ConfigMap which is absent, or lacks a key. */
export function missingInput(message: string, { metadata }: Pod): { reason: string; next: string } | undefined {
  const [, key, kind, name = ''] = LACKS_KEY.exec(message) ?? []
  const edit = kind && kubectl('edit', { kind, metadata: { name, namespace: metadata.namespace } })
  if (edit) return { reason: 'MissingKey', next: `Add the key ${key}: ${edit}` }
  const [, absentKind, absent] = LACKS_OBJECT.exec(message) ?? []
  return absent ? { reason: 'MissingObject', next: `Create the ${absentKind} ${absent}` } : undefined
}
