import { defineKind, int64, object } from 'keelson'
import { IMMUTABLE, ruled, staysSetOrUnset } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { CONTENT_KIND, contentStatus, syncFields, time } from './content.ts'

const token = object({
  name: z.string().min(1),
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
  role: z.enum(['Viewer', 'Editor', 'Admin']),
  isDisabled: z.boolean().default(false),
  tokens: z
    .array(token)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] })
    .optional(),
  ...syncFields,
  suspend: syncFields.suspend.default(false),
})

const account = object({
  id: int64,
  name: z.string(),
  login: z.string(),
  role: z.string(),
  isDisabled: z.boolean(),
  tokens: z
    .array(
      object({
        id: int64,
        name: z.string(),
        expires: time.optional(),
        secret: object({ name: z.string(), namespace: z.string() }).partial().optional(),
      }),
    )
    .optional(),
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
