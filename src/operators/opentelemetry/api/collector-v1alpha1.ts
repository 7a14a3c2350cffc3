import { InvalidInput, int32, object, type Resource, stringMap } from 'keelson'
import { mergeFields, type OlderVersion, splitFields, unknownFieldsIn, withoutDroppedNulls } from 'keelson/advanced'
import { dig, isRecord, messageOf, parseJson, parseYaml, plain, type StringMap, toJson } from 'keelson/kube'
import * as z from 'zod'
import { configText } from '../config/text.ts'
import { embeddedAllocatorSchema, prometheusCrSchema } from './allocator-spec.ts'
import { type CollectorConfig, collectorSpecSchema, configSchema } from './collector-spec.ts'

/** Holds, on a v1alpha1 object, what only v1beta1 can say, so that a write through v1alpha1 loses none of it. */
const NEWER_FIELDS = 'keelson.dev/v1beta1-fields'

const MONITOR_SELECTORS = ['podMonitorSelector', 'serviceMonitorSelector']

const observability = object({
  metrics: object({ enableMetrics: z.boolean(), DisablePrometheusAnnotations: z.boolean() }).partial(),
})
  .partial()
  .optional()

const allocatorSchema = embeddedAllocatorSchema
  .omit({
    collectorNotReadyGracePeriod: true,
    collectorTargetReloadInterval: true,
    allowInsecureAuthSecrets: true,
    mtls: true,
  })
  .extend({
    observability,
    filterStrategy: z.string().default('relabel-config'),
    prometheusCR: prometheusCrSchema
      .pick({ enabled: true, scrapeInterval: true, scrapeClasses: true, denyFSAccessThroughSMs: true })
      .extend({ podMonitorSelector: stringMap.optional(), serviceMonitorSelector: stringMap.optional() })
      .optional(),
  })

const specSchema = collectorSpecSchema
  .omit({
    command: true,
    configFrom: true,
    configVersions: true,
    daemonSetUpdateStrategy: true,
    dnsPolicy: true,
    hostAliases: true,
    hostPID: true,
    hostUsers: true,
    httpRoute: true,
    ipFamilies: true,
    ipFamilyPolicy: true,
    networkPolicy: true,
    persistentVolumeClaimRetentionPolicy: true,
    podDnsConfig: true,
    podManagementPolicy: true,
    readinessProbe: true,
    rollout: true,
    selector: true,
    sessionAffinity: true,
    sessionAffinityConfig: true,
    startupProbe: true,
  })
  .extend({
    config: z.string().describe("The collector's own configuration, as YAML text."),
    minReplicas: int32.optional().describe('Use autoscaler.minReplicas.'),
    maxReplicas: int32.optional().describe('Use autoscaler.maxReplicas.'),
    updateStrategy: collectorSpecSchema.shape.daemonSetUpdateStrategy,
    observability,
    targetAllocator: allocatorSchema.optional(),
  })

type Fields = Record<string, unknown>

export const collectorV1alpha1: OlderVersion = {
  version: 'v1alpha1',
  deprecationWarning: 'opentelemetry.io/v1alpha1 OpenTelemetryCollector is deprecated: use v1beta1',
  spec: specSchema,
  extraStatus: { messages: z.array(z.string()).optional(), replicas: int32.optional() },

  toCurrent(resource: Resource): Resource {
    if (!isRecord(resource.spec)) return resource
    const { [NEWER_FIELDS]: newer, ...annotations } = resource.metadata.annotations ?? {}
    const { config, ...spec } = plain(resource.spec)

    moveReplicaBounds(spec, annotations)
    rename(spec, 'updateStrategy', 'daemonSetUpdateStrategy')
    for (const metrics of metricsSettings(spec))
      rename(metrics, 'DisablePrometheusAnnotations', 'disablePrometheusAnnotations')
    const allocator = spec.targetAllocator
    // Any other text means no filter, which v1beta1 spells in one way only.
    if (isRecord(allocator) && allocator.filterStrategy && allocator.filterStrategy !== 'relabel-config')
      allocator.filterStrategy = ''
    const prometheusCR = dig(allocator, 'prometheusCR')
    // In v1alpha1 an absent map selects every monitor, which v1beta1 says with an empty selector.
    if (isRecord(prometheusCR))
      for (const name of MONITOR_SELECTORS) prometheusCR[name] = { matchLabels: prometheusCR[name] }

    const metadata = {
      ...resource.metadata,
      annotations: Object.keys(annotations).length > 0 ? annotations : undefined,
    }
    return plain({
      ...resource,
      metadata,
      spec: mergeFields({ ...spec, config: parseConfig(config) }, parseNewerFields(newer)),
    })
  },

  fromCurrent(resource: Resource): Resource {
    if (!isRecord(resource.spec)) return resource
    const spec = plain(resource.spec)

    rename(spec, 'daemonSetUpdateStrategy', 'updateStrategy')
    for (const metrics of metricsSettings(spec))
      rename(metrics, 'disablePrometheusAnnotations', 'DisablePrometheusAnnotations')
    // Text is what a v1alpha1 write leaves here while the CRD has no conversion webhook.
    spec.config = isRecord(spec.config) ? configText(spec.config as CollectorConfig) : spec.config
    const selectors = flattenSelectors(dig(spec, 'targetAllocator', 'prometheusCR'))

    const { known, unknown } = splitFields(specSchema, spec)
    const newer = mergeFields(unknown ?? {}, selectors && { targetAllocator: { prometheusCR: selectors } })
    const annotations = {
      ...resource.metadata.annotations,
      ...(Object.keys(newer).length > 0 && { [NEWER_FIELDS]: toJson(newer) }),
    }
    return { ...resource, metadata: { ...resource.metadata, annotations }, spec: known }
  },
}

