import { randomBytes } from 'node:crypto'
import type { IWebhookClientConfig } from 'kubernetes-models/admissionregistration.k8s.io/v1'
import type { Client } from '../../kube/client.ts'
import { hasCode, messageOf } from '../../kube/errors.ts'
import { sameJson } from '../../kube/json.ts'
import {
  CustomResourceDefinition,
  type Foreign,
  MutatingWebhookConfiguration,
  make,
  Secret,
  ValidatingWebhookConfiguration,
} from '../../kube/kinds.ts'
import { type Kind, type KubeObject, keyOf, type ObjectOf, type StringMap } from '../../kube/objects.ts'
import { decodeData, encodeData } from '../../kube/secrets.ts'
import { crdName } from '../api/crd.ts'
import { type CustomKind, needsConversion } from '../api/kind.ts'
import { ONLY_IF_ABSENT } from '../apply/context.ts'
import type { Cache, Caches } from '../cache/caches.ts'
import type { Logger } from '../log.ts'
import { WorkQueue } from '../queue.ts'
import { renewCertificates } from './certificates.ts'
import { CONVERTER_ANNOTATION, converterOf, convertsByWebhook, oldStoredVersions } from './converter.ts'
import { atPath, CONVERSION_PATH, webhooksName } from './paths.ts'
import type { WebhookServer } from './server.ts'

const CHECK_EVERY_MS = 3_600_000
const SIGNING_KEY = 'approval.key'

export interface RegistrationOptions {
  client: Client
  caches: Caches
  log: Logger
  /** Is given each new certificate. */
  server: Pick<WebhookServer, 'serve'>
  installation: string
  /** Where the Secret lives. */
  namespace: string
  /** The kinds that have more than one version. */
  converted: CustomKind[]
}

/**
 * Keeps the webhooks trusted. The installation's webhook configurations say where the API server reaches us. From that
 * this issues a certificate, shares it through a Secret, and publishes its CA there and in the CRDs.
 */
export class Registration {
  readonly #options: RegistrationOptions
  readonly #name: string
  readonly #queue = new WorkQueue({ workers: 1, process: () => this.#attempt() })
  readonly #secret: Cache<ObjectOf<typeof Secret>>
  readonly #configurations: Cache<ObjectOf<typeof ValidatingWebhookConfiguration>>[]
  readonly #crds: Cache<ObjectOf<typeof CustomResourceDefinition>>[]
  readonly #stop = new AbortController()
  #problem: string | undefined = 'not set up yet'
  #signingKey?: string

