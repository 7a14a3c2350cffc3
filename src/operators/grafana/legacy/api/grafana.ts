import { defineKind, duration, embedded, int32, int64, intOrString, object, stringMap } from 'keelson'
import { type ObjectOf, parseQuantity } from 'keelson/kube'
import type { IDeploymentStrategy } from 'kubernetes-models/apps/v1'
import type * as core from 'kubernetes-models/v1'
import * as z from 'zod'
import { labelSelector } from '../../api/common.ts'
import { LEGACY_API_VERSION, PHASE_COLUMNS, phaseFields, plugins } from './common.ts'
import { config } from './config.ts'

const metadata = {
  labels: stringMap.describe("Added to the object's labels."),
  annotations: stringMap.describe('Added to its annotations.'),
}
const resources = embedded<core.IResourceRequirements>('ResourceRequirements')

const probe = object({
  initialDelaySeconds: int32.describe('The wait before the first try.'),
  timeoutSeconds: int32.describe('How long a try may take.'),
  periodSeconds: int32.describe('The time between tries.'),
  successThreshold: int32.describe('Successes in a row that count as healthy.'),
  failureThreshold: int32.describe('Failures in a row that count as unhealthy.'),
  scheme: z.string().describe('HTTP or HTTPS.'),
}).partial()

export type ProbeSpec = z.infer<typeof probe>

const deployment = object({
  ...metadata,
  replicas: int32.describe('The number of pods.'),
  strategy: embedded<IDeploymentStrategy>('DeploymentStrategy').describe('How pods are replaced.'),
  nodeSelector: stringMap.describe('Labels that a node must have.'),
  tolerations: z.array(embedded<core.IToleration>('Toleration')).describe('Taints that the pods tolerate.'),
  affinity: embedded<core.IAffinity>('Affinity').describe("The pods' scheduling constraints."),
  topologySpreadConstraints: z
    .array(embedded<core.ITopologySpreadConstraint>('TopologySpreadConstraint'))
    .describe('How the pods spread over zones or nodes.'),
  priorityClassName: z.string().describe("The pods' priority class."),
  hostNetwork: z.boolean().describe("Use the node's network."),
  terminationGracePeriodSeconds: int64.describe('How long a pod may take to stop.'),
  securityContext: embedded<core.IPodSecurityContext>('PodSecurityContext').describe('For the pods.'),
  containerSecurityContext: embedded<core.ISecurityContext>('SecurityContext').describe(
    "For Grafana's container and the one that installs plugins.",
  ),
  env: z.array(embedded<core.IEnvVar>('EnvVar')).describe('More variables for Grafana.'),
  envFrom: z
    .array(embedded<core.IEnvFromSource>('EnvFromSource'))
    .describe('ConfigMaps and Secrets to take variables from.'),
  extraVolumes: z.array(embedded<core.IVolume>('Volume')).describe('More volumes for the pods.'),
  extraVolumeMounts: z
    .array(embedded<core.IVolumeMount>('VolumeMount'))
    .describe("More mounts for Grafana's container."),
  skipCreateAdminAccount: z.boolean().describe('Leaves out the admin Secret. env or envFrom then names the admin.'),
  httpProxy: object({
    enabled: z.boolean().describe('Whether it is used.'),
    url: z.string().describe('For http URLs.'),
    secureUrl: z.string().describe('For https URLs.'),
    noProxy: z.string().describe('Hosts to reach directly.'),
  })
    .partial()
    .describe("A proxy for Grafana's own requests."),
}).partial()

const ingress = object({
  ...metadata,
  enabled: z.boolean().describe('Whether it exists.'),
  hostname: z.string().describe('The host to answer for.'),
  path: z.string().describe('Default: /.'),
  pathType: z.string().describe('Exact, Prefix or ImplementationSpecific.'),
  targetPort: z.string().describe("The name of one of the Service's ports."),
  ingressClassName: z.string().describe('The class of the Ingress.'),
  tlsEnabled: z.boolean().describe('Whether the Ingress serves TLS.'),
  tlsSecretName: z.string().describe('The Secret with its certificate.'),
  termination: z.string().describe('For a Route: edge, reencrypt or passthrough.'),
}).partial()

const service = object({
  ...metadata,
  name: z.string().describe('Default: grafana-service.'),
  type: z.string().describe('Default: ClusterIP.'),
  clusterIP: z.string().describe('Passed to the Service.'),
  appProtocol: z.string().describe("For Grafana's own port."),
  ports: z
    .array(embedded<core.IServicePort>('ServicePort'))
    .describe("More ports. One with Grafana's number adjusts that one."),
}).partial()

