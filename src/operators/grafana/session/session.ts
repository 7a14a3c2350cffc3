import { randomUUID } from 'node:crypto'
import { type Attempt, cached, type SyncContext } from 'keelson'
import { Channel, childSelector, truncate } from 'keelson/advanced'
import { type Deployment, dig, EndpointSlice, type KubeObject, type ObjectOf, podCounts } from 'keelson/kube'
import { type Access, GrafanaClient, unless } from '../client/client.ts'
import { BadAnswer, isOutage } from '../http/errors.ts'
import { callCount } from '../metrics.ts'
import { KnownDatasources } from './datasources.ts'
import { Ledger, type LedgerFormat } from './ledger.ts'
import { Locks } from './locks.ts'
import { accessToEach } from './pods.ts'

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
  /** That of its organisation under `/apis`. */
  namespace?: string
  /** The same for each further pod, where every pod has a database of its own. */
  peers: Session[]
  datasources: KnownDatasources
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
  pods?: { deployment?: ObjectOf<typeof Deployment>; service: string; haveOwnDatabases?: boolean }
}

/** Asks the instance who it is, and offers a session to content once it has answered. */
export async function connect(instance: KubeObject, connection: Connection, context: SyncContext): Promise<Contact> {
  const { access, pods } = connection
  const { uid = '' } = instance.metadata
  const waitingFor = pods && podTrouble(pods.deployment)
  if (waitingFor) return { adminUrl: access.url, waitingFor }

  const selector = { matchLabels: { 'kubernetes.io/service-name': pods?.service ?? '' } }
  const slices = pods ? await context.list(EndpointSlice, { selector }) : []
  // It changes whenever a pod comes, goes, or turns ready or unready, even if it has changed back by now.
  const incarnation = slices.map(({ metadata }) => [metadata.uid, metadata.generation])
  const targets = pods?.haveOwnDatabases ? accessToEach(access, slices) : []
  const check = context.effect<Session>({
    id: 'session',
    lane: { name: `health check ${uid}`, width: 1 },
    input: [access, targets, incarnation],
    repeatMs: pods ? undefined : EXTERNAL_CHECK_MS,
    async run(attempt) {
      const { previous } = attempt
      const [first = access, ...others] = targets
      const shared = { ledger: previous?.ledger ?? new Ledger(context.self, connection.ledger), incarnation, instance }
      const session = await checkHealth(first, shared, attempt)
      const peers = await Promise.all(
        others.map((other, index) => checkHealth(other, shared, { ...attempt, previous: previous?.peers[index] })),
      )
      return session === previous ? session : { ...session, peers }
    },
  })
  if (check.state === 'failed')
    context.report({
      severity: isOutage(check.error) ? 'retrying' : 'stalled',
      reason: 'Unreachable',
      message: truncate(explain(check.error), 1000),
      next:
        (isUnauthorized(check.error) && passwordRemedy(instance, pods?.deployment)) ||
        'Check the address and the credentials, and that no NetworkPolicy shuts the operator out',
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

async function checkHealth(
  access: Access,
  { ledger, incarnation, instance }: { ledger: Ledger; incarnation: unknown; instance: KubeObject },
  { signal, previous, repeatNow }: Attempt<Session>,
): Promise<Session> {
  const client =
    previous?.client ?? new GrafanaClient(access, { onDoubt: repeatNow, count: callCount(instance), incarnation })
  const get = (path: string): Promise<unknown> => client.requestNow({ method: 'GET', path, signal })
  // With anonymous access, other calls take wrong credentials for a visitor's. For an old API key this one has no user.
  if (access.authorization) await get('/api/user').catch(unless(403, 404))
  const settings = await get('/api/frontend/settings')
  if (!dig(settings, 'buildInfo')) throw new Error(`${new URL(access.url).host} answered, but not as Grafana does`)
  const text = (...keys: string[]): string | undefined => dig(settings, ...keys)?.toString()
  const version = text('buildInfo', 'version')
  if (previous && previous.version === version) return previous
  return {
    id: randomUUID(),
    client,
    ledger,
    locks: new Locks(),
    version,
    minRefresh: text('minRefreshInterval'),
    namespace: text('namespace'),
    peers: [],
    datasources: new KnownDatasources(),
    sentSecrets: new Map(),
    knownFolders: new Map(),
  }
}

function isUnauthorized(error: Error): boolean {
  return error instanceof BadAnswer && error.code === 401
}

/** A Secret that was lost is made again with a new password, which a database that has lasted does not know. */
function passwordRemedy(
  { metadata: { namespace } }: KubeObject,
  deployment?: ObjectOf<typeof Deployment>,
): string | undefined {
  const variables = deployment?.spec?.template.spec?.containers.flatMap(({ env = [] }) => env)
  const source = variables?.find(({ name }) => name === 'GF_SECURITY_ADMIN_PASSWORD')?.valueFrom?.secretKeyRef
  if (!source) return undefined
  const read = `kubectl -n ${namespace} get secret ${source.name} -o go-template='{{index .data "${source.key}" | base64decode}}'`
  const reset = `kubectl -n ${namespace} exec -i deployment/${deployment?.metadata.name} -c grafana -- grafana cli --config /etc/grafana/grafana.ini admin reset-admin-password --password-from-stdin`
  return `If the admin Secret was lost, restore it from a backup. Or give Grafana its new password: ${read} | ${reset}`
}

function explain(error: Error): string {
  if (!isUnauthorized(error)) return error.message
  return `${error.message}. Check the credentials. Grafana takes an admin password from its settings only while its database is new`
}
