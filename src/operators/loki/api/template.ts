import { embedded, int32, object, stringMap } from 'keelson'
import { parseQuantity } from 'keelson/kube'
import type { IPodAntiAffinity, IResourceRequirements, IToleration } from 'kubernetes-models/v1'
import * as z from 'zod'
import { forEachComponent } from './parts.ts'

const volumeSize = z
  .string()
  .refine((text) => (parseQuantity(text) ?? 0) >= 2 ** 20, 'must be a size such as 200Gi, of at least 1Mi')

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
}).partial()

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
    compactor: withVolumes({ storage: VOLUMES.storage }),
    indexGateway: withVolumes({ storage: VOLUMES.storage }),
    ingester: withVolumes(VOLUMES),
    ruler: withVolumes(VOLUMES),
  }),
  useRequestsAsLimits: z.boolean().describe('Makes each request a limit too.'),
}).partial()

/** All that any component takes. */
export type ComponentTemplate = z.infer<ReturnType<typeof withVolumes<typeof VOLUMES>>>
