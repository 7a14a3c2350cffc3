import { parseDuration, plain } from 'keelson/kube'
import type { Limits } from '../../api/limits.ts'
import { promDuration } from '../../api/rules.ts'
import type { Stack } from '../stack.ts'
import { otlpConfig, replacesDefaultLabels, sharedOtlp } from './otlp.ts'

const DEFAULTS = {
  ingestion: {
    maxLabelNameLength: 1024,
    maxLabelValueLength: 2048,
    maxLabelNamesPerSeries: 30,
    maxLineSize: 256_000,
    perStreamRateLimit: 5,
    perStreamRateLimitBurst: 15,
    perStreamDesiredRate: 3,
    timeSharding: true,
  },
  queries: {
    maxEntriesLimitPerQuery: 5000,
    maxChunksPerQuery: 2_000_000,
    maxQuerySeries: 500,
    cardinalityLimit: 100_000,
    maxVolumeSeries: 1000,
    queryTimeout: '3m',
  },
}

export function limitsConfig(stack: Stack, allowStructuredMetadata: boolean): object {
  const { ingestion } = stack.size
  const stated = plain(toLoki(stack.spec.limits?.global ?? {}))
  const defaults = toLoki({ ...DEFAULTS, ingestion: { ...DEFAULTS.ingestion, ...ingestion } })
  const settings = { ...defaults, ...stated }
  return {
    ...settings,
    max_global_streams_per_user: settings.max_global_streams_per_user ?? 0,
    shard_streams: { ...(defaults.shard_streams as object), ...(stated.shard_streams as object) },
    otlp_config: otlpConfig(sharedOtlp(stack.spec)),
    allow_structured_metadata: allowStructuredMetadata,
    ingestion_rate_strategy: 'global',
    max_streams_per_user: 0,
    reject_old_samples: true,
    reject_old_samples_max_age: '168h',
    creation_grace_period: '10m',
    discover_service_name: [],
    discover_log_levels: !stack.hasOpenShiftTenants,
    max_query_length: '721h',
    max_query_parallelism: 32,
    tsdb_max_query_parallelism: 512,
    max_streams_matchers_per_query: 1000,
    max_cache_freshness_per_query: '10m',
    split_queries_by_interval: '30m',
    volume_enabled: true,
  }
}

/** What differs for each tenant, by name, for Loki's runtime file. */
export function tenantOverrides({ spec }: Stack, isNew: boolean): Map<string, object> {
  const hasDefaultLabels = !replacesDefaultLabels(spec, isNew)
  const overrides = Object.entries(spec.limits?.tenants ?? {}).map(([tenant, limits]): [string, object] => {
    const blocked = limits.queries?.blocked?.map(({ hash, types, ...query }) => ({
      ...query,
      // The CRD's field is signed, and Loki's is the same 32 bits unsigned.
      hash: hash ? hash >>> 0 : undefined,
      types: types?.join(',') || undefined,
    }))
    return [
      tenant,
      {
        ...toLoki(limits),
        blocked_queries: blocked,
        otlp_config: limits.otlp && otlpConfig([...sharedOtlp(spec), limits.otlp], hasDefaultLabels),
      },
    ]
  })
  return new Map(overrides)
}

/** Limits under Loki's names. Zero counts as unset. */
function toLoki({ ingestion = {}, queries = {}, retention }: Limits): Record<string, unknown> {
  const megabytes = (amount?: number): string | undefined => (amount ? `${amount}MB` : undefined)
  const desiredRate = megabytes(ingestion.perStreamDesiredRate)
  const settings = {
    ingestion_rate_mb: ingestion.ingestionRate,
    ingestion_burst_size_mb: ingestion.ingestionBurstSize,
    max_global_streams_per_user: ingestion.maxGlobalStreamsPerTenant,
    max_label_name_length: ingestion.maxLabelNameLength,
    max_label_value_length: ingestion.maxLabelValueLength,
    max_label_names_per_series: ingestion.maxLabelNamesPerSeries,
    max_line_size: ingestion.maxLineSize,
    per_stream_rate_limit: megabytes(ingestion.perStreamRateLimit),
    per_stream_rate_limit_burst: megabytes(ingestion.perStreamRateLimitBurst),
    shard_streams: (desiredRate || ingestion.timeSharding !== undefined) && {
      enabled: desiredRate && true,
      desired_rate: desiredRate,
      time_sharding_enabled: ingestion.timeSharding,
    },
    max_entries_limit_per_query: queries.maxEntriesLimitPerQuery,
    max_chunks_per_query: queries.maxChunksPerQuery,
    max_query_series: queries.maxQuerySeries,
    cardinality_limit: queries.cardinalityLimit,
    volume_max_series: queries.maxVolumeSeries,
    query_timeout: queries.queryTimeout && asPromDuration(queries.queryTimeout),
    retention_period: retention && `${retention.days}d`,
    retention_stream: retention?.streams?.map(({ selector, priority, days }) => ({
      selector,
      priority,
      period: `${days}d`,
    })),
  }
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value))
}

/** Loki would refuse to start on `1.5m`, which the CRD allows. */
function asPromDuration(text: string): string {
  return promDuration.safeParse(text).success ? text : `${Math.round(parseDuration(text) ?? 0)}ms`
}
