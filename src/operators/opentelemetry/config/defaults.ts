import { dig, isRecord, plain } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { type Component, enabledComponents } from './components.ts'
import { listenersOf, PROTOCOLS } from './listeners.ts'
import { ensureMapAt, listAt, textAt } from './lookup.ts'
import { DEFAULT_TELEMETRY_PORT, prometheusReader } from './telemetry.ts'

export const EVERY_INTERFACE = '0.0.0.0'

/**
 * Makes the listeners reachable from outside the pod, since the collector's own default is localhost. It adds only
 * what is missing, so a stored config keeps its hash.
 */
export function defaultConfig(given: CollectorConfig): CollectorConfig {
  const config = plain(given)
  for (const component of enabledComponents(given, 'receivers', 'exporters', 'extensions'))
    addEndpoints(config, component)
  addTelemetryReader(config)
  return config
}

function addEndpoints(config: CollectorConfig, component: Component): void {
  const { section, id, type, settings } = component
  if (settings !== undefined && section === 'receivers' && PROTOCOLS.has(type))
    ensureMapAt(config, section, id, 'protocols')
  for (const { at, defaultPort } of listenersOf(component)) {
    const holder = defaultPort === undefined ? undefined : ensureMapAt(config, section, id, ...at)
    if (holder) holder.endpoint ||= `${EVERY_INTERFACE}:${defaultPort}`
    if (holder && type === 'health_check') holder.path ||= '/'
    if (holder || type === 'jaeger_query') addMissingHost(dig(config, section, id, ...at))
  }
}

function addTelemetryReader(config: CollectorConfig): void {
  const { telemetry } = config.service
  if (textAt(telemetry, 'metrics', 'address') || listAt(telemetry, 'metrics', 'readers').length > 0) return
  const metrics = ensureMapAt(config, 'service', 'telemetry', 'metrics')
  if (metrics && typeof metrics.readers !== 'string')
    metrics.readers = [prometheusReader(EVERY_INTERFACE, DEFAULT_TELEMETRY_PORT)]
}

function addMissingHost(holder: unknown): void {
  if (isRecord(holder) && typeof holder.endpoint === 'string')
    holder.endpoint = holder.endpoint.replace(/^(?::(?!:)|(?=\d+$))/, `${EVERY_INTERFACE}:`)
}
