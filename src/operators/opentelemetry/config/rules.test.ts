import { expect, it } from 'vitest'
import { config } from '../../../../test/support/collectors.ts'
import { inferNeeds } from './rules.ts'

const rulesOf = (components) =>
  inferNeeds(config(components), 'shop').map(
    ({ rule: { apiGroups, resources, verbs }, optional, namespaced }) =>
      `${apiGroups}/${resources}: ${verbs}${optional ? '?' : ''}${namespaced ? ' here' : ''}`,
  )

const discovering = (discovery) => ({
  receivers: { prometheus: { config: { scrape_configs: [{ job_name: 'a', kubernetes_sd_configs: [discovery] }] } } },
})

const PODS = '/pods,namespaces: get,watch,list'
const REPLICA_SETS = 'apps/replicasets: get,watch,list'

it.each([
  [{}, []],
  [{ processors: { k8sattributes: null } }, [PODS, REPLICA_SETS]],
  [{ processors: { k8s_attributes: { extract: { metadata: ['k8s.pod.name'] } } } }, [PODS]],
  [
    {
      processors: {
        'k8sattributes/2': { extract: { metadata: ['k8s.node.name', 'service.name', 'k8s.deployment.uid'] } },
      },
    },
    [PODS, '/nodes: get,watch,list', REPLICA_SETS],
  ],
  [{ processors: { resourcedetection: { detectors: ['env', 'k8snode'] } } }, ['/nodes: get,list', '/namespaces: get?']],
  [{ receivers: { kubeletstats: {} } }, ['/nodes/stats: get']],
  [
    { receivers: { kubelet_stats: { metrics: { 'k8s.pod.cpu_limit_utilization': { enabled: true } } } } },
    ['/nodes/stats: get', '/nodes/proxy: get'],
  ],
  [
    {
      receivers: {
        k8sobjects: {
          objects: [
            { name: 'pods', mode: 'pull' },
            { name: 'events', mode: 'pull' },
            { name: 'jobs', group: 'batch', mode: 'watch' },
          ],
        },
      },
    },
    ['/pods: list,get', '/events: list', 'batch/jobs: list,watch'],
  ],
  [{ extensions: { k8s_observer: { observe_nodes: true, observe_pods: false } } }, ['/nodes: list,watch']],
  [{ extensions: { k8s_observer: { auth_type: 'serviceAccount' } } }, ['/pods: list,watch']],
  [
    {
      processors: {
        k8sattributes: { extract: { metadata: ['k8s.pod.name'], labels: [{ from: 'node', key: 'zone' }] } },
      },
    },
    [PODS, '/nodes: get,watch,list?'],
  ],
  [
    { exporters: { loadbalancing: { resolver: { k8s: { service: 'sampler' } } } } },
    ['discovery.k8s.io/endpointslices: get,list,watch? here'],
  ],
  [discovering({ role: 'node' }), ['/nodes: get,list,watch?']],
  [discovering({ role: 'pod', namespaces: { own_namespace: true } }), ['/pods: get,list,watch? here']],
  [discovering({ role: 'pod', namespaces: { names: ['bank'] } }), []],
  [discovering({ role: 'pod', api_server: 'https://other.test' }), []],
])('infers the rules of %j', (components, expected) => {
  expect(rulesOf(components)).toEqual(expected)
})

it('adds the quotas of OpenShift to the five cluster rules', () => {
  expect(rulesOf({ receivers: { k8s_cluster: { distribution: 'openshift' } } }).slice(5)).toEqual([
    'quota.openshift.io/clusterresourcequotas: get,list,watch',
  ])
})

it('orders rules by section and id, not by where they were written', () => {
  const rules = rulesOf({ extensions: { k8s_leader_elector: {} }, receivers: { kubeletstats: {}, k8s_events: {} } })
  expect(rules.map((rule) => rule.split(':')[0])).toEqual(['/events', '/nodes/stats', 'coordination.k8s.io/leases'])
})
