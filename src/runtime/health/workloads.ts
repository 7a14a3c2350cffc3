import { compareText, dig } from '../../kube/json.ts'
import { Deployment, Event, PersistentVolumeClaim, Pod, ReplicaSet, StatefulSet } from '../../kube/kinds.ts'
import { controllerOf, describe, isKind, type KubeObject } from '../../kube/objects.ts'
import { isRolledOut, podCounts, type Workload } from '../../kube/workloads.ts'
import type { Problem } from '../controller/problems.ts'
import { isOutdated } from '../statefulsets/revisions.ts'
import { replacesStuckPods } from '../statefulsets/stuck-pods.ts'
import { type Health, kubectl, type Lookup, subjectOf } from './health.ts'
import { ORDINARY_REASONS, podHealth } from './pods.ts'

export const REFUSED_POD_EVENT = 'FailedCreate'
export const OUTDATED_POD = 'OutdatedPod'
const REVISION = 'deployment.kubernetes.io/revision'

export interface HealthOptions {
  lookup: Lookup
  now: Date
  /** Looks at the pods of a workload that has rolled out too, where one may be between two crashes. */
  everyPod?: boolean
}

/** Walks from a workload to its pods and their PersistentVolumeClaims. The operator and the commands both go by it. */
export async function workloadHealth(workload: Workload, options: HealthOptions): Promise<Health> {
  const isUp = isRolledOut(workload)
  // Until its controller has seen the latest spec, the pods and the conditions tell of an earlier one.
  const isSeen = workload.status?.observedGeneration === workload.metadata.generation
  const pods = isSeen && (!isUp || options.everyPod) ? await podsOf(workload, options) : []
  const health = { object: workload, children: pods }
  const blamed = await blamedPod(workload, pods, options.lookup)
  const throughPod = (problem: Problem, pod: KubeObject): Problem => ({
    ...problem,
    message: `${describe(workload)}: pod ${pod.metadata.name}: ${problem.message}`,
  })
  if (blamed?.problem?.severity === 'stalled')
    return { ...health, problem: throughPod(blamed.problem, blamed.object), until: blamed.until }
  if (isUp) return health

  const { desired, ready, updated } = podCounts(workload)
  const counts = `${describe(workload)} has ${ready} of ${desired} pods ready and ${updated} up to date`
  const stuck = isSeen ? await whyStuck(workload, options.lookup) : undefined
  const why = blamed?.problem && `pod ${blamed.object.metadata.name}: ${blamed.problem.message}`
  const message = [counts, stuck?.message, why].filter(Boolean).join(': ')
  const own = {
    subject: subjectOf(workload),
    next: `${stuck ? 'See' : 'If this lasts, see'} ${kubectl('describe', workload)}`,
  }
  const problem: Problem = stuck
    ? { ...own, severity: 'stalled', reason: stuck.reason, message }
    : { ...own, severity: 'waiting', reason: 'RollingOut', ...blamed?.problem, message }
  return { ...health, problem, detail: stuck?.message }
}

async function podsOf(workload: Workload, { lookup, now }: HealthOptions): Promise<Health[]> {
  const pods = await lookup(Pod, workload.spec?.selector)
  return Promise.all(
    pods.map(async (pod) => withRevision(await withClaims(podHealth(pod, now), pod, lookup), pod, workload)),
  )
}

/** The trouble of an outdated pod comes from a spec that is gone, so the advice must not be to change that. */
function withRevision(health: Health, pod: Pod, set: KubeObject): Health {
  const { problem } = health
  if (!problem || ORDINARY_REASONS.includes(problem.reason)) return health
  if (!isKind(StatefulSet, set) || !isOutdated(pod, set)) return health
  const deletion = kubectl('delete', pod)
  const outlook: Partial<Problem> = replacesStuckPods(set)
    ? { severity: 'waiting', next: `It is replaced in its turn. If this lasts, run ${deletion}` }
    : { severity: 'stalled', next: `It gets the latest spec only when you delete it: ${deletion}` }
  const message = `has an earlier spec: ${problem.message}`
  return { ...health, problem: { ...problem, ...outlook, reason: OUTDATED_POD, message } }
}

