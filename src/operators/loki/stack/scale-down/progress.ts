/** Finds out from a leaving ingester how far its step has come. Loki tells that only through its ring and its metrics. */

import * as z from 'zod'
import { type Sample, samples, sum } from '../../api/samples.ts'
import type { Send } from './client.ts'
import type { Outcome, Step } from './steps.ts'

/**
 * An ingester counts a round of uploads each minute, and the first starts before its index is loaded. After the second,
 * an index gateway needs up to 5 minutes for its resync, and 1 for its cached listing of the bucket. Queriers cache a
 * BoltDB index for 5 more. Counting these rounds, and not our own time, needs nothing that a restart of ours would lose.
 */
const ROUNDS = { tsdb: 8, boltdb: 13 }

/** A write that had only begun during one look is counted by the next. */
const QUIET_LOOKS = 2

/** Writes to the bucket, as Loki counts them. */
interface Writes {
  succeeded: number
  failed: number
  /** One has failed since the last that succeeded. */
  areFailing: boolean
}

export type Progress =
  | { state: 'joining' }
  | { state: 'flushing'; writes: Writes; streams: number; quietLooks: number }
  | { state: 'uploading'; writes: Writes; minutesLeft: number }
  | { state: Outcome['result'] }

const ringPage = z.object({
  shards: z.array(z.object({ id: z.string(), state: z.string(), tokens: z.array(z.number()).nullish() })).nullish(),
})

/** @param previous what the look before this one found, at the same pod */
export async function advanceStep(step: Step, name: string, send: Send, previous?: Progress): Promise<Progress> {
  const member = ringMembers(await send('GET', '/ring')).find(({ id }) => id === name)
  // It joins once it has replayed its write-ahead log.
  if (member?.state !== 'ACTIVE') return { state: 'joining' }
  // It inherits the tokens of a predecessor that was killed before it could leave the ring.
  if (member.tokens?.length) return { state: 'writable' }
  const metrics = await send('GET', '/metrics')
  return step === 'flush' ? flush(metrics, send, previous) : upload(metrics, previous)
}

/**
 * `/flush` answers at once, and only queues each stream. All is stored when that leads to no more writes. A stream that
 * is being retried is in no queue, but is queued again behind its own retry.
 */
async function flush(metrics: string, send: Send, previous?: Progress): Promise<Progress> {
  const before = previous?.state === 'flushing' ? previous : undefined
  const streams = required(metrics, 'loki_ingester_flush_queue_length')
  const succeeded = sum(samples(metrics, 'loki_ingester_chunks_flushed_total'))
  const failed = required(metrics, 'loki_ingester_chunks_flush_failures_total')
  const begun = required(metrics, 'loki_ingester_chunks_flush_requests_total')
  const isIdle = streams === 0 && begun === succeeded + failed
  const isQuiet = isIdle && before?.writes.succeeded === succeeded && before.writes.failed === failed
  const quietLooks = isQuiet ? before.quietLooks + 1 : 0
  if (quietLooks === QUIET_LOOKS) return { state: 'done' }
  if (isIdle) await send('POST', '/flush')
  return { state: 'flushing', writes: writesSince(before?.writes, succeeded, failed), streams, quietLooks }
}

function upload(metrics: string, previous?: Progress): Progress {
  const rounds = Object.entries(ROUNDS).flatMap(([store, needed]) => {
    const found = samples(metrics, `loki_${store}_shipper_tables_upload_operation_total`)
    // Each period of the schema has a shipper of its own.
    const shipperOf = ({ labels }: Sample): string => labels.replace(/status="\w+"/, '')
    return [...new Set(found.map(shipperOf))].map((shipper) => {
      const count = (status: string): number =>
        sum(found.filter((sample) => shipperOf(sample) === shipper && sample.labels.includes(`status="${status}"`)))
      return { left: needed - count('success'), failed: count('failure') }
    })
  })
  if (rounds.length === 0) throw new Error('its metrics count no uploads of the index')
  const minutesLeft = Math.max(...rounds.map(({ left }) => left))
  if (minutesLeft <= 0) return { state: 'done' }
  const before = previous?.state === 'uploading' ? previous.writes : undefined
  const failed = rounds.reduce((total, round) => total + round.failed, 0)
  return { state: 'uploading', writes: writesSince(before, -minutesLeft, failed), minutesLeft }
}

function writesSince(before: Writes | undefined, succeeded: number, failed: number): Writes {
  if (!before) return { succeeded, failed, areFailing: failed > 0 }
  return {
    succeeded,
    failed,
    areFailing: succeeded <= before.succeeded && (failed > before.failed || before.areFailing),
  }
}

function ringMembers(page: string): NonNullable<z.output<typeof ringPage>['shards']> {
  try {
    return ringPage.parse(JSON.parse(page)).shards ?? []
  } catch {
    throw new Error('GET /ring: the answer is not a ring')
  }
}

/** A metric that another version of Loki has renamed must not pass for zero. */
function required(metrics: string, name: string): number {
  const found = samples(metrics, name)
  if (found.length === 0) throw new Error(`its metrics lack ${name}`)
  return sum(found)
}
