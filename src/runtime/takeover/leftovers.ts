/** What a predecessor leaves in the cluster that would fail once it has stopped. */
import type { IValidatingWebhook } from 'kubernetes-models/admissionregistration.k8s.io/v1'
import { aborted } from '../../kube/backoff.ts'
import type { KubeClient } from '../../kube/client.ts'
import { ignoring, messageOf } from '../../kube/errors.ts'
import {
  CustomResourceDefinition,
  type Foreign,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
  type WebhookConfiguration,
} from '../../kube/kinds.ts'
import { describe, groupOf, versionOf } from '../../kube/objects.ts'
import { crdName } from '../api/crd.ts'
import type { CustomKind } from '../api/kind.ts'
import type { Cache, Caches } from '../cache/caches.ts'
import type { Logger } from '../log.ts'
import { WorkQueue } from '../queue.ts'
import type { Installation } from '../scope.ts'
import { CONVERTER_ANNOTATION, converterOf, convertsByWebhook, oldStoredVersions } from '../webhooks/converter.ts'
import { webhooksName } from '../webhooks/paths.ts'
import type { Predecessor } from './predecessor.ts'

/** With one of these on a CRD, another controller would keep putting the old CA back. */
const CA_INJECTION = [
  'cert-manager.io/inject-ca-from',
  'cert-manager.io/inject-ca-from-secret',
  'service.beta.openshift.io/inject-cabundle',
]

export interface LeftoversOptions {
  client: KubeClient
  caches: Caches
  log: Logger
  installation: Installation
  kinds: CustomKind[]
  predecessor?: Predecessor
}

export class Leftovers {
  readonly #options: LeftoversOptions
  readonly #queue = new WorkQueue({ workers: 1, process: () => this.#attempt() })
  readonly #configurations: Cache<WebhookConfiguration>[]
  readonly #crds: { kind: CustomKind; cache: Cache<Foreign> }[]
  readonly #reported = new Set<string>()
  #signal?: AbortSignal

