/** What the agent and the collector of Events share. Each carries the lines of every namespace to the collector. */
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { patientDelivery, TENANT_HEADER, TOKEN, TOKEN_HEADER } from './collecting.ts'
import { type Routing, tenantRouting } from './routing.ts'

export interface CarrierInputs {
  image: string
  /** The collector's, for OTLP over HTTP. */
  endpoint: string
}

/** @param queue settings for each tenant's own */
export function toCollector(stack: TelemetryStack, { endpoint }: CarrierInputs, queue?: object): Routing {
  return tenantRouting(stack, {
    id: 'otlp_http',
    exporterFor: (tenant) => ({
      endpoint,
      // With no tenants too, so that a collector which has just been given some believes a carrier that has yet to restart.
      headers: { [TENANT_HEADER]: tenant, [TOKEN_HEADER]: TOKEN },
      ...patientDelivery(queue),
    }),
  })
}
