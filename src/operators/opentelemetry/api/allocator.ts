import { defineKind, embedded, freeform, int32, object, stringMap } from 'keelson'
import type { ObjectOf } from 'keelson/kube'
import type { IProbe } from 'kubernetes-models/v1'
import * as z from 'zod'
import { allocationFields } from './allocator-spec.ts'
import { collectorSpecSchema } from './collector-spec.ts'
import { podFields } from './pod-fields.ts'

const likeCollector = collectorSpecSchema.shape

const specSchema = object({
  ...allocationFields,
  scrapeConfigs: z
    .array(freeform)
    .meta({ 'x-kubernetes-preserve-unknown-fields': true })
    .describe("Prometheus scrape configs. Those of the collector's prometheus receiver follow them."),
  global: freeform.describe("Prometheus's global settings. They replace those of the collector's receiver."),

  ...podFields,
  ...collectorSpecSchema.pick({
    managementState: true,
    imagePullPolicy: true,
    envFrom: true,
    lifecycle: true,
    volumes: true,
    volumeMounts: true,
    priorityClassName: true,
    terminationGracePeriodSeconds: true,
    hostNetwork: true,
    hostPID: true,
    hostUsers: true,
    hostAliases: true,
    shareProcessNamespace: true,
    dnsPolicy: true,
    podDnsConfig: true,
    ipFamilies: true,
    ipFamilyPolicy: true,
    trafficDistribution: true,
    sessionAffinity: true,
    sessionAffinityConfig: true,
  }).shape,
  replicas: int32.default(1).describe('The number of pods.'),
  args: stringMap.describe('Flags of the allocator, without their dashes.'),
  podAnnotations: stringMap.describe("Annotations for the pods alone. The resource's own win over them."),
  ports: likeCollector.ports.describe('More ports of the container. The Service does not get them.'),
  initContainers: likeCollector.initContainers.describe('Containers that run before the allocator.'),
  additionalContainers: likeCollector.additionalContainers.describe('Containers that run beside the allocator.'),
  livenessProbe: embedded<IProbe>('Probe').describe('Replaces the request for /livez.'),
  readinessProbe: embedded<IProbe>('Probe').describe('Replaces the request for /readyz.'),
  networkPolicy: likeCollector.networkPolicy.describe(
    "Admits traffic to the container's ports alone, and lets the pods reach only the API server. Off by default.",
  ),
}).partial()

export const TargetAllocator = defineKind({
  apiVersion: 'opentelemetry.io/v1alpha1',
  kind: 'TargetAllocator',
  plural: 'targetallocators',
  description: "Discovers Prometheus targets, and shares them among a collector's pods.",
  // An allocator that takes all its scrape configs from a collector needs no spec, and then gets no defaults.
  spec: specSchema.optional(),
  status: {
    version: z.string().optional().describe("The allocator's version, while it runs the default image."),
    image: z.string().optional().describe("The image in the allocator's Deployment."),
  },
  columns: [
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    { name: 'Image', type: 'string', jsonPath: '.status.image' },
    { name: 'Management', type: 'string', jsonPath: '.spec.managementState' },
  ],
})

export type TargetAllocator = ObjectOf<typeof TargetAllocator>
export type AllocatorSpec = z.infer<typeof specSchema>
