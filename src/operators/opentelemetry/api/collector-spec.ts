import { embedded, freeform, int32, int64, intOrString, object, stringMap } from 'keelson'
import type {
  IDaemonSetUpdateStrategy,
  IDeploymentStrategy,
  IStatefulSetPersistentVolumeClaimRetentionPolicy,
} from 'kubernetes-models/apps/v1'
import type { IHorizontalPodAutoscalerBehavior, IPodsMetricSource } from 'kubernetes-models/autoscaling/v2'
import type { IIngressTLS } from 'kubernetes-models/networking.k8s.io/v1'
import type * as core from 'kubernetes-models/v1'
import * as z from 'zod'
import { embeddedAllocatorSchema } from './allocator-spec.ts'
import { podFields } from './pod-fields.ts'

const ids = z.array(z.string())
const containers = z.array(embedded<core.IContainer>('Container'))

const CONFIG_AS_TEXT =
  'must be a map in v1beta1. It is text only in v1alpha1, which a cluster converts only where the webhooks are registered'

export const configSchema = z.looseObject(
  {
    receivers: freeform,
    exporters: freeform,
    processors: freeform.optional(),
    connectors: freeform.optional(),
    extensions: freeform.optional(),
    service: object({
      extensions: ids.optional(),
      telemetry: freeform.optional(),
      pipelines: z
        .record(z.string(), object({ receivers: ids, processors: ids.optional(), exporters: ids }))
        .meta({ 'x-kubernetes-preserve-unknown-fields': true }),
    }),
  },
  { error: ({ input }) => (typeof input === 'string' ? CONFIG_AS_TEXT : undefined) },
)

const probeSchema = object({
  initialDelaySeconds: int32.min(0),
  periodSeconds: int32.min(1),
  timeoutSeconds: int32.min(1),
  successThreshold: int32.min(1),
  failureThreshold: int32.min(1),
  terminationGracePeriodSeconds: int64.min(1),
}).partial()

export const portSchema = object({
  name: z.string().optional(),
  port: int32,
  protocol: z.enum(['TCP', 'UDP', 'SCTP']).default('TCP'),
  appProtocol: z.string().optional(),
  targetPort: intOrString.optional(),
  nodePort: int32.optional(),
  hostPort: int32.min(0).max(65535).optional(),
})

const autoscalerSchema = object({
  minReplicas: int32.min(1).describe('Defaults to replicas.'),
  maxReplicas: int32.min(1),
  targetCPUUtilization: int32.min(1).describe('Percent of the request. Defaults to 90 when no target is set.'),
  targetMemoryUtilization: int32.min(1).describe('Percent of the request.'),
  behavior: embedded<IHorizontalPodAutoscalerBehavior>('HorizontalPodAutoscalerBehavior'),
  metrics: z
    .array(object({ type: z.string(), pods: embedded<IPodsMetricSource>('PodsMetricSource').optional() }))
    .describe('Custom metrics, of type Pods only.'),
}).partial()

const ingressSchema = object({
  type: z.enum(['ingress', 'route']).describe('An Ingress, or one OpenShift Route for each port.'),
  ruleType: z
    .enum(['path', 'subdomain'])
    .describe('Whether a port is reached at hostname/PORT or at PORT.hostname. Defaults to path.'),
  hostname: z.string(),
  annotations: stringMap,
  ingressClassName: z.string(),
  tls: z.array(embedded<IIngressTLS>('IngressTLS')),
  route: object({
    termination: z.enum(['insecure', 'edge', 'passthrough', 'reencrypt']).describe('Defaults to edge.'),
  }).partial(),
}).partial()

const httpRouteSchema = object({
  enabled: z.boolean(),
  gateway: z.string(),
  gatewayNamespace: z.string().optional().describe("Defaults to the collector's."),
  hostnames: z.array(z.string()).optional(),
})

