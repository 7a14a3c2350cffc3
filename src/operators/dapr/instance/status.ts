import type { Outcome, ReadContext, StatedStatus } from 'keelson'
import { reasonOf, type StatedCondition } from 'keelson'
import { describe, isRolledOut, isWorkload, type KubeObject, podCounts, stuckReason, type Workload } from 'keelson/kube'
import type { DaprInstance } from '../api/kinds.ts'
import { OPENSHIFT_API, servedApis } from './served-apis.ts'
import { UNSUPPORTED } from './validation.ts'

export interface Verdict {
  phase: 'Ready' | 'InProgress' | 'Error'
  conditions: StatedCondition[]
}

export async function instanceStatus(
  { status }: DaprInstance,
  { children, error }: Outcome,
  context: ReadContext,
): Promise<StatedStatus<DaprInstance>> {
  const chart = status?.chart
  if (error) return { chart, ...failed(error) }
  const where = (await servedApis(context)).includes(OPENSHIFT_API) ? ', for OpenShift' : ''
  return { chart, ...byWorkloads(`Applied chart ${chart?.name} ${chart?.version}${where}`, children) }
}

export function failed(error: Error): Verdict {
  const reason = reasonOf(error) === UNSUPPORTED ? UNSUPPORTED : 'Failure'
  const conditions = ['Ready', 'Reconciled'].map(
    (type): StatedCondition => ({ type, status: 'False', reason, message: error.message }),
  )
  return { phase: 'Error', conditions }
}

/** @param done what the pass has achieved */
export function reconciled(done: string, ready: boolean, message: string): Verdict {
  const phase = ready ? 'Ready' : 'InProgress'
  return {
    phase,
    conditions: [
      { type: 'Ready', status: ready ? 'True' : 'False', reason: phase, message },
      { type: 'Reconciled', status: 'True', reason: 'Ready', message: done },
    ],
  }
}

/** Ready once every workload has rolled out, even if that is to no pods. */
function byWorkloads(done: string, children: KubeObject[]): Verdict {
  const workloads = children.filter(isWorkload)
  if (workloads.length === 0) return reconciled(done, false, 'the chart has no workloads')
  const waiting = workloads.filter((workload) => !isRolledOut(workload))
  const counts = `${workloads.length - waiting.length}/${workloads.length} workloads ready`
  return reconciled(done, waiting.length === 0, [counts, ...waiting.map(progressOf).sort()].join('; '))
}

function progressOf(workload: Workload): string {
  const { desired, ready, updated } = podCounts(workload)
  const parts = [`${ready}/${desired} pods ready`, updated < desired && `${updated} up to date`, stuckReason(workload)]
  return `waiting for ${describe(workload)}: ${parts.filter(Boolean).join(', ')}`
}
