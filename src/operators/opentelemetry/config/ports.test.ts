import { expect, it } from 'vitest'
import { config } from '../../../../test/support/collectors.ts'
import { inferPorts } from './ports.ts'

const portsOf = (components) =>
  inferPorts(config({ receivers: {}, ...components }), 'receivers', 'exporters', 'extensions').map(
    ({ name, port, protocol, appProtocol }) => [name, `${port}/${protocol}`, appProtocol].filter(Boolean).join(' '),
  )

it.each([
  [{ otlp: { protocols: { http: null, grpc: {} } } }, ['otlp-grpc 4317/TCP grpc', 'otlp-http 4318/TCP http']],
  [
    { jaeger: { protocols: { thrift_compact: {}, thrift_http: {} } } },
    ['port-14268 14268/TCP http', 'port-6831 6831/UDP'],
  ],
  [
    { 'zipkin/old': {}, statsd: null, fluentforward: {} },
    ['fluentforward 8006/TCP', 'statsd 8125/UDP', 'zipkin-old 9411/TCP http'],
  ],
  [{ udplog: { listen_address: '0.0.0.0:514' } }, ['udplog 514/UDP']],
  [
    { syslog: { protocol: 'rfc5424', tcp: { listen_address: '0.0.0.0:6514' }, udp: { listen_address: ':514' } } },
    ['syslog-tcp 6514/TCP', 'syslog-udp 514/UDP'],
  ],
  [
    { otelarrow: {}, datadog: null, netflow: { port: 6343 } },
    ['datadog 8126/TCP', 'netflow 6343/UDP', 'otelarrow-grpc 4317/TCP grpc'],
  ],
  [{ statsd: { transport: 'tcp' }, carbon: { transport: 'udp' } }, ['carbon 2003/UDP', 'statsd 8125/TCP']],
  [{ github: { scrapers: {} }, elasticsearch: { endpoint: 'http://search:9200' } }, []],
  [{ custom: { endpoint: '0.0.0.0:7000' }, quiet: {} }, ['custom 7000/TCP']],
  [{ redis: { endpoint: 'cache:6379' }, kubeletstats: { endpoint: 'https://node:10250' } }, []],
  [{ prometheus: { api_server: { server_config: { endpoint: ':9090' } } } }, []],
  [{ prometheus: { api_server: { enabled: true, server_config: { endpoint: ':9090' } } } }, ['prometheus 9090/TCP']],
  [{ constructor: {}, otlp: '${file:/etc/otlp.yaml}' }, []],
])('finds the ports of the receivers %j', (receivers, expected) => {
  expect(portsOf({ receivers })).toEqual(expected)
})

it.each([
  ['${env:POD_IP}:4319', 4319],
  ['[::1]:4319', 4319],
  ['[${env:POD_IP}]:4319', 4319],
  ['${env:ADDR}', 4317],
  ['0.0.0.0:${env:PORT}', 4317],
  ['${env:HOST:-0}:4319', 4319],
])('reads the endpoint %s as port %d', (endpoint, port) => {
  expect(portsOf({ receivers: { otlp: { protocols: { grpc: { endpoint } } } } })).toEqual([
    `otlp-grpc ${port}/TCP grpc`,
  ])
})

it('finds the ports of exporters and extensions', () => {
  const exporters = { 'prometheus/a': { endpoint: ':9464' }, otlp: { endpoint: 'backend:4317' } }
  const extensions = {
    health_check: null,
    jaeger_query: { grpc: { endpoint: ':16685' } },
    pprof: { endpoint: ':1777' },
    zpages: {},
    http_forwarder: {},
  }
  expect(portsOf({ exporters, extensions })).toEqual([
    'health-check 13133/TCP',
    'http-forwarder 6060/TCP',
    'jaeger-query 16686/TCP',
    'jaeger-query-2 16685/TCP',
    'pprof 1777/TCP',
    'prometheus-a 9464/TCP',
  ])
})

it('ignores a component that no pipeline names', () => {
  expect(inferPorts({ ...config({ receivers: {} }), receivers: { zipkin: {} } }, 'receivers')).toEqual([])
})
