import { expect } from 'vitest'
import { eventually } from '../waiting.ts'
import { clientTls, linesIn, lokiClient } from './loki.ts'

/** Enough for each ingester to get some, and for one query to hold a stream's lines of several hours. */
const STREAMS = 32

/** Sends ten lines a second to the stack `logs`, over mutual TLS, and never sends one again. Resolves once 300 are in. */
export async function sendNumberedLines(toolbox, ns) {
  const loki = lokiClient(toolbox, ns, 'logs', 'pears', await clientTls(ns, 'logs'))
  await start(toolbox, { url: `${loki.url('distributor')}/loki/api/v1/push`, ...loki.as }, 300)
  return { count: () => count(toolbox, loki, (stream) => `{stream="${stream}"}`) }
}

/** The same by OTLP, to a collector. `count` takes a client of its Loki. */
export async function sendNumberedOtlp(toolbox, url) {
  await start(toolbox, { url: `${url}/v1/logs`, otlp: true }, 50)
  return { count: (loki) => count(toolbox, loki, (stream) => `{service_name="stream-${stream}"}`) }
}

async function start(toolbox, request, enough) {
  await toolbox.startWriting({ ...request, streams: STREAMS, everyMs: 100 })
  await eventually(async () => expect((await toolbox.written()).acknowledged.length).toBeGreaterThan(enough))
}

/** A query that fails is repeated. One that succeeds has to be complete. */
async function count(toolbox, loki, selectorOf) {
  const read = async (stream) => {
    const query = new URLSearchParams({ query: selectorOf(stream), since: '3h', limit: 5000 })
    return linesIn(await toolbox.json(`${loki.url('query-frontend')}/loki/api/v1/query_range?${query}`, loki.as)).map(
      Number,
    )
  }
  const { sent, acknowledged } = await toolbox.written()
  const found = []
  for (let stream = 0; stream < STREAMS; stream++) found.push(...(await eventually(() => read(stream))))
  const distinct = new Set(found)
  return {
    sent,
    acknowledged: acknowledged.length,
    missing: acknowledged.filter((number) => !distinct.has(number)).length,
    repeated: found.length - distinct.size,
  }
}
