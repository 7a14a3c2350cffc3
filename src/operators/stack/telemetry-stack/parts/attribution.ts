/**
 * With tenants, what a line passes through before the collector's pipeline `logs`, which writes to the tenant that the
 * request's header names.
 *
 * A carrier shows the token, and is believed. Anybody else's line is looked up by the sender's address. It then comes back
 * in through loopback with the right header, since nothing within a collector can set one.
 */
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { attribute, directDelivery, MIB, RELAY, TENANT_HEADER, TOKEN, TOKEN_HEADER } from './collecting.ts'
import { PRIVATE, tenantRouting } from './routing.ts'

/** The one receiver of `logs`. */
export const CHECKED = 'forward/checked'

const LOOPBACK = { sorted: '127.0.0.1:4319', late: '127.0.0.1:4320', closed: '127.0.0.1:1' }
const NAMESPACE = 'k8s.namespace.name'
const [SHOWN_TOKEN, IS_LATE] = [`${PRIVATE}:token`, `${PRIVATE}:late`]

/** Loki writes an underscore for each run of other characters, so all such spellings are the same claim. */
const CLAIMS = '^(ip|k8s[^a-zA-Z0-9]+(namespace[^a-zA-Z0-9].*|pod[^a-zA-Z0-9]+ip))$'

/** For each tenant. It has to hold the largest request that the receiver takes, of 20 MiB. */
const QUEUE_MIB = 24

/** A pod can send before the kubelet has published its address. */
const SECOND_LOOK = { flush_timeout: '3s', min_size: MIB }

/** To be merged into the collector's config. */
export function attributionConfig(stack: TelemetryStack): object {
  const toSelf = (address: string): object => ({ endpoint: `http://${address}`, compression: 'none' })
  const routing = tenantRouting(stack, {
    id: 'otlp_http/others',
    exporterFor: (tenant) => ({
      ...toSelf(LOOPBACK.sorted),
      headers: { [TENANT_HEADER]: tenant },
      ...directDelivery(QUEUE_MIB),
    }),
    first: [
      { condition: `${attribute(NAMESPACE)} == nil and ${attribute(IS_LATE)} == nil`, pipelines: ['logs/unknown'] },
    ],
  })
  const dropPrivate = { action: 'delete', pattern: `^${PRIVATE}` }
  const isCarrier = `${attribute(SHOWN_TOKEN)} == "${TOKEN}"`
  return {
    receivers: {
      otlp: { protocols: { http: { include_metadata: true } } },
      'otlp/sorted': { protocols: { http: { endpoint: LOOPBACK.sorted, include_metadata: true } } },
      'otlp/late': { protocols: { http: { endpoint: LOOPBACK.late } } },
    },
    processors: {
      'resource/token': {
        attributes: [dropPrivate, { action: 'insert', key: SHOWN_TOKEN, from_context: `metadata.${TOKEN_HEADER}` }],
      },
      'resource/claims': { attributes: [{ action: 'delete', pattern: CLAIMS }] },
      'resource/late': { attributes: [{ action: 'insert', key: IS_LATE, value: true }] },
      'resource/private': { attributes: [dropPrivate] },
      'k8s_attributes/address': { passthrough: true },
      k8s_attributes: {
        wait_for_metadata: true,
        wait_for_metadata_timeout: '2m',
        extract: { metadata: [NAMESPACE, 'k8s.pod.name'], labels: routing.labels },
      },
    },
    connectors: {
      'routing/senders': {
        table: [
          { context: 'resource', condition: isCarrier, pipelines: ['logs/checked'] },
          // A carrier with an earlier token has to retry, or all its lines would pass for those of its own namespace.
          { context: 'resource', condition: `${attribute(SHOWN_TOKEN)} != nil`, pipelines: ['logs/refused'] },
        ],
        default_pipelines: ['logs/pods'],
      },
      'forward/pods': {},
      [CHECKED]: {},
      ...routing.connectors,
    },
    exporters: {
      'otlp_http/late': {
        ...toSelf(LOOPBACK.late),
        ...directDelivery(QUEUE_MIB, SECOND_LOOK),
        retry_on_failure: { enabled: false },
      },
      'otlp_http/refused': { ...toSelf(LOOPBACK.closed), ...RELAY },
      ...routing.exporters,
    },
    service: {
      pipelines: {
        'logs/senders': pipeline(['otlp'], ['memory_limiter', 'resource/token'], 'routing/senders'),
        'logs/refused': pipeline(['routing/senders'], [], 'otlp_http/refused'),
        'logs/pods': pipeline(['routing/senders'], ['resource/claims', 'k8s_attributes/address'], 'forward/pods'),
        'logs/lookup': pipeline(['forward/pods', 'otlp/late'], ['k8s_attributes'], routing.entrance),
        'logs/unknown': pipeline([routing.entrance], ['resource/late'], 'otlp_http/late'),
        ...routing.pipelines,
        'logs/checked': pipeline(['routing/senders', 'otlp/sorted'], ['resource/private'], CHECKED),
        logs: { receivers: [CHECKED] },
      },
    },
  }
}

function pipeline(receivers: string[], processors: string[], exporter: string): object {
  return { receivers, processors, exporters: [exporter] }
}
