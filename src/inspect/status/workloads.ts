/** Draws the runtime's own verdict on a workload. What only the user may see sharpens its words, and never its state. */
import { Event, type Pod } from '../../kube/kinds.ts'
import type { Kind, KubeObject } from '../../kube/objects.ts'
import { matchesSelector } from '../../kube/selectors.ts'
import { podCounts, type Workload } from '../../kube/workloads.ts'
import type { Health, Lookup } from '../../runtime/health/health.ts'
import { CRASH_LOOP, missingInput } from '../../runtime/health/pods.ts'
import { workloadHealth } from '../../runtime/health/workloads.ts'
import type { CrashLogs } from './logs.ts'
import { type Assessment, nodeOf, type StatusNode } from './node.ts'
import { whyUnscheduled } from './scheduling.ts'
import { ifVisible, latestWarning, type View } from './view.ts'

export interface Look {
  view: View
  logs?: CrashLogs
  /** Also lists the pods that are ready. */
  everyPod?: boolean
}

/** Pods with one trouble are drawn as one, so a few logs are enough. */
const MAX_LOGS = 3

/** @param wasCrashing whether the owner's status names a crash loop, whose pod may be ready for a moment */
export async function workloadNode(workload: Workload, look: Look, wasCrashing = false): Promise<StatusNode> {
  const { view, everyPod } = look
  const lookup = lookupIn(view, workload.metadata.namespace)
  const health = await workloadHealth(workload, { lookup, now: new Date(), everyPod: everyPod || wasCrashing })
  const shown = health.children.filter(({ problem }) => everyPod || (problem && health.problem))
  const logged = shown.filter(({ problem }) => problem?.reason === CRASH_LOOP).slice(0, MAX_LOGS)
  const pods = await Promise.all(shown.map((pod) => podNode(pod, view, logged.includes(pod) ? look.logs : undefined)))

  const { desired, ready, updated } = podCounts(workload)
  const { problem, detail } = health
  const summary = [`${ready}/${desired} pods ready`, problem && updated < desired && `${updated} up to date`, detail]
  const isLeaf = detail !== undefined || pods.every(({ state }) => state === 'ready')
  const ending = problem && isLeaf && { cause: problem.reason, next: problem.next }
  const node = nodeOf(
    workload,
    { state: stateOf(health), summary: summary.filter(Boolean).join(', '), ...ending },
    pods,
  )
  const isNowhere = workload.kind === 'DaemonSet' && desired === 0
  return { ...node, warnings: isNowhere ? ['no node matches its selector and tolerations'] : [] }
}

function lookupIn(view: View, namespace: string | undefined): Lookup {
  return async <T extends KubeObject>(kind: Kind<T>, selector = {}) => {
    const fieldSelector = kind.kind === Event.kind ? 'type=Warning' : undefined
    const all = (await ifVisible(view, kind, { namespace, fieldSelector })) ?? []
    return all.filter(({ metadata }) => matchesSelector(selector, metadata.labels))
  }
}

function stateOf({ problem }: Health): Assessment['state'] {
  return problem ? (problem.severity === 'stalled' ? 'failed' : 'waiting') : 'ready'
}

async function podNode(health: Health, view: View, logs?: CrashLogs): Promise<StatusNode> {
  const { problem, detail } = health
  const pod = health.object as Pod
  if (!problem) return nodeOf(pod, { state: 'ready', summary: 'ready' })
  const summary = detail ? `${problem.message} (${detail})` : problem.message
  const assessment: Assessment = { state: stateOf(health), summary, cause: problem.reason, next: problem.next }
  const lines = await logs?.(pod)
  if (lines?.length) return nodeOf(pod, { ...assessment, logs: lines })
  if (['Unschedulable', 'UnboundClaim'].includes(problem.reason))
    return nodeOf(pod, { ...assessment, ...(await whyUnscheduled(pod, view)) })
  const warning = ['Starting', 'NotReady'].includes(problem.reason) && (await latestWarning(pod, view))
  if (!warning) return nodeOf(pod, assessment)
  const { reason: cause = problem.reason, next = problem.next } = missingInput(warning, pod) ?? {}
  return nodeOf(pod, { ...assessment, summary: `${summary}: ${warning}`, cause, next })
}
