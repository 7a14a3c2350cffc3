import { dig, isRecord, plain } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { type Component, enabledComponents } from './components.ts'
import { PROTOCOLS } from './listener-table.ts'
import { listenersOf } from './listeners.ts'
import { ensureMapAt, listAt, textAt } from './lookup.ts'
import { DEFAULT_TELEMETRY_PORT, prometheusReader } from './telemetry.ts'

export const EVERY_INTERFACE = '0.0.0.0'

/**
 * Makes the listeners reachable from outside the pod, since the collector's own default is localhost. It adds only
 * what is missing, so a stored config keeps its hash.
 *
 * @param everyListener also those that the Go operator does not know, whose defaults would change a running config's hash
 */
export function defaultConfig(given: CollectorConfig, { everyListener = false } = {}): CollectorConfig {
  const config = plain(given)
  for (const component of enabledComponents(given, 'receivers', 'exporters', 'extensions'))
    addEndpoints(config, component, everyListener)
  addTelemetryReader(config)
  return config
}

function addEndpoints(config: CollectorConfig, component: Component, everyListener: boolean): void {
  const { section, id, type, settings } = component
  if (settings !== undefined && section === 'receivers' && PROTOCOLS.has(type))
    ensureMapAt(config, section, id, 'protocols')
  for (const { at, defaultPort, stored, portKey } of listenersOf(component)) {
    if (portKey || !(stored || everyListener)) continue
    const holder = defaultPort === undefined ? undefined : ensureMapAt(config, section, id, ...at)
    if (holder) holder.endpoint ||= `${EVERY_INTERFACE}:${defaultPort}`
    if (holder && stored && type === 'health_check') holder.path ||= '/'
    if (stored) addMissingHost(dig(config, section, id, ...at))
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
