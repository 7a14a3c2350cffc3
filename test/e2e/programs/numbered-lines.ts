import { expect } from 'vitest'
import { ConfigMap, Secret } from '../../../src/kube/kinds.ts'
import { decodeData } from '../../../src/kube/secrets.ts'
import { eventually } from '../waiting.ts'
import { linesIn } from './loki.ts'

/** Enough for each ingester to get some, and for one query to hold a stream's lines of several hours. */
const STREAMS = 32

/** Sends ten lines a second to the stack `logs`, over mutual TLS, and never sends one again. Resolves once 300 are in. */
export async function sendNumberedLines(toolbox, ns) {
  const pair = decodeData((await ns.get(Secret, 'logs-gateway-client-http')).data)
  const ca = (await ns.get(ConfigMap, 'logs-ca-bundle')).data['service-ca.crt']
  const as = { ca, cert: pair['tls.crt'], key: pair['tls.key'], headers: { 'X-Scope-OrgID': 'pears' } }
  const url = (component) => `https://${ns.host(`logs-${component}-http`)}:3100/loki/api/v1`
  await toolbox.startWriting({ url: `${url('distributor')}/push`, ...as, streams: STREAMS, everyMs: 100 })
  await eventually(async () => expect((await toolbox.written()).acknowledged.length).toBeGreaterThan(300))

  const read = async (stream) => {
    const query = new URLSearchParams({ query: `{stream="${stream}"}`, since: '3h', limit: 5000 })
    return linesIn(await toolbox.json(`${url('query-frontend')}/query_range?${query}`, as)).map(Number)
  }
  return {
    /** A query that fails is repeated. One that succeeds has to be complete. */
    async count() {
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
    },
  }
}
