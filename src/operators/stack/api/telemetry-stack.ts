import { defineKind, freeform, object, READY_COLUMNS, stringMap } from 'keelson'
import type { Foreign, Kind, ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { bucketSecret, stackSize } from '../../loki/api/lokistack.ts'

/** On every child, and on the pods of the collectors and of Grafana. Its value is the stack's name. */
export const STACK_LABEL = 'stack.keelson.dev/name'

/** That of OpenShift's gateway too, so that putting one in front of Loki hides no log. */
export const DEFAULT_TENANT = 'application'

export const DaprConfiguration: Kind<Foreign> = {
  apiVersion: 'dapr.io/v1alpha1',
  kind: 'Configuration',
  plural: 'configurations',
  namespaced: true,
}

function overridesOf(kind: string) {
  return {
    metadata: object({
      labels: stringMap.describe("Added to the stack's own labels, which the child gets too."),
      annotations: stringMap.describe("The child's annotations."),
    })
      .partial()
      .describe(`Labels and annotations for the ${kind}.`),
    spec: freeform.describe(
      `Merged into the spec of the ${kind}. Maps merge, and so do lists of named items. Any other list is replaced, and null removes a field.`,
    ),
  }
}

function switchable(kind: string, fallback: string) {
  return { enabled: z.boolean().describe(`Whether the ${kind} exists. Default: ${fallback}.`), ...overridesOf(kind) }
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
  size: stackSize.describe("Picks Loki's replicas, requests, volumes and limits."),
  storageClassName: z.string().describe("The class of Loki's PersistentVolumeClaims."),
  storage: object({ secret: bucketSecret }).describe('The object store that contains the logs.'),
  ...object({
    tenant: z
      .string()
      .regex(/^[a-zA-Z0-9][\w.-]{0,149}$/, 'must be at most 150 letters, digits, dashes, underscores and dots')
      .describe(`The Loki tenant that is written and read. Another has other logs. Default: ${DEFAULT_TENANT}.`),
    retentionDays: z.int().min(1).describe('Loki deletes logs that are older than this. Default: it deletes none.'),
    forward: forward.describe('Where traces and metrics go. Without this, the collector takes only logs.'),
    loki: object(overridesOf('LokiStack')).partial().describe('Stores the logs.'),
    collector: object(overridesOf('OpenTelemetryCollector')).partial().describe('Takes OTLP, and sends logs to Loki.'),
    agent: object(switchable('OpenTelemetryCollector', 'false'))
      .partial()
      .describe("Runs on each node, and ships every pod's logs with their Kubernetes attributes."),
    grafana: object(switchable('Grafana', 'true')).partial().describe('Shows the logs.'),
    datasource: object(switchable('GrafanaDatasource', "grafana's")).partial().describe('Connects Grafana to Loki.'),
    folder: object(switchable('GrafanaFolder', "grafana's")).partial().describe('Holds the dashboard.'),
    dashboard: object(switchable('GrafanaDashboard', "datasource's"))
      .partial()
      .describe('Shows volume, errors and lines, by service and namespace.'),
    instrumentation: object(switchable('Instrumentation', 'false'))
      .partial()
      .describe('Points the SDKs that are injected into pods at the collector.'),
    dapr: object(switchable('Dapr Configuration', 'false'))
      .partial()
      .describe("Sends the traces of Dapr's sidecars to the collector."),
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
    grafana: object({
      url: z.string().describe('Its server.root_url if that is set, else the address of its Service or entrance.'),
      adminSecret: z.string().describe("The Secret with the admin's user name and password."),
    })
      .partial()
      .describe('How to sign in to Grafana.'),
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
