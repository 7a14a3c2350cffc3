import { defineKind, embedded, int32, object, READY_COLUMNS } from 'keelson'
import { dig, type LabelSelector, type ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { limitsSchema } from './limits.ts'
import { stackStatusShape } from './lokistack-status.ts'
import { dnsName } from './names.ts'
import { networkPoliciesSchema } from './network.ts'
import { credentialMode, schemaEntry } from './parts.ts'
import { v1beta1 } from './retired.ts'
import { ruleTenantsSchema } from './rules.ts'
import { templateSchema } from './template.ts'
import { caReference, tenantsSchema } from './tenants.ts'

export const stackSize = z.enum(['1x.demo', '1x.pico', '1x.extra-small', '1x.small', '1x.medium'])

export const bucketSecret = object({
  name: z.string().describe('A Secret in this namespace.'),
  type: z.enum(['azure', 'gcs', 's3', 'swift', 'alibabacloud']).describe('The kind of object store.'),
  credentialMode: credentialMode.optional().describe("Worked out from the Secret's keys if unset."),
}).describe('The Secret that describes the bucket.')

const specSchema = object({
  managementState: z
    .enum(['Managed', 'Unmanaged'])
    .default('Managed')
    .describe('While Unmanaged, the operator writes nothing.'),
  size: stackSize.describe('Picks replicas, requests, volumes and default limits.'),
  storageClassName: z.string().describe('The class of every PersistentVolumeClaim. Those that exist keep theirs.'),
  storage: object({
    secret: bucketSecret,
    schemas: z
      .array(schemaEntry)
      .min(1)
      .default([{ effectiveDate: '2020-10-11', version: 'v11' }])
      .describe('How logs are stored, by date. An entry that has taken effect can never change.'),
    tls: caReference.optional().describe("The CA of the object store's certificate, for s3 and swift."),
  }).describe('The object store that contains the logs.'),
  ...object({
    image: z
      .string()
      .regex(/^\S+$/, 'must be an image, such as docker.io/grafana/loki:3.7.3')
      .describe("Loki's image for this stack. Defaults to the operator's."),
    imagePullSecrets: z
      .array(object({ name: dnsName.describe('A Secret in this namespace.') }))
      .describe('For the images of all its pods.'),
    mutualTLS: object({ enabled: z.boolean().describe("False does not undo the operator's gates.") }).describe(
      "Encrypts Loki's HTTP and gRPC, and demands client certificates, which the operator issues.",
    ),
    deleteAPI: object({ enabled: z.boolean().describe('Retention works without it.') }).describe(
      'Lets clients ask Loki to delete logs. Default: on with a global retention.',
    ),
    multiTenantQueries: object({ enabled: z.boolean().describe('Default: false.') }).describe(
      'Lets a client that names its own tenant name several, as a|b.',
    ),
    monitoring: object({
      serviceMonitors: z.boolean().describe('Defaults to the gate serviceMonitors, and to true with alerts.'),
      alerts: z.boolean().describe('Makes a PrometheusRule. Defaults to the gate lokiStackAlerts.'),
    })
      .partial()
      .describe('What to make for the Prometheus operator.'),
    replication: object({
      factor: int32.min(1).describe('How many ingesters get each line.'),
      zones: z
        .array(
          object({
            topologyKey: z.string().describe("The label's key."),
            maxSkew: z.int().default(1).describe('By how many pods two zones may differ.'),
          }),
        )
        .describe('Node labels that tell zones apart.'),
    })
      .partial()
      .describe('How many copies of each line there are, and where.'),
    replicationFactor: int32.min(1).describe('Use replication.factor.'),
    template: templateSchema.describe('Settings for each component. Naming patternIngester turns that component on.'),
    limits: limitsSchema.describe('Limits and retention, for all tenants and for each.'),
    hashRing: object({
      type: z.enum(['memberlist']).default('memberlist').describe('How components find each other.'),
      memberlist: object({
        instanceAddrType: z
          .enum(['default', 'podIP'])
          .describe("podIP advertises the pod's address, also where it is not a private one."),
        enableIPv6: z.boolean().describe('For IPv6 pod addresses. It implies podIP.'),
      })
        .partial()
        .optional()
        .describe('Settings of the gossip.'),
    }).describe('Which address a component gives its peers.'),
    proxy: object({
      httpProxy: z.string().describe('The proxy for http URLs.'),
      httpsProxy: z.string().describe('The proxy for https URLs.'),
      noProxy: z.string().describe('Hosts to reach directly, with commas between.'),
    })
      .partial()
      .describe("The proxy for Loki's own requests."),
    rules: object({
      enabled: z.boolean().describe('Whether the ruler runs.'),
      selector: embedded<LabelSelector>('LabelSelector')
        .optional()
        .describe('Which rules to take. Absent takes none, and {} all.'),
      namespaceSelector: embedded<LabelSelector>('LabelSelector')
        .optional()
        .describe("Namespaces to take rules from, beside the stack's own. Default: those of tenants."),
      tenants: ruleTenantsSchema.optional(),
    }).describe('Runs the ruler.'),
    tenants: tenantsSchema.describe(
      'Puts a gateway in front of Loki, which authenticates and authorizes. Without this there is none.',
    ),
    networkPolicies: networkPoliciesSchema.describe(
      'Who can reach the pods. A new stack with neither this nor mutual TLS admits only its own namespace to Loki.',
    ),
  }).partial().shape,
})

export const LokiStack = defineKind({
  apiVersion: 'loki.grafana.com/v1',
  kind: 'LokiStack',
  plural: 'lokistacks',
  categories: ['logging'],
  description: 'Runs Loki as separate components on an object store.',
  spec: specSchema,
  status: stackStatusShape,
  columns: [{ name: 'Size', type: 'string', jsonPath: '.spec.size' }, ...READY_COLUMNS],
  olderVersions: [
    // There the factor defaulted to 1, and in v1 it defaults to the size's.
    v1beta1(specSchema, (resource) =>
      dig(resource.spec, 'replication')
        ? resource
        : { ...resource, spec: { replicationFactor: 1, ...(resource.spec as object) } },
    ),
  ],
})

export type LokiStack = ObjectOf<typeof LokiStack>
export type StackSpec = LokiStack['spec']
export type SchemaEntry = z.infer<typeof schemaEntry>
export type CredentialMode = z.infer<typeof credentialMode>
