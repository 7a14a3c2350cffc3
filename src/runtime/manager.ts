import { setMaxListeners } from 'node:events'
import { createServer } from 'node:http'
import { aborted, pause, reconnectDelay, within } from '../kube/backoff.ts'
import { Client } from '../kube/client.ts'
import { learnShapes } from '../kube/cluster-shapes.ts'
import type { Connection } from '../kube/connection.ts'
import { ApiError } from '../kube/errors.ts'
import type { TransportHooks } from '../kube/transport.ts'
import { Caches } from './cache/caches.ts'
import { Clock } from './clock.ts'
import { type Controller, servesWebhooks } from './controller/controller.ts'
import { Election, type ElectionOptions } from './election/election.ts'
import { leaseScopeOf } from './election/lease-scope.ts'
import { Evidence } from './health/evidence.ts'
import { leaderWork } from './leadership.ts'
import type { Logger } from './log.ts'
import { Memory } from './memory/memory.ts'
import { type MetricsAddress, MetricsServer } from './metrics/server.ts'
import { probePages } from './probes.ts'
import { Authors } from './rbac/authors.ts'
import { GrantChecker } from './rbac/grants.ts'
import { hasNamespacedChildren } from './rbac/rules.ts'
import { DEFAULT_INSTALLATION, type Installation } from './scope.ts'
import { type Address, answering, close, listen, type Pages } from './serving.ts'
import { EventRecorder } from './status/events.ts'
import { Effects } from './sync/effects.ts'
import { answerWhy, WHY_PATH } from './trace/route.ts'
import { Traces } from './trace/traces.ts'
import { DEFAULT_CONCURRENT_UPGRADES, Upgrades } from './upgrades/upgrades.ts'
import { admissionRoutes } from './webhooks/admission.ts'
import { conversionRoute } from './webhooks/conversion.ts'
import { mutationRoute, mutationsOf } from './webhooks/mutation.ts'
import { MutationReads } from './webhooks/mutation-reads.ts'
import { CONVERSION_PATH } from './webhooks/paths.ts'
import { Registration } from './webhooks/registration.ts'
import { WebhookServer } from './webhooks/server.ts'

export interface ManagerOptions {
  connection: Connection
  log: Logger
  /** Begins a graceful stop. */
  signal: AbortSignal
  /** Reconciles that one controller runs at once. Default 8. */
  workers?: number
  /** How many resources roll their pods for a new operator at once. 0 is all, whatever becomes of them. Default 3. */
  concurrentUpgrades?: number
  /** Where to serve `/healthz` and `/readyz`. Default nowhere. */
  probes?: Address
  /** Where to serve `/metrics`. Default nowhere. */
  metrics?: MetricsAddress
  /** Where to serve admission and conversion, once the cluster has our webhook configurations. Default nowhere. */
  webhooks?: Address
  /** Lets a resource grant permissions without a check that its author has them. Default false. */
  trustAuthors?: boolean
  /** Default: one named keelson, for the whole cluster. */
  installation?: Installation
  /** Without this, the process leads from the start, and must be the only one. */
  election?: ElectionOptions
  /** Where predecessors' Leases count. Default everywhere. */
  oldLeaseNamespaces?: string[]
  /** The next three are for tests. */
  clock?: Clock
  traces?: Traces
  aroundWrite?: TransportHooks['aroundWrite']
}

export const DEFAULT_WORKERS = 8
const EVENT_FLUSH_MS = 2000
const MAX_OPENAPI_FAILURES = 3

