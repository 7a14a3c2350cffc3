import { dig, isRecord } from 'keelson/kube'
import type { Component } from './components.ts'
import { textAt } from './lookup.ts'

/** One socket that a component opens. */
export interface Listener {
  /** The keys that lead from the component's settings to the map that contains its `endpoint`. */
  at: string[]
  /** Added to the component's id to name the port. */
  suffix?: string
  defaultPort?: number
  protocol?: 'UDP'
  appProtocol?: string
  /** It has no default, and the component cannot start without a port. */
  required?: boolean
}

type Defaults = Omit<Listener, 'at'>

const grpc = (defaultPort: number): Defaults => ({ defaultPort, appProtocol: 'grpc' })
const http = (defaultPort: number): Defaults => ({ defaultPort, appProtocol: 'http' })
const tcp = (defaultPort: number): Defaults => ({ defaultPort })
const udp = (defaultPort: number): Defaults => ({ defaultPort, protocol: 'UDP' })

/** Receivers that listen once for each key under `protocols`. */
export const PROTOCOLS = new Map<string, Record<string, Defaults>>([
  ['otlp', { grpc: grpc(4317), http: http(4318) }],
  ['skywalking', { grpc: grpc(11800), http: http(12800) }],
  ['loki', { grpc: grpc(9095), http: http(3100) }],
  ['jaeger', { grpc: grpc(14250), thrift_http: http(14268), thrift_compact: udp(6831), thrift_binary: udp(6832) }],
])

const SINGLE_PORT_RECEIVERS = new Map<string, Defaults>([
  ['awsxray', udp(2000)],
  ['carbon', tcp(2003)],
  ['collectd', tcp(8081)],
  ['fluent_forward', tcp(8006)],
  ['influxdb', tcp(8086)],
  ['sapm', tcp(7276)],
  ['signalfx', tcp(9943)],
  ['splunk_hec', tcp(8088)],
  ['statsd', udp(8125)],
  ['tcp_log', { required: true }],
  ['udp_log', { required: true, protocol: 'UDP' }],
  ['wavefront', tcp(2003)],
  ['zipkin', http(9411)],
])

/** Their `endpoint` is somebody else's address, which they call. */
const SCRAPERS = new Set(
  `aerospike chrony cloud_foundry couchdb docker_stats filelog flink_metrics googlecloudpubsub haproxy http_check jmx
   k8s_cluster k8s_events k8s_objects kubelet_stats memcached mysql nginx nsxt oracledb podman_stats postgresql
   prometheus_simple pulsar purefb rabbitmq redis riak saphana snmp ssh_check vcenter zookeeper`.split(/\s+/),
)

export const HEALTH_CHECK_PORT = 13133

export function listenersOf(component: Component): Listener[] {
  const { section, type, settings } = component
  if (settings === undefined) return []
  if (section === 'receivers') return receiverListeners(component)
  if (section === 'exporters') return type === 'prometheus' ? [{ at: [], defaultPort: 8888 }] : []
  if (section === 'extensions' && type === 'health_check') return [{ at: [], defaultPort: HEALTH_CHECK_PORT }]
  if (section !== 'extensions' || type !== 'jaeger_query') return []
  const main = { at: ['http'], defaultPort: 16686 }
  const second = { at: ['grpc'], suffix: '2' }
  return portOf(component, second) === portOf(component, main) ? [main] : [main, second]
}

function receiverListeners({ type, settings }: Component): Listener[] {
  const protocols = PROTOCOLS.get(type)
  if (protocols) {
    const enabled = Object.entries(protocols).filter(([name]) => dig(settings, 'protocols', name) !== undefined)
    return enabled.map(([name, defaults]) => ({ at: ['protocols', name], suffix: name, ...defaults }))
  }
  if (type === 'prometheus')
    return dig(settings, 'api_server', 'enabled') === true ? [{ at: ['api_server', 'server_config'] }] : []
  return SCRAPERS.has(type) || (!isRecord(settings) && !SINGLE_PORT_RECEIVERS.has(type))
    ? []
    : [{ at: [], ...SINGLE_PORT_RECEIVERS.get(type) }]
}

function addressOf({ settings }: Component, { at }: Listener): string | undefined {
  return textAt(settings, ...at, 'endpoint') || textAt(settings, ...at, 'listen_address')
}

export function portOf(component: Component, listener: Listener): number | undefined {
  return portIn(addressOf(component, listener) ?? '') ?? listener.defaultPort
}

/** Variables are never expanded: `${env:POD_IP}:4319` has a port, and `0.0.0.0:${env:PORT}` has none. */
function portIn(address: string): number | undefined {
  const withoutIpv6Host = address.replace(/\[[^\]]*\]/, '')
  return Number(/:(\d+)/.exec(withoutIpv6Host)?.[1]) || undefined
}