  constructor(options: LeftoversOptions) {
    const { caches, kinds } = options
    this.#options = options
    this.#crds = kinds
      .filter((kind) => kind.olderVersions?.length)
      .map((kind) => ({ kind, cache: caches.named(CustomResourceDefinition, { name: crdName(kind) }) }))
    const matters = this.#crds.length > 0 || options.predecessor?.webhookConfigurations
    this.#configurations = matters
      ? [ValidatingWebhookConfiguration, MutatingWebhookConfiguration].map((kind) => caches.objects(kind))
      : []
    for (const { store } of this.#caches) store.subscribe(() => this.#queue.add(''))
  }

  get #caches(): Cache[] {
    return [...this.#configurations, ...this.#crds.map(({ cache }) => cache)] as Cache[]
  }

  /** It does not wait for the controllers, whose lists and writes may be failing for just these reasons. */
  async run(term: AbortSignal): Promise<void> {
    this.#signal = term
    await Promise.race([Promise.all(this.#caches.map(({ watcher }) => watcher.settled)), aborted(term)])
    this.#queue.add('')
    await this.#queue.runUntil(term)
  }

  async #attempt(): Promise<void> {
    try {
      for (const cache of this.#configurations)
        for (const configuration of cache.store.values()) await this.#disarm(configuration, cache)
      for (const { kind, cache } of this.#crds) {
        const [crd] = cache.store.values()
        if (crd) await this.#takeConversion(crd, cache)
        if (crd) await this.#migrateStorage(kind, crd, cache)
      }
    } catch (error) {
      if (!this.#signal?.aborted)
        this.#options.log.warn({ error: messageOf(error) }, 'could not finish a takeover; retrying')
      throw error
    }
  }

  /** A webhook that fails closed would refuse every write once its server is gone. Failing open, it still serves a way back. */
  async #disarm(configuration: WebhookConfiguration, { store, watcher }: Cache<WebhookConfiguration>): Promise<void> {
    const { client, log, kinds, predecessor } = this.#options
    const { metadata, webhooks = [] } = configuration
    const blocking = [...webhooks.keys()].filter((index) => isBlocking(webhooks[index], kinds))
    if (!predecessor || blocking.length === 0) return
    if (!predecessor.webhookConfigurations?.includes(metadata.name)) {
      if (!this.#reported.has(metadata.uid ?? ''))
        log.warn(
          { configuration: describe(configuration) },
          "delete this other operator's webhook configuration: once its server is gone, it refuses every write",
        )
      this.#reported.add(metadata.uid ?? '')
      return
    }
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: metadata.resourceVersion },
      ...blocking.map((index) => ({ op: 'add', path: `/webhooks/${index}/failurePolicy`, value: 'Ignore' })),
    ]
    store.recordWrite(await client.patch(watcher.kind, metadata, patch, { signal: this.#signal }))
    log.info({ configuration: describe(configuration) }, "made the old operator's webhooks fail open")
  }

  /** Only the annotation is set here. Each replica's registration then points the CRD at us. */
  async #takeConversion(crd: Foreign, { store }: Cache<Foreign>): Promise<void> {
    const { client, log, installation } = this.#options
    const isInstalled = (name: string | undefined): boolean =>
      name !== undefined && this.#configurations.some((cache) => cache.store.get(webhooksName(name)))
    const converter = converterOf(crd)
    const isFoughtOver = converter === installation.name && CA_INJECTION.some((key) => crd.metadata.annotations?.[key])
    if (!isInstalled(installation.name) || !convertsByWebhook(crd) || (isInstalled(converter) && !isFoughtOver)) return
    const annotations = {
      ...Object.fromEntries(CA_INJECTION.map((key) => [key, null])),
      [CONVERTER_ANNOTATION]: installation.name,
    }
    const metadata = { resourceVersion: crd.metadata.resourceVersion, annotations }
    store.recordWrite(
      await client.patch(CustomResourceDefinition, crd.metadata, { metadata }, { signal: this.#signal }),
    )
    log.info({ crd: crd.metadata.name }, 'took over the conversion of a kind')
  }

  /** An object that is stored in an old version cannot be read without a webhook. Any write stores it in the current one. */
  async #migrateStorage(kind: CustomKind, crd: Foreign, { store }: Cache<Foreign>): Promise<void> {
    const { client, log, installation } = this.#options
    const signal = this.#signal
    const isReady = converterOf(crd) === installation.name && convertsByWebhook(crd)
    if (!isReady || installation.namespaces || oldStoredVersions(crd, kind).length === 0) return
    const { items } = await client.list(kind, { metadataOnly: true, signal })
    // Through the status, which admission does not see, and so cannot take for our approval of the spec.
    for (const { metadata } of items)
      await client.patch(kind, metadata, {}, { subresource: 'status', signal }).catch(ignoring(404))
    const patch = {
      metadata: { resourceVersion: crd.metadata.resourceVersion },
      status: { storedVersions: [versionOf(kind)] },
    }
    store.recordWrite(
      await client.patch(CustomResourceDefinition, crd.metadata, patch, { subresource: 'status', signal }),
    )
    log.info({ crd: crd.metadata.name, resources: items.length }, 'stored every resource in the current version')
  }
}

/** An operator's own webhook is known by the path that controller-runtime gives it, which a policy engine's lacks. */
function isBlocking(webhook: IValidatingWebhook | undefined, kinds: CustomKind[]): boolean {
  if (!webhook || webhook.failurePolicy === 'Ignore' || webhook.name.endsWith('.keelson.dev')) return false
  const { service, url } = webhook.clientConfig
  const path = service?.path ?? url ?? ''
  return kinds.some((kind) =>
    ['mutate', 'validate'].some((step) => path.includes(`/${step}-${groupOf(kind).replaceAll('.', '-')}-`)),
  )
}
