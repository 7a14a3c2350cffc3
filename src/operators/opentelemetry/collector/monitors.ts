import { type KubeObject, make, PodMonitor, ServiceMonitor } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import { bySocket, inferPorts, socketOf } from '../config/ports.ts'
import { MANAGED_BY, SIDECAR_LABEL, sidecarLabels } from '../labels.ts'
import { dnsName } from '../names.ts'
import { childMetadata, collectorName, selectorLabels } from './metadata.ts'
import { exposedPorts } from './ports.ts'
import { MONITORING_PORT, SERVICE_TYPE_LABEL, type ServiceType } from './services.ts'

/** Monitors for the collector's own metrics, and for what its Prometheus exporters serve. */
export function monitors(collector: Collector): KubeObject[] {
  const { metadata, spec } = collector
  if (!spec.observability?.metrics?.enableMetrics) return []
  const exporters = exporterEndpoints(collector)
  if (spec.mode === 'sidecar') return podMonitors(collector, [{ port: MONITORING_PORT }, ...exporters])
  return [
    serviceMonitor(collector, dnsName`${`${metadata.name}-monitoring`}-collector`, 'monitoring', [
      { port: MONITORING_PORT },
    ]),
    ...(exporters.length > 0 ? [serviceMonitor(collector, collectorName(collector), 'base', exporters)] : []),
  ]
}

function exporterEndpoints({ spec }: Collector): { port: string }[] {
  const exposed = bySocket(exposedPorts(spec, 'receivers', 'exporters'))
  // An entry in spec.ports may have given the exporter's port another name.
  return inferPorts(spec.config, 'exporters')
    .filter(({ name }) => name.includes('prometheus'))
    .map((exporter) => ({ port: exposed.get(socketOf(exporter))?.name ?? exporter.name }))
}

function serviceMonitor(collector: Collector, name: string, type: ServiceType, endpoints: object[]): KubeObject {
  const labels = { ...childMetadata(collector, name).labels, ...collector.spec.observability?.metrics?.extraLabels }
  const spec = {
    namespaceSelector: { matchNames: [collector.metadata.namespace] },
    selector: { matchLabels: { ...selectorLabels(collector), [SERVICE_TYPE_LABEL]: type } },
    endpoints,
  }
  return make(ServiceMonitor, { name, labels }, { spec })
}

/**
 * The first is the Go operator's, which finds only pods that their owner has given a collector's labels. The second finds
 * every other pod with this sidecar.
 */
function podMonitors(collector: Collector, podMetricsEndpoints: object[]): KubeObject[] {
  const { metadata, spec } = collector
  const monitor = (name: string, targets: object): KubeObject => {
    const labels = { ...childMetadata(collector, name).labels, ...spec.observability?.metrics?.extraLabels }
    return make(PodMonitor, { name, labels }, { spec: { ...targets, podMetricsEndpoints } })
  }
  const unlabelled = Object.entries(MANAGED_BY).map(([key, value]) => ({ key, operator: 'NotIn', values: [value] }))
  return [
    monitor(collectorName(collector), {
      jobLabel: 'app.kubernetes.io/instance',
      podTargetLabels: ['name', 'instance', 'managed-by'].map((label) => `app.kubernetes.io/${label}`),
      namespaceSelector: { matchNames: [metadata.namespace] },
      selector: { matchLabels: selectorLabels(collector) },
    }),
    monitor(dnsName`${metadata.name}-sidecar`, {
      jobLabel: SIDECAR_LABEL,
      // A pod may name a sidecar of another namespace.
      namespaceSelector: { any: true },
      selector: { matchLabels: sidecarLabels(collector), matchExpressions: unlabelled },
    }),
  ]
}
