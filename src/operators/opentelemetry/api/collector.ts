import { defineKind, int32, object } from 'keelson'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { collectorSpecSchema } from './collector-spec.ts'
import { collectorV1alpha1 } from './collector-v1alpha1.ts'
import { injectionStatus } from './injection.ts'

export const Collector = defineKind({
  apiVersion: 'opentelemetry.io/v1beta1',
  kind: 'OpenTelemetryCollector',
  plural: 'opentelemetrycollectors',
  shortNames: ['otelcol', 'otelcols'],
  description: 'Runs an OpenTelemetry Collector, with the Services and RBAC rules that its configuration calls for.',
  spec: collectorSpecSchema,
  status: {
    version: z
      .string()
      .optional()
      .describe("The operator's default collector version when it last brought the spec up to date."),
    image: z.string().optional().describe("The image in the collector's workload."),
    injection: injectionStatus.optional().describe('In mode sidecar: the workloads that it goes into.'),
    scale: object({
      replicas: int32.describe('Pods that exist.'),
      statusReplicas: z.string().describe('Ready pods out of those, as ready/total.'),
      selector: z.string().describe('Selects the pods.'),
    })
      .partial()
      .optional()
      .describe('What kubectl scale and autoscalers read.'),
  },
  columns: [
    { name: 'Mode', type: 'string', jsonPath: '.spec.mode' },
    { name: 'Version', type: 'string', jsonPath: '.status.version' },
    { name: 'Ready', type: 'string', jsonPath: '.status.scale.statusReplicas' },
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    { name: 'Image', type: 'string', jsonPath: '.status.image' },
    { name: 'Management', type: 'string', jsonPath: '.spec.managementState' },
  ],
  scale: {
    specReplicasPath: '.spec.replicas',
    statusReplicasPath: '.status.scale.replicas',
    labelSelectorPath: '.status.scale.selector',
  },
  olderVersions: [collectorV1alpha1],
})

export type Collector = ObjectOf<typeof Collector>
