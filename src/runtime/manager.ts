import { once } from 'node:events'
import { pause } from '../kube/backoff.ts'
import { Client } from '../kube/client.ts'
import type { Connection } from '../kube/connection.ts'
import { needsConversion } from './api/kind.ts'
import { Caches } from './cache/caches.ts'
import { type Controller, hasWebhooks } from './controller.ts'
import { EventRecorder } from './events.ts'
import { GrantChecker } from './grants.ts'
import type { Logger } from './log.ts'
import { ControlLoop } from './loop.ts'
import { createProbeServer } from './probes.ts'
import { type Address, close, listen } from './serving.ts'
import { Effects } from './sync/effects.ts'
import { admissionRoutes } from './webhooks/admission.ts'
import { conversionRoute } from './webhooks/conversion.ts'
import { CONVERSION_PATH } from './webhooks/paths.ts'
import { Registration } from './webhooks/registration.ts'
import { WebhookServer } from './webhooks/server.ts'

export interface ManagerOptions {
  connection: Connection
  log: Logger
  /** Begins a graceful stop. */
  signal: AbortSignal
  /** Passes that one controller runs at once. Default 8. */
  workers?: number
  /** Where to serve `/healthz` and `/readyz`. Default nowhere. */
  probes?: Address
  /** Where to serve admission and conversion, once the cluster has our webhook configurations. Default nowhere. */
  webhooks?: Address
  /** Lets a resource grant rights without a check that its author holds them. Default false. */
  trustAuthors?: boolean
}

export const DEFAULT_WORKERS = 8
const EVENT_FLUSH_MS = 2000

/** Runs controllers until `signal` aborts, and resolves when all has stopped. An unreachable API server is waited for. */
export async function runControllers(controllers: Controller[], options: ManagerOptions): Promise<void> {
  const { connection, log, signal, workers = DEFAULT_WORKERS } = options
  const stopRequested = signal.aborted ? Promise.resolve() : once(signal, 'abort')

  // Readiness waits for the webhooks alone. Filling a cache may need our own conversion webhook, which an unready pod is not sent.
  let webhooks: Webhooks | undefined
  const probes = createProbeServer({
    webhooks: () => webhooks?.registration.problem,
    running: () => (signal.aborted ? 'stopping' : undefined),
  })
  if (options.probes) await listen(probes, options.probes, 'probes')

  const client = new Client(connection)
  // A write that waits for our own webhook holds a connection, so reviews have a pool of their own.
  const reviewClient = new Client(connection)
  const caches = new Caches(client, log)
  const events = new EventRecorder(client, log)
  const effects = new Effects()
  const grants = options.trustAuthors
    ? undefined
    : new GrantChecker({ client: reviewClient, signingKey: () => webhooks?.registration.signingKey })
  if (
    options.webhooks &&
    controllers.some((controller) => hasWebhooks(controller) || needsConversion(controller.for))
  ) {
    const kinds = controllers.map((controller) => controller.for)
    const routes = new Map(
      controllers.flatMap((controller) => admissionRoutes(controller, { client: reviewClient, caches, grants })),
    )
    const server = new WebhookServer(routes.set(CONVERSION_PATH, conversionRoute(kinds)), options.webhooks, log)
    const converted = kinds.filter(needsConversion)
    webhooks = {
      server,
      registration: new Registration({ client, caches, log, server, namespace: connection.namespace, converted }),
    }
  }
  const loops = controllers.map(
    (controller) => new ControlLoop(controller, { client, caches, events, effects, grants, workers, log }),
  )

  log.info({ server: connection.server, controllers: controllers.map((controller) => controller.for.kind) }, 'starting')
  const run = async (): Promise<void> => {
    // Passes need the key with which admission signs grants.
    await webhooks?.registration.start()
    await Promise.all([...loops.map((loop) => loop.start()), stopRequested])
  }
  try {
    await Promise.race([run(), stopRequested])
  } finally {
    log.info('stopping')
    await Promise.all([...loops.map((loop) => loop.stop()), effects.stop(), webhooks?.registration.stop()])
    await within(EVENT_FLUSH_MS, events.flush())
    await caches.stop()
    await webhooks?.server.close()
    await Promise.all([close(probes), client.close(), reviewClient.close()])
    log.info('stopped')
  }
}

interface Webhooks {
  server: WebhookServer
  registration: Registration
}

async function within(ms: number, work: Promise<void>): Promise<void> {
  const done = new AbortController()
  await Promise.race([work, pause(ms, done.signal)])
  done.abort()
}