/** The scheduler says only that a pod has unbound claims, and not which. */
async function withClaims(health: Health, { spec }: Pod, lookup: Lookup): Promise<Health> {
  const names = spec?.volumes?.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []) ?? []
  const { problem } = health
  if (problem?.reason !== 'Unschedulable' || names.length === 0) return health
  const claims = await lookup(PersistentVolumeClaim)
  const claim = claims.find(({ metadata, status }) => names.includes(metadata.name) && status?.phase !== 'Bound')
  if (!claim) return health
  const message = `its ${describe(claim)} of storage class "${claim.spec?.storageClassName ?? ''}" is not bound; ${problem.message}`
  return {
    ...health,
    problem: { ...problem, reason: 'UnboundClaim', message, next: `See ${kubectl('describe', claim)}` },
  }
}

/** The pod that best explains the workload: one that needs a person, else one that waits for more than its start. */
async function blamedPod(workload: Workload, pods: Health[], lookup: Lookup): Promise<Health | undefined> {
  const { desired, current } = podCounts(workload)
  // A Deployment leaves an evicted pod lying beside its successor.
  const isReplaced = ({ problem }: Health): boolean =>
    problem?.reason === 'PodFailed' && workload.kind === Deployment.kind && current >= desired
  const troubled = pods.filter(
    (pod) => pod.problem && !ORDINARY_REASONS.includes(pod.problem.reason) && !isReplaced(pod),
  )
  const outdated = troubled.length > 0 ? await outdatedReplicaSets(workload, lookup) : []
  const latest = troubled.filter(({ object }) => !outdated.includes(controllerOf(object)?.uid))
  return (
    latest.find(({ problem }) => problem?.severity === 'stalled') ??
    latest.find(({ problem }) => problem?.reason !== OUTDATED_POD) ??
    latest[0]
  )
}

/** Their pods stay until the new ones are ready, and must not fail the very change that replaces them. */
async function outdatedReplicaSets(workload: Workload, lookup: Lookup): Promise<(string | undefined)[]> {
  const { current, updated } = podCounts(workload)
  if (workload.kind !== Deployment.kind || updated >= current) return []
  const revision = workload.metadata.annotations?.[REVISION]
  const sets = await lookup(ReplicaSet, workload.spec?.selector)
  return sets
    .filter(({ metadata }) => metadata.annotations?.[REVISION] !== revision)
    .map(({ metadata }) => metadata.uid)
}

/** Why the workload's controller cannot make its pods, or has given up waiting for them. */
async function whyStuck(workload: Workload, lookup: Lookup): Promise<{ reason: string; message?: string } | undefined> {
  if (isKind(Deployment, workload as KubeObject)) {
    const conditions = workload.status?.conditions ?? []
    const refusal = conditions.find(({ type, status }) => type === 'ReplicaFailure' && status === 'True')
    if (refusal) return { reason: 'PodsRefused', message: refusal.message }
    const overdue = conditions.find(({ reason }) => reason === 'ProgressDeadlineExceeded')
    return overdue && { reason: 'ProgressDeadlineExceeded', message: overdue.message }
  }
  // The other kinds tell of a refusal only in an Event, which outlasts it. So it counts only while no pod is on its way.
  const { desired, ready, current } = podCounts(workload)
  const made = Number(dig(workload, 'status', 'currentNumberScheduled') ?? current)
  if (made >= desired || ready < made) return undefined
  const refusal = (await lookup(Event))
    .filter(
      ({ reason, involvedObject }) => reason === REFUSED_POD_EVENT && involvedObject.uid === workload.metadata.uid,
    )
    .sort((a, b) => compareText(a.lastTimestamp ?? '', b.lastTimestamp ?? ''))
    .at(-1)
  return refusal && { reason: 'PodsRefused', message: refusal.message }
}
