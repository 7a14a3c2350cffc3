/** The sockets that components open, by the defaults in their own source. */

/** One socket that a component opens. */
export interface Listener {
  /** The keys that lead from the component's settings to the map that contains its `endpoint`. */
  at: string[]
  /** Added to the component's id to name the port. */
  suffix?: string
  defaultPort?: number
  /** A `transport` in that map wins. */
  protocol?: 'UDP'
  appProtocol?: string
  /** It opens only if that map is there. */
  ifSet?: boolean
  /** It has no default, and the component cannot start without a port. */
  required?: boolean
  /** Admission writes its default into the spec, as the Go operator's does. */
  stored?: boolean
  /** It is for debugging or for the pod itself, and so stays on loopback unless the config says otherwise. */
  isPrivate?: boolean
  /** It has a number under this key in place of an endpoint, and listens on every interface. */
  portKey?: string
}

type Defaults = Omit<Listener, 'at'>

const grpc = (defaultPort: number): Defaults => ({ defaultPort, appProtocol: 'grpc' })
const http = (defaultPort: number): Defaults => ({ defaultPort, appProtocol: 'http' })
const tcp = (defaultPort: number): Defaults => ({ defaultPort })
const udp = (defaultPort: number): Defaults => ({ defaultPort, protocol: 'UDP' })

const one = (defaults: Defaults, ...at: string[]): Listener[] => [{ at, ...defaults }]
const stored = (defaults: Defaults): Listener[] => one({ ...defaults, stored: true })
const unexposed = (defaultPort: number, ...at: string[]): Listener[] => one({ defaultPort, isPrivate: true }, ...at)
const eachSet = (byKey: Record<string, Defaults>, ...at: string[]): Listener[] =>
  Object.entries(byKey).map(([key, defaults]) => ({ at: [...at, key], suffix: key, ifSet: true, ...defaults }))

/** Receivers that listen once for each key under `protocols`. */
export const PROTOCOLS = new Map<string, Record<string, Defaults>>([
  ['otlp', { grpc: grpc(4317), http: http(4318) }],
  ['skywalking', { grpc: grpc(11800), http: http(12800) }],
  // These two are the Go operator's ports, and not the component's own.
  ['loki', { grpc: grpc(9095), http: http(3100) }],
  ['jaeger', { grpc: grpc(14250), thrift_http: http(14268), thrift_compact: udp(6831), thrift_binary: udp(6832) }],
])

const RECEIVERS: Record<string, Listener[]> = {
  ...Object.fromEntries(
    [...PROTOCOLS].map(([type, byKey]) => [
      type,
      eachSet(byKey, 'protocols').map((listener) => ({ ...listener, stored: true })),
    ]),
  ),
  awsfirehose: one(tcp(4433)),
  awsxray: stored(udp(2000)),
  carbon: stored(tcp(2003)),
  cloudflare: one({ ifSet: true }, 'logs'),
  collectd: stored(tcp(8081)),
  datadog: one(tcp(8126)),
  envoy_als: one(grpc(19001)),
  faro: one(tcp(8080)),
  fluent_forward: stored(tcp(8006)),
  github: one({ ...tcp(8080), ifSet: true }, 'webhook'),
  gitlab: one({ ...tcp(8080), ifSet: true }, 'webhook'),
  influxdb: stored(tcp(8086)),
  jmx: [],
  libhoney: one({ ...tcp(8080), ifSet: true }, 'http'),
  mongodb_atlas: one({ ifSet: true }, 'alerts'),
  netflow: one({ ...udp(2055), portKey: 'port' }),
  otelarrow: one({ ...grpc(4317), suffix: 'grpc' }, 'protocols', 'grpc'),
  prometheus_remote_write: one(tcp(9090)),
  sapm: stored(tcp(7276)),
  signalfx: stored(tcp(9943)),
  splunk_hec: stored(tcp(8088)),
  statsd: stored(udp(8125)),
  stef: one(grpc(4320)),
  syslog: eachSet({ tcp: { required: true }, udp: { required: true, protocol: 'UDP' } }),
  tcp_log: one({ required: true }),
  udp_log: one({ required: true, protocol: 'UDP' }),
  wavefront: stored(tcp(2003)),
  webhook_event: one({}),
  yang_grpc: one(grpc(57500)),
  zipkin: stored(http(9411)),
}

const EXTENSIONS: Record<string, Listener[]> = {
  awsproxy: unexposed(2000),
  datadog: unexposed(9875, 'http'),
  http_forwarder: one(tcp(6060), 'ingress'),
  jaeger_query: [...one({ ...tcp(16686), stored: true }, 'http'), ...one({ suffix: '2', stored: true }, 'grpc')],
  jaegerremotesampling: eachSet({ http: http(5778), grpc: grpc(14250) }),
  pprof: unexposed(1777),
  zpages: unexposed(55679),
}

/** Any other component of the public images opens none, and its `endpoint` is somebody else's address. */
export const LISTENERS: Record<string, Map<string, Listener[]> | undefined> = {
  receivers: new Map(Object.entries(RECEIVERS)),
  processors: new Map([['remotetap', unexposed(12001)]]),
  exporters: new Map([['prometheus', stored(tcp(8888))]]),
  extensions: new Map(Object.entries(EXTENSIONS)),
}

export const HEALTH_CHECKS = {
  /** As `health_check` has always been. */
  plain: tcp(13133),
  byStatus: eachSet({ http: tcp(13133), grpc: grpc(13132) }),
}