/** Runs controllers until `signal` aborts, and resolves when all has stopped. An unreachable API server is waited for. */
export async function runControllers(controllers: Controller[], options: ManagerOptions): Promise<void> {
  const { connection, log, signal, workers = DEFAULT_WORKERS, installation = { name: DEFAULT_INSTALLATION } } = options
  const stopRequested = aborted(signal)
  setMaxListeners(0, signal)

  const { clock = new Clock(), traces = new Traces() } = options
  const why: Pages = {
    [WHY_PATH]: (query) =>
      answerWhy(query, { controllers, caches, traces, isLeading: () => election?.terms.isOpen ?? true }),
  }
  // Readiness waits for the webhooks alone. Filling a cache may need our own conversion webhook, which an unready pod is not sent.
  let webhooks: Webhooks | undefined
  const checks = probePages({
    webhooks: () => webhooks?.registration.problem,
    running: () => (signal.aborted ? 'stopping' : undefined),
  })
  const localPort = options.probes?.host === '127.0.0.1' ? options.probes.port : undefined
  const probes = createServer(answering(localPort ? { ...checks, ...why } : checks))
  if (options.probes) await listen(probes, options.probes, 'probes')
  const metrics =
    options.metrics && (await import('./metrics/metrics.ts')).createMetrics(new URL(connection.server).host)
  const meter = metrics?.meter
  const counted = { afterRequest: meter?.apiRequest }

  // What any replica may do has a pool of its own, since a reconcile's write that waits for our own webhook occupies a connection.
  const reviewClient = new Client(connection, counted)
  const metricsServer =
    metrics && options.metrics && new MetricsServer(options.metrics, reviewClient, metrics.scrape, why)
  if (options.metrics) await metricsServer?.listen(options.metrics)
  const writing = { beforeWrite: () => election?.assertLeading(), aroundWrite: options.aroundWrite }
  const client = new Client(connection, { ...counted, ...writing })
  const memory = new Memory()
  const namespacedChildren = hasNamespacedChildren(controllers, installation)
  const caches = new Caches(client, log, { ...installation, namespacedChildren }, memory)
  const kinds = controllers.map((controller) => controller.for)
  const scope = leaseScopeOf(kinds, installation, localPort)
  const election: Election | undefined =
    options.election &&
    new Election(options.election, { client: new Client(connection, counted), caches, scope, log, meter })
  const events = new EventRecorder(reviewClient, log)
  const effects = new Effects(() => election?.assertLeading(), memory, clock)
  const grants = options.trustAuthors
    ? undefined
    : new GrantChecker({ client: reviewClient, signingKey: () => webhooks?.registration.signingKey })
  const authors = grants && new Authors(grants, controllers, caches)
  const mutating = { reads: new MutationReads(reviewClient, caches, authors), events, log }
  if (options.webhooks && controllers.some(servesWebhooks)) {
    const routes = new Map(
      controllers.flatMap((controller) =>
        admissionRoutes(controller, { client: reviewClient, caches, grants, authors, controllers }),
      ),
    )
    for (const mutation of mutationsOf(controllers)) routes.set(...mutationRoute(mutation, mutating))
    const server = new WebhookServer(routes.set(CONVERSION_PATH, conversionRoute(kinds)), options.webhooks, log, meter)
    const converted = kinds.filter((kind) => kind.olderVersions?.length)
    webhooks = {
      server,
      registration: new Registration({
        client: reviewClient,
        installation: installation.name,
        caches,
        log,
        server: {
          serve(certificate) {
            metricsServer?.use(certificate)
            return server.serve(certificate)
          },
        },
        namespace: connection.namespace,
        converted,
      }),
    }
  }
  const { oldLeaseNamespaces, concurrentUpgrades = DEFAULT_CONCURRENT_UPGRADES } = options
  const services = {
    client,
    caches,
    clock,
    traces,
    events,
    effects,
    evidence: new Evidence(caches),
    grants,
    authors,
    upgrades: concurrentUpgrades > 0 ? new Upgrades(controllers, caches, concurrentUpgrades) : undefined,
    workers,
    log,
    meter,
  }
  const lead = leaderWork(controllers, {
    ...services,
    installation,
    home: connection.namespace,
    election,
    oldLeaseNamespaces,
    reads: mutating.reads,
    isBehindService: () => webhooks?.registration.behindService ?? false,
  })

  log.info({ server: connection.server, controllers: controllers.map((controller) => controller.for.kind) }, 'starting')
  try {
    await learnFields(reviewClient, log, signal)
    // Reconciles need the key with which admission signs grants.
    await Promise.race([webhooks?.registration.start(), stopRequested])
    await metricsServer?.signOwnIfNeeded()
    await (election ? election.terms.during(signal, lead) : lead(signal))
  } finally {
    log.info('stopping')
    await Promise.all([effects.stop(), webhooks?.registration.stop()])
    await election?.resign()
    await within(EVENT_FLUSH_MS, events.flush())
    await caches.stop()
    await webhooks?.server.close()
    await Promise.all([close(probes), metricsServer?.close(), client.close(), reviewClient.close()])
    log.info('stopped')
  }
}

/** Before any resource is read, or one with a field that only the cluster knows would be refused. */
async function learnFields(client: Client, log: Logger, signal: AbortSignal): Promise<void> {
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      return await learnShapes(client, { signal })
    } catch (error) {
      if (signal.aborted) return
      // A server that is away is waited for, and the watches tell of that.
      if (error instanceof ApiError && error.code !== 401 && failures >= MAX_OPENAPI_FAILURES)
        return log.warn({ error: error.message }, "cannot read the cluster's OpenAPI documents")
      await pause(reconnectDelay(failures), signal)
    }
  }
}

interface Webhooks {
  server: WebhookServer
  registration: Registration
}
