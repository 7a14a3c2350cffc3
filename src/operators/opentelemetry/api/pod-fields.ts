import { embedded, intOrString, object, stringMap } from 'keelson'
import type * as core from 'kubernetes-models/v1'
import * as z from 'zod'

/** The fields that every workload of this operator takes. */
export const podFields = {
  image: z.string().describe("The container's image. Defaults to the operator's."),
  imagePullSecrets: z
    .array(embedded<core.ILocalObjectReference>('LocalObjectReference'))
    .describe('Secrets with which to pull the images.'),
  serviceAccount: z.string().describe('An existing ServiceAccount to run as. Without it, one is created.'),
  env: z
    .array(embedded<core.IEnvVar>('EnvVar'))
    .describe('Variables of the container. They win over those that the operator adds.'),
  resources: embedded<core.IResourceRequirements>('ResourceRequirements').describe(
    "The container's requests and limits.",
  ),
  securityContext: embedded<core.ISecurityContext>('SecurityContext').describe("The container's security context."),
  podSecurityContext: embedded<core.IPodSecurityContext>('PodSecurityContext').describe("The pods' security context."),
  nodeSelector: stringMap.describe('Labels that a node must have to run the pods.'),
  affinity: embedded<core.IAffinity>('Affinity').describe("The pods' scheduling constraints."),
  tolerations: z.array(embedded<core.IToleration>('Toleration')).describe('Taints that the pods tolerate.'),
  topologySpreadConstraints: z
    .array(embedded<core.ITopologySpreadConstraint>('TopologySpreadConstraint'))
    .describe('How the pods spread over zones or nodes.'),
  podDisruptionBudget: object({
    minAvailable: intOrString.describe('Pods that must stay, as a number or a percentage.'),
    maxUnavailable: intOrString.describe('Pods that may be away, as a number or a percentage.'),
  })
    .partial()
    .describe('How many pods an eviction may take. Defaults to maxUnavailable: 1.'),
  observability: object({
    metrics: object({
      enableMetrics: z.boolean().describe('Create monitors for the Prometheus operator.'),
      extraLabels: stringMap.describe('Labels to add to the monitors.'),
      disablePrometheusAnnotations: z.boolean().describe('Leave the prometheus.io annotations off the pods.'),
    })
      .partial()
      .describe('Settings for Prometheus.'),
  })
    .partial()
    .describe("How the pods' own metrics are scraped."),
}
