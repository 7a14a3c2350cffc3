import { dig } from 'keelson/kube'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { enabledComponents } from './components.ts'
import { listAt, textAt } from './lookup.ts'

/** Resources and verbs are separated by spaces. Their order equals the Go operator's, so a takeover changes no role. */
function rule(group: string, resources: string, verbs: string): IPolicyRule {
  return { apiGroups: [group], resources: resources.split(' '), verbs: verbs.split(' ') }
}

const RULES = {
  podMetadata: rule('', 'pods namespaces', 'get watch list'),
  replicaSetMetadata: rule('apps', 'replicasets', 'get watch list'),
  nodeMetadata: rule('', 'nodes', 'get watch list'),
  nodeDetection: rule('', 'nodes', 'get list'),
  openShiftDetection: rule('config.openshift.io', 'infrastructures infrastructures/status', 'get watch list'),
  kubeletStats: rule('', 'nodes/stats', 'get'),
  kubeletPods: rule('', 'nodes/proxy', 'get'),
  events: rule('', 'events', 'get list watch'),
  openShiftQuotas: rule('quota.openshift.io', 'clusterresourcequotas', 'get list watch'),
  leases: rule('coordination.k8s.io', 'leases', 'get list watch create update patch delete'),
}

const CLUSTER_RULES = [
  rule(
    '',
    'events namespaces namespaces/status nodes nodes/spec persistentvolumeclaims persistentvolumes pods pods/status ' +
      'replicationcontrollers replicationcontrollers/status resourcequotas services',
    'get list watch',
  ),
  rule('apps', 'daemonsets deployments replicasets statefulsets', 'get list watch'),
  rule('extensions', 'daemonsets deployments replicasets', 'get list watch'),
  rule('batch', 'jobs cronjobs', 'get list watch'),
  rule('autoscaling', 'horizontalpodautoscalers', 'get list watch'),
]

/**
 * The rules that the operator has in order to grant them. Kubernetes lets nobody grant more than they have, so this also bounds
 * `k8s_objects`, which can name any resource. The alternative, the `escalate` verb, would amount to cluster-admin.
 */
export const GRANTABLE_RULES = [
  ...Object.values(RULES),
  ...CLUSTER_RULES,
  rule('events.k8s.io', 'events', 'get list watch'),
]

const UTILIZATION_METRIC = /^k8s\.(container|pod)\.(cpu|memory)_(limit|request)_utilization$/
const NEEDS_REPLICA_SETS = ['k8s.deployment.name', 'k8s.deployment.uid', 'service.name']

const RULES_BY_COMPONENT: Record<string, (settings: unknown) => (IPolicyRule | false)[]> = {
  'receivers/kubelet_stats': (settings) => {
    const metrics = Object.entries(dig(settings, 'metrics') ?? {})
    const utilization = metrics.some(
      ([name, metric]) => UTILIZATION_METRIC.test(name) && dig(metric, 'enabled') === true,
    )
    return [
      RULES.kubeletStats,
      (utilization || listAt(settings, 'extra_metadata_labels').length > 0) && RULES.kubeletPods,
    ]
  },
  'receivers/k8s_events': () => [RULES.events],
  'receivers/k8s_cluster': (settings) => [
    ...CLUSTER_RULES,
    textAt(settings, 'distribution') === 'openshift' && RULES.openShiftQuotas,
  ],
  'receivers/k8s_objects': (settings) =>
    listAt(settings, 'objects').map((object) => {
      const [name, mode] = [textAt(object, 'name'), textAt(object, 'mode')]
      const pulled = mode === 'pull' && name !== 'events' && name !== 'events.k8s.io'
      const verbs = ['list', ...(pulled ? ['get'] : []), ...(mode === 'watch' ? ['watch'] : [])]
      return !!name && { apiGroups: [textAt(object, 'group') ?? ''], resources: [name], verbs }
    }),
  'processors/k8s_attributes': (settings) => {
    const fields = listAt(settings, 'extract', 'metadata').map(String)
    const firstOwnerField = fields.findIndex((field) => NEEDS_REPLICA_SETS.includes(field))
    const byField = fields.map((field, index) =>
      index === firstOwnerField ? RULES.replicaSetMetadata : field.includes('k8s.node') && RULES.nodeMetadata,
    )
    return [RULES.podMetadata, fields.length === 0 && RULES.replicaSetMetadata, ...byField]
  },
  'processors/resource_detection': (settings) =>
    listAt(settings, 'detectors').map((detector) =>
      detector === 'k8snode' ? RULES.nodeDetection : detector === 'openshift' && RULES.openShiftDetection,
    ),
  'extensions/k8s_leader_elector': () => [RULES.leases],
  'extensions/k8s_observer': (settings) =>
    ['pods', 'services', 'nodes'].map(
      (resource) => dig(settings, `observe_${resource}`) === true && rule('', resource, 'list watch'),
    ),
}

/** The cluster-wide permissions that the enabled components need. */
export function inferRules(config: CollectorConfig): IPolicyRule[] {
  return enabledComponents(config, 'receivers', 'processors', 'extensions')
    .flatMap(({ section, type, settings }) => RULES_BY_COMPONENT[`${section}/${type}`]?.(settings) ?? [])
    .filter((found) => found !== false)
}
