/** Runs the probe, and turns what it finds into the condition `Delivering` and into the stack's readiness. */
import { type StatedCondition, type SyncContext, valuesOf } from 'keelson'
import { conditionOf, verdictOf } from 'keelson/advanced'
import { type Connection, decodeData, Pod, podLog, Secret } from 'keelson/kube'
import { podUrl } from '../../../loki/api/client.ts'
import { collectorAccess } from '../../../opentelemetry/api/access.ts'
import type { Collector } from '../../../opentelemetry/api/collector.ts'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import type { Assembly } from '../assembly.ts'
import { tokenSecret } from '../credentials.ts'
import { liveOf, type PartField } from '../part.ts'
import { TOKEN_HEADER } from '../parts/collecting.ts'
import { agentCheck } from './agent.ts'
import { BUCKET_REASON, bucketCheck } from './bucket.ts'
import type { Check, Ingester, Target } from './check.ts'
import type { Latencies } from './gauges.ts'
import { lineCheck } from './line.ts'
import { advance, type Finding, type Round } from './round.ts'

export type Delivery = StatedCondition

const LOG_LINES = 500

const PROVED: Delivery = {
  status: 'True',
  reason: 'Delivered',
  message: 'A line has gone through the collector and come back from Loki, and the bucket takes writes',
}
const PROVING: Delivery = { status: 'Unknown', reason: 'Probing', message: 'A probe line is on its way' }

function unproved(why: string): Delivery {
  return { status: 'Unknown', reason: 'Unproved', message: `Delivery is unproved: ${why}` }
}

export async function syncDelivery(assembly: Assembly, latencies: Latencies, context: SyncContext): Promise<Delivery> {
  const { stack, loki, otlp, signals } = assembly
  const { connection } = context
  if (stack.spec.probe?.enabled === false) return unproved('spec.probe is switched off')
  if (!connection?.isInCluster) return unproved('Keelson does not run in a pod of this cluster')
  if (otlp.http.startsWith('https:'))
    return unproved('an override gives the collector TLS, which the probe does not know')
  if (!signals.includes('logs')) return unproved('an override has the collector take no logs by OTLP')

  const target = await targetOf(assembly, context)
  const pods = await context.list(Pod, { selector: { matchLabels: loki.ingesters.podLabels } })
  const checks = (): Check[] => [
    bucketCheck(target),
    lineCheck(target, (seconds) => latencies.record(stack, seconds)),
    ...(target.agent ? [agentCheck(target.agent)] : []),
  ]
  const isUp = (['loki', 'collector'] as const).every((field) => isCurrent(assembly, field, context))
  const ingesters = ingestersAmong(pods, assembly, connection)
  const effect = context.effect<Round>({
    id: 'probe',
    lane: { name: 'probes', width: 4 },
    // A change of the pipeline or the end of its rollout starts a new round. So does a new ingester, whose key may differ.
    input: [target, stack.metadata.generation, isUp, pods.map(({ metadata }) => metadata.uid).sort()],
    repeatMs: ({ pauseMs }) => pauseMs,
    run: ({ previous, signal }) => advance(previous, checks, { signal, ingesters }),
  })
  return deliveryOf(stack, effect.state === 'done' ? effect.value.finding : { state: 'open' }, isUp, context)
}

/** @param isUp whether Loki and the collector are ready. Until then the stack is not ready anyway, and their pods say why */
export function deliveryOf(
  stack: TelemetryStack,
  finding: Finding,
  isUp: boolean,
  { report }: Pick<SyncContext, 'report'>,
): Delivery {
  if (finding.state === 'proved') return PROVED
  if (finding.state === 'unproved') return unproved(finding.message)
  if (finding.state === 'failing') {
    const { reason, message } = finding
    if (isUp || reason === BUCKET_REASON) report({ severity: 'stalled', reason, message })
    return { status: 'False', reason, message }
  }

  // What the last round found stands meanwhile, so that neither a new round nor a restart of ours writes the status.
  const stored = conditionOf(stack, 'Delivering')
  const last = stored ? { status: stored.status, reason: stored.reason, message: stored.message } : PROVING
  const verdict = verdictOf(stack)
  if (verdict.state === 'current' && stored) return last
  if (verdict.state === 'stalled' && verdict.reason === last.reason)
    report({ severity: 'stalled', reason: last.reason, message: last.message })
  else if (isUp) report({ severity: 'waiting', reason: PROVING.reason, message: 'a probe line is on its way' })
  return last
}

function isCurrent(assembly: Assembly, field: PartField, context: SyncContext): boolean {
  const part = assembly.part(field)
  const live = part && liveOf(part, context.existing(part.kind))
  return live !== undefined && ['current', 'suspended'].includes(verdictOf(live).state)
}

async function targetOf(assembly: Assembly, context: SyncContext): Promise<Target> {
  const { stack, tenant, otlp, loki } = assembly
  const { name, key } = tokenSecret(stack)
  const token = decodeData(context.existing(Secret).find(({ metadata }) => metadata.name === name)?.data)[key]
  const pair = loki.tls && (await valuesOf(context, 'Secret', loki.tls.clientSecret))
  const ca = loki.tls && (await valuesOf(context, 'ConfigMap', loki.tls.ca.name))?.[loki.tls.ca.key]
  const agent = assembly.part<Collector>('agent')
  return {
    name: stack.metadata.name,
    tenant,
    collector: { url: otlp.http, headers: token ? { [TOKEN_HEADER]: token } : undefined },
    loki: {
      write: loki.write.url,
      read: loki.read.url,
      tls: loki.tls && { ca, cert: pair?.['tls.crt'], key: pair?.['tls.key'] },
    },
    agent: agent && collectorAccess(agent.resource).metrics,
  }
}

function ingestersAmong(pods: Pod[], { loki }: Assembly, connection: Connection): Ingester[] {
  const { hostname: servername, protocol } = new URL(loki.ingesters.url)
  return pods.flatMap(({ metadata, spec, status }) => {
    if (!status?.podIP || status.phase !== 'Running' || metadata.deletionTimestamp) return []
    const part = { container: spec?.containers.find(({ name }) => name.startsWith('loki'))?.name, tailLines: LOG_LINES }
    return {
      id: `${metadata.uid} ${status.containerStatuses?.map(({ restartCount }) => restartCount)}`,
      url: podUrl(protocol, status.podIP, loki.ingesters.port),
      servername,
      log: (signal) => podLog(connection, metadata, { ...part, signal }),
    }
  })
}
