import { int32, object } from 'keelson'
import * as z from 'zod'

const attributes = z.array(
  object({
    name: z.string().describe("The attribute's name."),
    regex: z.boolean().optional().describe('Whether name is a regular expression.'),
  }),
)

const otlpSchema = object({
  streamLabels: object({ resourceAttributes: attributes.describe('Of the resource.') })
    .partial()
    .describe("Attributes that become stream labels, in place of Loki's default list."),
  drop: object({
    resourceAttributes: attributes.describe('Of the resource.'),
    scopeAttributes: attributes.describe('Of the instrumentation scope.'),
    logAttributes: attributes.describe('Of the log record.'),
  })
    .partial()
    .describe('Attributes that are not stored.'),
}).partial()

const queriesSchema = object({
  maxEntriesLimitPerQuery: int32.describe('The most lines that a query returns.'),
  maxChunksPerQuery: int32.describe('The most chunks that a query may fetch.'),
  maxQuerySeries: int32.describe('The most series that a metric query returns.'),
  cardinalityLimit: int32.describe('The most entries that one look-up in the index may find.'),
  maxVolumeSeries: int32.describe('The most series that a volume query returns.'),
  queryTimeout: z.string().default('3m').describe('How long a query may run.'),
}).partial()

const globalLimitsSchema = object({
  ingestion: object({
    ingestionRate: int32.describe('MB a second.'),
    ingestionBurstSize: int32.describe('MB.'),
    maxGlobalStreamsPerTenant: int32.describe('The most active streams, over all ingesters.'),
    maxLabelNameLength: int32.describe('The longest name of a label.'),
    maxLabelValueLength: int32.describe('The longest value of a label.'),
    maxLabelNamesPerSeries: int32.describe('The most labels on one stream.'),
    maxLineSize: int32.describe('Bytes.'),
    perStreamDesiredRate: int32.describe('MB a second, above which a stream is sharded.'),
    perStreamRateLimit: int32.describe('MB a second.'),
    perStreamRateLimitBurst: int32.describe('MB.'),
    timeSharding: z
      .boolean()
      .describe('Gives old lines a stream for each hour, so that they are taken however late. Default: true.'),
  })
    .partial()
    .describe('Limits on writes. Zero counts as unset.'),
  queries: queriesSchema.describe('Limits on reads. Zero counts as unset.'),
  retention: object({
    days: z.int().min(1).describe('For logs that no entry in streams selects.'),
    streams: z
      .array(
        object({
          selector: z.string().describe('A LogQL stream selector.'),
          days: z.int().min(1).describe('How long those are kept.'),
          priority: int32.default(1).describe('Of several that match, the highest wins.'),
        }),
      )
      .optional()
      .describe('Other periods for some streams.'),
  }).describe('How long logs are kept. Without it, for ever.'),
  otlp: otlpSchema.describe('What becomes of the attributes of OTLP logs.'),
}).partial()

const blockedQuery = object({
  pattern: z.string().describe('The text of the query.'),
  regex: z.boolean().describe('Whether pattern is a regular expression.'),
  hash: int32.describe('The hash that Loki logs for the query, in place of pattern.'),
  types: z.array(z.enum(['filter', 'limited', 'metric'])).describe('Which types of query. Default: all.'),
}).partial()

const tenantLimitsSchema = globalLimitsSchema.extend({
  queries: queriesSchema
    .extend({
      queryTimeout: z.string().optional().describe('How long a query may run. Defaults to the global one.'),
      blocked: z.array(blockedQuery).optional().describe('Queries that are refused.'),
    })
    .optional()
    .describe('Limits on reads. Zero counts as unset.'),
})

export const limitsSchema = object({
  global: globalLimitsSchema.describe('For every tenant.'),
  tenants: z.record(z.string(), tenantLimitsSchema).describe('By tenant. They win over global.'),
}).partial()

export type Limits = z.infer<typeof tenantLimitsSchema>
export type Otlp = z.infer<typeof otlpSchema>
