import { object } from 'keelson'
import * as z from 'zod'
import { annotationMap, dnsName } from './names.ts'

const names = z.array(z.string())

export const caReference = object({
  caName: z.string().describe('A ConfigMap.'),
  caKey: z.string().optional().describe('Defaults to service-ca.crt.'),
})

const valueReference = object({
  key: z.string().describe('The key that contains it.'),
  configMapName: z.string().optional().describe('A ConfigMap in this namespace.'),
  secretName: z.string().optional().describe('A Secret, in place of the ConfigMap.'),
}).refine(
  ({ configMapName, secretName }) => !configMapName !== !secretName,
  'needs one of configMapName and secretName',
)

const authenticationSchema = object({
  tenantName: z.string().describe("Names the tenant in the gateway's URLs."),
  tenantId: z.string().describe('What Loki stores the logs under.'),
  oidc: object({
    secret: object({ name: z.string().describe('A Secret in this namespace.') }).describe(
      'Holds clientID and, if there is one, clientSecret.',
    ),
    issuerURL: z.string().describe("The provider's address."),
    issuerCA: caReference.optional().describe("The CA of the provider's certificate."),
    redirectURL: z.string().optional().describe('Where the provider sends users back.'),
    usernameClaim: z.string().optional().describe("The claim that contains the user's name."),
    groupClaim: z.string().optional().describe('The claim that contains their groups.'),
  })
    .optional()
    .describe('Signs users in with OpenID Connect.'),
  mTLS: object({ ca: caReference.describe('The CA that signs them.') })
    .optional()
    .describe('Knows clients by their certificates, in place of oidc.'),
})

export const tenantsSchema = object({
  mode: z
    .enum(['static', 'dynamic', 'openshift-logging', 'openshift-network', 'passthrough'])
    .default('openshift-logging')
    .describe('How the gateway knows tenants and decides on requests.'),
  authentication: z.array(authenticationSchema).optional().describe('The tenants, in modes static and dynamic.'),
  authorization: object({
    opa: object({ url: z.string().describe('The rule of an Open Policy Agent that decides.') }).describe(
      'For mode dynamic.',
    ),
    roles: z
      .array(
        object({
          name: z.string().describe('What a binding calls it.'),
          resources: names.describe('What it covers, such as logs.'),
          tenants: names.describe('The tenants that it covers, by name.'),
          permissions: z.array(z.enum(['read', 'write'])).describe('What it allows.'),
        }),
      )
      .describe('For mode static.'),
    roleBindings: z
      .array(
        object({
          name: z.string().describe("The binding's name."),
          roles: names.describe('The roles that it gives.'),
          subjects: z
            .array(
              object({
                name: z.string().describe('As in the token or the certificate.'),
                kind: z.enum(['user', 'group']).describe('Whether that is a user or a group.'),
              }),
            )
            .describe('Who gets them.'),
        }),
      )
      .describe('For mode static.'),
  })
    .partial()
    .optional()
    .describe('Who may do what.'),
  openshift: object({
    adminGroups: names.describe('Groups that may read every log. An empty list means none.'),
    otlp: object({ enableConsoleLabels: z.boolean().describe("Adds those by which OpenShift's console filters.") })
      .partial()
      .describe('Stream labels in mode openshift-logging.'),
  })
    .partial()
    .optional()
    .describe('For the two OpenShift modes.'),
  passthrough: object({
    ca: valueReference.describe("Verifies the clients' certificates."),
    defaultTenant: z.string().describe('For requests that name none.'),
  })
    .partial()
    .optional()
    .describe('For mode passthrough.'),
  gateway: object({
    tls: object({
      ca: valueReference.describe('The CA, unless it is a public one.'),
      certificate: valueReference.describe('The certificate, as PEM.'),
      privateKey: object({
        key: z.string().describe('The key that contains it.'),
        secretName: z.string().describe('A Secret in this namespace.'),
      }).describe('Its private key, as PEM.'),
    })
      .partial()
      .describe('What the gateway serves with, when HTTP encryption is on.'),
  })
    .partial()
    .optional()
    .describe('Settings of the gateway itself.'),
  ingress: object({
    host: dnsName.describe('The name at which the gateway is reached.'),
    ingressClassName: dnsName.describe("Defaults to the cluster's."),
    tls: object({
      secretName: dnsName.optional().describe("A Secret of type kubernetes.io/tls. Defaults to the controller's own."),
    }).describe('Has the ingress controller serve HTTPS.'),
    annotations: annotationMap.describe('For the ingress controller, or for cert-manager.'),
  })
    .partial()
    .optional()
    .describe('Settings of the Ingress. With these, no Route is made.'),
  disableIngress: z.boolean().optional().describe('Make no Ingress or Route.'),
})

export type Tenants = z.infer<typeof tenantsSchema>
export type Authentication = z.infer<typeof authenticationSchema>
export type CaReference = z.infer<typeof caReference>
export type ValueReference = z.infer<typeof valueReference>
