import * as z from 'zod'
import type { LabelSelector } from '../../../kube/selectors.ts'
import { duration, embedded, freeform, int32, object } from '../../../runtime/api/fields.ts'
import { podFields } from './pod-fields.ts'

const selector = embedded<LabelSelector>('LabelSelector')
const everyNamespace = selector.default({})
const halfAMinute = duration.default('30s')
const names = z.array(z.string())

const keyReference = object({ name: z.string().min(1), key: z.string().optional() })
const certificate = object({ certificateSecret: keyReference, keySecret: keyReference })

export const prometheusCrSchema = object({
  enabled: z.boolean(),
  allowNamespaces: names,
  denyNamespaces: names,
  secretNamespaces: names,
  denyFSAccessThroughSMs: z.boolean(),
  scrapeInterval: halfAMinute,
  evaluationInterval: halfAMinute,
  scrapeProtocols: names,
  scrapeClasses: z.array(freeform).meta({ 'x-kubernetes-preserve-unknown-fields': true }),
  podMonitorSelector: selector,
  podMonitorNamespaceSelector: everyNamespace,
  serviceMonitorSelector: selector,
  serviceMonitorNamespaceSelector: everyNamespace,
  probeSelector: selector,
  probeNamespaceSelector: everyNamespace,
  scrapeConfigSelector: selector,
  scrapeConfigNamespaceSelector: everyNamespace,
}).partial()

/** The allocator that a collector embeds. */
export const embeddedAllocatorSchema = object({
  enabled: z.boolean(),
  replicas: int32,
  ...podFields,
  allocationStrategy: z.enum(['least-weighted', 'consistent-hashing', 'per-node']).default('consistent-hashing'),
  filterStrategy: z.enum(['', 'relabel-config']).default('relabel-config'),
  collectorNotReadyGracePeriod: halfAMinute,
  collectorTargetReloadInterval: halfAMinute,
  allowInsecureAuthSecrets: z.boolean(),
  prometheusCR: prometheusCrSchema,
  mtls: object({
    enabled: z.boolean(),
    useCertManager: z.boolean().default(true),
    tls: object({
      certificateAuthorityCertificate: object({
        secret: keyReference,
        configMap: keyReference.extend({ key: z.string().default('ca.crt') }),
      }).partial(),
      serverCertificate: certificate,
      clientCertificate: certificate,
    }).partial(),
  }).partial(),
}).partial()
