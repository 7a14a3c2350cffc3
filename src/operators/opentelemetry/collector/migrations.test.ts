import { expect, it } from 'vitest'
import { config } from '../../../../test/support/collectors.ts'
import { migrateSpec } from './migrations.ts'

const reader = (host, port) => ({ pull: { exporter: { prometheus: { host, port } } } })

it('turns the telemetry address into a reader, for specs from before 0.122.0 only', () => {
  const spec = { config: config({ telemetry: { metrics: { level: 'basic', address: '${env:POD_IP}:9000' } } }) }
  expect(migrateSpec(spec, '0.121.3').config.service.telemetry).toEqual({
    metrics: { level: 'basic', readers: [reader('${env:POD_IP}', 9000)] },
  })
  expect(migrateSpec(spec, '0.122.0')).toEqual(spec)
  expect(migrateSpec(spec, 'custom')).toEqual(spec)
})

it("removes retired feature gates and keeps the user's", () => {
  const args = { 'feature-gates': '-component.UseLocalHostAsDefaultHost,+mine,-confmap.unifyEnvVarExpansion' }
  expect(migrateSpec({ args, config: config() }, '0.104.0').args).toEqual({ 'feature-gates': '+mine' })
})

it('brings a very old spec all the way, and then changes nothing more', () => {
  const spec = {
    args: { '--new-metrics': '', '--log-level': 'debug', '--metrics-addr': ':9000' },
    config: config({
      receivers: {
        'httpd/a': {},
        influxdb: { metrics_schema: 'x' },
        otlp: { cors_allowed_origins: ['*'], protocols: { grpc: { tls_settings: { cert_file: 'c' } } } },
      },
      processors: {
        queued_retry: {},
        resource: { type: 'host', labels: { site: 'north' } },
        memory_limiter: { ballast_size_mib: 1 },
      },
      exporters: { opencensus: { reconnection_delay: '1s' }, otlp: { endpoint: 'b:1', insecure: true } },
      extensions: { health_check: { port: 13000 } },
    }),
  }
  const attributes = [
    { key: 'opencensus.type', value: 'host', action: 'upsert' },
    { key: 'site', value: 'north', action: 'upsert' },
  ]
  const migrated = migrateSpec(spec, '0.8.0')
  expect(migrated).toEqual({
    args: {},
    config: config({
      receivers: {
        'apache/a': {},
        influxdb: {},
        otlp: { cors: { allowed_origins: ['*'] }, protocols: { grpc: { tls: { cert_file: 'c' } } } },
      },
      processors: { resource: { attributes }, memory_limiter: {} },
      exporters: { opencensus: {}, otlp: { endpoint: 'b:1', tls: { insecure: true } } },
      extensions: { health_check: { endpoint: '0.0.0.0:13000' } },
      telemetry: { logs: { level: 'debug' }, metrics: { readers: [reader('0.0.0.0', 9000)] } },
    }),
  })
  expect(migrateSpec(migrated, '0.8.0')).toEqual(migrated)
})

it('names what it cannot migrate', () => {
  const spec = { config: config({ receivers: { jaeger: { remote_sampling: {} } } }) }
  expect(() => migrateSpec(spec, '0.60.0')).toThrow('spec.config.receivers.jaeger.remote_sampling: is retired')
})
