import { dig, fromSecret } from 'keelson/kube'
import type { LokiAccess } from '../../../loki/api/access.ts'
import { collectorPodLabels } from '../../../opentelemetry/api/access.ts'
import type { Forward, TelemetryStack } from '../../api/telemetry-stack.ts'
import { DEFAULT_TENANT } from '../../api/tenants.ts'
import { merged } from '../merge.ts'
import { type Draft, nameOf } from '../part.ts'
import { attributionConfig } from './attribution.ts'
import {
  CONFINED,
  directDelivery,
  HEALTH_CHECK,
  literal,
  MEMORY_LIMITER,
  patientDelivery,
  RELAY,
  TENANT_HEADER,
  tokenVariable,
} from './collecting.ts'

export const LOKI_EXPORTER = 'otlp_http/loki'

/** How a collector calls Loki: `http` or `https`. One of format 1 has none. */
export const SCHEME_ANNOTATION = 'stack.keelson.dev/loki-scheme'

const DIRS = { ca: '/var/run/loki/ca', client: '/var/run/loki/client' }
const AUTHORIZATION_VARIABLE = 'FORWARD_AUTHORIZATION'

type Sizing = [replicas: number, cpu: string, memory: string, memoryLimit: string]

const SIZES: Record<TelemetryStack['spec']['size'], Sizing> = {
  '1x.demo': [1, '100m', '128Mi', '512Mi'],
  '1x.pico': [2, '100m', '256Mi', '1Gi'],
  '1x.extra-small': [2, '250m', '256Mi', '1Gi'],
  '1x.small': [3, '500m', '512Mi', '2Gi'],
  '1x.medium': [3, '1', '1Gi', '2Gi'],
}

export interface CollectorInputs {
  loki: LokiAccess
  /** Has the components that tenants need. */
  image: string
}

export function collector(stack: TelemetryStack, { loki, image }: CollectorInputs): Draft {
  const { size, forward, tenants, collector: overrides } = stack.spec
  const [replicas, cpu, memory, memoryLimit] = SIZES[size]
  const hasTenants = Boolean(tenants?.length)
  const authorization = forward?.authorization
  const env = [
    ...(authorization ? [fromSecret(AUTHORIZATION_VARIABLE, authorization.name, authorization.key)] : []),
    ...(hasTenants ? [tokenVariable(stack)] : []),
  ]
  const isCounted = !overrides?.spec?.autoscaler && overrides?.spec?.mode !== 'daemonset'
  const spec = {
    mode: 'deployment',
    image: hasTenants ? image : undefined,
    replicas: isCounted ? replicas : undefined,
    resources: { requests: { cpu, memory }, limits: { memory: memoryLimit } },
    topologySpreadConstraints: overrides?.spec?.mode === 'daemonset' ? undefined : spread(stack),
    securityContext: { ...CONFINED, runAsNonRoot: true },
    env: env.length > 0 ? env : undefined,
    ...(loki.tls && {
      volumes: [
        { name: 'loki-ca', configMap: { name: loki.tls.ca.name } },
        { name: 'loki-client', secret: { secretName: loki.tls.clientSecret } },
      ],
      volumeMounts: [
        { name: 'loki-ca', mountPath: DIRS.ca, readOnly: true },
        { name: 'loki-client', mountPath: DIRS.client, readOnly: true },
      ],
    }),
    config: hasTenants ? merged(config(stack, loki), attributionConfig(stack)) : config(stack, loki),
  }
  return { spec, annotations: { [SCHEME_ANNOTATION]: new URL(loki.write.url).protocol.slice(0, -1) } }
}

function spread(stack: TelemetryStack): object[] {
  const metadata = { name: nameOf(stack, 'collector'), namespace: stack.metadata.namespace }
  const labelSelector = { matchLabels: collectorPodLabels({ ...stack, metadata }) }
  return ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'].map((topologyKey) => ({
    topologyKey,
    maxSkew: 1,
    whenUnsatisfiable: 'ScheduleAnyway',
    labelSelector,
  }))
}

function config(stack: TelemetryStack, loki: LokiAccess): object {
  const { forward, clusterName, tenant = DEFAULT_TENANT, tenants } = stack.spec
  const forwarder = forward && `otlp_${protocolOf(forward)}/forward`
  const signals = forward ? (forward.signals ?? ['traces', 'metrics']) : []
  const forwarding = { receivers: ['otlp'], processors: ['memory_limiter'], exporters: [forwarder] }
  const fromRequest = { action: 'upsert', key: TENANT_HEADER, from_context: TENANT_HEADER, default_value: tenant }
  const extensions = {
    health_check: HEALTH_CHECK,
    ...(tenants?.length && { headers_setter: { headers: [fromRequest] } }),
  }
  const attributes = [
    // Loki refuses a log that has no stream label.
    { action: 'insert', key: 'service.name', value: 'unknown_service' },
    ...(clusterName ? [{ action: 'insert', key: 'k8s.cluster.name', value: literal(clusterName) }] : []),
  ]
  return {
    receivers: { otlp: { protocols: { grpc: { endpoint: '0.0.0.0:4317' }, http: { endpoint: '0.0.0.0:4318' } } } },
    processors: { memory_limiter: MEMORY_LIMITER, 'resource/service': { attributes } },
    exporters: {
      [LOKI_EXPORTER]: lokiExporter(stack, loki),
      ...(forwarder && { [forwarder]: forwardExporter(forward) }),
    },
    extensions,
    service: {
      extensions: Object.keys(extensions),
      pipelines: {
        logs: { receivers: ['otlp'], processors: ['memory_limiter', 'resource/service'], exporters: [LOKI_EXPORTER] },
        ...Object.fromEntries(signals.map((signal) => [signal, forwarding])),
      },
    },
  }
}

function lokiExporter({ spec }: TelemetryStack, { write, tls }: LokiAccess): object {
  const { tenant = DEFAULT_TENANT, tenants, collector: overrides } = spec
  const connection = {
    endpoint: `${write.url}/otlp`,
    tls: tls && {
      ca_file: `${DIRS.ca}/${tls.ca.key}`,
      cert_file: `${DIRS.client}/tls.crt`,
      key_file: `${DIRS.client}/tls.key`,
      reload_interval: '5m',
    },
  }
  // A queue would lose the request's header. The batches that come here have been split already.
  if (tenants?.length) return { ...connection, ...RELAY, auth: { authenticator: 'headers_setter' } }
  const isOnDisk = dig(overrides?.spec, 'config', 'exporters', LOKI_EXPORTER, 'sending_queue', 'storage')
  return {
    ...connection,
    headers: { [TENANT_HEADER]: tenant },
    ...(isOnDisk ? patientDelivery() : directDelivery()),
  }
}

export function protocolOf({ endpoint, protocol }: Forward): 'grpc' | 'http' {
  return protocol ?? (/:4317\/?$/.test(endpoint) ? 'grpc' : 'http')
}

function forwardExporter(forward: Forward): object {
  const { protocol, hostname, port } = new URL(forward.endpoint)
  const isPlain = protocol === 'http:'
  const isGrpc = protocolOf(forward) === 'grpc'
  const endpoint = isGrpc ? `${hostname}:${port || (isPlain ? 80 : 443)}` : forward.endpoint
  return {
    endpoint: literal(endpoint),
    tls: isGrpc && isPlain ? { insecure: true } : undefined,
    headers: forward.authorization && { Authorization: `\${env:${AUTHORIZATION_VARIABLE}}` },
    sending_queue: { batch: { sizer: 'items', flush_timeout: '1s', min_size: 512, max_size: 1024 } },
  }
}
