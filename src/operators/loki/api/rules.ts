import { defineKind, embedded, int32, object, READY_COLUMNS, stringMap } from 'keelson'
import type { LabelSelector, ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { v1beta1 } from './retired.ts'

/** As Prometheus writes one. */
export const promDuration = z
  .string()
  .regex(
    /^(0|([0-9]+y)?([0-9]+w)?([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?)$/,
    'must be a duration such as 30s or 1h15m',
  )

/** For a LokiStack's `rules`. */
export const ruleTenantsSchema = z
  .array(
    object({
      tenantID: z.string().describe('As the rules name it.'),
      namespaces: z.array(z.string()).optional().describe('Namespaces whose rules may query it.'),
      namespaceSelector: embedded<LabelSelector>('LabelSelector')
        .optional()
        .describe('Further namespaces, by label. Absent matches none, and {} all.'),
      exclusive: z.boolean().optional().describe('Later entries do not apply to these namespaces.'),
    }),
  )
  .describe('Ties tenants to the namespaces whose rules may query them. Absent, any rule may query any tenant.')

const common = {
  expr: z.string().describe('A LogQL metric query.'),
  labels: stringMap.optional().describe('Added to each result.'),
}

function rulesSpec<Rule extends z.ZodType>(rule: Rule) {
  const group = object({
    name: z.string().describe('Unique in this resource.'),
    interval: promDuration.default('1m').describe('How often its rules are evaluated.'),
    limit: int32.optional().describe('The most alerts or series that a rule may yield. 0 is no limit.'),
    rules: z.array(rule).describe('Evaluated in this order.'),
  })
  return object({
    tenantID: z.string().describe('The tenant whose logs the rules read.'),
    groups: z.array(group).optional().describe('Rules that are evaluated together.'),
  })
}

const alertingSpec = rulesSpec(
  object({
    alert: z.string().optional().describe("The alert's name. It must be set."),
    ...common,
    for: promDuration.optional().describe('How long the query must give a result before the alert fires.'),
    annotations: stringMap.optional().describe('Texts for the receiver, as Go templates.'),
  }),
)
const recordingSpec = rulesSpec(
  object({ record: z.string().optional().describe("The metric's name. It must be set."), ...common }),
)

export const AlertingRule = defineKind({
  apiVersion: 'loki.grafana.com/v1',
  kind: 'AlertingRule',
  plural: 'alertingrules',
  description: 'Alerts that the ruler of a LokiStack evaluates.',
  spec: alertingSpec,
  status: {},
  columns: READY_COLUMNS,
  olderVersions: [v1beta1(alertingSpec)],
})

export const RecordingRule = defineKind({
  apiVersion: 'loki.grafana.com/v1',
  kind: 'RecordingRule',
  plural: 'recordingrules',
  description: 'Metrics that the ruler of a LokiStack derives from logs.',
  spec: recordingSpec,
  status: {},
  columns: READY_COLUMNS,
  olderVersions: [v1beta1(recordingSpec)],
})

export type Rules = ObjectOf<typeof AlertingRule> | ObjectOf<typeof RecordingRule>
