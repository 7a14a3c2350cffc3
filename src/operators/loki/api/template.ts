import { embedded, int32, object, stringMap } from 'keelson'
import { parseQuantity } from 'keelson/kube'
import type { IHorizontalPodAutoscalerBehavior } from 'kubernetes-models/autoscaling/v2'
import type {
  IPodAntiAffinity,
  IResourceRequirements,
  IToleration,
  ITopologySpreadConstraint,
} from 'kubernetes-models/v1'
import * as z from 'zod'
import { annotationMap, dnsName, labelMap } from './names.ts'
import { forEachComponent } from './parts.ts'

const volumeSize = z
  .string()
  .refine((text) => (parseQuantity(text) ?? 0) >= 2 ** 20, 'must be a size such as 200Gi, of at least 1Mi')

/** These can be set for all components, and for each. */
const podSettings = object({
  podLabels: labelMap.describe("Added to the pods. A component's own win."),
  podAnnotations: annotationMap.describe("Added to the pods. A component's own win."),
  priorityClassName: dnsName.describe("The pods' PriorityClass. A component's own wins."),
  topologySpreadConstraints: z
    .array(embedded<ITopologySpreadConstraint>('TopologySpreadConstraint'))
    .describe("Without a labelSelector, each counts the pods of one component. A component's own list wins."),
}).partial()

const autoscaler = object({
  minReplicas: int32.min(1).optional().describe('Defaults to replicas.'),
  maxReplicas: int32.min(1).describe('The most pods.'),
  targetCPUUtilization: int32.min(1).optional().describe('Percent of the request. 80 if neither target is set.'),
  targetMemoryUtilization: int32.min(1).optional().describe('Percent of the request.'),
  behavior: embedded<IHorizontalPodAutoscalerBehavior>('HorizontalPodAutoscalerBehavior')
    .optional()
    .describe('How fast it scales.'),
})

const component = object({
  replicas: int32.describe("Defaults to the size's."),
  resources: embedded<IResourceRequirements>('ResourceRequirements').describe(
    "Laid over the size's requests, one resource at a time.",
  ),
  nodeSelector: stringMap.describe('Labels that a node must have.'),
  tolerations: z.array(embedded<IToleration>('Toleration')).describe('Taints that the pods tolerate.'),
  podAntiAffinity: embedded<IPodAntiAffinity>('PodAntiAffinity').describe(
    'Replaces the default, which prefers one pod to a node.',
  ),
  ...podSettings.shape,
}).partial()

const autoscaled = component.extend({ autoscaler: autoscaler.optional().describe('Makes a HorizontalPodAutoscaler.') })

const VOLUMES = {
  storage: volumeSize.describe('For the index and working files.'),
  wal: volumeSize.describe('For the write-ahead log.'),
}

function withVolumes<T extends z.ZodRawShape>(volumes: T) {
  return component.extend({
    volumeSizes: object(volumes)
      .partial()
      .optional()
      .describe("Default to the size's. A larger one grows the PersistentVolumeClaims, which never shrink."),
  })
}

export const templateSchema = object({
  ...forEachComponent(component, {
    distributor: autoscaled,
    querier: autoscaled,
    compactor: withVolumes({ storage: VOLUMES.storage }),
    indexGateway: withVolumes({ storage: VOLUMES.storage }),
    ingester: withVolumes(VOLUMES),
    ruler: withVolumes(VOLUMES),
  }),
  ...podSettings.shape,
  useRequestsAsLimits: z.boolean().describe('Makes each request a limit too.'),
}).partial()

/** All that any component takes. */
export type ComponentTemplate = z.infer<ReturnType<typeof withVolumes<typeof VOLUMES>>> & z.infer<typeof autoscaled>
export type PodSettings = z.infer<typeof podSettings>
export type Autoscaler = z.infer<typeof autoscaler>
