import { defineKind, freeform, object, READY_COLUMNS, stringMap } from 'keelson'
import { IMMUTABLE, ruled, staysSetOrUnset } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { labelSelector, uid } from './common.ts'
import { CONTENT_KIND, contentSpec, contentStatus, editable, valuesFrom } from './content.ts'

const texts = z.array(z.string()).optional()

const receiver = object({
  type: z.string().min(1).describe('Such as email, slack or webhook.'),
  settings: freeform,
  uid: uid.optional().describe("Default: this resource's UID and the receiver's index."),
  disableResolveMessage: z.boolean().optional(),
  valuesFrom: valuesFrom.optional(),
})

export type Receiver = z.infer<typeof receiver>

export const GrafanaContactPoint = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaContactPoint',
  plural: 'grafanacontactpoints',
  description: 'A contact point in each selected Grafana. The fields of one receiver may stand in place of receivers.',
  spec: contentSpec(
    {
      name: ruled(z.string(), IMMUTABLE).optional().describe("Default: this resource's name."),
      receivers: z.array(receiver).max(99).optional(),
      ...receiver.partial().shape,
      uid: ruled(uid, IMMUTABLE).optional(),
      editable: editable.optional(),
    },
    ...['name', 'editable'].map(staysSetOrUnset),
  ),
  status: contentStatus,
})

const route = object({
  receiver: z.string().min(1).describe('The name of a contact point.'),
  object_matchers: z.array(z.array(z.string())).optional().describe('Each is a label, one of = != =~ !~, and a value.'),
  matchers: z
    .array(
      object({ name: z.string().optional(), value: z.string(), isRegex: z.boolean(), isEqual: z.boolean().optional() }),
    )
    .optional(),
  match_re: stringMap.optional(),
  continue: z.boolean().optional(),
  group_by: texts,
  group_wait: z.string().optional(),
  group_interval: z.string().optional(),
  repeat_interval: z.string().optional(),
  mute_time_intervals: texts,
  active_time_intervals: texts,
  provenance: z.string().optional().describe("Has no effect. The policy's editable decides."),
  // A CRD cannot describe a recursive type, so each level is parsed as the tree is put together.
  routes: z
    .array(freeform)
    .meta({ description: 'Routes below this one, with the same fields.', 'x-kubernetes-preserve-unknown-fields': true })
    .optional(),
  routeSelector: labelSelector.optional().describe('Takes the routes below from GrafanaNotificationPolicyRoutes.'),
})

/** Below the top, a route may take its receiver from its parent. */
export const nestedRoute = route.extend({ receiver: z.string().optional() })

export type Route = z.infer<typeof nestedRoute>

export const NOT_AT_THE_ROOT = [
  'continue',
  'match_re',
  'matchers',
  'object_matchers',
  'mute_time_intervals',
  'active_time_intervals',
] as const

const root = ruled(
  route,
  ...NOT_AT_THE_ROOT.map((field) => ({
    rule: `!has(self.${field === 'continue' ? '__continue__' : field})`,
    message: `the top route takes every alert, so it cannot have ${field}`,
  })),
)

export const GrafanaNotificationPolicy = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaNotificationPolicy',
  plural: 'grafananotificationpolicies',
  description: 'The whole tree of routes of each selected Grafana. An instance takes one policy.',
  spec: contentSpec({ route: root, editable: editable.optional() }, staysSetOrUnset('editable')),
  status: { ...contentStatus, discoveredRoutes: texts.describe('The routes that selectors found.') },
})

export const GrafanaNotificationPolicyRoute = defineKind({
  ...CONTENT_KIND,
  columns: READY_COLUMNS,
  kind: 'GrafanaNotificationPolicyRoute',
  plural: 'grafananotificationpolicyroutes',
  description: 'A route that a routeSelector can take into a notification policy.',
  spec: route,
  status: { lastResync: contentStatus.lastResync },
})

export const GrafanaNotificationTemplate = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaNotificationTemplate',
  plural: 'grafananotificationtemplates',
  description: 'A template for notifications in each selected Grafana.',
  spec: contentSpec(
    { name: z.string(), template: z.string().optional(), editable: editable.optional() },
    staysSetOrUnset('editable'),
  ),
  status: contentStatus,
})

const timeInterval = object({
  times: z.array(object({ start_time: z.string(), end_time: z.string() })).optional(),
  weekdays: texts,
  days_of_month: texts,
  months: texts,
  years: texts,
  location: z.string().optional().describe('A time zone, such as Europe/Lisbon.'),
})

export const GrafanaMuteTiming = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaMuteTiming',
  plural: 'grafanamutetimings',
  description: 'Named times at which routes can be muted, in each selected Grafana.',
  spec: contentSpec({
    name: z.string(),
    time_intervals: z.array(timeInterval).min(1),
    editable: editable.default(true),
  }),
  status: contentStatus,
})

export type GrafanaContactPoint = ObjectOf<typeof GrafanaContactPoint>
export type GrafanaNotificationPolicy = ObjectOf<typeof GrafanaNotificationPolicy>
export type GrafanaNotificationPolicyRoute = ObjectOf<typeof GrafanaNotificationPolicyRoute>
export type GrafanaNotificationTemplate = ObjectOf<typeof GrafanaNotificationTemplate>
export type GrafanaMuteTiming = ObjectOf<typeof GrafanaMuteTiming>
