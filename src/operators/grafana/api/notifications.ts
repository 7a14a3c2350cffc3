import { defineKind, freeform, int64, object, READY_COLUMNS, stringMap } from 'keelson'
import { IMMUTABLE, ruled, staysSetOrUnset } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { labelSelector, uid } from './common.ts'
import { CONTENT_KIND, contentSpec, contentStatus, editable, valuesFrom } from './content.ts'

const texts = z.array(z.string()).optional()

const receiver = object({
  type: z.string().min(1).describe('Such as email, slack or webhook.'),
  settings: freeform.describe('Those of this type. Fill in secret ones with valuesFrom.'),
  uid: uid.optional().describe("Default: this resource's UID and the receiver's index."),
  disableResolveMessage: z.boolean().optional().describe('Sends nothing when an alert is resolved.'),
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
      receivers: z.array(receiver).max(99).optional().describe('Everywhere that a notification goes.'),
      ...receiver.partial().shape,
      uid: ruled(uid, IMMUTABLE)
        .optional()
        .describe('The uid of the one receiver that is given in place of receivers.'),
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
      object({
        name: z.string().optional().describe('The label.'),
        value: z.string().describe('What it is compared with.'),
        isRegex: z.boolean().describe('Whether value is a regular expression.'),
        isEqual: z.boolean().optional().describe('True takes what matches, and false what does not.'),
      }),
    )
    .optional()
    .describe('Another way to write object_matchers.'),
  match_re: stringMap.optional().describe('By label, a regular expression that it must match.'),
  continue: z.boolean().optional().describe('Lets later routes take the alert too.'),
  group_by: texts.describe('Labels by which alerts share a notification.'),
  group_wait: z.string().optional().describe("The wait before a group's first notification."),
  group_interval: z.string().optional().describe('The wait before one about changes to the group.'),
  repeat_interval: z.string().optional().describe('The wait before an unchanged one is repeated.'),
  mute_time_intervals: texts.describe('Mute timings during which nothing is sent.'),
  active_time_intervals: texts.describe('Mute timings outside which nothing is sent.'),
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
  spec: contentSpec(
    { route: root.describe('The top route, which takes every alert.'), editable: editable.optional() },
    staysSetOrUnset('editable'),
  ),
  status: {
    ...contentStatus,
    discoveredRoutes: texts.describe('The routes that selectors found.'),
    refusedRoutes: z
      .array(
        object({
          route: z.string().describe('As NAMESPACE/NAME.'),
          generation: int64.describe('That of the route.'),
          reason: z.string().describe('One word for the cause.'),
          message: z.string().describe('Why it is left out.'),
        }),
      )
      .optional()
      .describe('Those of them that are left out.'),
  },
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
    {
      name: z.string().describe('Its name in Grafana.'),
      template: z.string().optional().describe('Its text, as a Go template.'),
      editable: editable.optional(),
    },
    staysSetOrUnset('editable'),
  ),
  status: contentStatus,
})

const timeInterval = object({
  times: z
    .array(
      object({
        start_time: z.string().describe('As HH:MM.'),
        end_time: z.string().describe('As HH:MM. The span ends just before.'),
      }),
    )
    .optional()
    .describe('Spans within a day.'),
  weekdays: texts.describe('Such as sunday or monday:friday.'),
  days_of_month: texts.describe('Such as 1:5, or -1 for the last.'),
  months: texts.describe('Such as december or 1:3.'),
  years: texts.describe('Such as 2030 or 2030:2032.'),
  location: z.string().optional().describe('A time zone, such as Europe/Lisbon.'),
})

export const GrafanaMuteTiming = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaMuteTiming',
  plural: 'grafanamutetimings',
  description: 'Named times at which routes can be muted, in each selected Grafana.',
  spec: contentSpec({
    name: z.string().describe('What routes call it.'),
    time_intervals: z
      .array(timeInterval)
      .min(1)
      .describe('It applies in any of these. Within one, every field must match.'),
    editable: editable.default(true),
  }),
  status: contentStatus,
})

export type GrafanaContactPoint = ObjectOf<typeof GrafanaContactPoint>
export type GrafanaNotificationPolicy = ObjectOf<typeof GrafanaNotificationPolicy>
export type GrafanaNotificationPolicyRoute = ObjectOf<typeof GrafanaNotificationPolicyRoute>
export type GrafanaNotificationTemplate = ObjectOf<typeof GrafanaNotificationTemplate>
export type GrafanaMuteTiming = ObjectOf<typeof GrafanaMuteTiming>
