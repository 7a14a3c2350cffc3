/**
 * The tenants that a stack has or has had, each with its own retention in days. One that leaves the spec keeps that, or
 * the stack's shorter retention would delete its logs. The record is on the LokiStack, and so outlasts a restore.
 */
import type { KubeObject } from 'keelson/kube'
import * as z from 'zod'
import type { TelemetryStack } from '../api/telemetry-stack.ts'

export const TENANTS_ANNOTATION = 'stack.keelson.dev/tenants'

const recordSchema = z.array(z.object({ name: z.string(), retentionDays: z.int().min(1).optional() }))

export type KnownTenants = z.infer<typeof recordSchema>

export function knownTenants({ spec: { tenants = [] } }: TelemetryStack, earlier: KnownTenants = []): KnownTenants {
  const listed = new Set(tenants.map(({ name }) => name))
  const all = [...tenants, ...earlier.filter(({ name }) => !listed.has(name))]
  return all.map(({ name, retentionDays }) => ({ name, retentionDays }))
}

export function tenantsRecordedOn(loki: KubeObject | undefined): KnownTenants {
  try {
    return recordSchema.parse(JSON.parse(loki?.metadata.annotations?.[TENANTS_ANNOTATION] ?? '[]'))
  } catch (cause) {
    throw new Error(
      `the annotation ${TENANTS_ANNOTATION} of LokiStack ${loki?.metadata.name} is not a list of tenants`,
      {
        cause,
      },
    )
  }
}
