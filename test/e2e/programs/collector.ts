import { Collector } from '../../../src/operators/opentelemetry/api/collector.ts'
import { resource } from '../pods.ts'

export const OTLP = { otlp: { protocols: { http: {} } } }
export const PRINTED = { debug: { verbosity: 'detailed' } }

/** A collector with one pipeline. */
export function collector(name, { signal, receivers = OTLP, exporters = PRINTED, ...spec }) {
  const pipeline = { receivers: Object.keys(receivers), exporters: Object.keys(exporters) }
  return resource(Collector, name, {
    ...spec,
    config: { receivers, exporters, service: { pipelines: { [signal]: pipeline } } },
  })
}

export const podsOfCollector = (name) => `app.kubernetes.io/name=${name}-collector`
