/**
 * Orders the restarts when Loki's TLS is turned on or off, so that they lose no line.
 *
 * A Loki with TLS answers plain HTTP with a 400, on which senders drop their lines. The other way round the handshake
 * fails, and they retry. So the collector is the first to use TLS and the last to stop.
 *
 * The collector of format 1 also holds acknowledged lines in memory, and can hand them on at its end only if Loki is up.
 */
import type { RenderContext, Resource } from 'keelson'
import { conditionOf, verdictOf } from 'keelson/advanced'
import { describe } from 'keelson/kube'
import type { LokiOperator } from '../../loki/api/access.ts'
import type { LokiStack } from '../../loki/api/lokistack.ts'
import type { Collector } from '../../opentelemetry/api/collector.ts'
import { TENANTS_ANNOTATION } from './known-tenants.ts'
import { SCHEME_ANNOTATION } from './parts/collector.ts'

/** Longer than a collector of format 1 waits between two tries. */
const LOKI_SETTLES_MS = 60_000
/** For the pods that a rollout has replaced to stop. */
const COLLECTOR_SETTLES_MS = 15_000

/**
 * - `open Loki`: all but the collector is written, and Loki as format 1 had it.
 * - `collector`: only the collector and its carriers are written. It has no certificate yet unless Loki has.
 * - `Loki`: all but the collector is written.
 */
export type Step = 'open Loki' | 'collector' | 'Loki'

export interface Switch {
  loki?: LokiStack
  collector?: Collector
  wantsTls: boolean
  operator: LokiOperator
}

/** Undefined when every child can be written at once. */
export function stepOf({ loki, collector, wantsTls, operator }: Switch, context: RenderContext): Step | undefined {
  if (!loki || !collector) return undefined
  const hasSettled = (child: Resource, ms: number): boolean => {
    const due = new Date((Date.parse(conditionOf(child, 'Ready')?.lastTransitionTime ?? '') || 0) + ms)
    const isReady = verdictOf(child).state === 'current'
    if (isReady && due > context.now) context.wakeAt(due)
    return isReady && due <= context.now
  }
  const waitingFor = (child: Resource, step: Step): Step => {
    const message = `Loki and the collector restart in turn, and ${describe(child)} has to be ready first`
    context.report({ severity: 'waiting', reason: 'RestartingInTurn', message })
    return step
  }
  const hasTls = operator.accessOf(loki).tls !== undefined
  const scheme = collector.metadata.annotations?.[SCHEME_ANNOTATION]
  const isOfFormat1 = loki.metadata.annotations?.[TENANTS_ANNOTATION] === undefined

  if (isOfFormat1 && !scheme && !hasSettled(loki, LOKI_SETTLES_MS)) return waitingFor(loki, 'open Loki')
  if (isOfFormat1 || (wantsTls && !hasTls)) {
    const isReplaced = scheme === (wantsTls ? 'https' : 'http') && hasSettled(collector, COLLECTOR_SETTLES_MS)
    return isReplaced ? undefined : waitingFor(collector, 'collector')
  }
  const isOpening = !wantsTls && scheme === 'https' && (hasTls || !hasSettled(loki, COLLECTOR_SETTLES_MS))
  return isOpening ? waitingFor(loki, 'Loki') : undefined
}
