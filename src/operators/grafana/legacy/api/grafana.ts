import { defineKind, duration, embedded, int32, int64, intOrString, object, stringMap } from 'keelson'
import { type ObjectOf, parseQuantity } from 'keelson/kube'
import type { IDeploymentStrategy } from 'kubernetes-models/apps/v1'
import type * as core from 'kubernetes-models/v1'
import * as z from 'zod'
import { labelSelector } from '../../api/common.ts'
import { LEGACY_API_VERSION, PHASE_COLUMNS, phaseFields, plugins } from './common.ts'
import { config } from './config.ts'

const metadata = { labels: stringMap, annotations: stringMap }
const resources = embedded<core.IResourceRequirements>('ResourceRequirements')

const probe = object({
  initialDelaySeconds: int32,
  timeoutSeconds: int32,
  periodSeconds: int32,
  successThreshold: int32,
  failureThreshold: int32,
  scheme: z.string(),
}).partial()

export type ProbeSpec = z.infer<typeof probe>

const deployment = object({
  ...metadata,
  replicas: int32,
  strategy: embedded<IDeploymentStrategy>('DeploymentStrategy'),
  nodeSelector: stringMap,
  tolerations: z.array(embedded<core.IToleration>('Toleration')),
  affinity: embedded<core.IAffinity>('Affinity'),
  topologySpreadConstraints: z.array(embedded<core.ITopologySpreadConstraint>('TopologySpreadConstraint')),
  priorityClassName: z.string(),
  hostNetwork: z.boolean(),
  terminationGracePeriodSeconds: int64,
  securityContext: embedded<core.IPodSecurityContext>('PodSecurityContext'),
  containerSecurityContext: embedded<core.ISecurityContext>('SecurityContext'),
  env: z.array(embedded<core.IEnvVar>('EnvVar')),
  envFrom: z.array(embedded<core.IEnvFromSource>('EnvFromSource')),
  extraVolumes: z.array(embedded<core.IVolume>('Volume')),
  extraVolumeMounts: z.array(embedded<core.IVolumeMount>('VolumeMount')),
  skipCreateAdminAccount: z.boolean().describe('Leaves out the admin Secret. env or envFrom then names the admin.'),
  httpProxy: object({ enabled: z.boolean(), url: z.string(), secureUrl: z.string(), noProxy: z.string() }).partial(),
}).partial()

const ingress = object({
  ...metadata,
  enabled: z.boolean(),
  hostname: z.string(),
  path: z.string(),
  pathType: z.string(),
  targetPort: z.string().describe("The name of one of the Service's ports."),
  ingressClassName: z.string(),
  tlsEnabled: z.boolean(),
  tlsSecretName: z.string(),
  termination: z.string().describe('For a Route: edge, reencrypt or passthrough.'),
}).partial()

const service = object({
  ...metadata,
  name: z.string(),
  type: z.string(),
  clusterIP: z.string(),
  appProtocol: z.string(),
  ports: z.array(embedded<core.IServicePort>('ServicePort')),
}).partial()

const serviceAccount = object({
  ...metadata,
  skip: z.boolean().describe('Leaves it to you to make grafana-serviceaccount.'),
  imagePullSecrets: z.array(embedded<core.ILocalObjectReference>('LocalObjectReference')),
}).partial()

const dataStorage = object({
  ...metadata,
  accessModes: z.array(z.string()),
  size: intOrString.refine((size) => parseQuantity(size) !== undefined, 'must be a quantity such as 10Gi'),
  class: z.string(),
  volumeName: z.string(),
}).partial()

const spec = object({
  config: config.describe('grafana.ini, by section and key.'),
  baseImage: z.string().describe("Grafana's image. Without it, an instance stays on the image that it has."),
  initImage: z.string().describe('The image that installs plugins.'),
  resources,
  initResources: resources,
  livenessProbeSpec: probe,
  readinessProbeSpec: probe,
  containers: z.array(embedded<core.IContainer>('Container')).describe("Containers beside Grafana's."),
  secrets: z.array(z.string()).describe('Mounted in every container, under /etc/grafana-secrets.'),
  configMaps: z.array(z.string()).describe('Mounted in every container, under /etc/grafana-configmaps.'),
  deployment,
  ingress: ingress.describe('An Ingress, or a Route on OpenShift.'),
  service,
  serviceAccount,
  dataStorage: dataStorage.describe("Keeps Grafana's data in the claim grafana-pvc."),
  client: object({
    timeout: int64.describe('Seconds for one request. The default is 5, and 0 is no limit.'),
    preferService: z.boolean().describe('Reaches Grafana by its Service although it has an Ingress or a Route.'),
  }).partial(),
  dashboardLabelSelector: z.array(labelSelector).describe('Takes the dashboards and folders that match any of these.'),
  dashboardNamespaceSelector: labelSelector.describe('Takes them from the namespaces that match, in place of its own.'),
  dashboardContentCacheDuration: duration.describe('For dashboards that name no contentCacheDuration.'),
  compat: object({ fixAnnotations: z.boolean(), fixHeights: z.boolean() })
    .partial()
    .describe('Not needed: every dashboard reaches Grafana whole.'),
  jsonnet: object({ libraryLabelSelector: labelSelector }).partial().describe('Not supported.'),
}).partial()

const installedDashboard = object({
  name: z.string(),
  namespace: z.string(),
  uid: z.string(),
  hash: z.string(),
  folderId: int64.optional(),
  folderName: z.string().optional(),
})

export type InstalledDashboard = z.infer<typeof installedDashboard>

export const LegacyGrafana = defineKind({
  apiVersion: LEGACY_API_VERSION,
  kind: 'Grafana',
  plural: 'grafanas',
  description: 'A Grafana server, in the form of versions 3 and 4 of the Grafana operator. A namespace can hold one.',
  spec: spec.prefault({}),
  status: {
    ...phaseFields,
    dashboards: z.array(installedDashboard).optional(),
    installedPlugins: plugins.optional(),
    failedPlugins: plugins.optional().describe('Plugins that are asked for and left out.'),
    previousServiceName: z.string().optional(),
  },
  columns: PHASE_COLUMNS,
})

export type LegacyGrafana = ObjectOf<typeof LegacyGrafana>
export type LegacySpec = LegacyGrafana['spec']
