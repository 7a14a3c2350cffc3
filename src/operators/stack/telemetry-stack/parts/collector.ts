import { fromSecret } from 'keelson/kube'
import type { LokiAccess } from '../../../loki/api/access.ts'
import type { Forward } from '../../api/telemetry-stack.ts'
import { CONFINED, HEALTH_CHECK, MEMORY_LIMITER, patientDelivery, RESOURCES } from './collecting.ts'

const DIRS = { ca: '/var/run/loki/ca', client: '/var/run/loki/client' }
const AUTHORIZATION_VARIABLE = 'FORWARD_AUTHORIZATION'
const LOKI_EXPORTER = 'otlp_http/loki'

export interface CollectorInputs {
  loki: LokiAccess
  tenant: string
  forward?: Forward
  /** Of Loki's CA, which the collector reads only at its start. */
  caHash?: string
}

export function collectorSpec(inputs: CollectorInputs): object {
  const { loki, forward, caHash } = inputs
  const authorization = forward?.authorization
  return {
    mode: 'deployment',
    resources: RESOURCES,
    securityContext: { ...CONFINED, runAsNonRoot: true },
    env: authorization && [fromSecret(AUTHORIZATION_VARIABLE, authorization.name, authorization.key)],
    podAnnotations: caHash && { 'stack.keelson.dev/loki-authority': caHash },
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
    config: config(inputs),
  }
}

function config({ loki, tenant, forward }: CollectorInputs): object {
  const forwarder = forward && `otlp_${protocolOf(forward)}/forward`
  const signals = forward ? (forward.signals ?? ['traces', 'metrics']) : []
  const forwarding = { receivers: ['otlp'], processors: ['memory_limiter'], exporters: [forwarder] }
  return {
    receivers: { otlp: { protocols: { grpc: { endpoint: '0.0.0.0:4317' }, http: { endpoint: '0.0.0.0:4318' } } } },
    processors: {
      memory_limiter: MEMORY_LIMITER,
      // Loki refuses a log that has no stream label.
      'resource/service': { attributes: [{ action: 'insert', key: 'service.name', value: 'unknown_service' }] },
    },
    exporters: {
      [LOKI_EXPORTER]: {
        endpoint: `${loki.write.url}/otlp`,
        headers: { 'X-Scope-OrgID': tenant },
        tls: loki.tls && {
          ca_file: `${DIRS.ca}/${loki.tls.ca.key}`,
          cert_file: `${DIRS.client}/tls.crt`,
          key_file: `${DIRS.client}/tls.key`,
          reload_interval: '5m',
        },
        ...patientDelivery(),
      },
      ...(forwarder && { [forwarder]: forwardExporter(forward) }),
    },
    extensions: { health_check: HEALTH_CHECK },
    service: {
      extensions: ['health_check'],
      pipelines: {
        logs: { receivers: ['otlp'], processors: ['memory_limiter', 'resource/service'], exporters: [LOKI_EXPORTER] },
        ...Object.fromEntries(signals.map((signal) => [signal, forwarding])),
      },
    },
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
    // The collector would take a single dollar sign for a variable or a file.
    endpoint: endpoint.split('$').join('$$'),
    tls: isGrpc && isPlain ? { insecure: true } : undefined,
    headers: forward.authorization && { Authorization: `\${env:${AUTHORIZATION_VARIABLE}}` },
    sending_queue: { batch: { sizer: 'items', flush_timeout: '1s', min_size: 512, max_size: 1024 } },
  }
}
