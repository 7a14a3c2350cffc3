/**
 * A query does without the slowest `factor / 2` ingesters, since another one has their lines. That does not hold for lines
 * that were written at a lower factor. So after a raise, queries keep the old factor until those lines are in the bucket.
 */

import type { RenderContext } from 'keelson'
import { ConfigMap, type StringMap } from 'keelson/kube'
import { CONFIG_FILE, configMapName } from './config/loki-config.ts'
import type { PodPart } from './pod-parts.ts'
import type { Stack } from './stack.ts'

/** On the config, so that it is stored by the same write that raises the factor. */
const ANNOTATION = 'loki.keelson.dev/read-factor'

const HOUR_MS = 3_600_000
/** A chunk grows for 2 hours and may then idle for 1, and its index takes up to 22 minutes to reach the queriers. */
const HOURS_TO_BUCKET = 4

interface Kept {
  factor: number
  until: Date
}

/** What the config and the pods that query ingesters need for this, which is nothing most of the time. */
export async function readFactor(
  stack: Stack,
  context: RenderContext,
): Promise<{ annotations: StringMap; pod: PodPart } | undefined> {
  const live = await context.current(ConfigMap, configMapName(stack))
  const written = Number(/^ +replication_factor: (\d+)$/m.exec(live?.data?.[CONFIG_FILE] ?? '')?.[1])
  const nextHour = Math.ceil(context.now.getTime() / HOUR_MS)
  const kept = [
    parse(live?.metadata.annotations?.[ANNOTATION]),
    { factor: written, until: new Date((nextHour + HOURS_TO_BUCKET) * HOUR_MS) },
  ].filter(({ factor, until }) => until > context.now && spared(factor) < spared(stack.replicationFactor))
  const until = kept.at(-1)?.until
  if (!until) return undefined

  context.wakeAt(until)
  const factor = Math.min(...kept.map((each) => each.factor))
  return {
    annotations: { [ANNOTATION]: `${factor} until ${until.toISOString()}` },
    pod: { args: [`-distributor.replication-factor=${factor}`] },
  }
}

/** How many ingesters a query does without. */
function spared(factor: number): number {
  return Math.floor(factor / 2)
}

function parse(annotation = ''): Kept {
  const [factor, until = ''] = annotation.split(' until ')
  return { factor: Number(factor), until: new Date(until) }
}
