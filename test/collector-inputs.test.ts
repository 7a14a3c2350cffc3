/** What a collector takes from other objects, and what it is granted. */
import { beforeAll, describe, it } from 'vitest'
import { ClusterRole, ClusterRoleBinding, ConfigMap, Deployment, Role, Secret } from '../src/kube/kinds.ts'
import { toYaml } from '../src/kube/yaml.ts'
import { TargetAllocator } from '../src/operators/opentelemetry/api/allocator.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { collector, config } from './support/collectors.ts'
import { keelson } from './support/process.ts'

const INPUTS = 'keelson.dev/inputs'
const WORKLOAD = 'edge-collector'
const DISCOVERING = { job_name: 'pods', kubernetes_sd_configs: [{ role: 'pod' }] }
let cluster

beforeAll(async () => {
  cluster = await connectCluster()
})

const mountedConfig = async (ns) => {
  const { spec } = await ns.get(Deployment, WORKLOAD)
  return (await ns.get(ConfigMap, spec.template.spec.volumes[0].configMap.name)).data['collector.yaml']
}
const canList = async (ns, account, resource, ...flags) =>
  (
    await ns.tryKubectl([
      'auth',
      'can-i',
      'list',
      resource,
      '--as',
      `system:serviceaccount:${ns.name}:${account}`,
      ...flags,
    ])
  ).code === 0

