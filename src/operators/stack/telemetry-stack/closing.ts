/**
 * Closes a stack that the release of format 1 has left open. Its collector holds acknowledged lines in memory, and can
 * hand them on at its end only if Loki is up. So that collector is replaced first, and only then does Loki restart with TLS.
 */
import type { RenderContext, Resource } from 'keelson'
import { conditionOf, verdictOf } from 'keelson/advanced'
import { describe } from 'keelson/kube'
import type { LokiStack } from '../../loki/api/lokistack.ts'
import type { Collector } from '../../opentelemetry/api/collector.ts'
import { TENANTS_ANNOTATION } from './known-tenants.ts'
import { DIRECT_ANNOTATION } from './parts/collector.ts'

/** Longer than a collector waits between two tries, and than an old pod takes to stop. */
const SETTLE_MS = 60_000

/** Undefined once nothing stands in the way of closing Loki. */
export type ClosingStep = 'wait for Loki' | 'replace the collector' | undefined

export function closingStep(
  loki: LokiStack | undefined,
  collector: Collector | undefined,
  context: RenderContext,
): ClosingStep {
  if (!loki || !collector || loki.metadata.annotations?.[TENANTS_ANNOTATION] !== undefined) return undefined
  const hasSettled = (child: Resource): boolean => {
    const { state } = verdictOf(child)
    const due = new Date((Date.parse(conditionOf(child, 'Ready')?.lastTransitionTime ?? '') || 0) + SETTLE_MS)
    if (state === 'current' && due > context.now) context.wakeAt(due)
    return state === 'suspended' || (state === 'current' && due <= context.now)
  }
  const isReplaced = collector.metadata.annotations?.[DIRECT_ANNOTATION] !== undefined
  if (isReplaced && hasSettled(collector)) return undefined
  const waitsForLoki = !isReplaced && !hasSettled(loki)
  const message = `Loki gets mutual TLS once ${describe(waitsForLoki ? loki : collector)} has been ready for a minute`
  context.report({ severity: 'waiting', reason: 'ClosingLoki', message })
  return waitsForLoki ? 'wait for Loki' : 'replace the collector'
}
