/** What a pod's own status says about it. */
import type { IContainerStatus } from 'kubernetes-models/v1'
import type { Pod } from '../../kube/kinds.ts'
import { kubectl, type Verdict } from './health.ts'

const PULL_FAILURES = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull']

/** The kubelet's words for a variable that has no value. */
const LACKS_KEY = /couldn't find key (\S+) in (Secret|ConfigMap) [^/]+\/(\S+)/
const LACKS_OBJECT = /(secret|configmap) "([^"]+)" not found/

/**
 * What a pod's own status says of it, in the words of the `status` command.
 *
 * @example const { state, summary } = podVerdict(pod)
 */
export function podVerdict(pod: Pod): Verdict {
  const { metadata, status = {} } = pod
  const condition = (type: string) => status.conditions?.find((other) => other.type === type)
  const waiting = (cause: string, summary: string): Verdict => ({
    state: 'waiting',
    summary,
    cause,
    next: `If this lasts, see ${kubectl('describe', pod)}`,
  })
  if (metadata.deletionTimestamp) return waiting('Terminating', 'terminating')
  if (condition('Ready')?.status === 'True') return { state: 'ready', summary: 'ready' }
  if (condition('PodScheduled')?.status === 'False')
    return {
      ...waiting('Unschedulable', `cannot be scheduled: ${condition('PodScheduled')?.message}`),
      next: 'Add a node that fits it, or change the resources, tolerations or affinity that it asks for',
    }
  const trouble = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])]
    .map((container) => containerTrouble(container, pod))
    .find(Boolean)
  if (trouble) return { state: 'failed', ...trouble }
  if (status.phase === 'Failed')
    return {
      state: 'failed',
      summary: status.message ?? 'failed',
      cause: status.reason ?? 'Failed',
      next: `See ${kubectl('describe', pod)}, and then delete the pod`,
    }
  return status.phase === 'Running'
    ? waiting('NotReady', 'running, and not ready yet')
    : waiting('Starting', 'starting')
}

type Trouble = Omit<Verdict, 'state'>

function containerTrouble(container: IContainerStatus, pod: Pod): Trouble | undefined {
  const { name, image, state: { waiting, terminated } = {} } = container
  if (terminated?.exitCode || waiting?.reason === 'CrashLoopBackOff') return crash(container, pod)
  if (!waiting?.reason || ['ContainerCreating', 'PodInitializing'].includes(waiting.reason)) return undefined
  const { reason, message = '' } = waiting
  const detail = message ? `${reason}: ${message}` : reason
  if (PULL_FAILURES.includes(reason))
    return {
      summary: `the image ${image} cannot be pulled (${detail})`,
      cause: 'ImagePull',
      next: "Check the image's name and tag, and that the nodes and the pod's pull secrets reach its registry",
    }
  const described = { cause: reason, next: `See ${kubectl('describe', pod)}` }
  return { summary: `container ${name}: ${detail}`, ...(missingInput(message, pod) ?? described) }
}

function crash({ name, restartCount, state, lastState }: IContainerStatus, pod: Pod): Trouble {
  const { exitCode, reason } = state?.terminated ?? lastState?.terminated ?? {}
  const ending = reason === 'OOMKilled' ? 'ran out of memory' : `exited with code ${exitCode ?? 'unknown'}`
  const isLooping = state?.waiting !== undefined
  const logs = `${kubectl('logs', pod)} -c ${name}${isLooping ? ' --previous' : ''}`
  return {
    summary: isLooping
      ? `container ${name} is in a crash loop (CrashLoopBackOff): it ${ending}, after ${restartCount} restarts`
      : `container ${name} ${ending}`,
    cause: 'CrashLoop',
    next: reason === 'OOMKilled' ? 'Raise its memory limit in the resource above' : `Read its last words: ${logs}`,
  }
}

/** For a message of the kubelet's that names a Secret or ConfigMap which is absent, or lacks a key. */
export function missingInput(message: string, { metadata }: Pod): Pick<Verdict, 'cause' | 'next'> | undefined {
  const [, key, kind, name = ''] = LACKS_KEY.exec(message) ?? []
  const edit = kind && kubectl('edit', { kind, metadata: { name, namespace: metadata.namespace } })
  if (edit) return { cause: 'MissingKey', next: `Add the key ${key}: ${edit}` }
  const [, absentKind, absent] = LACKS_OBJECT.exec(message) ?? []
  return absent ? { cause: 'MissingObject', next: `Create the ${absentKind} ${absent}` } : undefined
}
