import type { ObjectMeta, StringMap } from '../../../kube/objects.ts'
import type { Collector } from '../api/collector.ts'
import { dnsName, shortened } from '../names.ts'
import type { Settings } from '../settings.ts'

/** The name of the workload, and of most other children. */
export function collectorName({ metadata }: Collector): string {
  return dnsName`${metadata.name}-collector`
}

/** Every release of the Go operator has put these on a collector's children. */
export function identityLabels({ metadata: { namespace = '', name } }: Collector): StringMap {
  return {
    // Selectors are immutable and users' own objects select on this, so it keeps the Go operator's value.
    'app.kubernetes.io/managed-by': 'opentelemetry-operator',
    'app.kubernetes.io/instance': shortened`${namespace}.${name}`,
  }
}

export function selectorLabels(collector: Collector): StringMap {
  return {
    ...identityLabels(collector),
    'app.kubernetes.io/part-of': 'opentelemetry',
    'app.kubernetes.io/component': 'opentelemetry-collector',
  }
}

/** A child's metadata, with the resource's own labels and annotations passed on. */
export function childMetadata(collector: Collector, name = collectorName(collector)): ObjectMeta {
  const labels = {
    'app.kubernetes.io/name': name,
    ...collector.metadata.labels,
    ...selectorLabels(collector),
    'app.kubernetes.io/version': imageVersion(collector.spec.image ?? ''),
  }
  return { name, labels, annotations: collector.metadata.annotations }
}

/** The tag, else the digest, else `latest`. A colon before the last slash belongs to the registry's port. */
function imageVersion(image: string): string {
  const [reference = '', digest] = image.split('@')
  const tag = /:([^:/]+)$/.exec(reference)?.[1]
  return shortened`${tag ?? digest?.split(':')[1] ?? ''}` || 'latest'
}

/** The resource without the labels and annotations that the operator's settings keep from children. Builders see only this. */
export function withFilteredMetadata(collector: Collector, { labelsFilter, annotationsFilter }: Settings): Collector {
  const { metadata, spec } = collector
  return {
    ...collector,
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
