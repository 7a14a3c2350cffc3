import { Pod } from '../../kube/kinds.ts'
import { matchesSelector } from '../../kube/selectors.ts'
import { isRolledOut, podCounts, stuckReason, type Workload } from '../../kube/workloads.ts'
import { type Health, healthOf, kubectl, type Verdict, worstOf } from './health.ts'
import { missingInput, podVerdict } from './pods.ts'
import { schedulingObstacle } from './scheduling.ts'
import { ifVisible, latestWarning, type View } from './view.ts'

/** @param everyPod also lists the pods that are ready */
export async function workloadHealth(workload: Workload, view: View, everyPod = false): Promise<Health> {
  const { desired, ready, updated } = podCounts(workload)
  const counts = `${ready}/${desired} pods ready`
  const isReady = isRolledOut(workload)
  const pods = isReady && !everyPod ? [] : await podsOf(workload, view)
  const shown = pods.filter(({ state }) => everyPod || state !== 'ready')
  const warnings =
    workload.kind === 'DaemonSet' && desired === 0 ? ['no node matches its selector and tolerations'] : []
  if (isReady) return { ...healthOf(workload, { state: 'ready', summary: counts }, shown), warnings }

  // With no pod to blame, its controller may have been refused one, by a quota or a policy.
  const isLeaf = worstOf(pods) === 'ready'
  const refusal = isLeaf && pods.length < desired ? await latestWarning(workload, view) : undefined
  const stuck = stuckReason(workload) ?? refusal
  const summary = [counts, updated < desired && `${updated} up to date`, stuck].filter(Boolean).join(', ')
  const ending = isLeaf && {
    cause: stuck ? 'PodsRefused' : 'RollingOut',
    next: `${stuck ? 'See' : 'If this lasts, see'} ${kubectl('describe', workload)}`,
  }
  return healthOf(workload, { state: worstOf(pods) === 'failed' ? 'failed' : 'waiting', summary, ...ending }, shown)
}

async function podsOf({ metadata, spec }: Workload, view: View): Promise<Health[]> {
  const pods = (await ifVisible(view, Pod, { namespace: metadata.namespace })) ?? []
  const own = pods.filter((pod) => matchesSelector(spec?.selector ?? {}, pod.metadata.labels))
  return Promise.all(own.map(async (pod) => healthOf(pod, await diagnose(pod, view))))
}

/** Looks beyond the pod where its own status does not name the cause. */
async function diagnose(pod: Pod, view: View): Promise<Verdict> {
  const verdict = podVerdict(pod)
  if (verdict.cause === 'Unschedulable') return { ...verdict, ...(await schedulingObstacle(pod, view)) }
  const warning = ['Starting', 'NotReady'].includes(verdict.cause ?? '') && (await latestWarning(pod, view))
  if (!warning) return verdict
  return { ...verdict, summary: `${verdict.summary}: ${warning}`, ...missingInput(warning, pod) }
}
