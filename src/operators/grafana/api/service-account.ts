import { defineKind, int64, object } from 'keelson'
import { IMMUTABLE, ruled, staysSetOrUnset } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { CONTENT_KIND, contentStatus, syncFields, time } from './content.ts'

const token = object({
  name: z.string().min(1).describe('Unique in this account.'),
  expires: time.optional().describe('Default: never. A change issues a new token.'),
  secretName: z
    .string()
    .min(1)
    .optional()
    .describe('The Secret that gets it, under the key token. Default: generated.'),
})

export type Token = z.infer<typeof token>

const spec = object({
  instanceName: ruled(z.string().min(1), IMMUTABLE).describe('A Grafana in this namespace.'),
  name: ruled(z.string().min(1), IMMUTABLE).optional().describe("Default: this resource's name."),
  role: z.enum(['Viewer', 'Editor', 'Admin']).describe('Its role in the organisation.'),
  isDisabled: z.boolean().default(false).describe('Makes its tokens useless for now.'),
  tokens: z
    .array(token)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] })
    .optional()
    .describe('Each is issued, and kept in a Secret.'),
  ...syncFields,
  suspend: syncFields.suspend.default(false),
})

const account = object({
  id: int64.describe('Its id in Grafana.'),
  name: z.string().describe('Its name in Grafana.'),
  login: z.string().describe('Its user name.'),
  role: z.string().describe('Its role in the organisation.'),
  isDisabled: z.boolean().describe('Whether its tokens are refused.'),
  tokens: z
    .array(
      object({
        id: int64.describe('Its id in Grafana.'),
        name: z.string().describe('As in the spec.'),
        expires: time.optional().describe('When it stops working.'),
        secret: object({
          name: z.string().describe("The Secret's name."),
          namespace: z.string().describe("The Secret's namespace."),
        })
          .partial()
          .optional()
          .describe('The Secret that holds it.'),
      }),
    )
    .optional()
    .describe('Those that have been issued.'),
})

export type Account = z.infer<typeof account>

export const GrafanaServiceAccount = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaServiceAccount',
  plural: 'grafanaserviceaccounts',
  description: 'A service account in one Grafana, with its tokens in Secrets.',
  spec: ruled(spec, staysSetOrUnset('name')),
  status: { ...contentStatus, account: account.optional().describe('The account as Grafana has it.') },
})

export type GrafanaServiceAccount = ObjectOf<typeof GrafanaServiceAccount>
