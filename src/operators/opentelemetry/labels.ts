import type { KubeObject, ObjectMeta, StringMap } from 'keelson/kube'
import { parseImage } from 'keelson/kube'
import { shortened } from './names.ts'
import type { Settings } from './settings.ts'

export const NAME_LABEL = 'app.kubernetes.io/name'

/** Selectors are immutable and users' own objects select on this, so it keeps the Go operator's value. */
export const MANAGED_BY = { 'app.kubernetes.io/managed-by': 'opentelemetry-operator' }

/** On a collector, it names a free-standing allocator in the same namespace. */
export const ALLOCATOR_LABEL = 'opentelemetry.io/target-allocator'

export type ComponentName = 'opentelemetry-collector' | 'opentelemetry-targetallocator' | 'opentelemetry-opamp-bridge'

/** Every release of the Go operator has put these on a resource's children. */
export function identityLabels(resource: KubeObject): StringMap {
  return { ...MANAGED_BY, 'app.kubernetes.io/instance': instanceOf(resource) }
}

export const SIDECAR_LABEL = 'sidecar.opentelemetry.io/injected'

/** What a pod gets with this collector as its sidecar. */
export function sidecarLabels(collector: KubeObject): StringMap {
  return { [SIDECAR_LABEL]: instanceOf(collector) }
}

function instanceOf({ metadata: { namespace = '', name } }: KubeObject): string {
  return shortened`${namespace}.${name}`
}

export function componentLabels(resource: KubeObject, component: ComponentName): StringMap {
  return {
    ...identityLabels(resource),
    'app.kubernetes.io/part-of': 'opentelemetry',
    'app.kubernetes.io/component': component,
  }
}

/** A child's metadata, with the resource's own labels and annotations passed on. */
export function inheritedMetadata(
  resource: KubeObject & { spec?: { image?: string } },
  name: string,
  selector: StringMap,
): ObjectMeta {
  const labels = {
    [NAME_LABEL]: name,
    ...resource.metadata.labels,
    ...selector,
    'app.kubernetes.io/version': imageVersion(resource.spec?.image ?? ''),
  }
  return { name, labels, annotations: resource.metadata.annotations }
}

/** The tag, else the digest, else `latest`. */
function imageVersion(image: string): string {
  const { tag, digest } = parseImage(image)
  return shortened`${tag ?? digest?.split(':')[1] ?? ''}` || 'latest'
}

/** The resource without the labels and annotations that the operator's settings keep from children. Builders see only this. */
export function withFilteredMetadata<T extends KubeObject & { spec: { podAnnotations?: StringMap } }>(
  resource: T,
  { labelsFilter, annotationsFilter }: Settings,
): T {
  const { metadata, spec } = resource
  return {
    ...resource,
    metadata: {
      ...metadata,
      labels: without(labelsFilter, metadata.labels),
      annotations: without(annotationsFilter, metadata.annotations),
    },
    spec: { ...spec, podAnnotations: without(annotationsFilter, spec.podAnnotations) },
  }
}

function without(patterns: RegExp[], map: StringMap = {}): StringMap | undefined {
  const kept = Object.entries(map).filter(([key]) => !patterns.some((pattern) => pattern.test(key)))
  return kept.length > 0 ? Object.fromEntries(kept) : undefined
}
