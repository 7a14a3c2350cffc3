/** What a client in the cluster has to know of a collector. */
import { dig, type StringMap } from 'keelson/kube'
import { collectorName, selectorLabels } from '../collector/metadata.ts'
import { enabledComponents } from '../config/components.ts'
import { listenersOf, portOf } from '../config/listeners.ts'
import type { Collector } from './collector.ts'

export { COLLECTOR_VERSION } from '../settings.ts'

export interface CollectorAccess {
  /** Of its workload and its Service. Its pods' names start with this. */
  name: string
  podLabels: StringMap
  /** The URLs of the receiver named otlp, for each protocol that it takes. */
  otlp: { grpc?: string; http?: string }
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
  return { name, podLabels: selectorLabels(collector), otlp: { grpc: urlOf('grpc'), http: urlOf('http') } }
}
