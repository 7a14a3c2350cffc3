import { defineKind, duration, freeform, int64, object, stringMap } from 'keelson'
import { IMMUTABLE, ruled, staysSetOrUnset } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { uid } from './common.ts'
import { CONTENT_KIND, contentSpec, contentStatus, editable, folderFields } from './content.ts'

const names = z.array(z.string()).optional()

const query = object({
  refId: z.string().describe('What conditions and expressions call it.'),
  datasourceUid: z.string().describe('__expr__ for an expression.'),
  queryType: z.string().describe('Depends on the datasource.'),
  relativeTimeRange: object({ from: int64.describe('Its start.'), to: int64.describe('Its end.') })
    .partial()
    .describe('In seconds before now.'),
  model: freeform.describe("The query, in its datasource's form."),
}).partial()

const rule = object({
  uid: uid.describe('Its uid in Grafana.'),
  title: z.string().min(1).max(190).describe("The alert's name."),
  condition: z.string().describe('The refId of the query that decides.'),
  data: z.array(query).describe('Its queries and expressions.'),
  for: z
    .string()
    .regex(/^([0-9]+(\.[0-9]+)?(s|m|h|d|w))+$/, 'must be a duration such as 5m or 1d')
    .default('0s')
    .describe('How long the condition must hold before it fires.'),
  keepFiringFor: duration.optional().describe('How long it fires on after the condition has ended.'),
  noDataState: z.enum(['Alerting', 'NoData', 'OK', 'KeepLast']).describe('Its state when the queries give nothing.'),
  execErrState: z.enum(['OK', 'Alerting', 'Error', 'KeepLast']).describe('Its state when a query fails.'),
  missingSeriesEvalsToResolve: int64.optional().describe('Evaluations without a series before its alert is resolved.'),
  isPaused: z.boolean().optional().describe('Stops its evaluation.'),
  labels: stringMap.optional().describe('Added to its alerts, for routing.'),
  annotations: stringMap.optional().describe('Texts for the receiver.'),
  notificationSettings: object({
    receiver: z.string().min(1).describe("The contact point's name."),
    group_by: names.describe('Labels by which alerts share a notification.'),
    group_wait: z.string().optional().describe("The wait before a group's first notification."),
    group_interval: z.string().optional().describe('The wait before one about changes to the group.'),
    repeat_interval: z.string().optional().describe('The wait before an unchanged one is repeated.'),
    mute_time_intervals: names.describe('Mute timings during which nothing is sent.'),
    active_time_intervals: names.describe('Mute timings outside which nothing is sent.'),
  })
    .optional()
    .describe('Sends to this contact point, past the notification policy.'),
  record: object({
    metric: z.string().describe('The name to record under.'),
    from: z.string().describe('The refId of the query to record.'),
    targetDatasourceUid: z.string().optional().describe('The datasource to write to.'),
  })
    .optional()
    .describe('Makes this a recording rule.'),
  dashboardUid: z.string().optional().describe('Has no effect. Use the annotation __dashboardUid__.'),
  panelId: z.int().optional().describe('Has no effect. Use the annotation __panelId__.'),
})

export type AlertRule = z.infer<typeof rule>

export const GrafanaAlertRuleGroup = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaAlertRuleGroup',
  plural: 'grafanaalertrulegroups',
  description: 'A group of alerting or recording rules in each selected Grafana.',
  spec: contentSpec(
    {
      name: z.string().optional().describe("Default: this resource's name."),
      folderUID: ruled(folderFields.folderUID.unwrap(), IMMUTABLE).optional().describe("The folder's uid in Grafana."),
      folderRef: ruled(folderFields.folderRef.unwrap(), IMMUTABLE)
        .optional()
        .describe('The name of a GrafanaFolder in this namespace.'),
      interval: duration.describe('How often the rules are evaluated.'),
      rules: z.array(rule).min(1).describe('All the rules of the group.'),
      editable: editable.optional(),
    },
    { rule: 'has(self.folderUID) != has(self.folderRef)', message: 'needs exactly one of folderUID and folderRef' },
    ...['folderUID', 'editable'].map(staysSetOrUnset),
  ),
  status: contentStatus,
})

export type GrafanaAlertRuleGroup = ObjectOf<typeof GrafanaAlertRuleGroup>