  constructor(options: RegistrationOptions) {
    const named = <T extends KubeObject>(kind: Kind<T>, name: string): Cache<T> => {
      const cache = options.caches.named(kind, { namespace: kind.namespaced ? options.namespace : undefined, name })
      // Our own writes too, since the leader's takeover marks a CRD through the same cache.
      cache.store.subscribe(() => this.#queue.add(this.#name))
      return cache
    }
    this.#options = options
    this.#name = webhooksName(options.installation)
    this.#secret = named(Secret, this.#name)
    this.#configurations = [ValidatingWebhookConfiguration, MutatingWebhookConfiguration].map((kind) =>
      named(kind, this.#name),
    )
    this.#crds = options.converted.map((kind) => named(CustomResourceDefinition, crdName(kind)))
  }

  /** Why the webhooks have not come up. Once they have, a later failure leaves them serving and is only logged. */
  get problem(): string | undefined {
    return this.#problem
  }

  /** Whether the API server reaches us through a Service, and so only once our pod is ready. */
  get behindService(): boolean {
    return this.#configurations.some(({ store }) => store.get(this.#name)?.webhooks?.[0]?.clientConfig.service)
  }

  get signingKey(): Buffer | undefined {
    return this.#signingKey ? Buffer.from(this.#signingKey, 'hex') : undefined
  }

  /** Resolves after the first attempt, whatever came of it. */
  async start(): Promise<void> {
    await Promise.all([this.#secret, ...this.#configurations, ...this.#crds].map(({ watcher }) => watcher.settled))
    await this.#attempt().catch(() => this.#queue.add(this.#name))
    this.#queue.start()
  }

  stop(): Promise<void> {
    this.#stop.abort()
    return this.#queue.stop()
  }

  async #attempt(): Promise<void> {
    try {
      await this.#register()
      this.#problem = undefined
      this.#queue.addAfter(this.#name, CHECK_EVERY_MS)
    } catch (error) {
      this.#problem &&= messageOf(error)
      if (!hasCode(error, 409))
        this.#options.log.error({ error: messageOf(error) }, 'could not set up the webhooks; retrying')
      throw error
    }
  }

  async #register(): Promise<void> {
    const { namespace, server, log } = this.#options
    const secret = this.#secret.store.get(keyOf({ namespace, name: this.#name }))
    const stored = decodeData(secret?.data)
    this.#signingKey = stored[SIGNING_KEY] ?? this.#signingKey
    const targets = this.#configurations
      .flatMap(({ store }) => store.get(this.#name)?.webhooks ?? [])
      .map(({ clientConfig }) => clientConfig)
    const [target] = targets
    if (!target) {
      const cause =
        this.#configurations[0]?.watcher.unavailable?.message ?? `no webhook configuration is named ${this.#name}`
      if (this.#problem) log.warn({ cause }, 'admission is off; mistakes will show in the status')
      // The CRDs may still send conversions here.
      if (stored['tls.crt'] && stored['tls.key'])
        await server.serve({ cert: stored['tls.crt'], key: stored['tls.key'] })
      return
    }

    const certificates = await renewCertificates(
      { namespace, name: this.#name },
      stored,
      [...new Set(targets.map(hostOf))],
      new Date(),
    )
    const data = { ...certificates, [SIGNING_KEY]: this.#signingKey ?? randomBytes(32).toString('hex') }
    if (!sameJson(data, stored)) await this.#store(data, secret?.metadata.resourceVersion)
    this.#signingKey = data[SIGNING_KEY]
    await server.serve({ cert: certificates['tls.crt'], key: certificates['tls.key'] })
    await this.#publish(Buffer.from(certificates['ca.crt']).toString('base64'), target)
  }

  /** Guarded by version, so that of two replicas one wins and the other takes the winner's certificates. */
  async #store(data: StringMap, resourceVersion = ONLY_IF_ABSENT): Promise<void> {
    const { client, namespace, log } = this.#options
    const secret = make(Secret, { namespace, name: this.#name, resourceVersion }, { data: encodeData(data) })
    this.#secret.store.recordWrite(await client.apply(Secret, secret, { signal: this.#stop.signal }))
    log.info({ secret: keyOf(secret.metadata) }, 'issued webhook certificates')
  }

  async #publish(caBundle: string, target: IWebhookClientConfig): Promise<void> {
    const clientConfig = { ...atPath(target, CONVERSION_PATH), caBundle }
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } }
    for (const [index, kind] of this.#options.converted.entries()) {
      const cache = this.#crds[index]
      const [crd] = cache?.store.values() ?? []
      if (!cache || !crd) continue
      const isNeeded = needsConversion(kind) || oldStoredVersions(crd, kind).length > 0
      await this.#convertBy(isNeeded ? conversion : { strategy: 'None' }, crd, cache)
    }
    for (const cache of this.#configurations) {
      const [configuration] = cache.store.values()
      if (!configuration?.webhooks?.some((webhook) => webhook.clientConfig.caBundle !== caBundle)) continue
      const bundles = configuration.webhooks.map((_, index) => [`/webhooks/${index}/clientConfig/caBundle`, caBundle])
      await this.#set(cache, configuration, Object.fromEntries(bundles))
    }
  }

  /** Somebody else's webhook stays until the leader has marked the CRD as ours. */
  async #convertBy(conversion: object, crd: Foreign, cache: Cache<Foreign>): Promise<void> {
    const { installation } = this.#options
    const isTheirs = convertsByWebhook(crd) && converterOf(crd) !== installation
    if (isTheirs || sameJson(crd.spec.conversion, conversion)) return
    const { resourceVersion } = crd.metadata
    const metadata = { resourceVersion, annotations: { [CONVERTER_ANNOTATION]: installation } }
    if (converterOf(crd) !== installation)
      cache.store.recordWrite(
        await this.#options.client.patch(
          CustomResourceDefinition,
          crd.metadata,
          { metadata },
          { signal: this.#stop.signal },
        ),
      )
    await this.#set(cache, crd, { '/spec/conversion': conversion })
  }

  async #set<T extends KubeObject>(
    { store, watcher }: Cache<T>,
    { metadata }: T,
    values: Record<string, unknown>,
  ): Promise<void> {
    const operations = Object.entries(values).map(([path, value]) => ({ op: 'add', path, value }))
    store.recordWrite(
      await this.#options.client.patch(watcher.kind, metadata, operations, { signal: this.#stop.signal }),
    )
  }
}

function hostOf({ service, url = '' }: IWebhookClientConfig): string {
  return service ? `${service.name}.${service.namespace}.svc` : new URL(url).hostname.replace(/^\[|\]$/g, '')
}
