/** What a client in the cluster has to know of a collector. */
import { dig, type StringMap } from 'keelson/kube'
import { collectorName, selectorLabels } from '../collector/metadata.ts'
import { serviceName } from '../collector/services.ts'
import { enabledComponents } from '../config/components.ts'
import { listenersOf, portOf } from '../config/listeners.ts'
import { telemetryPort } from '../config/telemetry.ts'
import type { Collector } from './collector.ts'

export { selectorLabels as collectorPodLabels } from '../collector/metadata.ts'
export { COLLECTOR_VERSION } from '../settings.ts'

export interface CollectorAccess {
  /** Of its workload and its Service. Its pods' names start with this. */
  name: string
  podLabels: StringMap
  /** The URLs of the receiver named otlp, for each protocol that it takes. */
  otlp: { grpc?: string; http?: string }
  /** The URL of its own metrics, at any one of its pods. */
  metrics: string
}

export function collectorAccess(collector: Collector): CollectorAccess {
  const name = collectorName(collector)
  const receiver = enabledComponents(collector.spec.config, 'receivers').find(({ id }) => id === 'otlp')
  const urlOf = (protocol: string): string | undefined => {
    const listener = receiver && listenersOf(receiver).find(({ at }) => at.at(-1) === protocol)
    if (!receiver || !listener) return undefined
    const scheme = dig(receiver.settings, ...listener.at, 'tls') ? 'https' : 'http'
    return `${scheme}://${name}.${collector.metadata.namespace}.svc:${portOf(receiver, listener)}`
  }
  const monitoring = `${serviceName(collector, 'monitoring')}.${collector.metadata.namespace}.svc`
  return {
    name,
    podLabels: selectorLabels(collector),
    otlp: { grpc: urlOf('grpc'), http: urlOf('http') },
    metrics: `http://${monitoring}:${telemetryPort(collector.spec.config)}/metrics`,
  }
}