const optionalFields = object({
  mode: z
    .enum(['daemonset', 'deployment', 'sidecar', 'statefulset'])
    .describe('How the collector runs. Defaults to deployment, and cannot change.'),
  upgradeStrategy: z
    .enum(['automatic', 'none'])
    .describe('Whether a newer operator may rewrite retired settings in this spec.'),
  ...podFields,

  imagePullPolicy: z.string().describe('Always, IfNotPresent or Never.'),
  command: z.array(z.string()).min(1).describe("Replaces the image's entry point."),
  args: stringMap.describe('Flags of the collector, without their dashes.'),
  envFrom: z
    .array(embedded<core.IEnvFromSource>('EnvFromSource'))
    .describe('ConfigMaps and Secrets to take variables from.'),
  lifecycle: embedded<core.ILifecycle>('Lifecycle').describe("The container's start and stop hooks."),
  livenessProbe: probeSchema.describe('Timings of the probe that the health_check extension yields.'),
  readinessProbe: probeSchema.describe('As livenessProbe.'),
  startupProbe: probeSchema.describe('As livenessProbe.'),

  volumes: z.array(embedded<core.IVolume>('Volume')).describe('More volumes for the pods.'),
  volumeMounts: z.array(embedded<core.IVolumeMount>('VolumeMount')).describe('More mounts for the container.'),
  configmaps: z
    .array(object({ name: z.string(), mountpath: z.string() }))
    .describe('ConfigMaps to mount, each at /var/conf/MOUNTPATH/configmap-NAME.'),

  initContainers: containers.describe('Containers that run before the collector.'),
  additionalContainers: containers.describe('Containers that run beside the collector.'),
  podAnnotations: stringMap.describe("Annotations for the pods alone. They win over the resource's own."),
  priorityClassName: z.string().describe("The pods' priority class."),
  terminationGracePeriodSeconds: int64.describe('How long a pod may take to stop.'),
  hostNetwork: z.boolean().describe("Use the node's network."),
  hostPID: z.boolean().describe("Use the node's process namespace."),
  hostUsers: z.boolean().describe("Use the node's user namespace."),
  hostAliases: z.array(embedded<core.IHostAlias>('HostAlias')).describe("Entries for the pods' hosts file."),
  shareProcessNamespace: z.boolean().describe("Let a pod's containers see each other's processes."),
  dnsPolicy: z.string().describe('Defaults to what podDnsConfig and hostNetwork call for.'),
  podDnsConfig: embedded<core.IPodDNSConfig>('PodDNSConfig').describe("The pods' resolver settings."),

  autoscaler: autoscalerSchema.describe('A HorizontalPodAutoscaler that scales this resource.'),
  deploymentUpdateStrategy: embedded<IDeploymentStrategy>('DeploymentStrategy').describe('For mode deployment.'),
  daemonSetUpdateStrategy:
    embedded<IDaemonSetUpdateStrategy>('DaemonSetUpdateStrategy').describe('For mode daemonset.'),
  serviceName: z.string().describe("For mode statefulset. Defaults to the collector's headless Service."),
  podManagementPolicy: z.enum(['OrderedReady', 'Parallel']).describe('For mode statefulset. Defaults to Parallel.'),
  volumeClaimTemplates: z
    .array(embedded<core.IPersistentVolumeClaim>('PersistentVolumeClaim'))
    .describe('For mode statefulset.'),
  persistentVolumeClaimRetentionPolicy: embedded<IStatefulSetPersistentVolumeClaimRetentionPolicy>(
    'StatefulSetPersistentVolumeClaimRetentionPolicy',
  ).describe('For mode statefulset.'),

  ports: z
    .array(portSchema)
    .describe('Ports beyond those found in the config. They win over one with the same number or name.'),
  ipFamilies: z.array(z.enum(['IPv4', 'IPv6'])).describe('Passed to the Services.'),
  trafficDistribution: z.string().describe('Passed to the Services.'),
  sessionAffinity: z.string().describe('Passed to the Services.'),
  sessionAffinityConfig:
    embedded<core.ISessionAffinityConfig>('SessionAffinityConfig').describe('Passed to the Services.'),
  ingress: ingressSchema.describe('Exposes the receivers outside the cluster.'),
  httpRoute: httpRouteSchema.describe('Exposes the HTTP receivers through a Gateway.'),
  networkPolicy: object({ enabled: z.boolean() })
    .partial()
    .describe("Admits traffic to the collector's ports and to no others. On by default."),
  targetAllocator: embeddedAllocatorSchema.describe('Shares Prometheus targets among the replicas.'),
}).partial()

export const collectorSpecSchema = object({
  config: configSchema.describe("The collector's own configuration."),
  configVersions: z
    .int()
    .min(1)
    .default(3)
    .describe('How many earlier ConfigMaps are kept, for pods that still run them.'),
  managementState: z
    .enum(['managed', 'unmanaged'])
    .default('managed')
    .describe('While unmanaged, the operator writes nothing.'),
  replicas: int32.default(1).describe('The number of pods, in modes deployment and statefulset.'),
  ipFamilyPolicy: z.string().default('SingleStack').describe('Passed to the Services.'),
  ...optionalFields.shape,
})

export type CollectorSpec = z.infer<typeof collectorSpecSchema>
export type CollectorConfig = z.infer<typeof configSchema>
