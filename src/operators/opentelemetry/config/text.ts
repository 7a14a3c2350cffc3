import { compareText, configYaml, isRecord, sha256, toJson, unicodeEscape } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'

export const CONFIG_SECTIONS = ['receivers', 'exporters', 'processors', 'connectors', 'extensions', 'service']

/** The whole stored config as YAML. */
export function configText(config: CollectorConfig): string {
  return configYaml(ordered(config))
}

/** The file that the collector reads. It would refuse to start on a section that it does not know. */
export function configFile(config: CollectorConfig): string {
  return configYaml(effective(config))
}

/** One render asks four times. */
const hashes = new WeakMap<CollectorConfig, string>()

/**
 * Names the config's ConfigMap. It equals the Go operator's hash byte for byte, since any other would rename every
 * ConfigMap and restart every collector on takeover. So it is the SHA-256 of the config as Go's JSON encoder writes it.
 */
export function configHash(config: CollectorConfig): string {
  const hash = hashes.get(config) ?? sha256(goJson(effective(config)))
  hashes.set(config, hash)
  return hash
}

/** The known sections in their fixed order, without the empty lists that mean nothing. Pipeline fields happen to sort. */
function effective({ receivers, exporters, processors, connectors, extensions, service }: CollectorConfig): object {
  const unlessEmpty = (ids?: string[]): string[] | undefined => (ids?.length ? ids : undefined)
  const pipelines = Object.entries(service.pipelines).map(([name, pipeline]) => [
    name,
    { ...pipeline, processors: unlessEmpty(pipeline.processors) },
  ])
  const trimmed = { ...service, extensions: unlessEmpty(service.extensions), pipelines: Object.fromEntries(pipelines) }
  return ordered({ receivers, exporters, processors, connectors, extensions, service: trimmed })
}

function ordered(config: Record<string, unknown>): object {
  const fields = sortedFields(config, CONFIG_SECTIONS)
  if (isRecord(config.service))
    fields.set('service', sortedFields(config.service, ['extensions', 'telemetry', 'pipelines']))
  return fields
}

/** A Map, because an object would put keys that look like integers first. Keys not in `first` sort by their bytes. */
function sortedFields(fields: Record<string, unknown>, first: string[] = []): Map<string, unknown> {
  const others = Object.keys(fields)
    .filter((key) => !first.includes(key))
    .sort(byBytes)
  return new Map(
    [...first, ...others].filter((key) => fields[key] !== undefined).map((key) => [key, sorted(fields[key])]),
  )
}

/** Code units are in the order of UTF-8's bytes, except for surrogates. */
function byBytes(a: string, b: string): number {
  return /[\ud800-\udfff]/.test(a + b) ? Buffer.compare(Buffer.from(a), Buffer.from(b)) : compareText(a, b)
}

function sorted(value: unknown): unknown {
  return Array.isArray(value) ? value.map(sorted) : isRecord(value) ? sortedFields(value) : value
}

function goJson(value: unknown): string {
  return jsonInOrder(value).replace(/[<>&\u2028\u2029]/g, unicodeEscape)
}

function jsonInOrder(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(jsonInOrder).join(',')}]`
  if (!(value instanceof Map)) return toJson(value)
  return `{${Array.from(value, ([key, item]) => `${toJson(key)}:${jsonInOrder(item)}`).join(',')}}`
}
