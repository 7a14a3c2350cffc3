import { object } from 'keelson'
import * as z from 'zod'

const names = z.array(z.string())

export const caReference = object({
  caName: z.string().describe('A ConfigMap.'),
  caKey: z.string().optional().describe('Defaults to service-ca.crt.'),
})

const valueReference = object({
  key: z.string(),
  configMapName: z.string().optional(),
  secretName: z.string().optional(),
}).refine(
  ({ configMapName, secretName }) => !configMapName !== !secretName,
  'needs one of configMapName and secretName',
)

const authenticationSchema = object({
  tenantName: z.string(),
  tenantId: z.string().describe('What Loki stores the logs under.'),
  oidc: object({
    secret: object({ name: z.string() }).describe('Holds clientID and, if there is one, clientSecret.'),
    issuerURL: z.string(),
    issuerCA: caReference.optional(),
    redirectURL: z.string().optional(),
    usernameClaim: z.string().optional(),
    groupClaim: z.string().optional(),
  }).optional(),
  mTLS: object({ ca: caReference }).optional(),
})

export const tenantsSchema = object({
  mode: z
    .enum(['static', 'dynamic', 'openshift-logging', 'openshift-network', 'passthrough'])
    .default('openshift-logging'),
  authentication: z.array(authenticationSchema).optional().describe('The tenants, in modes static and dynamic.'),
  authorization: object({
    opa: object({ url: z.string() }).describe('For mode dynamic.'),
    roles: z
      .array(
        object({ name: z.string(), resources: names, tenants: names, permissions: z.array(z.enum(['read', 'write'])) }),
      )
      .describe('For mode static.'),
    roleBindings: z
      .array(
        object({
          name: z.string(),
          roles: names,
          subjects: z.array(object({ name: z.string(), kind: z.enum(['user', 'group']) })),
        }),
      )
      .describe('For mode static.'),
  })
    .partial()
    .optional(),
  openshift: object({
    adminGroups: names.describe('Groups that may read every log. An empty list means none.'),
    otlp: object({ enableConsoleLabels: z.boolean() }).partial(),
  })
    .partial()
    .optional(),
  passthrough: object({ ca: valueReference.describe("Verifies the clients' certificates."), defaultTenant: z.string() })
    .partial()
    .optional(),
  gateway: object({
    tls: object({
      ca: valueReference,
      certificate: valueReference,
      privateKey: object({ key: z.string(), secretName: z.string() }),
    })
      .partial()
      .describe('What the gateway serves with, when HTTP encryption is on.'),
  })
    .partial()
    .optional(),
  disableIngress: z.boolean().optional().describe('Make no Ingress or Route.'),
})

export type Tenants = z.infer<typeof tenantsSchema>
export type Authentication = z.infer<typeof authenticationSchema>
export type CaReference = z.infer<typeof caReference>
export type ValueReference = z.infer<typeof valueReference>
