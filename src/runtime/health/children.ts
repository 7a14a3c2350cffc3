/** The step of a reconcile that finds out whether the children work. */

import { compareText } from '../../kube/json.ts'
import { Job } from '../../kube/kinds.ts'
import { describe, isKind, type KubeObject } from '../../kube/objects.ts'
import { isWorkload } from '../../kube/workloads.ts'
import { isCustomKind, type Resource } from '../api/kind.ts'
import { isUnmanagedChild } from '../apply/metadata.ts'
import { policyOf } from '../controller/child-policy.ts'
import { isWarning, type Problem } from '../controller/problems.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'
import { type Health, subjectOf } from './health.ts'
import { jobHealth } from './jobs.ts'
import { CRASH_LOOP } from './pods.ts'
import { verdictOf } from './verdict.ts'
import { workloadHealth } from './workloads.ts'

/** @param reported what the hooks have said. A problem about a child takes the place of that child's health */
export async function childProblems(
  owner: Resource,
  children: KubeObject[],
  reported: Problem[],
  { controller, evidence, reader, signal, clock, wakeAt }: ReconcileOptions,
): Promise<Problem[]> {
  if (!evidence) return []
  const options = {
    now: clock.now(),
    everyPod: verdictOf(owner).reason === CRASH_LOOP,
  }
  const isReported = ({ kind, metadata }: KubeObject): boolean =>
    reported.some(
      (problem) => !isWarning(problem) && problem.subject?.kind === kind && problem.subject.name === metadata.name,
    )
  const healthOf = async (child: KubeObject): Promise<Health | undefined> => {
    if (isWorkload(child))
      return workloadHealth(child, { ...options, lookup: evidence.lookup(child.metadata.namespace, reader, signal) })
    if (isKind(Job, child)) return policyOf(child).once ? jobHealth(child) : undefined
    const isResource = controller.owns.some((kind) => isCustomKind(kind) && isKind(kind, child))
    return isResource ? resourceHealth(child as Resource) : undefined
  }
  const judged = children.filter((child) => !isUnmanagedChild(child) && !isReported(child))
  const all = (await Promise.all(judged.map(healthOf))).filter((health) => health !== undefined)
  for (const { until } of all) if (until) wakeAt(until)
  // The cache has no order, and the status must not change with it.
  return all.sort((a, b) => compareText(describe(a.object), describe(b.object))).flatMap(ownersProblems)
}

function ownersProblems({ object, problem }: Health): Problem[] {
  if (!problem || !policyOf(object).dispensable) return problem ? [problem] : []
  return problem.severity === 'stalled' ? [{ ...problem, severity: 'warning' }] : []
}

/** A child that is a resource has had its own children judged by its own controller. */
function resourceHealth(child: Resource): Health {
  const { state, reason, message, problems } = verdictOf(child)
  // Under another operator's CRD, a status may have no room for a verdict.
  const cannotTell = child.status && !child.status.conditions && child.status.observedGeneration === undefined
  if (state === 'current' || state === 'suspended' || cannotTell) return { object: child, children: [] }
  const problem: Problem = {
    severity: state === 'stalled' ? 'stalled' : 'waiting',
    reason,
    message: `${describe(child)}: ${message}`,
    subject: subjectOf(child),
    next: problems[0]?.next,
  }
  return { object: child, problem, children: [] }
}
