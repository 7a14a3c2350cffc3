/** The permissions that components need, by the requests in their own source. */
import { dig } from 'keelson/kube'
import type { CollectorConfig } from '../api/collector-spec.ts'
import { type Component, definedComponents, enabledComponents } from './components.ts'
import { DISCOVERY_RULES, discoveryNeeds, type Need, READ, rule } from './discovery.ts'
import { listAt, textAt } from './lookup.ts'

/** The order of resources and verbs equals the Go operator's, so a takeover changes no role. */
const RULES = {
  podMetadata: rule('', 'pods namespaces', 'get watch list'),
  replicaSetMetadata: rule('apps', 'replicasets', 'get watch list'),
  nodeMetadata: rule('', 'nodes', 'get watch list'),
  nodeDetection: rule('', 'nodes', 'get list'),
  openShiftDetection: rule('config.openshift.io', 'infrastructures infrastructures/status', 'get watch list'),
  clusterDetection: rule('', 'namespaces', 'get'),
  kubeletStats: rule('', 'nodes/stats', 'get'),
  kubeletPods: rule('', 'nodes/proxy', 'get'),
  volumes: rule('', 'persistentvolumeclaims persistentvolumes', 'get'),
  events: rule('', 'events', READ),
  endpointSlices: rule('discovery.k8s.io', 'endpointslices', READ),
  openShiftQuotas: rule('quota.openshift.io', 'clusterresourcequotas', READ),
  leases: rule('coordination.k8s.io', 'leases', 'get list watch create update patch delete'),
}

const CLUSTER_RULES = [
  rule(
    '',
    'events namespaces namespaces/status nodes nodes/spec persistentvolumeclaims persistentvolumes pods pods/status ' +
      'replicationcontrollers replicationcontrollers/status resourcequotas services',
    READ,
  ),
  rule('apps', 'daemonsets deployments replicasets statefulsets', READ),
  rule('extensions', 'daemonsets deployments replicasets', READ),
  rule('batch', 'jobs cronjobs', READ),
  rule('autoscaling', 'horizontalpodautoscalers', READ),
]

/**
 * The rules that the operator has in order to grant them. Kubernetes lets nobody grant more than they have, so this also bounds
 * `k8s_objects`, which can name any resource. The alternative, the `escalate` verb, would amount to cluster-admin.
 */
export const GRANTABLE_RULES = [
  ...Object.values(RULES),
  ...CLUSTER_RULES,
  ...DISCOVERY_RULES,
  rule('events.k8s.io', 'events', READ),
]

const UTILIZATION_METRIC = /^k8s\.(container|pod)\.(cpu|memory)_(limit|request)_utilization$/
const NODE_UTILIZATION_METRIC = /^k8s\.(container|pod)\.(cpu|memory)\.node\.utilization$/
const NEEDS_REPLICA_SETS = ['k8s.deployment.name', 'k8s.deployment.uid', 'service.name']

/** What `k8s_attributes` watches in order to take labels and annotations from it. */
const LABEL_SOURCES = new Map([
  ['node', [RULES.nodeMetadata]],
  ['deployment', [rule('apps', 'deployments replicasets', READ)]],
  ['statefulset', [rule('apps', 'statefulsets', READ)]],
  ['daemonset', [rule('apps', 'daemonsets', READ)]],
  ['job', [rule('batch', 'jobs', READ)]],
])

const DETECTORS = new Map<unknown, Need[]>([
  ['k8snode', [{ rule: RULES.nodeDetection }, optional(RULES.clusterDetection)]],
  ['k8s_api', [optional(RULES.nodeDetection), optional(RULES.clusterDetection)]],
  ['openshift', [{ rule: RULES.openShiftDetection }]],
  [
    'kubeadm',
    [
      optional({ ...rule('', 'configmaps', 'get'), resourceNames: ['kubeadm-config'] }),
      optional(RULES.clusterDetection),
    ],
  ],
])

type Needs = (Need | Need['rule'] | false)[]

function optional(needed: Need['rule']): Need {
  return { rule: needed, optional: true }
}

function hasMetric(settings: unknown, pattern: RegExp): boolean {
  const metrics = Object.entries(dig(settings, 'metrics') ?? {})
  return metrics.some(([name, metric]) => pattern.test(name) && dig(metric, 'enabled') === true)
}

