import { randomUUID } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'
import type { StringMap } from 'keelson/kube'
import { TENANT_HEADER } from '../parts/collecting.ts'
import { PROBE_LABEL } from '../parts/loki.ts'
import { ask, type Check, Fault, nanoseconds, type Target } from './check.ts'

const COLLECTOR = { name: 'the collector', reason: 'CollectorFailing' }
const FRONTEND = { name: "Loki's query frontend", reason: 'LokiNotReadable' }

const SEND_TIMEOUT_MS = 30_000
const STEP_WAIT_MS = 2000

/** The waits before each query of one step, by which a quick pipeline gets an exact figure. */
const PAUSES_MS = [0, 250, 1000]

/** Sends a line through the collector, and reads it back as Grafana would. */
export function lineCheck({ name, tenant, collector, loki }: Target, onArrival: (seconds: number) => void): Check {
  const id = randomUUID()
  const send = sender(collector.url, { ...collector.headers, [TENANT_HEADER]: tenant }, (now) => request(name, id, now))
  return async ({ signal }) => {
    const sentAt = await send(signal)
    const query = new URLSearchParams({
      query: `{${PROBE_LABEL}="${name}"} |= "${id}"`,
      start: nanoseconds(sentAt - 1000),
      end: nanoseconds(sentAt + 1000),
      limit: '1',
    })
    for (const ms of PAUSES_MS) {
      await setTimeout(ms, undefined, { signal })
      const options = { headers: { [TENANT_HEADER]: tenant }, tls: loki.tls, signal }
      const found = await ask(FRONTEND, `${loki.read}/loki/api/v1/query_range?${query}`, options)
      if (found.includes(id)) return onArrival((Date.now() - sentAt) / 1000)
    }
    throw new Fault(
      'LineLost',
      'the collector has acknowledged a line that Loki does not have. An override of its pipeline may drop it',
    )
  }
}

/**
 * Gives a function that resolves to the time of sending, once the collector has acknowledged the line. The collector tries
 * Loki for longer than a step should take, so a request can span several.
 */
function sender(
  url: string,
  headers: StringMap,
  bodyAt: (now: number) => object,
): (signal: AbortSignal) => Promise<number> {
  let attempt: Promise<number | undefined> | undefined
  let fault: unknown = new Fault(COLLECTOR.reason, 'the collector does not answer', SEND_TIMEOUT_MS + 10_000)
  return async (signal) => {
    const now = Date.now()
    attempt ??= ask(COLLECTOR, `${url}/v1/logs`, {
      headers,
      json: bodyAt(now),
      timeoutMs: SEND_TIMEOUT_MS,
      signal,
    }).then(
      () => now,
      (error: unknown) => {
        ;[fault, attempt] = [error, undefined]
        return undefined
      },
    )
    const sentAt = await Promise.race([attempt, setTimeout(STEP_WAIT_MS, undefined, { ref: false })])
    if (sentAt === undefined) throw fault
    return sentAt
  }
}

/** The collector does not fill in what is empty, and Loki makes no label of it. */
function request(stack: string, id: string, now: number): object {
  const attributes = Object.entries({ [PROBE_LABEL]: stack, 'service.name': '', 'k8s.cluster.name': '' }).map(
    ([key, stringValue]) => ({
      key,
      value: { stringValue },
    }),
  )
  const logRecords = [{ timeUnixNano: nanoseconds(now), body: { stringValue: `Keelson's probe ${id}` } }]
  return { resourceLogs: [{ resource: { attributes }, scopeLogs: [{ logRecords }] }] }
}
