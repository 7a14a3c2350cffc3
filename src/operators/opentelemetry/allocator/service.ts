import { type KubeObject, make, Service, ServiceMonitor } from 'keelson/kube'
import type { IServiceSpec } from 'kubernetes-models/v1'
import type { TargetAllocator } from '../api/allocator.ts'
import { type Allocator, allocatorName, childMetadata, selectorLabels } from './metadata.ts'

const PLAIN = { name: 'targetallocation', port: 80, targetPort: 'http' }
const SECURE = { name: 'targetallocation-https', port: 443, targetPort: 'https' }

/** Where a collector in the same namespace finds the allocator. */
export function allocatorUrl(allocator: TargetAllocator): string {
  const { targetPort: scheme, port } = allocator.spec?.mtls?.enabled ? SECURE : PLAIN
  return `${scheme}://${allocatorName(allocator)}:${port}`
}

export function service(allocator: Allocator): KubeObject {
  const { spec } = allocator
  return make(Service, childMetadata(allocator), {
    spec: {
      selector: selectorLabels(allocator),
      ports: spec.mtls?.enabled ? [PLAIN, SECURE] : [PLAIN],
      ipFamilies: spec.ipFamilies,
      ipFamilyPolicy: spec.ipFamilyPolicy,
      trafficDistribution: spec.trafficDistribution,
      sessionAffinity: spec.sessionAffinity || undefined,
      sessionAffinityConfig: spec.sessionAffinityConfig,
    } as IServiceSpec,
  })
}

export function serviceMonitor(allocator: Allocator): KubeObject | undefined {
  const { enableMetrics, extraLabels } = allocator.spec.observability?.metrics ?? {}
  if (!enableMetrics) return undefined
  const metadata = childMetadata(allocator)
  const spec = {
    namespaceSelector: { matchNames: [allocator.metadata.namespace] },
    selector: { matchLabels: selectorLabels(allocator) },
    endpoints: [{ port: PLAIN.name }],
  }
  return make(ServiceMonitor, { ...metadata, labels: { ...metadata.labels, ...extraLabels } }, { spec })
}
