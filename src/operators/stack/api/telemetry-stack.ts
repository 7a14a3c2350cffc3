import { defineKind, object, READY_COLUMNS } from 'keelson'
import type { Foreign, Kind, ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { bucketSecret, stackSize } from '../../loki/api/lokistack.ts'
import { overridesOf, switchable } from './overrides.ts'
import { DEFAULT_TENANT, tenantsSchema } from './tenants.ts'

/** On every child but a tenant's Grafana, and on the pods of the collectors and of the stack's Grafana. Its value is the stack's name. */
export const STACK_LABEL = 'stack.keelson.dev/name'

/** On a tenant's Secret, its Grafana and what is in that. Its value is the tenant's name. */
export const TENANT_LABEL = 'stack.keelson.dev/tenant'

export const DaprConfiguration: Kind<Foreign> = {
  apiVersion: 'dapr.io/v1alpha1',
  kind: 'Configuration',
  plural: 'configurations',
  namespaced: true,
}

const forward = object({
  endpoint: z
    .string()
    .regex(/^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/, 'must be an http:// or https:// URL with no user or query')
    .refine((text) => URL.canParse(text), 'is not a URL')
    .describe('An OTLP endpoint, such as http://tempo.tracing.svc:4317. An http:// one gets no TLS.'),
  ...object({
    protocol: z.enum(['grpc', 'http']).describe('Default: grpc for port 4317, and http for any other.'),
    signals: z
      .array(z.enum(['traces', 'metrics']))
      .min(1)
      .describe('What the endpoint takes. Default: both.'),
    authorization: object({
      name: z.string().min(1).describe('A Secret in this namespace.'),
      key: z.string().min(1).describe('Its key that contains the whole value, such as "Bearer TOKEN".'),
    }).describe('Where the header Authorization comes from.'),
  }).partial().shape,
})

// No field has a default in the CRD. One added later would change stored specs, and so void their approval.
const spec = object({
  size: stackSize.describe("Picks the replicas and requests of Loki and the collector, and Loki's volumes and limits."),
  storageClassName: z.string().describe("The class of Loki's PersistentVolumeClaims."),
  storage: object({ secret: bucketSecret }).describe('The object store that contains the logs.'),
  ...object({
    tenant: z
      .string()
      .regex(/^[a-zA-Z0-9][\w.-]{0,149}$/, 'must be at most 150 letters, digits, dashes, underscores and dots')
      .describe(
        `The Loki tenant for the logs that no entry of tenants takes. Another has other logs. Default: ${DEFAULT_TENANT}.`,
      ),
    tenants: tenantsSchema,
    retentionDays: z.int().min(1).describe('Loki deletes logs that are older than this. Default: it deletes none.'),
    clusterName: z.string().min(1).max(253).describe('Becomes the stream label k8s_cluster_name of every line.'),
    alertmanager: object({
      endpoints: z
        .array(z.string().regex(/^https?:\/\/\S+$/, 'must be an http:// or https:// URL'))
        .min(1)
        .describe('The URL of each replica, such as http://alertmanager.monitoring.svc:9093.'),
      ...object(overridesOf('RulerConfig')).partial().shape,
    }).describe("Runs Loki's ruler, and has it send the alerts of AlertingRules here."),
    probe: object({ enabled: z.boolean().describe('Default: true.') }).describe(
      'Sends a line through the pipeline every five minutes. Ready waits for it to come back.',
    ),
    forward: forward.describe('Where traces and metrics go. Without this, the collector takes only logs.'),
    loki: object(overridesOf('LokiStack')).partial().describe('Stores the logs.'),
    collector: object(overridesOf('OpenTelemetryCollector')).partial().describe('Takes OTLP, and sends logs to Loki.'),
    agent: switchable('OpenTelemetryCollector', 'false').describe(
      "Runs on each node, and ships every pod's logs with their Kubernetes attributes.",
    ),
    events: switchable('OpenTelemetryCollector', 'false').describe("Ships the cluster's Events as logs."),
    grafana: switchable('Grafana', 'true').describe('Shows the logs.'),
    datasource: switchable('GrafanaDatasource', "grafana's").describe('Connects Grafana to Loki.'),
    folder: switchable('GrafanaFolder', "grafana's").describe('Holds the dashboard.'),
    dashboard: switchable('GrafanaDashboard', "datasource's").describe(
      'Shows volume, errors and lines, by service and namespace.',
    ),
    instrumentation: switchable('Instrumentation', 'false').describe(
      'Points the SDKs that are injected into pods at the collector.',
    ),
    dapr: switchable('Dapr Configuration', 'false').describe("Sends the traces of Dapr's sidecars to the collector."),
  }).partial().shape,
})

const partStatus = object({
  kind: z.string().describe("The child's kind."),
  name: z.string().describe("The child's name."),
  state: z
    .enum(['Ready', 'InProgress', 'Failed'])
    .describe('A part that is Failed needs a person. One that is InProgress may become ready by itself.'),
  message: z.string().optional().describe('Why it is not ready.'),
  warnings: z.array(z.string()).optional().describe("The child's own warnings."),
})

const grafanaStatus = object({
  url: z.string().describe('Its server.root_url if that is set, else the address of its Service or entrance.'),
  adminSecret: z.string().describe("The Secret with the admin's user name and password."),
}).partial()

const tenantStatus = object({
  name: z.string().describe("The tenant's name."),
  secret: z.string().describe('The Secret with the URL and the client certificate that read its logs.'),
  grafana: grafanaStatus.optional().describe('How to sign in to its own Grafana.'),
  datasourceUid: z.string().optional().describe('That of the datasource in its own Grafana.'),
})

export const TelemetryStack = defineKind({
  apiVersion: 'keelson.dev/v1alpha1',
  kind: 'TelemetryStack',
  plural: 'telemetrystacks',
  shortNames: ['tstack'],
  description: 'A log pipeline: a collector that takes OTLP, a Loki that stores it, and a Grafana that shows it.',
  spec,
  status: object({
    otlp: object({
      grpc: z.string().describe('The URL for OTLP over gRPC.'),
      http: z.string().describe('The URL for OTLP over HTTP.'),
    })
      .partial()
      .describe('Where applications in the cluster send their telemetry.'),
    grafana: grafanaStatus.describe('How to sign in to Grafana.'),
    datasourceUid: z.string().describe('By which dashboards and alert rules name the datasource.'),
    tenants: z.array(tenantStatus).describe('How each tenant reads its logs.'),
    parts: z.array(partStatus).describe('How each child is doing, its pods included.'),
    readyParts: z.string().describe('Ready parts out of all, as ready/total.'),
  }).partial().shape,
  columns: [
    ...READY_COLUMNS.slice(0, -1),
    { name: 'Parts', type: 'string', jsonPath: '.status.readyParts' },
    { name: 'OTLP', type: 'string', jsonPath: '.status.otlp.http' },
    { name: 'Grafana', type: 'string', jsonPath: '.status.grafana.url' },
    ...READY_COLUMNS.slice(-1),
  ],
})

export type TelemetryStack = ObjectOf<typeof TelemetryStack>
export type PartStatus = z.infer<typeof partStatus>
export type Forward = z.infer<typeof forward>
