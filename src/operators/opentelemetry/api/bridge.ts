import { defineKind, int32, object, stringMap } from 'keelson'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { collectorSpecSchema, portSchema } from './collector-spec.ts'
import { podFields } from './pod-fields.ts'

const optionalFields = object({
  capabilities: z
    .record(z.string(), z.boolean())
    .describe('What the bridge offers the server, such as AcceptsRemoteConfig. ReportsStatus is always on.'),
  componentsAllowed: z
    .record(z.string(), z.array(z.string()))
    .describe("The components that the server may put in a collector's config, by section."),
  description: object({
    non_identifying_attributes: stringMap.describe('Attributes that it reports to the server.'),
  }).describe('How the bridge describes itself.'),
  headers: stringMap.describe("Sent to the server. The bridge expands its container's variables in them."),
  tls: object({
    insecure: z.boolean().describe('Use no TLS.'),
    insecure_skip_verify: z.boolean().describe("Use TLS, and do not check the server's certificate."),
  })
    .partial()
    .describe('How the connection to the server is secured.'),
  proxy: object({
    url: z.string().describe('With the scheme http, https, socks5 or socks5h. Defaults to http.'),
    headers: stringMap.describe('Sent to an HTTP proxy with CONNECT.'),
  })
    .partial()
    .describe('A proxy for the connection to the server, and no other.'),

  ...object(podFields).omit({ podDisruptionBudget: true, observability: true }).shape,
  ...collectorSpecSchema.pick({
    upgradeStrategy: true,
    imagePullPolicy: true,
    envFrom: true,
    volumes: true,
    volumeMounts: true,
    priorityClassName: true,
    hostNetwork: true,
    podDnsConfig: true,
    ipFamilies: true,
  }).shape,
  replicas: int32.max(1).describe('0 or 1. Defaults to 1.'),
  podAnnotations: stringMap.describe("Annotations for the pod alone. The resource's own win over them."),
  ports: z.array(portSchema.omit({ hostPort: true })).describe('More ports of the Service.'),
  ipFamilyPolicy: z.string().describe('Passed to the Service.'),
}).partial()

export const OpAMPBridge = defineKind({
  apiVersion: 'opentelemetry.io/v1alpha1',
  kind: 'OpAMPBridge',
  plural: 'opampbridges',
  description: "Connects the cluster's collectors to an OpAMP server, which can then see and configure them.",
  spec: object({
    endpoint: z.string().describe("The OpAMP server's URL, with the scheme ws, wss, http or https."),
    ...optionalFields.shape,
  }),
  status: { version: z.string().optional().describe("The bridge's version, while it runs the default image.") },
  columns: [
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    { name: 'Version', type: 'string', jsonPath: '.status.version' },
    { name: 'Endpoint', type: 'string', jsonPath: '.spec.endpoint' },
  ],
})

export type OpAMPBridge = ObjectOf<typeof OpAMPBridge>
export type BridgeSpec = OpAMPBridge['spec']
