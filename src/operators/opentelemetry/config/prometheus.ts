/** The `prometheus` receiver, whose scrape configs a target allocator takes over. */

import type { Findings } from 'keelson'
import { dig, formatDuration, isRecord, type JsonObject, type Path, parseDuration } from 'keelson/kube'
import type { CollectorConfig, CollectorSpec } from '../api/collector-spec.ts'
import { listAt, mapAt } from './lookup.ts'
import { withVariables } from './variables.ts'

export const RECEIVER_PATH: Path = ['spec', 'config', 'receivers', 'prometheus']

/** @param config as stored, which may not be valid */
export function receiverOf(config: unknown): unknown {
  return dig(config, 'receivers', 'prometheus')
}

/** As the allocator needs them. It expands no variables, so a `$` that was doubled for the collector is single again. */
export function scrapeConfigsOf(receiver: unknown): unknown[] {
  return structuredClone(listAt(receiver, 'config', 'scrape_configs')).map((job) => {
    for (const rule of [...listAt(job, 'relabel_configs'), ...listAt(job, 'metric_relabel_configs')]) {
      if (isRecord(rule) && typeof rule.replacement === 'string')
        rule.replacement = rule.replacement.replaceAll('$$', () => '$')
    }
    return job
  })
}

/** The config of a collector that asks an allocator for its scrape configs. What the user put in `target_allocator` stays. */
export function withAllocator(config: CollectorConfig, { tls, ...client }: AllocatorClient): CollectorConfig {
  const receiver = mapAt(config.receivers, 'prometheus')
  const { scrape_configs: _, ...rest } = mapAt(receiver, 'config')
  const given = mapAt(receiver, 'target_allocator')
  const prometheus = {
    ...receiver,
    ...('config' in receiver && { config: rest }),
    target_allocator: { ...given, ...client, ...(tls && { tls: { ...mapAt(given, 'tls'), ...tls } }) },
  }
  return { ...config, receivers: { ...config.receivers, prometheus } }
}

export interface AllocatorClient {
  endpoint: string
  interval: string
  collector_id: string
  tls?: JsonObject
}

/** Rejects what would be lost or misread on the way to an allocator. */
export function checkReceiver({ config, env }: CollectorSpec, reject: Findings['reject']): void {
  const receiver = receiverOf(config)
  if (receiver === undefined)
    reject(['spec', 'config', 'receivers'], 'the target allocator needs a receiver named exactly prometheus')
  for (const keys of [[], ['config'], ['config', 'global'], ['target_allocator'], ['target_allocator', 'tls']]) {
    if (!isRecord(dig(receiver, ...keys) ?? {})) reject([...RECEIVER_PATH, ...keys], 'must be a map')
  }
  const jobs = dig(receiver, 'config', 'scrape_configs') ?? []
  const isList = Array.isArray(jobs) && jobs.every(isRecord)
  if (!isList)
    reject(
      [...RECEIVER_PATH, 'config', 'scrape_configs'],
      'must be a list of maps, since the target allocator expands no variables',
    )
  for (const key of isList ? ['global', 'scrape_configs'] : []) {
    withVariables(dig(receiver, 'config', key), env, [...RECEIVER_PATH, 'config', key], (path, reference) =>
      reject(
        path,
        `the target allocator gets this part and cannot expand ${reference}. Write the value, here or in spec.env`,
      ),
    )
  }
}

/** In Go's spelling, as the Go operator writes it. */
export function goDuration(text: string): string {
  const ms = parseDuration(text) ?? 0
  return ms > 0 && ms < 1000 ? `${ms}ms` : formatDuration(ms)
}
