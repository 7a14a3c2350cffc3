/** Most charts ship dashboards as labelled ConfigMaps. Each becomes a GrafanaDashboard that only its owner gets. */
import { posix } from 'node:path'
import { type RenderContext, withPolicy } from 'keelson'
import { ConfigMap, type KubeObject, keyOf, type LabelSelector, type ObjectOf, sha256 } from 'keelson/kube'
import { GrafanaDashboard, SOURCE_ANNOTATION } from '../api/dashboards.ts'
import type { Grafana } from '../api/grafana.ts'
import { recheckPermissions } from '../values.ts'

const READING = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }]

export async function dashboardsFromConfigMaps(grafana: Grafana, context: RenderContext): Promise<KubeObject[]> {
  if (!grafana.spec.dashboardConfigMaps) return []
  const { label, labelValue, namespaces = [] } = grafana.spec.dashboardConfigMaps
  const selector: LabelSelector = labelValue
    ? { matchLabels: { [label]: labelValue } }
    : { matchExpressions: [{ key: label, operator: 'Exists' }] }
  const places = namespaces.includes('*') ? [null] : [...new Set([grafana.metadata.namespace, ...namespaces])]
  const lists = await Promise.all(places.map((namespace) => context.list(ConfigMap, { namespace, selector })))
  const maps = lists.flat()
  const closed = await closedNamespaces(grafana, maps, context)
  const isClosed = (namespace = ''): boolean => closed.includes(namespace)
  // An author may be unknown only for a while, and that must not delete dashboards.
  const kept = context
    .existing(GrafanaDashboard)
    .filter(({ metadata }) => isClosed(metadata.annotations?.[SOURCE_ANNOTATION]?.split('/')[0]))
  return [
    ...maps.filter(({ metadata }) => !isClosed(metadata.namespace)).flatMap((map) => dashboardsIn(map, grafana)),
    ...kept.map((child) => withPolicy(child, { apply: 'skip' })),
  ]
}

async function closedNamespaces(grafana: Grafana, maps: KubeObject[], context: RenderContext): Promise<string[]> {
  const closed: string[] = []
  for (const namespace of new Set(maps.map(({ metadata }) => metadata.namespace ?? ''))) {
    const lacked =
      namespace !== grafana.metadata.namespace && (await context.lackedByAuthorOf(grafana, READING, namespace))
    if (!lacked) continue
    if (closed.push(namespace) > 1) continue
    context.warn(
      ['spec', 'dashboardConfigMaps', 'namespaces'],
      `not all are read, since ${lacked}`,
      'ConfigMapsWithheld',
    )
    recheckPermissions(context)
  }
  return closed
}

function dashboardsIn(
  { metadata, data = {}, binaryData = {} }: ObjectOf<typeof ConfigMap>,
  grafana: Grafana,
): KubeObject[] {
  // For the chart's sidecar the annotation is a directory, whose last part becomes the folder's title.
  const folder = posix.basename(metadata.annotations?.[grafana.spec.dashboardConfigMaps?.folderAnnotation ?? ''] ?? '')
  const sources = [
    ...Object.entries(data).flatMap(([key, json]) => (key.endsWith('.json') ? [{ key, source: { json } }] : [])),
    ...Object.entries(binaryData).flatMap(([key, gzipJson]) =>
      key.endsWith('.json.gz') ? [{ key, source: { gzipJson } }] : [],
    ),
  ]
  return sources.map(({ key, source }) => {
    const origin = `${keyOf(metadata)}/${key}`
    const readable = `${grafana.metadata.name}-${metadata.name}-${key.replace(/\.json(\.gz)?$/, '')}`
    const stem = readable
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 100)
    const child = {
      apiVersion: GrafanaDashboard.apiVersion,
      kind: GrafanaDashboard.kind,
      metadata: {
        name: `${stem}-${sha256(`${grafana.metadata.name} ${origin}`).slice(0, 8)}`,
        annotations: { [SOURCE_ANNOTATION]: origin },
      },
      spec: { instanceSelector: {}, folder: folder || 'General', ...source },
    }
    return withPolicy(child, { dispensable: true })
  })
}
