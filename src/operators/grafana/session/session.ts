import { randomUUID } from 'node:crypto'
import { type Attempt, cached, type SyncContext } from 'keelson'
import { Channel, childSelector, truncate } from 'keelson/advanced'
import { type Deployment, dig, EndpointSlice, type KubeObject, type ObjectOf, podCounts } from 'keelson/kube'
import { type Access, GrafanaClient, Refused } from '../client/client.ts'
import { isOutage } from '../http/errors.ts'
import { Ledger, type LedgerFormat } from './ledger.ts'
import { Locks } from './locks.ts'

/**
 * One unbroken period of contact with a Grafana. Whatever may have emptied it, such as a new pod or a spell with no answer,
 * starts another session, and all its content is then compared again.
 */
export interface Session {
  id: string
  client: GrafanaClient
  ledger: Ledger
  locks: Locks
  version?: string
  /** Grafana raises a dashboard's `refresh` to this. */
  minRefresh?: string
  /** By resource, the hash of what was last sent with its secrets, which Grafana never shows again. */
  sentSecrets: Map<string, string>
  /** By title in lower case, the folders that dashboards have just looked up. */
  knownFolders: Map<string, { uid: string; until: number }>
}

/** By the UID of the instance's resource, for as long as it answers. */
export const SESSIONS = new Channel<Session>()

/** A Service passes its labels on to its slices. Pods bear no label of ours to be found by. */
export const OUR_ENDPOINTS = cached(EndpointSlice, childSelector())

/** Nothing in the cluster tells of an outage of a Grafana that runs elsewhere. */
const EXTERNAL_CHECK_MS = 30_000

/** How far the operator has got in reaching an instance. */
export interface Contact {
  adminUrl?: string
  version?: string
  /** Absent once it has answered. */
  waitingFor?: string
}

export interface Connection {
  access: Access
  ledger: LedgerFormat
  /** Absent for an external instance. */
  pods?: { deployment?: ObjectOf<typeof Deployment>; service: string }
}

/** Asks the instance who it is, and offers a session to content once it has answered. */
export async function connect(
  { metadata }: KubeObject,
  connection: Connection,
  context: SyncContext,
): Promise<Contact> {
  const { access, pods } = connection
  const { uid = '' } = metadata
  const waitingFor = pods && podTrouble(pods.deployment)
  if (waitingFor) return { adminUrl: access.url, waitingFor }

  const check = context.effect<Session>({
    id: 'session',
    lane: { name: `health check ${uid}`, width: 1 },
    input: [access, pods && (await incarnation(pods.service, context))],
    repeatMs: pods ? undefined : EXTERNAL_CHECK_MS,
    run: (attempt) => checkHealth(connection, context, attempt),
  })
  if (check.state === 'failed')
    context.report({
      severity: isOutage(check.error) ? 'retrying' : 'stalled',
      reason: 'Unreachable',
      message: truncate(explain(check.error), 1000),
      next: 'Check the address and the credentials, and that no NetworkPolicy shuts the operator out',
      cause: check.error,
    })
  if (check.state !== 'done') return { adminUrl: access.url }
  context.publish(SESSIONS, uid, check.value)
  return { adminUrl: access.url, version: check.value.version }
}

function podTrouble(deployment: ObjectOf<typeof Deployment> | undefined): string | undefined {
  if (!deployment) return 'its Deployment'
  const { desired, ready } = podCounts(deployment)
  if (desired === 0) return 'a pod: its Deployment is scaled to zero'
  return ready > 0 ? undefined : `a ready pod of Deployment ${deployment.metadata.name}`
}

/** Changes whenever a pod comes, goes, or turns ready or unready, even if it has changed back by now. */
async function incarnation(service: string, context: SyncContext): Promise<unknown> {
  const slices = await context.list(EndpointSlice, {
    selector: { matchLabels: { 'kubernetes.io/service-name': service } },
  })
  return slices.map(({ metadata }) => [metadata.uid, metadata.generation])
}

async function checkHealth(
  { access, ledger }: Connection,
  { self }: SyncContext,
  { signal, previous, repeatNow }: Attempt<Session>,
): Promise<Session> {
  const client = previous?.client ?? new GrafanaClient(access, repeatNow)
  const get = (path: string): Promise<unknown> => client.requestNow({ method: 'GET', path, signal })
  if (dig(await get('/api/login/ping'), 'message') !== 'Logged in')
    throw new Error(`${new URL(access.url).host} answered, but not as Grafana does to a user who is signed in`)
  const settings = await get('/api/frontend/settings')
  const text = (...keys: string[]): string | undefined => dig(settings, ...keys)?.toString()
  const version = text('buildInfo', 'version')
  if (previous && previous.version === version) return previous
  return {
    id: randomUUID(),
    client,
    ledger: new Ledger(self, ledger),
    locks: new Locks(),
    version,
    minRefresh: text('minRefreshInterval'),
    sentSecrets: new Map(),
    knownFolders: new Map(),
  }
}

function explain(error: Error): string {
  if (!(error instanceof Refused && error.code === 401)) return error.message
  return `${error.message}. Check the credentials. Grafana takes an admin password from its settings only while its database is new`
}
