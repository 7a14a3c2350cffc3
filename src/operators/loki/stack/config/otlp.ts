import type { Otlp } from '../../api/limits.ts'
import type { StackSpec } from '../../api/lokistack.ts'
import { everyLimits } from './timeouts.ts'

type Attribute = { name: string; regex?: boolean }

/** What OpenShift's gateway authorizes by and its collectors route by. */
const OPENSHIFT_LABELS =
  'k8s.namespace.name kubernetes.namespace_name log_source log_type openshift.cluster.uid openshift.log.source openshift.log.type'
const CONSOLE_LABELS =
  'k8s.container.name k8s.cronjob.name k8s.daemonset.name k8s.deployment.name k8s.job.name k8s.node.name k8s.pod.name ' +
  'k8s.statefulset.name kubernetes.container_name kubernetes.host kubernetes.pod_name service.name'

/** The attribute rules that apply to every tenant, before its own. */
export function sharedOtlp({ tenants, limits }: StackSpec): Otlp[] {
  const names = [OPENSHIFT_LABELS, ...(tenants?.openshift?.otlp?.enableConsoleLabels ? [CONSOLE_LABELS] : [])]
    .join(' ')
    .split(' ')
  const required = { streamLabels: { resourceAttributes: names.map((name) => ({ name })) } }
  return [
    ...(tenants?.mode === 'openshift-logging' ? [required] : []),
    ...(limits?.global?.otlp ? [limits.global.otlp] : []),
  ]
}

/** Loki's own list would add to the chosen stream labels. A new stack drops it for one tenant in that tenant's limits. */
export function replacesDefaultLabels(spec: StackSpec, isNew: boolean): boolean {
  return sharedOtlp(spec).length > 0 || (!isNew && everyLimits(spec).some(({ limits }) => limits.otlp))
}

export function streamLabelsIn(layers: Otlp[]): Attribute[] {
  return layers.flatMap(({ streamLabels }) => streamLabels?.resourceAttributes ?? [])
}

/** @param hasDefaults whether Loki's own list of stream labels is in force */
export function otlpConfig(layers: Otlp[], hasDefaults = false): object | undefined {
  const dropped = (group: keyof NonNullable<Otlp['drop']>): object[] =>
    entries(
      'drop',
      layers.flatMap(({ drop }) => drop?.[group] ?? []),
    )
  // Loki takes the first entry that matches, so a drop wins over a pattern for stream labels.
  const resource = [...dropped('resourceAttributes'), ...entries('index_label', streamLabelsIn(layers))]
  const [scope, log] = [dropped('scopeAttributes'), dropped('logAttributes')]
  if ([resource, scope, log].every((list) => list.length === 0)) return undefined
  const ignore_defaults = (hasDefaults && streamLabelsIn(layers).length > 0) || undefined
  return {
    resource_attributes: resource.length > 0 ? { ignore_defaults, attributes_config: resource } : undefined,
    scope_attributes: scope.length > 0 ? scope : undefined,
    log_attributes: log.length > 0 ? log : undefined,
  }
}

function entries(action: string, attributes: Attribute[]): object[] {
  const sorted = (regex: boolean): string[] =>
    [...new Set(attributes.filter((attribute) => !!attribute.regex === regex).map(({ name }) => name))].sort()
  const names = sorted(false)
  return [
    ...(names.length > 0 ? [{ action, attributes: names }] : []),
    ...sorted(true).map((regex) => ({ action, regex })),
  ]
}
