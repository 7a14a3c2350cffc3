import { ifValid, type MigrationContext, parseResource, withoutRuntimeKeys } from 'keelson/advanced'
import { isKind, type KubeObject, type LabelSelector, Namespace, type ObjectMeta, type StringMap } from 'keelson/kube'
import { API_VERSION } from '../../api/common.ts'
import { LegacyGrafana } from '../api/grafana.ts'
import { selectsLabels, selectsNamespace } from '../content/selection.ts'

/** Current content selects its instances, so a migrated Grafana gets labels that name it. */
const NAME_LABEL = 'grafana.integreatly.org/instance'
const NAMESPACE_LABEL = 'grafana.integreatly.org/instance-namespace'

export function instanceLabels({ name, namespace }: ObjectMeta): StringMap {
  return { [NAME_LABEL]: name, ...(namespace && { [NAMESPACE_LABEL]: namespace }) }
}

/** With only the metadata that a user writes, since the input may come from `kubectl get`. */
export function successor(kind: string, metadata: ObjectMeta, spec: object): KubeObject {
  const { name, namespace, labels, annotations: own } = withoutRuntimeKeys(metadata)
  const annotations = Object.keys(own ?? {}).length > 0 ? own : undefined
  return { apiVersion: API_VERSION, kind, metadata: { name, namespace, labels, annotations }, spec } as KubeObject
}

/** One that has a mistake is reported when its own turn comes. */
export function grafanasAmong(objects: KubeObject[]): LegacyGrafana[] {
  return objects
    .filter((object) => isKind(LegacyGrafana, object))
    .flatMap((object) => ifValid(() => parseResource(LegacyGrafana, object)) ?? [])
}

export function grafanasSelecting(content: KubeObject, { objects, warn }: MigrationContext): LegacyGrafana[] {
  const name = content.metadata.namespace
  const given = objects.find((object) => isKind(Namespace, object) && object.metadata.name === name)
  const labels = { ...given?.metadata.labels, 'kubernetes.io/metadata.name': name ?? '' }
  return grafanasAmong(objects).filter((grafana) => {
    if (!selectsLabels(grafana, content)) return false
    if (selectsNamespace(grafana, content, labels, [])) return true
    if (given || !grafana.spec.dashboardNamespaceSelector) return false
    const assumed = `the dashboardNamespaceSelector of ${grafana.metadata.name} is taken to match`
    warn(['metadata'], `its Namespace is not among the files, so ${assumed}`)
    return true
  })
}

export interface Selection {
  instanceSelector: LabelSelector
  allowCrossNamespaceImport?: true
}

/** Turns the selection round: from the Grafanas that picked this content, to a selector that picks them. */
export function selectionOf(content: KubeObject, grafanas: LegacyGrafana[], context: MigrationContext): Selection {
  if (grafanasAmong(context.objects).length === 0) {
    context.warn(['metadata'], 'no legacy Grafana is among the files, so it selects every Grafana of its namespace')
    return { instanceSelector: {} }
  }
  if (grafanas.length === 0) {
    context.warn(['metadata'], 'no Grafana among the files takes it, so it selects none. Fill in instanceSelector')
    return { instanceSelector: { matchLabels: { [NAME_LABEL]: '' } } }
  }
  const anyOf = (key: string, values: (string | undefined)[]) =>
    values.every((value) => value !== undefined) ? [{ key, operator: 'In', values: [...new Set(values)].sort() }] : []
  const [names, namespaces] = [grafanas.map((one) => one.metadata.name), grafanas.map((one) => one.metadata.namespace)]
  if (namespaces.every((namespace) => namespace === content.metadata.namespace))
    return { instanceSelector: { matchLabels: { [NAME_LABEL]: names[0] ?? '' } } }
  const matchExpressions = [...anyOf(NAME_LABEL, names), ...anyOf(NAMESPACE_LABEL, namespaces)]
  return { instanceSelector: { matchExpressions } as LabelSelector, allowCrossNamespaceImport: true }
}
