import { defineKind, duration, freeform, int64, object, stringMap } from 'keelson'
import { IMMUTABLE, ruled, staysSetOrUnset } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { uid } from './common.ts'
import { CONTENT_KIND, contentSpec, contentStatus, editable, folderFields } from './content.ts'

const names = z.array(z.string()).optional()

const query = object({
  refId: z.string(),
  datasourceUid: z.string().describe('__expr__ for an expression.'),
  queryType: z.string(),
  relativeTimeRange: object({ from: int64, to: int64 }).partial().describe('In seconds before now.'),
  model: freeform,
}).partial()

const rule = object({
  uid,
  title: z.string().min(1).max(190),
  condition: z.string().describe('The refId of the query that decides.'),
  data: z.array(query),
  for: z
    .string()
    .regex(/^([0-9]+(\.[0-9]+)?(s|m|h|d|w))+$/, 'must be a duration such as 5m or 1d')
    .default('0s'),
  keepFiringFor: duration.optional(),
  noDataState: z.enum(['Alerting', 'NoData', 'OK', 'KeepLast']),
  execErrState: z.enum(['OK', 'Alerting', 'Error', 'KeepLast']),
  missingSeriesEvalsToResolve: int64.optional(),
  isPaused: z.boolean().optional(),
  labels: stringMap.optional(),
  annotations: stringMap.optional(),
  notificationSettings: object({
    receiver: z.string().min(1),
    group_by: names,
    group_wait: z.string().optional(),
    group_interval: z.string().optional(),
    repeat_interval: z.string().optional(),
    mute_time_intervals: names,
    active_time_intervals: names,
  })
    .optional()
    .describe('Sends to this contact point, past the notification policy.'),
  record: object({ metric: z.string(), from: z.string(), targetDatasourceUid: z.string().optional() })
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
      folderUID: ruled(folderFields.folderUID.unwrap(), IMMUTABLE).optional(),
      folderRef: ruled(folderFields.folderRef.unwrap(), IMMUTABLE).optional(),
      interval: duration.describe('How often the rules are evaluated.'),
      rules: z.array(rule).min(1),
      editable: editable.optional(),
    },
    { rule: 'has(self.folderUID) != has(self.folderRef)', message: 'needs exactly one of folderUID and folderRef' },
    ...['folderUID', 'editable'].map(staysSetOrUnset),
  ),
  status: contentStatus,
})

export type GrafanaAlertRuleGroup = ObjectOf<typeof GrafanaAlertRuleGroup>
