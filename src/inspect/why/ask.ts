/** Gets a resource's traces from the leader, by way of the API server. */
import { pause } from '../../kube/backoff.ts'
import { type Client, collectionPath } from '../../kube/client.ts'
import { ApiError, hasCode, messageOf } from '../../kube/errors.ts'
import { Lease, Service } from '../../kube/kinds.ts'
import { groupKind, type Kind, type KubeObject, keyOf, type ObjectName } from '../../kube/objects.ts'
import { LEADER_LABEL, LOCAL_PORT, serves } from '../../runtime/election/lease-scope.ts'
import { NOT_THE_LEADER, proxyNameOf, WHY_PATH } from '../../runtime/trace/route.ts'
import type { TraceRecord } from '../../runtime/trace/trace.ts'
import { proofOfReading } from '../../runtime/trace/traces.ts'
import { ifVisible, snapshotView } from '../status/view.ts'

export interface Traced {
  resource: KubeObject
  traces: TraceRecord[]
  installation: ObjectName
}

/** The proxy picks a replica at random, and the resource may change between two requests. */
const ATTEMPTS = { standby: 40, changed: 5 }

/**
 * Undefined if there is no such resource.
 *
 * @param usual the installation to ask if no Lease tells of another
 */
export async function askWhy(
  client: Client,
  kind: Kind,
  name: ObjectName,
  usual: ObjectName,
): Promise<Traced | undefined> {
  const misses = { standby: 0, changed: 0 }
  for (;;) {
    const resource = await client.get(kind, name)
    if (!resource) return undefined
    const leases = await ifVisible(snapshotView(client), Lease, { labelSelector: LEADER_LABEL })
    const lease = leases?.find((one) => one.spec?.holderIdentity && serves(one, resource))
    const installation = lease?.metadata ?? usual
    try {
      return { resource, installation, traces: await ask(client, resource, installation, localPortOf(lease, client)) }
    } catch (cause) {
      const miss = hasCode(cause, NOT_THE_LEADER) ? 'standby' : hasCode(cause, 404) ? 'changed' : undefined
      if (!miss || ++misses[miss] === ATTEMPTS[miss])
        throw new Error(`cannot ask the installation ${keyOf(installation)}: ${messageOf(cause)}`, { cause })
      if (miss === 'changed') await pause(200, AbortSignal.timeout(1000))
    }
  }
}

/** Only where the cluster is on this machine too, as a sandbox is. */
function localPortOf(lease: Lease | undefined, { connection }: Client): number | undefined {
  const port = Number(lease?.metadata.annotations?.[LOCAL_PORT])
  return port > 0 && new URL(connection.server).hostname === '127.0.0.1' ? port : undefined
}

async function ask(
  client: Client,
  resource: KubeObject,
  installation: ObjectName,
  port?: number,
): Promise<TraceRecord[]> {
  const { namespace = '', name, uid = '' } = resource.metadata
  const query = { kind: groupKind(resource), namespace, name, uid, proof: proofOfReading(resource) }
  if (!port) {
    const path = `${collectionPath(Service, installation.namespace)}/${proxyNameOf(installation.name)}/proxy${WHY_PATH}`
    return client.transport.json({ method: 'GET', path, query })
  }
  const response = await fetch(`http://127.0.0.1:${port}${WHY_PATH}?${new URLSearchParams(query)}`)
  if (!response.ok) throw new ApiError(response.status, { message: await response.text() })
  return (await response.json()) as TraceRecord[]
}
