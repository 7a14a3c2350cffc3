import type { KubeObject, ObjectMeta, StringMap } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import { componentLabels, inheritedMetadata } from '../labels.ts'
import { dnsName } from '../names.ts'

/** The name of the workload, and of most other children. */
export function collectorName({ metadata }: Collector): string {
  return dnsName`${metadata.name}-collector`
}

export function selectorLabels(collector: KubeObject): StringMap {
  return componentLabels(collector, 'opentelemetry-collector')
}

export function childMetadata(collector: Collector, name = collectorName(collector)): ObjectMeta {
  return inheritedMetadata(collector, name, selectorLabels(collector))
}
