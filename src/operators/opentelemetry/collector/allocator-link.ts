/** What changes in a collector that gets its targets from an allocator, embedded or named in a label. */

import { type Finding, InvalidInput, type RenderContext, valuesOf } from 'keelson'
import { verdictOf, viewed } from 'keelson/advanced'
import type { StringMap } from 'keelson/kube'
import { digestOf } from 'keelson/kube'
import { embeddingCollector } from '../allocator/collector.ts'
import { allocatorUrl } from '../allocator/service.ts'
import { isIssued, issuedFiles, providedFiles, secretName, TLS_FILES, type TlsFiles } from '../allocator/tls-files.ts'
import { TargetAllocator } from '../api/allocator.ts'
import type { Collector } from '../api/collector.ts'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { type AllocatorClient, checkReceiver, goDuration, withAllocator } from '../config/prometheus.ts'
import { ALLOCATOR_LABEL } from '../labels.ts'

const LABEL_PATH = ['metadata', 'labels', ALLOCATOR_LABEL]

const CLIENT_TLS = {
  ca_file: TLS_FILES.ca,
  cert_file: TLS_FILES.certificate,
  key_file: TLS_FILES.key,
  reload_interval: '5m',
}

export const ALLOCATORS = viewed(TargetAllocator, (allocator) => [
  allocator.spec?.mtls,
  embeddingCollector(allocator),
  failureOf(allocator),
])

export interface AllocatorLink {
  /** What the collector reads in place of `spec.config`. */
  config: CollectorConfig
  /** The collector with the volumes, mounts and annotation that its pods need. Undefined until they could start. */
  forPods?: Collector
  /** Those of the volumes that have the certificates. */
  certificates?: TlsFiles['volumes']
}

/** The embedded allocator, unless the label names another. */
export async function findAllocator(
  { metadata, spec }: Collector,
  embedded: TargetAllocator | undefined,
  context: RenderContext,
): Promise<TargetAllocator | undefined> {
  const name = metadata.labels?.[ALLOCATOR_LABEL]
  if (!name || name === embedded?.metadata.name) return embedded
  if (spec.mode === 'sidecar') {
    context.warn(LABEL_PATH, 'has no effect in mode sidecar')
    return undefined
  }
  const mistakes: Finding[] = []
  checkReceiver(spec, (path, message) => mistakes.push({ path, message }))
  if (mistakes.length > 0) throw new InvalidInput('InvalidSpec', mistakes)

  const allocator = await context.get(TargetAllocator, name)
  // Going on without it would have every replica scrape every target.
  if (!allocator)
    throw new InvalidInput('MissingAllocator', { path: LABEL_PATH, message: `there is no TargetAllocator ${name}` })
  const owner = embeddingCollector(allocator) ?? metadata.name
  if (owner !== metadata.name)
    context.warn(
      LABEL_PATH,
      `TargetAllocator ${name} is embedded in the collector ${owner}, and gives this one no targets`,
    )
  if (embedded) context.warn(LABEL_PATH, 'wins over spec.targetAllocator, whose allocator nobody asks')
  return allocator
}

export async function linkTo(
  allocator: TargetAllocator,
  collector: Collector,
  context: RenderContext,
): Promise<AllocatorLink> {
  const { spec } = collector
  const live = await context.get(TargetAllocator, allocator.metadata.name)
  const failure = live && failureOf(live)
  // An embedded allocator is a child, and so counts towards the collector's own readiness.
  if (failure && embeddingCollector(live) !== collector.metadata.name)
    context.warn([], `TargetAllocator ${allocator.metadata.name}: ${failure}`)

  const client: AllocatorClient = {
    endpoint: allocatorUrl(allocator),
    interval: goDuration(spec.targetAllocator?.collectorTargetReloadInterval ?? '30s'),
    collector_id: '${POD_NAME}',
    tls: allocator.spec?.mtls?.enabled ? CLIENT_TLS : undefined,
  }
  const config = withAllocator(spec.config, client)
  const files = await clientFiles(allocator, collector, context)
  if (files)
    return {
      config,
      certificates: files.volumes,
      forPods: withFiles(collector, files, digestOf([client, files.readOnce])),
    }

  // An allocator that works is about to issue it, which is not worth an Event.
  const stuck = failure || allocator.spec?.managementState === 'unmanaged'
  const message = `the pods stay as they are until the allocator has issued the Secret ${secretName(allocator, 'client')}`
  context.report({ severity: stuck ? 'stalled' : 'pending', reason: 'MissingSecret', message })
  return { config }
}

/** Undefined while the allocator has yet to issue the certificate. Pods made now would restart once it has. */
async function clientFiles(
  allocator: TargetAllocator,
  collector: Collector,
  context: RenderContext,
): Promise<TlsFiles | undefined> {
  const mtls = allocator.spec?.mtls
  if (!mtls?.enabled) return { volumes: [], mounts: [], readOnce: '' }
  const volume = secretName(collector, 'client')
  if (!isIssued(mtls)) return providedFiles(volume, mtls, 'client', context)
  const name = secretName(allocator, 'client')
  const values = (await valuesOf(context, 'Secret', name)) ?? context.assume<StringMap>({})
  return values && issuedFiles(volume, name, values['ca.crt'])
}

/** @param hash of all that the link adds. The config's own hash leaves that out, and alone would restart no pod for it */
function withFiles(collector: Collector, { volumes, mounts }: TlsFiles, hash: string): Collector {
  const { spec } = collector
  return {
    ...collector,
    spec: {
      ...spec,
      volumes: [...volumes, ...(spec.volumes ?? [])],
      volumeMounts: [...mounts, ...(spec.volumeMounts ?? [])],
      podAnnotations: { ...spec.podAnnotations, 'opentelemetry-operator-config/target-allocator': hash },
    },
  }
}

function failureOf(allocator: TargetAllocator): string | undefined {
  const { state, message } = verdictOf(allocator)
  return state === 'stalled' ? message : undefined
}
