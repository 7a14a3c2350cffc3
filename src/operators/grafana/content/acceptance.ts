/** What an instance lets other namespaces send it. It takes resources as they are stored, which may not be valid. */
import { dig, type KubeObject } from 'keelson/kube'
import type { Acceptable } from '../api/grafana.ts'

const BY_KIND: Record<string, Acceptable | undefined> = {
  GrafanaAlertRuleGroup: 'alertRuleGroups',
  GrafanaContactPoint: 'contactPoints',
  GrafanaDashboard: 'dashboards',
  GrafanaDatasource: 'datasources',
  GrafanaFolder: 'folders',
  GrafanaLibraryPanel: 'libraryPanels',
  GrafanaManifest: 'manifests',
  GrafanaMuteTiming: 'muteTimings',
  GrafanaNotificationPolicy: 'notificationPolicy',
  GrafanaNotificationTemplate: 'notificationTemplates',
}

/** A manifest can write the same things through `/apis`. */
const BY_TEMPLATE: Record<string, Acceptable | undefined> = {
  AlertRule: 'alertRuleGroups',
  Dashboard: 'dashboards',
  DataSource: 'datasources',
  Folder: 'folders',
  LibraryPanel: 'libraryPanels',
  Plugin: 'plugins',
  Receiver: 'contactPoints',
  RecordingRule: 'alertRuleGroups',
  RoutingTree: 'notificationPolicy',
  TemplateGroup: 'notificationTemplates',
  TimeInterval: 'muteTimings',
}

export function accepts(instance: KubeObject, what: Acceptable, namespace: string | undefined): boolean {
  const allowed = dig(instance, 'spec', 'acceptFrom', what) ?? dig(instance, 'spec', 'acceptFrom', 'default')
  if (namespace === instance.metadata.namespace || !Array.isArray(allowed)) return true
  return allowed.includes('*') || allowed.includes(namespace)
}

export function acceptsContent(instance: KubeObject, content: KubeObject): boolean {
  const sent = [BY_KIND[content.kind], BY_TEMPLATE[String(dig(content, 'spec', 'template', 'kind'))]]
  return sent.every((what) => !what || accepts(instance, what, content.metadata.namespace))
}