const serviceAccount = object({
  ...metadata,
  skip: z.boolean().describe('Leaves it to you to make grafana-serviceaccount.'),
  imagePullSecrets: z
    .array(embedded<core.ILocalObjectReference>('LocalObjectReference'))
    .describe('Secrets with which to pull the images.'),
}).partial()

const dataStorage = object({
  ...metadata,
  accessModes: z.array(z.string()).describe('Such as ReadWriteOnce.'),
  size: intOrString
    .refine((size) => parseQuantity(size) !== undefined, 'must be a quantity such as 10Gi')
    .describe('Such as 10Gi.'),
  class: z.string().describe('The storage class.'),
  volumeName: z.string().describe('An existing volume to bind.'),
}).partial()

const spec = object({
  config: config.describe('grafana.ini, by section and key.'),
  baseImage: z.string().describe("Grafana's image. Without it, an instance stays on the image that it has."),
  initImage: z.string().describe('The image that installs plugins.'),
  resources: resources.describe("Requests and limits of Grafana's container."),
  initResources: resources.describe('Those of the container that installs plugins.'),
  livenessProbeSpec: probe.describe('Timings of the liveness probe.'),
  readinessProbeSpec: probe.describe('Timings of the readiness probe.'),
  containers: z.array(embedded<core.IContainer>('Container')).describe("Containers beside Grafana's."),
  secrets: z.array(z.string()).describe('Mounted in every container, under /etc/grafana-secrets.'),
  configMaps: z.array(z.string()).describe('Mounted in every container, under /etc/grafana-configmaps.'),
  deployment: deployment.describe('Settings of the Deployment and its pods.'),
  ingress: ingress.describe('An Ingress, or a Route on OpenShift.'),
  service: service.describe('Settings of the Service.'),
  serviceAccount: serviceAccount.describe('Settings of the ServiceAccount.'),
  dataStorage: dataStorage.describe("Keeps Grafana's data in the PersistentVolumeClaim grafana-pvc."),
  client: object({
    timeout: int64.describe('Seconds for one request. The default is 5, and 0 is no limit.'),
    preferService: z.boolean().describe('Reaches Grafana by its Service although it has an Ingress or a Route.'),
  })
    .partial()
    .describe('How the operator talks to Grafana.'),
  dashboardLabelSelector: z.array(labelSelector).describe('Takes the dashboards and folders that match any of these.'),
  dashboardNamespaceSelector: labelSelector.describe('Takes them from the namespaces that match, in place of its own.'),
  dashboardContentCacheDuration: duration.describe('For dashboards that name no contentCacheDuration.'),
  compat: object({
    fixAnnotations: z.boolean().describe('Has no effect.'),
    fixHeights: z.boolean().describe('Has no effect.'),
  })
    .partial()
    .describe('Not needed: every dashboard reaches Grafana whole.'),
  jsonnet: object({
    libraryLabelSelector: labelSelector.describe('Selects ConfigMaps with the annotation jsonnet/library.'),
  })
    .partial()
    .describe('Libraries that dashboards can import as CONFIGMAP/KEY.'),
}).partial()

const installedDashboard = object({
  name: z.string().describe("The resource's name."),
  namespace: z.string().describe("The resource's namespace."),
  uid: z.string().describe('Its uid in Grafana.'),
  hash: z.string().describe('A hash of what was sent.'),
  folderId: int64.optional().describe("Its folder's id."),
  folderName: z.string().optional().describe("Its folder's title."),
})

export type InstalledDashboard = z.infer<typeof installedDashboard>

export const LegacyGrafana = defineKind({
  apiVersion: LEGACY_API_VERSION,
  kind: 'Grafana',
  plural: 'grafanas',
  description:
    'A Grafana server, in the form of versions 3 and 4 of the Grafana operator. A namespace can contain one.',
  spec: spec.prefault({}),
  status: {
    ...phaseFields,
    dashboards: z.array(installedDashboard).optional().describe('The dashboards that this instance holds.'),
    installedPlugins: plugins.optional().describe('Plugins that the pod installs.'),
    failedPlugins: plugins.optional().describe('Plugins that are asked for and left out.'),
    previousServiceName: z.string().optional().describe('The name of its Service.'),
  },
  columns: PHASE_COLUMNS,
})

export type LegacyGrafana = ObjectOf<typeof LegacyGrafana>
export type LegacySpec = LegacyGrafana['spec']
