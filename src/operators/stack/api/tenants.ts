import { embedded, int32, object } from 'keelson'
import type { LabelSelector } from 'keelson/kube'
import * as z from 'zod'
import { switchable } from './overrides.ts'

/** That of OpenShift's gateway too, so that putting one in front of Loki hides no log. */
export const DEFAULT_TENANT = 'application'

/** Has only the lines by which Keelson finds out whether the bucket takes writes. */
export const PROBE_TENANT = 'keelson-probe'

/** Each adds about 2 KB to the specs of three collectors, and an object has to stay under 1 MiB. */
export const MAX_TENANTS = 200

const tenant = object({
  name: z
    .string()
    .regex(/^[a-z\d]([-a-z\d]{0,38}[a-z\d])?$/, 'must be at most 40 lower-case letters, digits and dashes')
    .describe("The Loki tenant that has this team's logs."),
  ...object({
    namespaceSelector: embedded<LabelSelector>('LabelSelector').describe(
      'The namespaces whose logs and rules belong to it. Absent matches none, and {} all.',
    ),
    retentionDays: z.int().min(1).describe("Loki deletes its logs that are older than this. Default: the stack's."),
    ingestionRate: int32.min(1).describe("MB a second. Default: the size's."),
    grafana: switchable('Grafana', 'false').describe("A Grafana of its own, which shows this tenant's logs alone."),
  }).partial().shape,
})

export const tenantsSchema = z
  .array(tenant)
  .max(MAX_TENANTS)
  .describe('Teams whose logs are kept apart. A namespace belongs to the first that selects it, or else to tenant.')

export type Tenant = z.infer<typeof tenant>
