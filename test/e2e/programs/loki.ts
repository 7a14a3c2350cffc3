import { ConfigMap, Secret } from '../../../src/kube/kinds.ts'
import { decodeData } from '../../../src/kube/secrets.ts'
import { LokiStack } from '../../../src/operators/loki/api/lokistack.ts'
import { resource } from '../pods.ts'

/** What a LokiStack and a TelemetryStack share: the smallest size, on the Secret that `createBucket` makes. */
export function smallest({ options }) {
  return {
    size: '1x.demo',
    storageClassName: options.storageClass,
    storage: { secret: { name: 'bucket', type: 's3' } },
  }
}

const SMALL = { resources: { requests: { cpu: '10m', memory: '64Mi' } } }

/** A `template` under which a size decides only how many ingesters run. */
export const FITS_ANY_NODE = {
  ingester: SMALL,
  ...Object.fromEntries(
    ['distributor', 'querier', 'queryFrontend', 'compactor', 'indexGateway'].map((field) => [
      field,
      { ...SMALL, replicas: 1 },
    ]),
  ),
}

/** It is named `logs`. */
export function lokiStack(run, spec) {
  const base = smallest(run)
  const storage = { ...base.storage, schemas: [{ version: 'v13', effectiveDate: '2024-01-01' }] }
  return resource(LokiStack, 'logs', { ...base, storage, ...spec })
}

export const nanoseconds = (ms = Date.now()) => `${ms}000000`

export const pushBody = (stream, line, ms) => ({ streams: [{ stream, values: [[nanoseconds(ms), line]] }] })

export const queryPath = (query) =>
  `/loki/api/v1/query_range?${new URLSearchParams({ query, since: '1h', limit: 5000 })}`

/** The lines in the answer to a query, sorted. */
export const linesIn = ({ data }) => data.result.flatMap(({ values }) => values.map(([, line]) => line)).sort()

/** The options of a request that a stack with mutual TLS lets in. */
export async function clientTls(ns, stack) {
  const pair = decodeData((await ns.get(Secret, `${stack}-gateway-client-http`)).data)
  const ca = (await ns.get(ConfigMap, `${stack}-ca-bundle`)).data['service-ca.crt']
  return { ca, cert: pair['tls.crt'], key: pair['tls.key'] }
}

/** Talks to a stack's own ports as a tenant, with no gateway between. */
export function lokiClient(toolbox, ns, stack, tenant, tls) {
  const as = { ...tls, headers: { 'X-Scope-OrgID': tenant } }
  const url = (component) => `${tls ? 'https' : 'http'}://${ns.host(`${stack}-${component}-http`)}:3100`
  return {
    as,
    url,
    /** Resolves to the answer, whatever it is. */
    push: (...entry) => toolbox.request(`${url('distributor')}/loki/api/v1/push`, { ...as, json: pushBody(...entry) }),
    lines: async (query) => linesIn(await toolbox.json(url('query-frontend') + queryPath(query), as)),
    /** Starts a flush of one ingester. */
    flush: () => toolbox.fetch(`${url('ingester')}/flush`, { ...tls, method: 'POST' }),
    ingesterMetrics: () => toolbox.fetch(`${url('ingester')}/metrics`, tls),
  }
}