describe.concurrent('a collector', () => {
  it('rolls for a Secret or ConfigMap that it reads, and not for an upgrade of Keelson', async ({ expect }) => {
    const ns = await cluster.namespace()
    await ns.create(Secret, { metadata: { name: 'login' }, stringData: { token: 'a' } })
    await ns.create(ConfigMap, { metadata: { name: 'sites' }, data: { list: 'a' } })
    await ns.create(
      Collector,
      collector({ envFrom: [{ secretRef: { name: 'login' } }], configmaps: [{ name: 'sites', mountpath: 'sites' }] }),
    )
    await ns.settled(Collector, 'edge')
    const { spec } = await ns.patch(Deployment, WORKLOAD, { metadata: { annotations: { [INPUTS]: null } } })
    const noted = await ns.until(Deployment, WORKLOAD, { metadata: { annotations: { [INPUTS]: expect.any(String) } } })
    expect([noted.spec.template, spec.template.metadata.annotations[INPUTS]]).toEqual([spec.template, undefined])

    const revision = (number) =>
      ns.until(Deployment, WORKLOAD, { metadata: { annotations: { 'deployment.kubernetes.io/revision': number } } })
    await ns.patch(Secret, 'login', { stringData: { token: 'b' } })
    await revision('2')
    await ns.patch(ConfigMap, 'sites', { data: { list: 'b' } })
    await revision('3')
  })

  it('does not roll for the arrival of a Secret without which it could not start', async ({ expect }) => {
    const ns = await cluster.namespace()
    await ns.create(Collector, collector({ envFrom: [{ secretRef: { name: 'login' } }] }))
    const { spec } = await ns.until(Deployment, WORKLOAD, { status: { readyReplicas: 1 } })
    await ns.settled(Collector, 'edge')
    await ns.create(Secret, { metadata: { name: 'login' }, stringData: { token: 'a' } })
    const annotations = { [INPUTS]: expect.stringMatching(/^[0-9a-f]{64}$/) }
    expect((await ns.until(Deployment, WORKLOAD, { metadata: { annotations } })).spec.template).toEqual(spec.template)
  })

  it('follows its fragments, and keeps the running config while one is bad', async ({ expect }) => {
    const ns = await cluster.namespace()
    const labels = { part: 'edge' }
    await ns.create(Collector, collector({ configFrom: [{ selector: { matchLabels: labels } }] }, { labels }))
    await ns.settled(Collector, 'edge')
    const adding = (id) =>
      toYaml({ processors: { [id]: {} }, service: { pipelines: { metrics: { processors: [id] } } } })
    await ns.create(ConfigMap, { metadata: { name: 'bank', labels }, data: { a: adding('batch') } })
    await eventually(async () => expect(await mountedConfig(ns)).toContain('batch'))

    await ns.patch(ConfigMap, 'bank', { data: { a: adding('bach') } })
    const stalled = await ns.settled(Collector, 'edge', 'False').then(() =>
      ns.until(Collector, 'edge', {
        status: { problems: [{ reason: 'InvalidFragment', subject: { name: 'bank' } }] },
      }),
    )
    expect(conditionOf(stalled).message).toContain('ConfigMap bank, key a: processors.bach')
    expect(await mountedConfig(ns)).toContain('batch')
    await ns.delete(ConfigMap, 'bank')
    await eventually(async () => expect(await mountedConfig(ns)).not.toContain('batch'))
  })

  it('is refused by admission and by diff if its image lacks a component', async ({ expect }) => {
    const ns = await cluster.namespace()
    const resource = collector({
      image: 'otel/opentelemetry-collector:0.158.0',
      config: config({ receivers: { filelog: {} } }),
    })
    const advice = 'has no receiver filelog. Use otel/opentelemetry-collector-k8s:0.158.0'
    await expect(ns.create(Collector, resource)).rejects.toThrow(advice)
    const args = ['diff', '--kubeconfig', cluster.kubeconfig, '-n', ns.name, '-']
    expect((await keelson(args, { input: JSON.stringify(resource) })).stderr).toContain(advice)
  })

  it('keeps the digits of a 64-bit number, in both versions (O15)', async ({ expect }) => {
    const ns = await cluster.namespace()
    const digits = '9223372036854775807'
    const text = toYaml(collector({ config: config({ exporters: { debug: { max_value: 7 } } }) })).replace(
      ': 7',
      `: ${digits}`,
    )
    await ns.kubectl(['apply', '-f', '-'], text)
    await ns.settled(Collector, 'edge')
    expect(await mountedConfig(ns)).toContain(`max_value: ${digits}\n`)
    for (const version of ['v1beta1', 'v1alpha1']) {
      const { stdout } = await ns.kubectl([
        'get',
        `opentelemetrycollectors.${version}.opentelemetry.io/edge`,
        '-o',
        'jsonpath={.spec.config}',
      ])
      expect(stdout).toContain(digits)
    }
    expect((await keelson(['render', '-'], { input: text })).stdout).toContain(`max_value: ${digits}\n`)
  })

  it('gets a role of its own where another has its usual name (O16)', async ({ expect }) => {
    const base = (await cluster.namespace()).name
    const [first, second] = [
      await cluster.namespace({ name: `${base}-prod` }),
      await cluster.namespace({ name: `eu-${base}-prod` }),
    ]
    const spec = { config: config({ receivers: { k8s_events: {} } }) }
    await Promise.all([
      first.create(Collector, collector(spec, { name: 'otel-eu' })),
      second.create(Collector, collector(spec, { name: 'otel' })),
    ])
    await Promise.all([first.settled(Collector, 'otel-eu'), second.settled(Collector, 'otel')])
    await eventually(async () =>
      expect([
        await canList(first, 'otel-eu-collector', 'events', '-A'),
        await canList(second, 'otel-collector', 'events', '-A'),
      ]).toEqual([true, true]),
    )
    const names = (await cluster.client.list(ClusterRole)).items
      .map(({ metadata }) => metadata.name)
      .filter((name) => name.includes(base))
    expect(names).toEqual([`otel-eu-${base}-prod-cluster-role`, expect.stringMatching(/-cluster-role-\w{8}$/)])
  })
})

