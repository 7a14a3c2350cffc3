/**
 * Has Loki write a chunk of its own to the bucket. `/flush` would cut every stream's chunk short, so the probe's tenant gets
 * two lines that are further apart than a chunk may be, which Loki flushes within its next 30 s.
 */
import { randomUUID } from 'node:crypto'
import { samples, sum } from '../../../loki/api/samples.ts'
import { PROBE_TENANT } from '../../api/tenants.ts'
import { TENANT_HEADER } from '../parts/collecting.ts'
import { PROBE_LABEL } from '../parts/loki.ts'
import { ask, type Check, Fault, type Ingester, nanoseconds, type Step, steady, type Target } from './check.ts'

export const BUCKET_REASON = 'BucketNotWritable'

const DISTRIBUTOR = { name: "Loki's distributor", reason: 'LokiNotWritable' }
const INGESTER = { name: "Loki's ingester", reason: 'LokiNotWritable' }
const LOG_TIMEOUT_MS = 5000
const SPAN_MS = 125 * 60_000
/** Loki may have a long queue of other chunks, as after a restart. */
const FLUSH_PATIENCE_MS = 4 * 60_000

interface Counts {
  ingester: Ingester
  stored: number
  failed: number
}

export function bucketCheck({ loki }: Target): Check {
  let before: Map<string, Counts> | undefined

  async function count({ ingesters, signal }: Step): Promise<Counts[]> {
    const answers = await Promise.allSettled(
      ingesters.map(async (ingester) => {
        const tls = loki.tls && { ...loki.tls, servername: ingester.servername }
        const metrics = await ask(INGESTER, `${ingester.url}/metrics`, { tls, signal })
        const ours = samples(metrics, 'loki_ingester_chunks_stored_total').filter(({ labels }) =>
          labels.includes(`"${PROBE_TENANT}"`),
        )
        return {
          ingester,
          stored: sum(ours),
          failed: sum(samples(metrics, 'loki_ingester_chunks_flush_failures_total')),
        }
      }),
    )
    // One that is restarting does not keep the others from proving the bucket.
    const counts = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []))
    if (counts.length === 0 && answers[0]?.status === 'rejected') throw answers[0].reason
    return counts
  }

  return async (step) => {
    const { signal } = step
    const counts = await count(step)
    if (!before) {
      const values = [Date.now() - SPAN_MS, Date.now()].map((time) => [nanoseconds(time), "Keelson's probe"])
      const json = { streams: [{ stream: { [PROBE_LABEL]: randomUUID() }, values }] }
      const headers = { [TENANT_HEADER]: PROBE_TENANT }
      await ask(DISTRIBUTOR, `${loki.write}/loki/api/v1/push`, { json, headers, tls: loki.tls, signal })
      before = new Map(counts.map((one) => [one.ingester.id, one]))
    }
    const grown = (field: 'stored' | 'failed'): Counts | undefined =>
      counts.find((now) => now[field] > (before?.get(now.ingester.id)?.[field] ?? 0))
    if (grown('stored')) return
    const failing = grown('failed')?.ingester
    if (!failing)
      throw new Fault(BUCKET_REASON, 'Loki has not written a chunk to the bucket in 4 minutes', FLUSH_PATIENCE_MS)
    const error = flushErrorIn(
      await failing.log(AbortSignal.any([signal, AbortSignal.timeout(LOG_TIMEOUT_MS)])).catch(() => ''),
    )
    throw new Fault(BUCKET_REASON, `Loki cannot write to the bucket: ${error ?? "the ingesters' logs say why"}`)
  }
}

/** The object store's own words. What follows them in the line has a stream's labels. */
function flushErrorIn(log: string): string | undefined {
  const [, error] = [...log.matchAll(/failed to flush chunks: (?:store put chunk: )?(.*?), num_chunks: /g)].at(-1) ?? []
  return error && steady(error.replaceAll('\\"', '"').replaceAll('\\n', ' '))
}
