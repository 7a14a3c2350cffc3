import type { OwnerReference, StringMap } from 'keelson/kube'
import { parseImage } from 'keelson/kube'
import type { IContainer } from 'kubernetes-models/v1'
import type { InstrumentationSpec } from '../api/instrumentation.ts'
import { OWNER_KINDS, ownerAttributes, POD_NAME, referenceTo } from '../injection/attributes.ts'
import type { Draft } from '../injection/draft.ts'

const ATTRIBUTE_PREFIX = 'resource.opentelemetry.io/'

/** How a container's telemetry names its origin. */
export interface Identity {
  serviceName: string
  attributes: StringMap
}

export function identityOf(
  { metadata, spec: { nodeName } }: Draft,
  container: IContainer,
  { spec, namespace, owners }: { spec: InstrumentationSpec; namespace: string; owners: OwnerReference[] },
): Identity {
  const labels = spec.defaults?.useLabelsForResourceAttributes ? metadata.labels : undefined
  const annotated = Object.entries(metadata.annotations ?? {})
    .filter(([key, value]) => key.startsWith(ATTRIBUTE_PREFIX) && value.trim())
    .map(([key, value]): [string, string] => [key.slice(ATTRIBUTE_PREFIX.length), value.trim()])
  const { 'service.name': annotatedName, ...stated } = Object.fromEntries(annotated)
  const { tag, digest } = parseImage(container.image ?? '')
  const version = labels?.['app.kubernetes.io/version'] || [tag, digest].filter(Boolean).join('@')

  const attributes: StringMap = {
    ...spec.resource?.resourceAttributes,
    ...ownerAttributes(owners, spec.resource?.addK8sUIDAttributes),
    'k8s.namespace.name': namespace,
    'k8s.pod.name': referenceTo(POD_NAME),
    'k8s.container.name': container.name,
    ...(nodeName && { 'k8s.node.name': nodeName }),
    'service.instance.id': `${namespace}.${referenceTo(POD_NAME)}.${container.name}`,
    'service.namespace': namespace,
    ...(version && { 'service.version': version }),
    ...stated,
  }
  const names = [
    annotatedName,
    labels?.['app.kubernetes.io/instance'],
    labels?.['app.kubernetes.io/name'],
    ...OWNER_KINDS.map((kind) => attributes[`k8s.${kind.toLowerCase()}.name`]),
    metadata.name,
  ]
  return { serviceName: names.find(Boolean) ?? container.name, attributes }
}