describe.concurrent('an allocator', () => {
  const scraping = (more) => ({
    mode: 'statefulset',
    targetAllocator: { enabled: true },
    config: config({ receivers: { prometheus: { config: { scrape_configs: [DISCOVERING] } } }, ...more }),
  })

  async function developerIn(ns, expect) {
    const user = `developer-${ns.name}`
    await ns.kubectl(['create', 'role', 'otel', '--verb=*', '--resource=opentelemetrycollectors,targetallocators'])
    await ns.kubectl(['create', 'rolebinding', 'otel', '--role=otel', `--user=${user}`])
    await eventually(async () =>
      expect((await ns.tryKubectl(['auth', 'can-i', 'create', 'otelcol', '--as', user])).code).toBe(0),
    )
    return user
  }

  it('gets what its settings need, and loses it with them', async ({ expect }) => {
    const ns = await cluster.namespace()
    await ns.create(TargetAllocator, { metadata: { name: 'pool' }, spec: { prometheusCR: { enabled: true } } })
    const rights = async () => [
      await canList(ns, 'pool-targetallocator', 'endpointslices', '-A'),
      await canList(ns, 'pool-targetallocator', 'secrets'),
      await canList(ns, 'pool-targetallocator', 'secrets', '-A'),
      await canList(ns, 'pool-targetallocator', 'pods'),
    ]
    await eventually(async () => expect(await rights()).toEqual([true, true, false, true]))
    await ns.patch(TargetAllocator, 'pool', { spec: { prometheusCR: null } })
    await eventually(async () => expect(await rights()).toEqual([false, false, false, true]))
  })

  it('gets nothing that its author lacks, embedded or not, until somebody approves it', async ({ expect }) => {
    const ns = await cluster.namespace()
    const user = await developerIn(ns, expect)
    const allocator = {
      apiVersion: TargetAllocator.apiVersion,
      kind: TargetAllocator.kind,
      metadata: { name: 'pool' },
      spec: { scrapeConfigs: [DISCOVERING] },
    }
    for (const [kind, resource] of [
      [Collector, collector(scraping())],
      [TargetAllocator, allocator],
    ]) {
      const { stderr } = await ns.kubectl(['apply', '-f', '-', '--as', user], resource)
      expect(stderr).toContain('needs permissions that you have to give it: pods (get, list, watch)')
      expect(conditionOf(await ns.settled(kind, resource.metadata.name), 'Warning').reason).toBe('PermissionsWithheld')
    }
    expect([await ns.names(Role), await canList(ns, 'edge-targetallocator', 'pods')]).toEqual([['otel'], false])

    await ns.kubectl(['annotate', 'otelcol/edge', 'approved=yes'])
    await eventually(async () => expect(await canList(ns, 'edge-targetallocator', 'pods', '-A')).toBe(true))
  })

  it('does not cost a collector the permissions that its author has', async ({ expect }) => {
    const ns = await cluster.namespace()
    const user = await developerIn(ns, expect)
    await ns.kubectl(['create', 'clusterrole', user, '--verb=get,list,watch', '--resource=events'])
    await ns.kubectl(['create', 'clusterrolebinding', user, `--clusterrole=${user}`, `--user=${user}`])
    const spec = scraping()
    spec.config.receivers.k8s_events = {}
    spec.config.service.pipelines.logs = { receivers: ['k8s_events'], exporters: ['debug'] }
    await eventually(() => ns.kubectl(['apply', '-f', '-', '--as', user], collector(spec)))
    const { metadata } = await ns.settled(Collector, 'edge')
    expect(metadata.finalizers).toHaveLength(1)
    await eventually(async () => expect(await canList(ns, WORKLOAD, 'events', '-A')).toBe(true))
    expect(await cluster.client.get(ClusterRoleBinding, { name: `edge-${ns.name}-targetallocator` })).toBeUndefined()
  })

  it("gets the scrape configs of its collector's fragments", async ({ expect }) => {
    const ns = await cluster.namespace()
    await ns.create(Collector, collector({ ...scraping(), configFrom: [{ name: 'jobs', optional: true }] }))
    await ns.settled(Collector, 'edge')
    const job = { job_name: 'shelves', static_configs: [{ targets: ['shelf:9100'] }] }
    await ns.create(ConfigMap, {
      metadata: { name: 'jobs' },
      data: { a: toYaml({ receivers: { prometheus: { config: { scrape_configs: [job] } } } }) },
    })
    await ns.until(ConfigMap, 'edge-targetallocator', {
      data: { 'targetallocator.yaml': expect.stringContaining('shelf:9100') },
    })
  })
})