const NEEDS: Record<string, (settings: unknown, namespace: string) => Needs> = {
  'receivers/kubelet_stats': (settings) => {
    const isOfNode = hasMetric(settings, NODE_UTILIZATION_METRIC)
    const readsPods = hasMetric(settings, UTILIZATION_METRIC) || listAt(settings, 'extra_metadata_labels').length > 0
    return [
      RULES.kubeletStats,
      readsPods && RULES.kubeletPods,
      isOfNode && optional(RULES.nodeMetadata),
      dig(settings, 'k8s_api_config') !== undefined && optional(RULES.volumes),
    ]
  },
  'receivers/k8s_events': () => [RULES.events],
  'receivers/k8s_cluster': (settings) => [
    ...CLUSTER_RULES,
    textAt(settings, 'distribution') === 'openshift' && RULES.openShiftQuotas,
    hasMetric(settings, /^k8s\.service\.endpoint\.count$/) && optional(RULES.endpointSlices),
  ],
  'receivers/k8s_objects': (settings) =>
    listAt(settings, 'objects').map((object) => {
      const [name, mode] = [textAt(object, 'name'), textAt(object, 'mode')]
      const pulled = mode === 'pull' && name !== 'events' && name !== 'events.k8s.io'
      const verbs = ['list', ...(pulled ? ['get'] : []), ...(mode === 'watch' ? ['watch'] : [])]
      return !!name && { apiGroups: [textAt(object, 'group') ?? ''], resources: [name], verbs }
    }),
  'receivers/prometheus': (settings, namespace) =>
    discoveryNeeds(listAt(settings, 'config', 'scrape_configs'), namespace),
  'processors/k8s_attributes': (settings) => {
    const fields = listAt(settings, 'extract', 'metadata').map(String)
    const firstOwnerField = fields.findIndex((field) => NEEDS_REPLICA_SETS.includes(field))
    const byField = fields.map((field, index) =>
      index === firstOwnerField ? RULES.replicaSetMetadata : field.includes('k8s.node') && RULES.nodeMetadata,
    )
    const sources = [
      ...['labels', 'annotations'].flatMap((key) => listAt(settings, 'extract', key)).map((one) => textAt(one, 'from')),
      fields.includes('k8s.cronjob.uid') ? 'job' : undefined,
    ]
    const bySource = [...new Set(sources)].flatMap((source) => LABEL_SOURCES.get(source ?? '') ?? []).map(optional)
    return [RULES.podMetadata, fields.length === 0 && RULES.replicaSetMetadata, ...byField, ...bySource]
  },
  'processors/resource_detection': (settings) =>
    listAt(settings, 'detectors').flatMap((detector) => DETECTORS.get(detector) ?? []),
  'exporters/load_balancing': (settings, namespace) => {
    const [service, home = namespace] = textAt(settings, 'resolver', 'k8s', 'service')?.split('.') ?? []
    return [!!service && { ...optional(RULES.endpointSlices), namespaced: home === namespace }]
  },
  'extensions/k8s_leader_elector': () => [RULES.leases],
  'extensions/k8s_observer': (settings) => {
    const isSet = (resource: string): boolean => dig(settings, `observe_${resource}`) === true
    const pods = rule('', 'pods', 'list watch')
    const byDefault = listAt(settings, 'namespaces').length > 0 ? optional(pods) : pods
    return [
      dig(settings, 'observe_pods') === undefined && byDefault,
      ...['pods', 'services', 'nodes'].map((resource) => isSet(resource) && rule('', resource, 'list watch')),
      isSet('ingresses') && optional(rule('networking.k8s.io', 'ingresses', 'list watch')),
    ]
  },
}

/** @param isExtended whether fragments may start a component that is only defined */
export function inferNeeds(config: CollectorConfig, namespace: string, isExtended = false): Need[] {
  const components: Component[] = isExtended
    ? definedComponents(config)
    : enabledComponents(config, 'receivers', 'processors', 'exporters', 'extensions')
  return components.flatMap((component) => needsOf(component, namespace))
}

export function needsOf({ section, type, settings }: Component, namespace: string): Need[] {
  return (NEEDS[`${section}/${type}`]?.(settings, namespace) ?? [])
    .filter((found) => found !== false)
    .map((found) => ('rule' in found ? found : { rule: found }))
}
