/**
 * An ingester has the only copy, or one of few, of its latest lines and of their index. So it leaves in steps, the one
 * with the highest ordinal first, and answers queries throughout:
 *
 * 1. `flush`: it is restarted without tokens, so that the ring gives it no more writes, and it flushes its chunks.
 * 2. `upload`: it is restarted again, since only then does Loki close its index early. It uploads that index, and stays
 *    until the index gateways have had time to fetch it.
 * 3. The StatefulSet loses one replica.
 *
 * The step is in the StatefulSet's template, which a partition gives to that one pod. So a revert is an ordinary rollout.
 */

import { digestOf, isRolledOut, type ObjectOf, type Pod, type StatefulSet } from 'keelson/kube'
import type { IContainer, IPodTemplateSpec } from 'kubernetes-models/v1'

export type Ingesters = ObjectOf<typeof StatefulSet>

export type Step = 'flush' | 'upload'

/** How a step ended for one pod. `writable` means that the pod has tokens, and so has to start over. */
export interface Outcome {
  podUid: string
  result: 'done' | 'writable'
}

const STEP_ANNOTATION = 'loki.keelson.dev/leaving'
/** A digest of the spec that the ingesters which stay should have. When that changes, it is rolled out first. */
const BASE_ANNOTATION = 'loki.keelson.dev/base-spec'

/** The tokens on its disk stay there, so that it takes its old place if it comes back. */
const WITHOUT_TOKENS = ['-ingester.num-tokens=0', '-ingester.tokens-file-path=', '-ingester.join-after=0s']

export function countOf({ spec }: Ingesters): number {
  return spec?.replicas ?? 1
}

export function stepOf(pod: Pod | IPodTemplateSpec | undefined): Step | undefined {
  return pod?.metadata?.annotations?.[STEP_ANNOTATION] as Step | undefined
}

export interface Observed {
  live: Ingesters
  /** The one with the highest ordinal. */
  pod?: Pod
  outcome?: Outcome
}

/** The StatefulSet to apply next, on the way from the live one to `wanted`, which has fewer replicas. */
export function nextState(wanted: Ingesters, { live, pod, outcome }: Observed): Ingesters {
  const count = countOf(live)
  const base = withCount(wanted, count)
  if (live.metadata.annotations?.[BASE_ANNOTATION] !== base.metadata.annotations?.[BASE_ANNOTATION]) return base

  const step = stepOf(live.spec?.template)
  if (!step) return isSettled(live) ? inStep(base, 'flush') : base
  // Somebody has scaled it by hand, so the step was another pod's.
  if (live.spec?.updateStrategy?.rollingUpdate?.partition !== count - 1) return base
  if (!outcome || outcome.podUid !== pod?.metadata.uid || stepOf(pod) !== step) return inStep(base, step)
  if (outcome.result === 'writable') return base
  return step === 'flush' ? inStep(base, 'upload') : withCount(wanted, count - 1)
}

/** `wanted` with so many replicas, none of which is leaving yet. */
export function withCount(wanted: Ingesters, replicas: number): Ingesters {
  if (replicas === countOf(wanted) || !wanted.spec) return wanted
  const spec = { ...wanted.spec, replicas }
  const annotations = { ...wanted.metadata.annotations, [BASE_ANNOTATION]: digestOf(spec) }
  return { ...wanted, metadata: { ...wanted.metadata, annotations }, spec }
}

/**
 * After a takeover, the pods keep the previous operator's template until ours changes. This is such a change, which
 * reaches no pod. The next reconcile then rolls out the ordinary template.
 */
export function endingHold(wanted: Ingesters, count: number): Ingesters {
  return inStep(withCount(wanted, count), 'flush', count)
}

/** A pod below the partition is made again from the current revision, which therefore has to be the ordinary template. */
export function isSettled(live: Ingesters): boolean {
  return isRolledOut(live) && live.status?.currentRevision === live.status?.updateRevision
}

function inStep(base: Ingesters, step: Step, partition = countOf(base) - 1): Ingesters {
  if (!base.spec?.template.spec) return base
  const { metadata, spec } = base.spec.template
  const template = {
    metadata: { ...metadata, annotations: { ...metadata?.annotations, [STEP_ANNOTATION]: step } },
    spec: { ...spec, containers: spec.containers.map((one, index) => (index === 0 ? withoutTokens(one) : one)) },
  }
  const updateStrategy = { type: 'RollingUpdate' as const, rollingUpdate: { partition } }
  return { ...base, spec: { ...base.spec, template, updateStrategy } }
}

function withoutTokens(loki: IContainer): IContainer {
  return {
    ...loki,
    args: [...(loki.args ?? []), ...WITHOUT_TOKENS],
    // Loki is never ready without tokens, and a StatefulSet replaces no pod that is not ready.
    readinessProbe: { ...loki.readinessProbe, httpGet: loki.livenessProbe?.httpGet },
  }
}
