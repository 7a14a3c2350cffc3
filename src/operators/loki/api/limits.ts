import { int32, object } from 'keelson'
import * as z from 'zod'

const attributes = z.array(
  object({ name: z.string(), regex: z.boolean().optional().describe('Whether name is a regular expression.') }),
)

const otlpSchema = object({
  streamLabels: object({ resourceAttributes: attributes })
    .partial()
    .describe("Attributes that become stream labels, in place of Loki's default list."),
  drop: object({ resourceAttributes: attributes, scopeAttributes: attributes, logAttributes: attributes })
    .partial()
    .describe('Attributes that are not stored.'),
}).partial()

const queriesSchema = object({
  maxEntriesLimitPerQuery: int32,
  maxChunksPerQuery: int32,
  maxQuerySeries: int32,
  cardinalityLimit: int32,
  maxVolumeSeries: int32,
  queryTimeout: z
    .string()
    .default('3m')
    .describe("A tenant's queries block gets this default too, whatever the global timeout is."),
}).partial()

const globalLimitsSchema = object({
  ingestion: object({
    ingestionRate: int32.describe('MB a second.'),
    ingestionBurstSize: int32.describe('MB.'),
    maxGlobalStreamsPerTenant: int32,
    maxLabelNameLength: int32,
    maxLabelValueLength: int32,
    maxLabelNamesPerSeries: int32,
    maxLineSize: int32.describe('Bytes.'),
    perStreamDesiredRate: int32.describe('MB a second, above which a stream is sharded.'),
    perStreamRateLimit: int32.describe('MB a second.'),
    perStreamRateLimitBurst: int32.describe('MB.'),
  }).partial(),
  queries: queriesSchema,
  retention: object({
    days: z.int().min(1),
    streams: z.array(object({ selector: z.string(), days: z.int().min(1), priority: int32.default(1) })).optional(),
  }).describe('How long logs are kept. Without it, for ever.'),
  otlp: otlpSchema,
}).partial()

const blockedQuery = object({
  pattern: z.string(),
  regex: z.boolean(),
  hash: int32,
  types: z.array(z.enum(['filter', 'limited', 'metric'])),
}).partial()

const tenantLimitsSchema = globalLimitsSchema.extend({
  queries: queriesSchema.extend({ blocked: z.array(blockedQuery).optional() }).optional(),
})

export const limitsSchema = object({
  global: globalLimitsSchema,
  tenants: z.record(z.string(), tenantLimitsSchema),
}).partial()

export type Limits = z.infer<typeof tenantLimitsSchema>
export type Otlp = z.infer<typeof otlpSchema>
