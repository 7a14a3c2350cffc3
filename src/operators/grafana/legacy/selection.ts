// In the legacy group it is the Grafana that selects, and its content has no say.
import type { KubeObject, StringMap } from '../../../kube/objects.ts'
import { matchesSelector } from '../../../kube/selectors.ts'
import type { LegacyGrafana } from './api/grafana.ts'

export function selectsLabels({ spec }: LegacyGrafana, { metadata }: KubeObject): boolean {
  return (spec.dashboardLabelSelector ?? []).some((selector) => matchesSelector(selector, metadata.labels))
}

/** @param alsoFrom the namespaces that the operator's settings open to every Grafana without a selector, or `*` */
export function selectsNamespace(
  { metadata, spec }: LegacyGrafana,
  namespace: { name?: string; labels?: StringMap },
  alsoFrom: string[],
): boolean {
  if (spec.dashboardNamespaceSelector) return matchesSelector(spec.dashboardNamespaceSelector, namespace.labels)
  return [metadata.namespace, ...alsoFrom].includes(namespace.name) || alsoFrom.includes('*')
}
