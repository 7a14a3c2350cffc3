import { defineKind, object, type PrinterColumn, READY_COLUMNS } from 'keelson'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'

export const OFFICIAL_REPO = 'https://dapr.github.io/helm-charts'
export const OFFICIAL_CHART = 'dapr'

const apiVersion = 'operator.dapr.io/v1alpha1'

/** Anything at all, as in the Go operator's CRD, so it is the status that says when this is not a map. */
const values = z
  .unknown()
  .meta({ 'x-kubernetes-preserve-unknown-fields': true })
  .optional()
  .describe("Helm values, laid over the chart's own.")

const chart = object({
  repo: z.string().default(OFFICIAL_REPO).describe('A chart repository: https://, http:// or oci://.'),
  name: z.string().default(OFFICIAL_CHART).describe("The chart's name in that repository."),
  version: z.string().optional().describe('A version or a range. Unset, it is the newest at first, and then stays.'),
  secret: z.string().optional().describe('A Secret in this namespace, with the keys username and password.'),
})

const installedChart = object({
  repo: z.string().describe('Where it came from.'),
  name: z.string().describe("The chart's name."),
  version: z.string().describe('Its exact version.'),
}).partial()

const status = {
  phase: z.string().optional().describe('Ready, InProgress or Error.'),
  chart: installedChart
    .optional()
    .describe('The chart that was last rendered. Its repo is "embedded" for the default.'),
}

const columns: PrinterColumn[] = [
  ...READY_COLUMNS.filter(({ name }) => name !== 'Age'),
  { name: 'Chart Name', type: 'string', jsonPath: '.status.chart.name' },
  { name: 'Chart Repo', type: 'string', jsonPath: '.status.chart.repo' },
  { name: 'Chart Version', type: 'string', jsonPath: '.status.chart.version' },
]

const common = { apiVersion, categories: ['dapr'], status, columns }

export const DaprInstance = defineKind({
  ...common,
  kind: 'DaprInstance',
  status: {
    ...status,
    certificateExpiry: z
      .string()
      .optional()
      .describe("When Dapr's root or issuer certificate ends, whichever is first."),
  },
  plural: 'daprinstances',
  shortNames: ['di'],
  description: "Installs Dapr's control plane from its Helm chart. It has to be named dapr-instance.",
  spec: object({ values, chart: chart.optional().describe("Without this, the operator's default chart.") }).prefault(
    {},
  ),
})

export const DaprControlPlane = defineKind({
  ...common,
  kind: 'DaprControlPlane',
  plural: 'daprcontrolplanes',
  shortNames: ['dcp'],
  description: 'Makes a DaprInstance with its values. It has to be named dapr-control-plane.',
  deprecationWarning: 'DaprControlPlane is deprecated: use DaprInstance',
  spec: object({ values }).prefault({}),
})

export const DaprCruiseControl = defineKind({
  ...common,
  kind: 'DaprCruiseControl',
  // Existing clusters have the CRD under this spelling.
  plural: 'daprcruiscontrols',
  shortNames: ['dcc'],
  description: 'Is stored, and does nothing.',
  spec: object({}).prefault({}),
})

export type DaprInstance = ObjectOf<typeof DaprInstance>
export type DaprControlPlane = ObjectOf<typeof DaprControlPlane>
export type ChartSpec = z.output<typeof chart>

export const INSTANCE_NAME = 'dapr-instance'
