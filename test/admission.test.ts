import { beforeAll, beforeEach, describe, expect, it } from 'vitest'
import { ClusterRole, ClusterRoleBinding, Deployment } from '../src/kube/kinds.ts'
import { parseYaml } from '../src/kube/yaml.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { collector, config } from './support/collectors.ts'

const OldCollector = { ...Collector, apiVersion: 'opentelemetry.io/v1alpha1' }
let cluster, ns

beforeAll(async () => {
  cluster = await connectCluster()
})
beforeEach(async () => {
  ns = await cluster.namespace()
})

it('stores the defaults', async () => {
  const { spec } = await ns.create(
    Collector,
    collector({ replicas: 2, autoscaler: { maxReplicas: 4 }, ingress: { type: 'ingress' } }),
  )
  expect(spec).toMatchObject({
    mode: 'deployment',
    upgradeStrategy: 'automatic',
    managementState: 'managed',
    autoscaler: { minReplicas: 2, targetCPUUtilization: 90 },
    ingress: { ruleType: 'path' },
    config: { receivers: { otlp: { protocols: { grpc: { endpoint: '0.0.0.0:4317' } } } } },
  })
})

it('sees no change in a second apply of the same file', async () => {
  await ns.kubectl(['apply', '-f', '-'], collector())
  await ns.kubectl(['apply', '-f', '-'], collector())
  expect((await ns.get(Collector, 'edge')).metadata.generation).toBe(1)
})

it('refuses a misspelt field inside an embedded type, by name', async () => {
  await expect(ns.create(Collector, collector({ resources: { limit: { cpu: 1 } } }))).rejects.toThrow(
    'spec.resources.limit: unknown field. Did you mean "limits"?',
  )
})

it('refuses a change of mode', async () => {
  await ns.create(Collector, collector())
  await expect(ns.patch(Collector, 'edge', { spec: { mode: 'daemonset' } })).rejects.toThrow(
    'spec.mode: cannot change from deployment to daemonset',
  )
})

it('admits a field without effect with a warning, which the status and an Event repeat until it is mended', async () => {
  const message = 'is ignored, since the operator sets --config'
  const { stderr } = await ns.kubectl(['apply', '-f', '-'], collector({ args: { config: 'other.yaml' } }))
  expect(stderr).toContain(`Warning: spec.args.config: ${message}`)
  expect(conditionOf(await ns.settled(Collector, 'edge'), 'Warning').message).toContain(message)
  await eventually(async () =>
    expect(await ns.events('NeedsAttention')).toMatchObject([{ message: expect.stringContaining(message), count: 1 }]),
  )
  await ns.kubectl(['apply', '-f', '-'], collector())
  expect(conditionOf(await ns.settled(Collector, 'edge'), 'Warning')).toBeUndefined()
})

it('admits with a warning what only the render refuses', async () => {
  const spec = { config: config({ receivers: { prometheus: {} } }) }
  const labels = { 'opentelemetry.io/target-allocator': 'pool' }
  expect((await ns.kubectl(['apply', '-f', '-'], collector(spec, { labels }))).stderr).toMatch(
    /Warning: .*there is no TargetAllocator pool/,
  )
  expect(conditionOf(await ns.settled(Collector, 'edge', 'False'))).toMatchObject({ reason: 'ReconcileError' })
})

describe('v1alpha1', () => {
  const old = (spec) => ({ ...collector(spec), apiVersion: OldCollector.apiVersion })

  it('is converted, defaulted and reconciled', async () => {
    const { stderr } = await ns.kubectl(
      ['apply', '-f', '-'],
      old({ maxReplicas: 3, minReplicas: 2, config: JSON.stringify(config()) }),
    )
    expect(stderr).toContain('deprecated')
    await ns.until(Deployment, 'edge-collector', { spec: { replicas: 2 } })
    expect(parseYaml((await ns.get(OldCollector, 'edge')).spec.config)).toEqual(
      (await ns.get(Collector, 'edge')).spec.config,
    )
  })

  it('loses nothing of v1beta1 in a write', async () => {
    const spec = {
      mode: 'statefulset',
      serviceName: 'peers',
      hostPID: true,
      configVersions: 7,
      observability: { metrics: { extraLabels: { a: 'b' } } },
    }
    const created = await ns.create(Collector, collector(spec))
    await ns.edit({ apiVersion: 'v1alpha1.opentelemetry.io/v1alpha1', plural: Collector.plural }, 'edge', {
      spec: { replicas: 2 },
    })
    const updated = await ns.get(Collector, 'edge')
    expect(updated.spec).toEqual({ ...created.spec, replicas: 2 })
    expect(updated.metadata.annotations).toBeUndefined()
  })

  it('refuses a config that is not YAML', async () => {
    await expect(ns.create(OldCollector, old({ config: 'receivers: [otlp' }))).rejects.toThrow(
      'spec.config: is not valid YAML',
    )
  })
})

it('admits a collector with a list of 6,000 items (R4)', async () => {
  const names = Array.from({ length: 6000 }, (_, index) => `metric_${index}`)
  const processors = { filter: { metrics: { include: { match_type: 'strict', metric_names: names } } } }
  const { spec } = await ns.create(Collector, collector({ config: config({ processors }) }))
  expect([spec.replicas, spec.config.processors]).toEqual([1, processors])
})

