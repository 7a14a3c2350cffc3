import { embedded, freeform, int32, int64, intOrString, object, stringMap } from 'keelson'
import type { LabelSelector } from 'keelson/kube'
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
import { podSelector, rollout } from './injection.ts'
import { podFields } from './pod-fields.ts'

const ids = z.array(z.string())
const containers = z.array(embedded<core.IContainer>('Container'))

const CONFIG_AS_TEXT =
  'must be a map in v1beta1. It is text only in v1alpha1, which a cluster converts only where the webhooks are registered'

export const configSchema = z.looseObject(
  {
    receivers: freeform.describe('Where telemetry comes from, by id.'),
    exporters: freeform.describe('Where it goes, by id.'),
    processors: freeform.optional().describe('What changes it on the way, by id.'),
    connectors: freeform.optional().describe('What joins two pipelines, by id.'),
    extensions: freeform.optional().describe('What runs beside the pipelines, by id.'),
    service: object({
      extensions: ids.optional().describe('The ids of those that run.'),
      telemetry: freeform.optional().describe("The collector's own logs and metrics."),
      pipelines: z
        .record(
          z.string(),
          object({
            receivers: ids.describe('Ids of receivers and connectors.'),
            processors: ids.optional().describe('Ids of processors, in order.'),
            exporters: ids.describe('Ids of exporters and connectors.'),
          }),
        )
        .meta({ 'x-kubernetes-preserve-unknown-fields': true })
        .describe('By name, such as logs or traces/internal.'),
    }).describe('Which of the components run.'),
  },
  { error: ({ input }) => (typeof input === 'string' ? CONFIG_AS_TEXT : undefined) },
)

const probeSchema = object({
  initialDelaySeconds: int32.min(0).describe('The wait before the first try.'),
  periodSeconds: int32.min(1).describe('The time between tries.'),
  timeoutSeconds: int32.min(1).describe('How long a try may take.'),
  successThreshold: int32.min(1).describe('Successes in a row that count as healthy.'),
  failureThreshold: int32.min(1).describe('Failures in a row that count as unhealthy.'),
  terminationGracePeriodSeconds: int64.min(1).describe('How long a container that has failed it may take to stop.'),
}).partial()

export const portSchema = object({
  name: z.string().optional().describe('Up to 15 lower-case letters, digits and dashes.'),
  port: int32.describe("The port's number."),
  protocol: z.enum(['TCP', 'UDP', 'SCTP']).default('TCP').describe('Its transport.'),
  appProtocol: z.string().optional().describe('What it speaks, such as grpc.'),
  targetPort: intOrString.optional().describe('Where the Service sends its traffic. Defaults to port.'),
  nodePort: int32.optional().describe('Passed to the Service.'),
  hostPort: int32.min(0).max(65535).optional().describe('Also opens it on the node, under this number.'),
})

const autoscalerSchema = object({
  minReplicas: int32.min(1).describe('Defaults to replicas.'),
  maxReplicas: int32.min(1).describe('The most pods. Without it there is no autoscaler.'),
  targetCPUUtilization: int32.min(1).describe('Percent of the request. Defaults to 90 when no target is set.'),
  targetMemoryUtilization: int32.min(1).describe('Percent of the request.'),
  behavior: embedded<IHorizontalPodAutoscalerBehavior>('HorizontalPodAutoscalerBehavior').describe(
    'How fast it scales up and down.',
  ),
  metrics: z
    .array(
      object({
        type: z.string().describe('Must be Pods.'),
        pods: embedded<IPodsMetricSource>('PodsMetricSource').optional().describe('The metric and its target.'),
      }),
    )
    .describe('Custom metrics, of type Pods only.'),
}).partial()

const ingressSchema = object({
  type: z.enum(['ingress', 'route']).describe('An Ingress, or one OpenShift Route for each port.'),
  ruleType: z
    .enum(['path', 'subdomain'])
    .describe('Whether a port is reached at hostname/PORT or at PORT.hostname. Defaults to path.'),
  hostname: z.string().describe("The host, or the domain of the ports' hosts."),
  annotations: stringMap.describe('For the Ingress or the Routes.'),
  ingressClassName: z.string().describe('The class of the Ingress.'),
  tls: z.array(embedded<IIngressTLS>('IngressTLS')).describe('Passed to the Ingress.'),
  route: object({
    termination: z.enum(['insecure', 'edge', 'passthrough', 'reencrypt']).describe('Defaults to edge.'),
  })
    .partial()
    .describe('For type route.'),
}).partial()

const httpRouteSchema = object({
  enabled: z.boolean().describe('Whether each HTTP port gets an HTTPRoute.'),
  gateway: z.string().describe("The Gateway's name."),
  gatewayNamespace: z.string().optional().describe("Defaults to the collector's."),
  hostnames: z.array(z.string()).optional().describe('The hosts that the routes answer for.'),
})

const optionalFields = object({
  mode: z
    .enum(['daemonset', 'deployment', 'sidecar', 'statefulset'])
    .describe('How the collector runs. Defaults to deployment, and cannot change.'),
  upgradeStrategy: z
    .enum(['automatic', 'none'])
    .describe('Whether a newer operator may rewrite retired settings in this spec.'),
  ...podFields,

  configFrom: z
    .array(
      object({
        name: z.string().describe('A ConfigMap in this namespace.'),
        selector: embedded<LabelSelector>('LabelSelector').describe('Picks ConfigMaps in this namespace by label.'),
        key: z.string().describe('The key that has the fragment. Default: every key.'),
        optional: z.boolean().describe('Whether the ConfigMap or the key may be absent.'),
      }).partial(),
    )
    .max(100)
    .describe(
      'Fragments that add to config, in this order, then by name and key. Each entry has a name or a selector.',
    ),
  selector: podSelector.describe('In mode sidecar: picks pods by label, as if they had the annotation.'),
  rollout: rollout.describe('In mode sidecar: whether Keelson restarts workloads that are stale or were missed.'),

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
    .array(
      object({
        name: z.string().describe('A ConfigMap in this namespace.'),
        mountpath: z.string().describe('The folder below /var/conf.'),
      }),
    )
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
  networkPolicy: object({ enabled: z.boolean().describe('Whether the policy exists.') })
    .partial()
    .describe(
      "Admits traffic to the collector's ports and to no others. On by default, unless the collector was taken over without one.",
    ),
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
