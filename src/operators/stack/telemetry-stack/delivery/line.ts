import { randomUUID } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'
import { TENANT_HEADER } from '../parts/collecting.ts'
import { PROBE_LABEL } from '../parts/loki.ts'
import { ask, type Check, Fault, nanoseconds, type Target } from './check.ts'

const COLLECTOR = { name: 'the collector', reason: 'CollectorFailing' }
const FRONTEND = { name: "Loki's query frontend", reason: 'LokiNotReadable' }

/** The waits before each query of one step, by which a quick pipeline gets an exact figure. */
const PAUSES_MS = [0, 250, 1000]

/** Sends a line through the collector, and reads it back as Grafana would. */
export function lineCheck({ name, tenant, collector, loki }: Target, onArrival: (seconds: number) => void): Check {
  const id = randomUUID()
  let sentAt: number | undefined
  return async ({ signal }) => {
    if (sentAt === undefined) {
      const now = Date.now()
      const headers = { ...collector.headers, [TENANT_HEADER]: tenant }
      await ask(COLLECTOR, `${collector.url}/v1/logs`, { headers, json: request(name, id, now), signal })
      sentAt = now
    }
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

/** With an empty service, the collector fills in none, and Loki makes no label of it. */
function request(stack: string, id: string, now: number): object {
  const attributes = Object.entries({ [PROBE_LABEL]: stack, 'service.name': '' }).map(([key, stringValue]) => ({
    key,
    value: { stringValue },
  }))
  const logRecords = [{ timeUnixNano: nanoseconds(now), body: { stringValue: `Keelson's probe ${id}` } }]
  return { resourceLogs: [{ resource: { attributes }, scopeLogs: [{ logRecords }] }] }
}
