import { dig, type JsonObject } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { listAt, textAt } from './lookup.ts'

export const DEFAULT_TELEMETRY_PORT = 8888
export const TELEMETRY_PATH = ['spec', 'config', 'service', 'telemetry', 'metrics']

export function prometheusReader(host: string, port: number): JsonObject {
  return { pull: { exporter: { prometheus: { host, port } } } }
}

/** Splits the retired `metrics.address`. The port is text, since it may be a variable. */
export function splitAddress(address: string): { host: string; port?: string } {
  const [, host = address, port] = /^(.*?):(\d+|\$\{.*\})$/.exec(address) ?? []
  return { host, port }
}

/** The port of the collector's own metrics as the config states it, which may be a variable or nothing. */
export function statedTelemetryPort({ service }: CollectorConfig): { port: unknown; from: 'readers' | 'address' } {
  const readers = listAt(service.telemetry, 'metrics', 'readers')
  if (readers.length === 0)
    return { port: splitAddress(textAt(service.telemetry, 'metrics', 'address') ?? '').port, from: 'address' }
  const exporter = readers.map((reader) => dig(reader, 'pull', 'exporter', 'prometheus')).find(Boolean)
  return { port: dig(exporter, 'port') ?? undefined, from: 'readers' }
}

export function telemetryPort(config: CollectorConfig): number {
  return Number(statedTelemetryPort(config).port) || DEFAULT_TELEMETRY_PORT
}
