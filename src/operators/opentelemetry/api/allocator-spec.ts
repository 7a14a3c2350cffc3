import { duration, embedded, freeform, int32, object } from 'keelson'
import type { LabelSelector } from 'keelson/kube'
import * as z from 'zod'
import { podFields } from './pod-fields.ts'

const selector = embedded<LabelSelector>('LabelSelector')
const everyNamespace = selector.default({}).describe('The namespaces to look in. Defaults to all.')
const halfAMinute = duration.default('30s')
const names = z.array(z.string())

const keyReference = object({
  name: z.string().min(1).describe('An object in this namespace.'),
  key: z.string().optional().describe('The key that contains the PEM text.'),
})
const certificate = object({
  certificateSecret: keyReference.describe('Its key defaults to tls.crt.'),
  keySecret: keyReference.describe('Its key defaults to tls.key.'),
})

export const prometheusCrSchema = object({
  enabled: z.boolean().describe('Whether those resources are watched.'),
  allowNamespaces: names.describe('The only namespaces to watch.'),
  denyNamespaces: names.describe('Namespaces not to watch. It excludes allowNamespaces.'),
  secretNamespaces: names.describe("Where monitors' Secrets are read. Defaults to the allocator's namespace."),
  denyFSAccessThroughSMs: z.boolean().describe("Drop monitors' endpoints that name a file of the collector."),
  scrapeInterval: halfAMinute.describe('For monitors that set none.'),
  evaluationInterval: halfAMinute.describe("Prometheus's global setting of that name."),
  scrapeProtocols: names.describe('The formats to ask targets for, best first.'),
  scrapeClasses: z
    .array(freeform)
    .meta({ 'x-kubernetes-preserve-unknown-fields': true })
    .describe("Shared settings that monitors can name, in the Prometheus operator's form."),
  podMonitorSelector: selector.describe('Empty selects every PodMonitor, and absent none.'),
  podMonitorNamespaceSelector: everyNamespace,
  serviceMonitorSelector: selector.describe('Empty selects every ServiceMonitor, and absent none.'),
  serviceMonitorNamespaceSelector: everyNamespace,
  probeSelector: selector.describe('Empty selects every Probe, and absent none.'),
  probeNamespaceSelector: everyNamespace,
  scrapeConfigSelector: selector.describe('Empty selects every ScrapeConfig, and absent none.'),
  scrapeConfigNamespaceSelector: everyNamespace,
}).partial()

const mtlsSchema = object({
  enabled: z.boolean().describe('Whether both sides use it.'),
  useCertManager: z
    .boolean()
    .default(true)
    .describe('True has the certificates issued and renewed, which Keelson does itself. False takes them from tls.'),
  tls: object({
    certificateAuthorityCertificate: object({
      secret: keyReference.describe('Its key defaults to ca.crt.'),
      configMap: keyReference
        .extend({ key: z.string().default('ca.crt').describe('The key that contains the PEM text.') })
        .describe('In place of secret.'),
    })
      .partial()
      .describe('The CA that both sides trust, from a Secret or a ConfigMap.'),
    serverCertificate: certificate.describe("The allocator's."),
    clientCertificate: certificate.describe("The collector's."),
  })
    .partial()
    .describe('Your own certificates, for useCertManager: false.'),
}).partial()

/** What an allocator does, whether it is embedded or free-standing. */
export const allocationFields = {
  allocationStrategy: z
    .enum(['least-weighted', 'consistent-hashing', 'per-node'])
    .default('consistent-hashing')
    .describe('How a target is given to a pod. A daemonset needs per-node.'),
  filterStrategy: z
    .enum(['', 'relabel-config'])
    .default('relabel-config')
    .describe('Whether targets that relabelling would drop are dropped before they are shared.'),
  collectorNotReadyGracePeriod: halfAMinute.describe('How long a pod that is not ready keeps its targets.'),
  allowInsecureAuthSecrets: z.boolean().describe('Serve the credentials in scrape configs over plain HTTP too.'),
  prometheusCR: prometheusCrSchema.describe("Takes targets from the Prometheus operator's resources."),
  mtls: mtlsSchema.describe('Mutual TLS between the collector and the allocator.'),
}

/** The allocator that a collector embeds. */
export const embeddedAllocatorSchema = object({
  enabled: z.boolean().describe('Whether the allocator runs.'),
  replicas: int32.describe('The number of pods. Defaults to 1.'),
  ...podFields,
  imagePullSecrets: podFields.imagePullSecrets.describe("Defaults to the collector's."),
  ...allocationFields,
  collectorTargetReloadInterval: halfAMinute.describe('How often the collector asks for its targets.'),
}).partial()

export type Mtls = z.infer<typeof mtlsSchema>
export type PrometheusCr = z.infer<typeof prometheusCrSchema>
