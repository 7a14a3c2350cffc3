/**
 * Which pods keep a StatefulSet from rolling out. Its controller replaces no pod while one is unready, not even the
 * unready one itself, so a mended template never arrives (kubernetes#67250).
 */
import type { Pod } from '../../kube/kinds.ts'
import { heldHash } from '../apply/metadata.ts'
import { containersOf, podHealth } from '../health/pods.ts'
import { isOutdated, lacksClaims, placeOfPod, revisionOf, type Stateful } from './revisions.ts'

/** A pod whose revision has worked may be recovering, as by replaying a write-ahead log. A Deployment waits as long. */
const RECOVERY_MS = 600_000
/** A revision that never rolled out has no such credit. This only outlasts a few missed probes. */
const BLIP_MS = 30_000

export interface StuckPod {
  pod: Pod
  /** From when it is to be deleted. */
  due: Date
}

/** Under OnDelete the user decides when a pod goes, and a takeover restarts none. */
export function replacesStuckPods(set: Stateful): boolean {
  return set.spec?.updateStrategy?.type !== 'OnDelete' && heldHash(set) === undefined
}

/**
 * The outdated pods that are unready, and that only a deletion will update.
 *
 * @param pods all that the set controls
 */
export function stuckPods(set: Stateful, pods: Pod[], now: Date): StuckPod[] {
  if (!replacesStuckPods(set)) return []
  const replicas = inOrder(set, pods)
  const down = replicas.filter((pod) => !pod || !isReady(pod))
  // In order, no pod is made again until those before it are ready.
  const blocking = set.spec?.podManagementPolicy === 'Parallel' ? down : down.slice(0, 1)
  const outdated = blocking.filter((pod) => isPresent(pod)).filter((pod) => isOutdated(pod, set))

  const broken = outdated.filter((pod) => isBroken(pod, now))
  if (broken.length > 0) return broken.map((pod) => ({ pod, due: now }))

  // A pod that runs may hold data in memory, so these go one by one, and each successor has its time to start.
  const [pod] = outdated
  if (!pod || !blocking.every(isPresent)) return []
  const patience = revisionOf(pod) === set.status?.currentRevision ? RECOVERY_MS : BLIP_MS
  const starting = blocking.filter((other) => !outdated.includes(other))
  const ends = starting.map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? '') + RECOVERY_MS)
  return [{ pod, due: new Date(Math.max(unreadySince(pod) + patience, ...ends)) }]
}

/**
 * The next pod to be given a volume that the set has gained. The controller tries to add it to the lowest such pod, which
 * the server refuses, and does nothing else from then on. So that rollout is ours: upwards, and while all are ready.
 */
export function nextForNewVolume(set: Stateful, pods: Pod[]): Pod | undefined {
  const next = inOrder(set, pods).find((pod) => !pod || lacksClaims(pod, set))
  return pods.every(isReady) ? next : undefined
}

/** The pod at each place up to the last that has one. */
function inOrder(set: Stateful, pods: Pod[]): (Pod | undefined)[] {
  const byPlace = new Map(pods.map((pod) => [placeOfPod(pod, set) ?? -1, pod]))
  // One more shows a missing last pod. `replicas` itself may be any number.
  const length = Math.min(set.spec?.replicas ?? 1, Math.max(-1, ...byPlace.keys()) + 2)
  return Array.from({ length }, (_, place) => byPlace.get(place))
}

/** The controller deletes a pod that has ended. */
function isPresent(pod: Pod | undefined): pod is Pod {
  const hasEnded = ['Failed', 'Succeeded'].includes(pod?.status?.phase ?? '')
  return pod !== undefined && !pod.metadata.deletionTimestamp && !hasEnded
}

function readiness({ status }: Pod): { status: string; lastTransitionTime?: string } | undefined {
  return status?.conditions?.find(({ type }) => type === 'Ready')
}

function isReady(pod: Pod): boolean {
  return isPresent(pod) && readiness(pod)?.status === 'True'
}

function unreadySince(pod: Pod): number {
  return Date.parse(readiness(pod)?.lastTransitionTime ?? pod.metadata.creationTimestamp ?? '')
}

/** It has nothing to lose: it has never started, or it cannot go on. */
function isBroken(pod: Pod, now: Date): boolean {
  const hasRun = containersOf(pod).some(({ state, restartCount }) => restartCount > 0 || (state && !state.waiting))
  const { problem, until } = podHealth(pod, now)
  // A crash loop with an end in sight has a container that runs again, and may be recovering.
  return !hasRun || (problem?.severity === 'stalled' && !until)
}
