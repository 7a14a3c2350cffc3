/** The step of a reconcile that deletes the pods which keep a StatefulSet from rolling out. */
import { messageOf } from '../../kube/errors.ts'
import { Pod, StatefulSet } from '../../kube/kinds.ts'
import { controllerOf, describe, isKind, type KubeObject } from '../../kube/objects.ts'
import { formatSelector } from '../../kube/selectors.ts'
import { podCounts } from '../../kube/workloads.ts'
import { timestamp } from '../api/conditions.ts'
import { isStale } from '../apply/failures.ts'
import { isUnmanagedChild } from '../apply/metadata.ts'
import { type Problem, RECONCILE_ERROR } from '../controller/problems.ts'
import { kubectl, subjectOf } from '../health/health.ts'
import { OUTDATED_POD } from '../health/workloads.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'
import type { Stateful } from './revisions.ts'
import { nextForNewVolume, stuckPods } from './stuck-pods.ts'

/** Resolves to what it is waiting for, or could not do. A preview runs no pod, and so skips this. */
export async function unblockRollouts(
  owner: KubeObject,
  children: KubeObject[],
  options: ReconcileOptions,
): Promise<Problem[]> {
  const sets = children.filter((child) => isKind(StatefulSet, child)).filter((set) => !isUnmanagedChild(set))
  const rolling = options.evidence ? sets.filter(mayBeStuck) : []
  const problems = rolling.map((set) =>
    unblock(owner, set, options).catch((error: unknown): Problem[] => {
      if (isStale(error) || options.signal.aborted) throw error
      const message = `${describe(set)}: cannot replace its outdated pods: ${messageOf(error)}`
      const next = 'Let the operator list and delete pods, or delete the outdated pod yourself'
      return [{ severity: 'retrying', reason: RECONCILE_ERROR, message, subject: subjectOf(set), next, cause: error }]
    }),
  )
  return (await Promise.all(problems)).flat()
}

/** Until its controller has seen the latest template, the status names an earlier revision as the one to update to. */
function mayBeStuck(set: Stateful): boolean {
  const { current, updated } = podCounts(set)
  return set.status?.observedGeneration === set.metadata.generation && updated < current
}

async function unblock(owner: KubeObject, set: Stateful, options: ReconcileOptions): Promise<Problem[]> {
  const { client, events, log, signal, wakeAt } = options
  // From the server, since the evidence lacks the pods that are ready or only starting.
  const query = { namespace: set.metadata.namespace, labelSelector: formatSelector(set.spec?.selector ?? {}), signal }
  const pods = (await client.list(Pod, query)).items.filter((pod) => controllerOf(pod)?.uid === set.metadata.uid)
  const now = options.clock.now()
  const next = nextForNewVolume(set, pods)
  for (const { pod, due } of next ? [{ pod: next, due: now }] : stuckPods(set, pods, now)) {
    if (due > now) {
      wakeAt(due)
      return [awaited(set, pod, due)]
    }
    const { type, rollingUpdate } = set.spec?.updateStrategy ?? {}
    if (type === 'RollingUpdate' && !rollingUpdate) return statePartition(set, options)
    await client.delete(Pod, pod, { signal, ifUnchanged: true })
    log.info({ pod: pod.metadata.name }, 'deleted an outdated pod')
    const message = `${describe(pod)} was deleted, because it kept ${describe(set)} from rolling out`
    events.record(owner, { type: 'Normal', reason: 'ReplacedPod', message })
  }
  return []
}

/**
 * A strategy that states only its type gets no partition by default. The controller would then make the pod again from
 * the old revision, and we would delete it for ever. The change enqueues the owner.
 */
async function statePartition(set: Stateful, { client, signal }: ReconcileOptions): Promise<Problem[]> {
  const { resourceVersion } = set.metadata
  const patch = { metadata: { resourceVersion }, spec: { updateStrategy: { rollingUpdate: { partition: 0 } } } }
  await client.patch(StatefulSet, set.metadata, patch, { signal })
  return []
}

function awaited(set: Stateful, pod: Pod, due: Date): Problem {
  return {
    severity: 'waiting',
    reason: OUTDATED_POD,
    message: `${describe(set)}: pod ${pod.metadata.name} has an earlier spec and is not ready. It may be recovering, and is replaced at ${timestamp(due)} at the latest`,
    subject: subjectOf(pod),
    next: `To replace it now: ${kubectl('delete', pod)}`,
  }
}
