import type { KubeObject, ObjectMeta, StringMap } from 'keelson/kube'
import type { AllocatorSpec, TargetAllocator } from '../api/allocator.ts'
import { componentLabels, inheritedMetadata, NAME_LABEL, withFilteredMetadata } from '../labels.ts'
import { dnsName } from '../names.ts'
import type { Settings } from '../settings.ts'

/** A TargetAllocator as its builders see it. */
export type Allocator = TargetAllocator & { spec: AllocatorSpec }

export function forBuilders(resource: TargetAllocator, settings: Settings): Allocator {
  const filtered = withFilteredMetadata({ ...resource, spec: resource.spec ?? {} }, settings)
  return { ...filtered, metadata: { ...filtered.metadata, labels: withNameOf(resource, filtered.metadata.labels) } }
}

/** A user's name label is part of the allocator's selector, so no filter may take it away. */
export function withNameOf({ metadata }: KubeObject, labels: StringMap = {}): StringMap {
  const name = metadata.labels?.[NAME_LABEL]
  return name === undefined ? labels : { ...labels, [NAME_LABEL]: name }
}

/** The name of the Deployment, the Service and most other children. */
export function allocatorName({ metadata }: KubeObject): string {
  return dnsName`${metadata.name}-targetallocator`
}

export function ownLabels(allocator: KubeObject): StringMap {
  return componentLabels(allocator, 'opentelemetry-targetallocator')
}

/** Unlike a collector's, it includes the name. */
export function selectorLabels(allocator: Allocator): StringMap {
  return withNameOf(allocator, { ...ownLabels(allocator), [NAME_LABEL]: allocatorName(allocator) })
}

export function childMetadata(allocator: Allocator, name = allocatorName(allocator)): ObjectMeta {
  return inheritedMetadata(allocator, name, ownLabels(allocator))
}