describe('inferred RBAC', () => {
  const watching = (name) => ({ config: config({ receivers: { k8sobjects: { objects: [{ name, mode: 'watch' }] } } }) })
  const roleName = () => `edge-${ns.name}-cluster-role`
  let asDeveloper

  async function allow(subject, resource) {
    const name = `${ns.name}-${resource}`
    await ns.create(ClusterRole, {
      metadata: { name },
      rules: [{ apiGroups: [''], resources: [resource], verbs: ['list', 'watch'] }],
    })
    await ns.create(ClusterRoleBinding, {
      metadata: { name },
      roleRef: { kind: 'ClusterRole', name },
      subjects: [subject],
    })
  }

  beforeEach(async () => {
    const user = `developer-${ns.name}`
    await ns.kubectl(['create', 'role', 'collectors', '--verb=*', '--resource=opentelemetrycollectors'])
    await ns.kubectl(['create', 'rolebinding', 'collectors', '--role=collectors', `--user=${user}`])
    asDeveloper = (resource, ...flags) => ns.tryKubectl(['apply', '-f', '-', '--as', user, ...flags], resource)
    await eventually(async () =>
      expect((await ns.tryKubectl(['auth', 'can-i', 'create', 'otelcol', '--as', user])).code).toBe(0),
    )
  })

  it('refuses permissions that the author lacks, with an autoscaler too', async () => {
    const { code, stderr } = await asDeveloper(collector({ ...watching('pods'), autoscaler: { maxReplicas: 2 } }))
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining('permissions that the author lacks: pods (list, watch)'),
    ])
  })

  it('grants permissions that the author has', async () => {
    await allow({ kind: 'User', name: `developer-${ns.name}` }, 'pods')
    await eventually(async () => expect((await asDeveloper(collector(watching('pods')))).code).toBe(0))
    await ns.until(ClusterRole, roleName(), { rules: [{ resources: ['pods'] }] })
  })

  it('admits what only the ServiceAccount has, and makes no grant that would outlast it (R15)', async () => {
    await allow({ kind: 'ServiceAccount', name: 'edge-collector', namespace: ns.name }, 'secrets')
    await eventually(async () => expect((await asDeveloper(collector(watching('secrets')))).code).toBe(0))
    await ns.settled(Collector, 'edge')
    expect(await ns.get(ClusterRole, roleName())).toBeUndefined()

    await ns.delete(ClusterRoleBinding, `${ns.name}-secrets`)
    const canList = ['auth', 'can-i', 'list', 'secrets', '--as', `system:serviceaccount:${ns.name}:edge-collector`]
    await eventually(async () => expect((await ns.tryKubectl(canList)).code).toBe(1))
    await ns.delete(Deployment, 'edge-collector')
    expect(conditionOf(await ns.settled(Collector, 'edge', 'False'), 'Stalled').reason).toBe('PrivilegeEscalation')
    expect(await ns.get(ClusterRole, roleName())).toBeUndefined()
  })

  it('does not honour an approval that is copied from an earlier collector', async () => {
    await ns.kubectl(['apply', '-f', '-'], collector(watching('pods')))
    const { annotations } = (await ns.settled(Collector, 'edge')).metadata
    await ns.delete(Collector, 'edge')
    await ns.untilGone(Collector, 'edge')
    const copied = { 'keelson.dev/approved-grant': annotations['keelson.dev/approved-grant'] }
    await eventually(async () => {
      const { stderr } = await asDeveloper(collector(watching('pods'), { annotations: copied }), '--dry-run=server')
      expect(stderr).toContain('permissions that the author lacks: pods (list, watch)')
    })
  })

  it('asks a bounded number of questions about 1,500 objects (R5)', async () => {
    const objects = Array.from({ length: 1500 }, (_, index) => ({ name: `things${index}`, mode: 'watch' }))
    const reviews = () =>
      cluster.audit().filter(({ objectRef }) => objectRef?.resource === 'subjectaccessreviews').length
    const before = reviews()
    const { stderr } = await asDeveloper(collector({ config: config({ receivers: { k8sobjects: { objects } } }) }))
    expect(stderr).toContain('permissions that the author lacks: things0 (list, watch)')
    // Other tests' reviews are counted too.
    expect(reviews() - before).toBeLessThan(1000)
  })

  it("lets an author edit an admin's collector, but not widen it or hand its RBAC rules to another ServiceAccount", async () => {
    await ns.kubectl(['apply', '-f', '-'], collector(watching('pods')))
    await ns.settled(Collector, 'edge')
    await eventually(async () =>
      expect((await asDeveloper(collector({ ...watching('pods'), replicas: 2 }))).code).toBe(0),
    )
    expect((await asDeveloper(collector(watching('nodes')))).stderr).toContain('nodes (list, watch)')
    expect((await asDeveloper(collector({ ...watching('pods'), serviceAccount: 'default' }))).stderr).toContain(
      'pods (list, watch)',
    )
  })

  it('approves a collector that has only a generateName', async () => {
    const { metadata } = await ns.create(
      Collector,
      collector(watching('pods'), { name: undefined, generateName: 'edge-' }),
    )
    expect((await ns.settled(Collector, metadata.name)).metadata.name).toMatch(/^edge-.{5}$/)
  })

  it('reports permissions that the operator itself does not hold, and starts no pod without them', async () => {
    await ns.create(Collector, collector(watching('limitranges')))
    await ns.notReady(Collector, 'edge', 'attempting to grant RBAC permissions not currently held')
    expect(await ns.names(Deployment)).toEqual([])
    await ns.delete(Collector, 'edge')
  })
})
