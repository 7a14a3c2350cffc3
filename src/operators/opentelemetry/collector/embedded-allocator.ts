import { make } from 'keelson/kube'
import { withNameOf } from '../allocator/metadata.ts'
import { TargetAllocator } from '../api/allocator.ts'
import type { Collector } from '../api/collector.ts'
import { MANAGED_BY, withFilteredMetadata } from '../labels.ts'
import type { Settings } from '../settings.ts'

/** The TargetAllocator that `spec.targetAllocator` asks for. It finds the scrape configs through its owner. */
export function embeddedAllocator(resource: Collector, settings: Settings): TargetAllocator | undefined {
  const { metadata, spec } = withFilteredMetadata(resource, settings)
  const { enabled, collectorTargetReloadInterval: _, ...fields } = spec.targetAllocator ?? {}
  if (!enabled) return undefined
  const { name, annotations } = metadata
  const { imagePullSecrets, podAnnotations, networkPolicy } = spec
  return make(
    TargetAllocator,
    // The allocator puts its own component and name on its children, so it does not get the collector's.
    { name, annotations, labels: { ...withNameOf(resource, metadata.labels), ...MANAGED_BY } },
    { spec: { imagePullSecrets, podAnnotations, networkPolicy, ...fields } },
  )
}
