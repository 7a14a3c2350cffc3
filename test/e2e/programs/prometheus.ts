import { expect } from 'vitest'
import { ClusterRole, ClusterRoleBinding, make, Service, ServiceAccount } from '../../../src/kube/kinds.ts'
import { toYaml } from '../../../src/kube/yaml.ts'
import { asList } from '../pods.ts'
import { NotRun } from '../report.ts'
import { eventually } from '../waiting.ts'

export const PROMETHEUS_IMAGES = ['prometheus', 'prometheus-operator', 'config-reloader', 'nodejs']

const RULES = [
  {
    apiGroups: [
      '',
      'apps',
      'monitoring.coreos.com',
      'discovery.k8s.io',
      'events.k8s.io',
      'networking.k8s.io',
      'storage.k8s.io',
    ],
    resources: ['*'],
    verbs: ['*'],
  },
  { nonResourceURLs: ['/metrics'], verbs: ['get'] },
]

/** A Prometheus that its real operator configures from every monitor in the `watched` namespaces, and the rules in `ns`. */
export async function startPrometheus(run, ns, toolbox, watched) {
  const { images, options } = run
  const crds = await run.tryKubectl(['apply', '--server-side', '-f', options.monitoringCrds])
  if (crds.code !== 0) throw new NotRun(`--monitoring-crds cannot be applied: ${crds.stderr.trim()}`)
  await run.kubectl(['wait', '--for=condition=Established', 'crd/prometheuses.monitoring.coreos.com'])
  await grantRbac(run, ns)
  const namespaces = [ns, ...watched].map(({ name }) => name)
  await ns.serve('prometheus-operator', {
    image: images['prometheus-operator'],
    args: [`--prometheus-config-reloader=${images['config-reloader']}`, `--namespaces=${namespaces}`],
    pod: { serviceAccountName: 'prometheus' },
  })
  const everywhere = { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }] }
  const spec = {
    image: images.prometheus,
    version: options.prometheusVersion ?? images.prometheus.split(':').at(-1),
    serviceAccountName: 'prometheus',
    terminationGracePeriodSeconds: 1,
    scrapeInterval: '2s',
    evaluationInterval: '2s',
    serviceMonitorSelector: {},
    serviceMonitorNamespaceSelector: everywhere,
    podMonitorSelector: {},
    podMonitorNamespaceSelector: everywhere,
    ruleSelector: {},
  }
  await ns.apply(
    { apiVersion: 'monitoring.coreos.com/v1', kind: 'Prometheus', metadata: { name: 'main' }, spec },
    make(Service, { name: 'prometheus' }, { spec: { selector: { prometheus: 'main' }, ports: [{ port: 9090 }] } }),
  )
  await ns.readyPods('prometheus=main')
  const get = async (path) => (await toolbox.json(`http://${ns.host('prometheus')}:9090/api/v1/${path}`)).data

  return {
    targets: async () => (await get('targets?state=active')).activeTargets,
    query: async (query) => (await get(`query?${new URLSearchParams({ query })}`)).result,
    rules: async () => (await get('rules')).groups.flatMap(({ rules }) => rules),

    /** Has promtool check the `spec` of a PrometheusRule. */
    async checkRules(spec) {
      const exec = ['exec', '-i', 'prometheus-main-0', '-c', 'prometheus', '--']
      const { stdout } = await ns.kubectl(
        [...exec, '/bin/promtool', 'check', 'rules', '--lint-fatal', '/dev/stdin'],
        spec,
      )
      expect(stdout, toYaml(spec)).toContain(`${spec.groups.flatMap(({ rules }) => rules).length} rules found`)
    },

    /** The kubelet looks at a pod's Secrets and ConfigMaps once a minute, or when the pod changes. */
    reloaded: (check) =>
      eventually(async () => {
        await ns.kubectl(['annotate', '--overwrite', 'pod/prometheus-main-0', `e2e/looked=${Date.now()}`])
        return check()
      }),
  }
}

async function grantRbac(run, ns) {
  const name = `${ns.name}-prometheus`
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name }
  const subjects = [{ kind: 'ServiceAccount', namespace: ns.name, name: 'prometheus' }]
  const rbac = [
    make(ClusterRole, { name }, { rules: RULES }),
    make(ClusterRoleBinding, { name }, { roleRef, subjects }),
  ]
  await ns.apply(make(ServiceAccount, { name: 'prometheus' }, {}), rbac)
  run.defer(() => run.kubectl(['delete', '-f', '-'], asList(rbac)))
}
