// In the legacy group it is the Grafana that selects, and its content has no say. Resources are taken as they are stored.

import type { ReadContext } from 'keelson'
import { type KubeObject, matchesSelector, Namespace, type StringMap } from 'keelson/kube'
import type { Settings } from '../../settings.ts'
import type { LegacyGrafana } from '../api/grafana.ts'

export async function selects(
  grafana: LegacyGrafana,
  content: KubeObject,
  { grafanaDashboardNamespaces }: Settings,
  context: ReadContext,
): Promise<boolean> {
  if (!selectsLabels(grafana, content)) return false
  const namespace =
    grafana.spec.dashboardNamespaceSelector && (await context.get(Namespace, content.metadata.namespace ?? ''))
  return selectsNamespace(grafana, content, namespace?.metadata.labels, grafanaDashboardNamespaces)
}

export function selectsLabels({ spec }: LegacyGrafana, { metadata }: KubeObject): boolean {
  return (spec?.dashboardLabelSelector ?? []).some((selector) => matchesSelector(selector, metadata.labels))
}

/** @param alsoFrom the namespaces that the operator's settings open to every Grafana without a selector, or `*` */
export function selectsNamespace(
  { metadata, spec, status }: LegacyGrafana,
  { metadata: content, kind }: KubeObject,
  namespaceLabels: StringMap | undefined,
  alsoFrom: string[],
): boolean {
  if (spec.dashboardNamespaceSelector) return matchesSelector(spec.dashboardNamespaceSelector, namespaceLabels)
  if ([metadata.namespace, ...alsoFrom].includes(content.namespace) || alsoFrom.includes('*')) return true
  // The operator that we replace may have run with --scan-all, and a flag that is forgotten must not delete dashboards.
  const installed = kind === 'GrafanaDashboard' ? (status?.dashboards ?? []) : []
  return installed.some(({ namespace, name }) => namespace === content.namespace && name === content.name)
}
