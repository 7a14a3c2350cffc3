import type { IContainer, IContainerState, IContainerStatus, IPodStatus } from 'kubernetes-models/v1'
import { compareText } from '../kube/json.ts'
import type { Pod } from '../kube/kinds.ts'

export const STATE_ANNOTATION = 'sandbox.keelson.dev/state'

/** `Running` is running and not ready. */
type State = 'Ready' | 'Pending' | 'Running' | 'ImagePullBackOff' | 'CrashLoopBackOff' | 'Failed' | 'Succeeded'

const PHASES = {
  Ready: 'Running',
  Pending: 'Pending',
  Running: 'Running',
  ImagePullBackOff: 'Pending',
  CrashLoopBackOff: 'Running',
  Failed: 'Failed',
  Succeeded: 'Succeeded',
} as const

/** What a kubelet would report of a pod in the state that its annotation asks for. */
export function simulatedStatus({ metadata, spec, status }: Pod, podIP: string, now: string): IPodStatus {
  const isOfJob = metadata.ownerReferences?.some(({ kind }) => kind === 'Job')
  const asked = metadata.annotations?.[STATE_ANNOTATION] ?? (isOfJob ? 'Succeeded' : 'Ready')
  const known = Object.hasOwn(PHASES, asked)
  const state = known ? (asked as State) : 'Pending'
  const startTime = status?.startTime ?? now
  const met = {
    PodScheduled: true,
    Initialized: PHASES[state] !== 'Pending',
    ContainersReady: state === 'Ready',
    Ready: state === 'Ready',
  }
  const conditions = Object.entries(met).map(([type, isMet]) => {
    const value = isMet ? 'True' : 'False'
    return (
      status?.conditions?.find((other) => other.type === type && other.status === value) ?? {
        type,
        status: value,
        lastTransitionTime: now,
      }
    )
  })
  const initStatus = (container: IContainer): IContainerStatus =>
    // One that restarts is a sidecar, and lives as long as the pod.
    container.restartPolicy === 'Always' || PHASES[state] === 'Pending'
      ? containerStatus(container, state, startTime)
      : {
          ...containerStatus(container, 'Ready', startTime),
          started: false,
          state: { terminated: { exitCode: 0, reason: 'Completed', startedAt: startTime, finishedAt: startTime } },
        }
  return {
    phase: PHASES[state],
    message: known
      ? undefined
      : `${STATE_ANNOTATION} must be Pending, Running, ImagePullBackOff, CrashLoopBackOff, Failed or Succeeded`,
    conditions: [...conditions, ...(status?.conditions ?? []).filter(({ type }) => !(type in met))],
    startTime,
    podIP,
    podIPs: [{ ip: podIP }],
    qosClass: status?.qosClass,
    initContainerStatuses: spec?.initContainers?.map(initStatus),
    containerStatuses: spec?.containers
      .map((container) => containerStatus(container, state, startTime))
      .sort((a, b) => compareText(a.name, b.name)),
  }
}

function containerStatus({ name, image = '' }: IContainer, state: State, startedAt: string): IContainerStatus {
  const crashed = { terminated: { exitCode: 1, reason: 'Error', startedAt, finishedAt: startedAt } }
  const states: Record<State, IContainerState> = {
    Ready: { running: { startedAt } },
    Running: { running: { startedAt } },
    Pending: { waiting: { reason: 'ContainerCreating' } },
    ImagePullBackOff: { waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` } },
    CrashLoopBackOff: { waiting: { reason: 'CrashLoopBackOff', message: 'back-off restarting failed container' } },
    Failed: crashed,
    Succeeded: { terminated: { ...crashed.terminated, exitCode: 0, reason: 'Completed' } },
  }
  const looping = state === 'CrashLoopBackOff'
  return {
    name,
    image,
    imageID: '',
    ready: state === 'Ready',
    started: 'running' in states[state],
    restartCount: looping ? 3 : 0,
    state: states[state],
    lastState: looping ? crashed : {},
  }
}
