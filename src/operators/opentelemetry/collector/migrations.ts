/** Rewrites settings that a collector release retired. Each step changes nothing when it is run a second time. */

import { InvalidInput } from 'keelson'
import { dig, isRecord, plain } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { spellingOf } from '../config/components.ts'
import { EVERY_INTERFACE } from '../config/defaults.ts'
import { ensureMapAt, listAt, textAt } from '../config/lookup.ts'
import { DEFAULT_TELEMETRY_PORT, prometheusReader, splitAddress } from '../config/telemetry.ts'

type Fields = Record<string, unknown>

const TLS_KEYS = [
  'ca_file',
  'cert_file',
  'key_file',
  'min_version',
  'max_version',
  'insecure',
  'insecure_skip_verify',
  'server_name_override',
]

/** By the release that made the change. */
const STEPS: [release: string, step: (spec: CollectorSpec) => void][] = [
  ['0.9.0', dropSetting('exporters', 'opencensus', 'reconnection_delay')],
  ['0.15.0', (spec) => takeArgs(spec, '--new-metrics', '--legacy-metrics')],
  ['0.19.0', dropQueuedRetry],
  ['0.19.0', each('processors', 'resource', labelsToAttributes)],
  ['0.31.0', dropSetting('receivers', 'influxdb', 'metrics_schema')],
  ['0.36.0', each('receivers', 'otlp', renameTlsSettings)],
  ['0.36.0', each('exporters', 'otlp', (settings) => nest(settings, 'tls', TLS_KEYS))],
  ['0.36.0', each('exporters', 'otlphttp', (settings) => nest(settings, 'tls', TLS_KEYS))],
  ['0.38.0', logFlagsToTelemetry],
  ['0.39.0', dropSetting('processors', 'memory_limiter', 'ballast_size_mib')],
  ['0.39.0', renameHttpd],
  [
    '0.41.0',
    each('receivers', 'otlp', (settings) => nest(settings, 'cors', ['cors_allowed_origins', 'cors_allowed_headers'])),
  ],
  ['0.43.0', metricsFlagsToTelemetry],
  ['0.57.2', each('extensions', 'health_check', portToEndpoint)],
  ['0.61.0', each('receivers', 'jaeger', refuseRemoteSampling)],
  ['0.105.0', dropFeatureGate('-confmap.unifyEnvVarExpansion')],
  ['0.110.0', dropFeatureGate('-component.UseLocalHostAsDefaultHost')],
  ['0.122.0', addressToReader],
]

/** @param version the collector release that the spec was last brought up to */
export function migrateSpec(given: CollectorSpec, version: string): CollectorSpec {
  const due = STEPS.filter(([release]) => isOlder(version, release))
  const spec = due.length > 0 ? plain(given) : given
  for (const [, step] of due) step(spec)
  return spec
}

function isOlder(version: string, release: string): boolean {
  const [ours, theirs] = [version, release].map((text) => text.split('.').map((part) => Number.parseInt(part, 10)))
  const difference = ours?.map((part, index) => part - (theirs?.[index] ?? 0)).find((value) => value !== 0)
  return (difference ?? 0) < 0
}

function each(
  section: string,
  type: string,
  change: (settings: Fields, id: string) => void,
): (spec: CollectorSpec) => void {
  return ({ config }) => {
    for (const [id, settings] of Object.entries(dig(config, section) ?? {})) {
      if (spellingOf(id) === type && isRecord(settings)) change(settings, id)
    }
  }
}

function dropSetting(section: string, type: string, key: string): (spec: CollectorSpec) => void {
  return each(section, type, (settings) => delete settings[key])
}

/** Moves `keys` into the map `under`, without that name as a prefix. */
function nest(settings: Fields, under: string, keys: string[]): void {
  for (const key of keys.filter((name) => name in settings)) {
    Object.assign(ensureMapAt(settings, under) ?? {}, { [key.replace(`${under}_`, '')]: settings[key] })
    delete settings[key]
  }
}

function takeArgs({ args = {} }: CollectorSpec, ...flags: string[]): (string | undefined)[] {
  const values = flags.map((flag) => args[flag])
  for (const flag of flags) delete args[flag]
  return values
}