/**
 * The top-level bounds fill the autoscaler's where those are unset. An annotation keeps the value that was moved, or
 * else the next edit of the top-level field would lose to it.
 */
function moveReplicaBounds(spec: Fields, annotations: StringMap): void {
  for (const bound of ['minReplicas', 'maxReplicas']) {
    const [given, stored] = [spec[bound], dig(spec, 'autoscaler', bound)]
    const annotation = `keelson.dev/v1alpha1-${bound}`
    delete spec[bound]
    if (given === undefined || (stored !== undefined && String(stored) !== annotations[annotation])) continue
    spec.autoscaler = { ...(spec.autoscaler as object), [bound]: given }
    annotations[annotation] = String(given)
  }
}

function rename(fields: Fields, from: string, to: string): void {
  if (from in fields) fields[to] = fields[from]
  delete fields[from]
}

function metricsSettings(spec: Fields): Fields[] {
  return [spec, spec.targetAllocator].map((owner) => dig(owner, 'observability', 'metrics')).filter(isRecord)
}

/** Turns the selectors into label maps, and returns what a map cannot say: expressions, or that there was no selector. */
function flattenSelectors(prometheusCR: unknown): Fields | undefined {
  if (!isRecord(prometheusCR)) return undefined
  const rest: Fields = {}
  for (const name of MONITOR_SELECTORS) {
    const matchExpressions = dig(prometheusCR, name, 'matchExpressions')
    if (!prometheusCR[name]) rest[name] = null
    else if (matchExpressions) rest[name] = { matchExpressions }
    prometheusCR[name] = dig(prometheusCR, name, 'matchLabels')
  }
  return rest
}

function parseNewerFields(annotation: string | undefined): Fields | undefined {
  try {
    return annotation === undefined ? undefined : z.looseObject({}).parse(parseJson(annotation))
  } catch {
    throw new InvalidInput('InvalidSpec', {
      path: ['metadata', 'annotations', NEWER_FIELDS],
      message: 'is not the JSON that Keelson wrote. Read the resource again',
    })
  }
}

function parseConfig(text: unknown): Fields {
  const path = ['spec', 'config']
  let parsed: unknown
  try {
    parsed = parseYaml(typeof text === 'string' ? text : '') ?? {}
  } catch (error) {
    throw new InvalidInput('InvalidSpec', { path, message: `is not valid YAML: its ${messageOf(error)}` })
  }
  const config = withoutDroppedNulls(configSchema, parsed)
  if (!isRecord(config))
    throw new InvalidInput('InvalidSpec', { path, message: 'must contain a map of receivers, exporters and service' })
  // The API server would drop these from the converted object without a word.
  const unknown = unknownFieldsIn(configSchema, config, path)
  if (unknown.length > 0) throw new InvalidInput('InvalidSpec', unknown)
  const service = config.service ?? {}
  return {
    receivers: {},
    exporters: {},
    ...config,
    service: isRecord(service) ? { pipelines: {}, ...service } : service,
  }
}
