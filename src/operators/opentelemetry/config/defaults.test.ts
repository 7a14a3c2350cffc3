import fc from 'fast-check'
import { expect, it } from 'vitest'
import { config } from '../../../../test/support/collectors.ts'
import { defaultConfig } from './defaults.ts'

const DEFAULT_READERS = [{ pull: { exporter: { prometheus: { host: '0.0.0.0', port: 8888 } } } }]

it.each([
  [null, '0.0.0.0:9411'],
  [{ endpoint: ':1234' }, '0.0.0.0:1234'],
  [{ endpoint: 'localhost:1234' }, 'localhost:1234'],
  [{ endpoint: '${ADDR}' }, '${ADDR}'],
  [{ endpoint: '[::]:1234' }, '[::]:1234'],
])('gives %j the endpoint %s', (zipkin, endpoint) => {
  expect(defaultConfig(config({ receivers: { zipkin } })).receivers.zipkin).toEqual({ endpoint })
})

it('gives the health check an endpoint and a path', () => {
  expect(defaultConfig(config({ extensions: { health_check: null } })).extensions).toEqual({
    health_check: { endpoint: '0.0.0.0:13133', path: '/' },
  })
})

it('adds the telemetry reader and keeps all else in that block', () => {
  const telemetry = { resource: { attributes: [{ name: 'site', value: 'north' }] }, metrics: { level: 'detailed' } }
  expect(defaultConfig(config({ telemetry })).service.telemetry).toEqual({
    ...telemetry,
    metrics: { level: 'detailed', readers: DEFAULT_READERS },
  })
})

it.each([{ address: ':9000' }, { readers: [{ periodic: {} }] }])('leaves the telemetry metrics %j alone', (metrics) => {
  expect(defaultConfig(config({ telemetry: { metrics } })).service.telemetry).toEqual({ metrics })
})

it('does not define a component that a pipeline only names', () => {
  expect(defaultConfig({ ...config({ receivers: { zipkin: {}, otlp: {} } }), receivers: {} }).receivers).toEqual({})
})

it('settles after one call, whatever the components hold', () => {
  const key = fc.constantFrom('protocols', 'grpc', 'http', 'endpoint', 'path', 'metrics', 'readers', 'address')
  const { settings } = fc.letrec((tie) => ({
    settings: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, '', ':1', '::1', '80', 'a:2', '${X}', 7, []),
      fc.dictionary(key, tie('settings')),
    ),
  }))
  const section = (...ids) => fc.dictionary(fc.constantFrom(...ids), settings)
  const components = fc.record({
    receivers: section('otlp', 'zipkin', 'tcplog', 'custom'),
    exporters: section('prometheus'),
    extensions: section('health_check', 'jaeger_query'),
    telemetry: fc.dictionary(key, settings),
  })
  fc.assert(
    fc.property(components, (given) => {
      const once = defaultConfig(config(given))
      expect(defaultConfig(once)).toEqual(once)
    }),
  )
})