function dropFeatureGate(gate: string): (spec: CollectorSpec) => void {
  return (spec) => {
    const gates = takeArgs(spec, 'feature-gates')[0]
      ?.split(',')
      .filter((name) => name !== gate)
    if (gates?.length) spec.args = { ...spec.args, 'feature-gates': gates.join(',') }
  }
}

function dropQueuedRetry({ config }: CollectorSpec): void {
  const retired = (id: string): boolean => spellingOf(id) === 'queued_retry'
  for (const id of Object.keys(config.processors ?? {}).filter(retired)) delete config.processors?.[id]
  for (const pipeline of Object.values(config.service.pipelines))
    pipeline.processors &&= pipeline.processors.filter((id) => !retired(id))
}

function labelsToAttributes(settings: Fields): void {
  const values = Object.entries(plain({ 'opencensus.type': settings.type, ...(settings.labels as object) }))
  if (values.length > 0)
    settings.attributes = [
      ...listAt(settings, 'attributes'),
      ...values.map(([key, value]) => ({ key, value, action: 'upsert' })),
    ]
  delete settings.type
  delete settings.labels
}

function renameTlsSettings(settings: Fields): void {
  for (const protocol of Object.values(settings.protocols ?? {}).filter(isRecord)) {
    if ('tls_settings' in protocol) protocol.tls = protocol.tls_settings
    delete protocol.tls_settings
  }
}

function renameHttpd({ config }: CollectorSpec): void {
  const renamed = (id: string): string => id.replace(/^httpd(?=\/|$)/, 'apache')
  config.receivers = Object.fromEntries(
    Object.entries(config.receivers).map(([id, settings]) => [renamed(id), settings]),
  )
  for (const pipeline of Object.values(config.service.pipelines)) pipeline.receivers = pipeline.receivers.map(renamed)
}

/** What the config says already wins over a flag. */
function fillTelemetry({ config }: CollectorSpec, signal: string, values: Fields): void {
  for (const [key, value] of Object.entries(plain(values))) {
    const settings = ensureMapAt(config, 'service', 'telemetry', signal) ?? {}
    settings[key] ??= value
  }
}

function logFlagsToTelemetry(spec: CollectorSpec): void {
  const [level, profile, encoding] = takeArgs(spec, '--log-level', '--log-profile', '--log-format')
  fillTelemetry(spec, 'logs', { level, encoding, development: profile === undefined ? undefined : true })
}

function metricsFlagsToTelemetry(spec: CollectorSpec): void {
  const [address, level] = takeArgs(spec, '--metrics-addr', '--metrics-level')
  fillTelemetry(spec, 'metrics', { address, level })
}

function portToEndpoint(settings: Fields): void {
  if (!('port' in settings)) return
  settings.endpoint = `${splitAddress(textAt(settings, 'endpoint') ?? '').host || EVERY_INTERFACE}:${settings.port}`
  delete settings.port
}

function refuseRemoteSampling(settings: Fields, id: string): void {
  if (!('remote_sampling' in settings)) return
  const path = ['spec', 'config', 'receivers', id, 'remote_sampling']
  throw new InvalidInput('InvalidSpec', {
    path,
    message: 'is retired, and cannot be moved for you. Use the jaegerremotesampling extension',
  })
}

function addressToReader({ config }: CollectorSpec): void {
  const metrics = dig(config.service.telemetry, 'metrics')
  const address = textAt(metrics, 'address')
  if (!isRecord(metrics) || !address) return
  const { host, port = DEFAULT_TELEMETRY_PORT } = splitAddress(address)
  // A variable stays where it is, for the render to report.
  if (Number.isNaN(Number(port))) return
  const readers = listAt(metrics, 'readers')
  const present = readers.some((reader) => dig(reader, 'pull', 'exporter', 'prometheus', 'port') === Number(port))
  metrics.readers = present ? readers : [...readers, prometheusReader(host || EVERY_INTERFACE, Number(port))]
  delete metrics.address
}

/** The spec once the migrations that are due have run. */
export function upToDate({ spec, status }: Collector): CollectorSpec {
  return status?.version && spec.upgradeStrategy !== 'none' ? migrateSpec(spec, status.version) : spec
}
