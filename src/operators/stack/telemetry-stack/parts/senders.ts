/** The resources that point applications at the collector. */

import { object } from 'keelson'
import * as z from 'zod'

export const SIGNALS = ['logs', 'traces', 'metrics'] as const

export type Signal = (typeof SIGNALS)[number]

export interface OtlpUrls {
  grpc: string
  http: string
}

/** @param signals those that the SDKs should send */
export function instrumentationSpec({ grpc, http }: OtlpUrls, signals: Signal[]): object {
  const exporters = SIGNALS.map((signal) => ({
    name: `OTEL_${signal.toUpperCase()}_EXPORTER`,
    value: signals.includes(signal) ? 'otlp' : 'none',
  }))
  return {
    exporter: { endpoint: http },
    propagators: ['tracecontext', 'baggage'],
    sampler: { type: 'parentbased_always_on' },
    env: [{ name: 'OTEL_EXPORTER_OTLP_PROTOCOL', value: 'http/protobuf' }, ...exporters],
    // The web servers' module speaks only gRPC.
    apacheHttpd: { attrs: [{ name: 'ApacheModuleOtelExporterEndpoint', value: grpc }] },
    nginx: { attrs: [{ name: 'NginxModuleOtelExporterEndpoint', value: grpc }] },
  }
}

export function daprSpec({ grpc }: OtlpUrls): object {
  const [scheme, endpointAddress] = grpc.split('://')
  return { tracing: { samplingRate: '1', otel: { endpointAddress, isSecure: scheme === 'https', protocol: 'grpc' } } }
}

/** The part that the stack writes. The rest is for Dapr's own CRD to judge, which has it by version. */
export const daprSpecSchema = z.looseObject({
  tracing: object({
    samplingRate: z.string(),
    stdout: z.boolean().optional(),
    otel: z.looseObject({ endpointAddress: z.string(), isSecure: z.boolean(), protocol: z.string() }).optional(),
    zipkin: object({ endpointAddress: z.string() }).optional(),
  }),
})
