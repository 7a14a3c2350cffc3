import type { ReadContext, Result, StatedStatus } from 'keelson'
import { timestamp } from 'keelson/advanced'
import { isWorkload } from 'keelson/kube'
import type { DaprInstance } from '../api/kinds.ts'
import { CERTIFICATE_EXPIRED, expiryOf } from './expiry.ts'
import { OPENSHIFT_API, servedApis } from './served-apis.ts'
import { UNSUPPORTED } from './validation.ts'

/** Such a chart has been applied all the same, so it is `Reconciled`. */
export const NO_WORKLOADS = 'NoWorkloads'

export async function instanceStatus(
  { status }: DaprInstance,
  result: Result,
  context: ReadContext,
): Promise<StatedStatus<DaprInstance>> {
  const chart = status?.chart
  const where = (await servedApis(context)).includes(OPENSHIFT_API) ? ', for OpenShift' : ''
  const count = result.children.filter(isWorkload).length
  const words = {
    applied: `Applied chart ${chart?.name} ${chart?.version}${where}`,
    ready: `${count}/${count} workloads ready`,
  }
  const expiry = expiryOf(result.children)
  return { chart, certificateExpiry: expiry && timestamp(expiry), ...inUpstreamWords(result, words) }
}

/** The phase and the two conditions of the Go operator. */
export function inUpstreamWords(
  { state, failure }: Pick<Result, 'state' | 'failure'>,
  words: { applied: string; ready: string },
): StatedStatus<DaprInstance> {
  if (failure && ![NO_WORKLOADS, CERTIFICATE_EXPIRED].includes(failure.reason)) {
    const reason = failure.reason === UNSUPPORTED ? UNSUPPORTED : 'Failure'
    return { phase: 'Error', conditions: { Ready: { reason }, Reconciled: { reason } } }
  }
  const Reconciled = { status: 'True', reason: 'Ready', message: words.applied } as const
  if (state === 'current')
    return { phase: 'Ready', conditions: { Ready: { reason: 'Ready', message: words.ready }, Reconciled } }
  return state === 'stalled'
    ? { phase: 'Error', conditions: { Ready: { reason: 'Failure' }, Reconciled } }
    : { phase: 'InProgress', conditions: { Ready: { reason: 'InProgress' }, Reconciled } }
}
