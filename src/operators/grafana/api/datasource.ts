import { defineKind, freeform, int64, object } from 'keelson'
import { IMMUTABLE, ruled, staysSetOrUnset } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { plugins, uid } from './common.ts'
import { CONTENT_KIND, contentSpec, contentStatus, valuesFrom } from './content.ts'

const datasource = object({
  uid: z.string().describe('Used where spec.uid is not set.'),
  name: z.string().describe("Its name in Grafana. Default: this resource's."),
  type: z.string().describe("The plugin's id, such as loki. It must be set."),
  access: z.string().describe('proxy or direct. Default: proxy.'),
  url: z.string().describe('The address of the data.'),
  database: z.string().describe('For types that have one.'),
  user: z.string().describe('For types that sign in with one.'),
  basicAuth: z.boolean().describe('Whether requests carry basic authentication.'),
  basicAuthUser: z.string().describe('Its user. The password goes in secureJsonData.'),
  isDefault: z.boolean().describe('Whether new panels start with it.'),
  jsonData: freeform.describe('Settings of this type.'),
  secureJsonData: freeform.describe('Settings that Grafana encrypts. Fill them with valuesFrom.'),
  editable: z.boolean().describe("Grafana's API cannot lock a datasource. An edit lasts until the next resync."),
  orgId: int64.describe("Has no effect: the organisation is that of the instance's credentials."),
}).partial()

export const GrafanaDatasource = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaDatasource',
  plural: 'grafanadatasources',
  description: 'A datasource in each selected Grafana.',
  spec: contentSpec(
    {
      datasource: datasource.describe("The datasource, as Grafana's API takes it."),
      uid: ruled(uid, IMMUTABLE).optional().describe("Default: datasource.uid, else this resource's UID."),
      valuesFrom: valuesFrom.optional(),
      plugins: plugins.optional(),
    },
    staysSetOrUnset('uid'),
  ),
  status: {
    ...contentStatus,
    uid: z.string().optional().describe('Its uid in Grafana.'),
    lastMessage: z.string().optional().describe('Why the last reconcile failed.'),
  },
})

export type GrafanaDatasource = ObjectOf<typeof GrafanaDatasource>
