import { readFileSync } from 'node:fs'
import { duration, object } from 'keelson'
import { parseField } from 'keelson/advanced'
import { isRecord, parseDuration, parseYaml } from 'keelson/kube'
import * as z from 'zod'
import type { StackSpec } from './api/lokistack.ts'

const gate = z.boolean().default(false)
const lifetime = (fallback: string) => duration.default(fallback).transform((text) => parseDuration(text) ?? 0)

/** The `featureGates` of the Go operator's configuration file. */
const gatesSchema = object({
  lokiStackGateway: gate,
  httpEncryption: gate,
  grpcEncryption: gate,
  builtInCertManagement: object({
    enabled: gate,
    caValidity: lifetime('43830h'),
    caRefresh: lifetime('35064h'),
    certValidity: lifetime('2160h'),
    certRefresh: lifetime('1728h'),
  })
    .refine(
      (ms) =>
        ms.caRefresh > 0 && ms.certRefresh > 0 && ms.caRefresh <= ms.caValidity && ms.certRefresh <= ms.certValidity,
      'each refresh must be above 0 and at most its validity',
    )
    .prefault({}),
  tlsProfile: z.enum(['', 'Old', 'Intermediate', 'Modern']).optional(),
  serviceMonitors: gate,
  serviceMonitorTlsEndpoints: gate,
  lokiStackAlerts: gate,
  restrictedPodSecurityStandard: gate,
  defaultNodeAffinity: gate,
  grafanaLabsUsageReport: gate,
  lokiStackWebhook: gate,
  alertingRuleWebhook: gate,
  recordingRuleWebhook: gate,
  rulerConfigWebhook: gate,
  openshift: object({
    enabled: gate,
    servingCertsService: gate,
    ruleExtendedValidation: gate,
    clusterTLSPolicy: gate,
    clusterProxy: gate,
    dashboards: gate,
  }).prefault({}),
})
  .refine(
    (gates) => !gates.serviceMonitorTlsEndpoints || gates.httpEncryption,
    'serviceMonitorTlsEndpoints needs httpEncryption',
  )
  .refine((gates) => !gates.lokiStackAlerts || gates.serviceMonitors, 'lokiStackAlerts needs serviceMonitors')

export type Gates = z.output<typeof gatesSchema>

export function parseGates(featureGates: unknown): Gates {
  return parseField(gatesSchema, featureGates ?? {}, ['featureGates'])
}

/** The gates as one stack's own fields leave them. Encryption is the administrator's to demand, so no field turns it off. */
export function gatesFor(gates: Gates, { mutualTLS, monitoring = {} }: StackSpec): Gates {
  const serviceMonitors = monitoring.serviceMonitors ?? (monitoring.alerts || gates.serviceMonitors)
  const lokiStackAlerts = serviceMonitors && (monitoring.alerts ?? gates.lokiStackAlerts)
  if (!mutualTLS?.enabled) return { ...gates, serviceMonitors, lokiStackAlerts }
  // Where the gates encrypt and do not issue, the certificates are the user's own.
  const enabled = gates.builtInCertManagement.enabled || !(gates.httpEncryption || gates.grpcEncryption)
  const builtInCertManagement = { ...gates.builtInCertManagement, enabled }
  return {
    ...gates,
    serviceMonitors,
    lokiStackAlerts,
    httpEncryption: true,
    grpcEncryption: true,
    builtInCertManagement,
  }
}

const WITHOUT_FILE = {
  lokiStackGateway: true,
  lokiStackWebhook: true,
  alertingRuleWebhook: true,
  recordingRuleWebhook: true,
  rulerConfigWebhook: true,
}

export interface GatesFile {
  gates: Gates
  /** What the file asks for and we do not do. */
  unused: string[]
}

/** In a file, a gate that is not named is off. */
export function readGatesFile(path: string | undefined): GatesFile {
  const content: unknown =
    path === undefined ? { featureGates: WITHOUT_FILE } : (parseYaml(readFileSync(path, 'utf8')) ?? {})
  if (!isRecord(content)) throw new Error('must contain a map with featureGates')
  const { apiVersion: _version, kind: _kind, featureGates, ...others } = content
  const gates = parseGates(featureGates)
  return {
    gates,
    unused: [...Object.keys(others), ...(gates.openshift.dashboards ? ['featureGates.openshift.dashboards'] : [])],
  }
}
