import { beforeAll, beforeEach, describe, expect, it } from 'vitest'
import * as kinds from '../src/kube/kinds.ts'
import { ConfigMap, Deployment, Pod, Secret, StatefulSet } from '../src/kube/kinds.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { RulerConfig } from '../src/operators/loki/api/ruler-config.ts'
import { AlertingRule } from '../src/operators/loki/api/rules.ts'
import { STACK_LABELS } from '../src/operators/loki/stack/components.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import {
  alert,
  bucket,
  createNeighbour,
  readyStack,
  rolledSince,
  STATIC_TENANTS,
  stack,
  templates,
  untilActive,
  untilListed,
  V13,
} from './support/stacks.ts'

const STORE_USERS = ['logs-compactor', 'logs-index-gateway', 'logs-ingester', 'logs-querier']

let cluster, ns

beforeAll(async () => {
  cluster = await connectCluster()
})
beforeEach(async () => {
  ns = await cluster.namespace()
})

const change = (spec) => ns.patch(LokiStack, 'logs', { spec })
const setState = (pod, state) =>
  ns.patch(Pod, pod, { metadata: { annotations: { 'sandbox.keelson.dev/state': state } } })
const untilReady = () => untilActive(ns, 'Ready', 'ReadyComponents')

describe('the status', () => {
  it('walks from Degraded through Pending and Failed to Ready, and kubectl wait follows', async () => {
    const waitsFor = async (condition) =>
      (await ns.tryKubectl(['wait', 'lokistack/logs', `--for=condition=${condition}`, '--timeout=0'])).code === 0
    await ns.create(LokiStack, stack())
    await untilActive(ns, 'Degraded', 'MissingObjectStorageSecret', /spec\.storage\.secret\.name.*bucket/)
    expect([await waitsFor('Ready'), await waitsFor('Degraded')]).toEqual([false, true])
    expect(await templates(ns)).toEqual({})

    await ns.create(Secret, bucket())
    await ns.kubectl(['wait', 'lokistack/logs', '--for=condition=Ready', '--timeout=60s'])
    const status = await untilListed(ns)
    expect(status.components.ingester).toEqual({ Ready: ['logs-ingester-0'] })
    expect(status.storage).toEqual({ credentialMode: 'static', schemas: [V13] })
    expect(status.conditions).toContainEqual(
      expect.objectContaining({ type: 'Warning', reason: 'InsufficientIngesterReplicas' }),
    )

    await setState('logs-ingester-0', 'Running')
    await untilActive(ns, 'Pending', 'PendingComponents', /logs-ingester has 0 of 1 pods ready/)
    await setState('logs-ingester-0', 'CrashLoopBackOff')
    await untilActive(ns, 'Failed', 'FailedComponents', /pod logs-ingester-0: .*CrashLoopBackOff/)
    expect([await waitsFor('Ready'), await waitsFor('Degraded')]).toEqual([false, false])
    await setState('logs-ingester-0', null)
    await untilReady()

    // Kubernetes replaces a failed pod at once, so the quota keeps the component short.
    await ns.kubectl(['create', 'quota', 'no-pods', '--hard=pods=0'])
    await ns.kubectl(['wait', 'quota/no-pods', '--for=jsonpath={.status.hard.pods}=0'])
    const [querier] = status.components.querier.Ready
    await setState(querier, 'Failed')
    await untilActive(ns, 'Failed', 'FailedComponents', querier)
    expect(await waitsFor('Ready')).toBe(false)

    await ns.kubectl(['delete', 'quota', 'no-pods'])
    expect((await untilListed(ns)).components.querier.Failed).toEqual([querier])
    expect(await waitsFor('Ready')).toBe(true)
  })

  it('is not Ready while there are no pods at all', async () => {
    await ns.kubectl(['create', 'quota', 'no-pods', '--hard=pods=0'])
    await ns.kubectl(['wait', 'quota/no-pods', '--for=jsonpath={.status.hard.pods}=0'])
    await ns.create(Secret, bucket())
    await ns.create(LokiStack, stack())
    await untilActive(ns, 'Failed', 'FailedComponents', /logs-distributor has 0 of 1 pods ready.*exceeded quota/)
  })

  it('names a pod that cannot be scheduled', async () => {
    await ns.create(Secret, bucket())
    await ns.create(LokiStack, stack({ template: { querier: { nodeSelector: { disk: 'none' } } } }))
    await untilActive(ns, 'Pending', 'PendingComponents', /: pod logs-querier-\S+: cannot be scheduled/)
  })

  it('names a claim that is not bound', async () => {
    await ns.create(Secret, bucket())
    await ns.create(kinds.PersistentVolumeClaim, {
      metadata: { name: 'storage-logs-compactor-0', labels: STACK_LABELS },
      spec: {
        accessModes: ['ReadWriteOnce'],
        storageClassName: 'gone',
        volumeName: 'gone',
        resources: { requests: { storage: '1Gi' } },
      },
    })
    await ns.create(LokiStack, stack())
    await untilActive(
      ns,
      'Pending',
      'PendingComponents',
      /pod logs-compactor-0: its PersistentVolumeClaim storage-logs-compactor-0 .* is not bound/,
    )
  })

  it('says Suspended, and the children are left alone, while the stack is Unmanaged', async () => {
    const { status } = await readyStack(ns)
    await change({ managementState: 'Unmanaged' })
    // Events of one kind arrive in order, so a second stack shows when the operator has seen each step.
    await createNeighbour(ns, 'other')
    await ns.settled(LokiStack, 'other')
    for (const name of ['logs-querier', 'other-querier']) await ns.delete(Deployment, name)
    await ns.until(Deployment, 'other-querier')
    expect(await ns.get(Deployment, 'logs-querier')).toBeUndefined()
    const unmanaged = await untilActive(ns, 'Suspended', 'Unmanaged')
    expect([conditionOf(unmanaged), unmanaged.status.storage]).toEqual([undefined, status.storage])
    await change({ managementState: 'Managed' })
    await ns.until(Deployment, 'logs-querier')
  })
})

describe('the storage Secret', () => {
  it('rolls only the pods that reach the store when its key changes', async () => {
    await readyStack(ns)
    const before = await templates(ns)
    await ns.patch(Secret, 'bucket', { stringData: { access_key_secret: 'rotated' } })
    await eventually(async () => expect(await rolledSince(ns, before)).toEqual(STORE_USERS))
  })

  it('degrades the stack while it is bad, and leaves the workloads and the stored status alone', async () => {
    await readyStack(ns)
    const status = await untilListed(ns)
    const before = await templates(ns)
    await ns.patch(Secret, 'bucket', { stringData: { endpoint: 'store.example.test:9000' } })
    const degraded = await untilActive(ns, 'Degraded', 'InvalidObjectStorageSecret', 'endpoint')
    expect(degraded.status).toMatchObject({ storage: status.storage, components: status.components })
    await ns.patch(Secret, 'bucket', bucket())
    await untilReady()
    expect(await rolledSince(ns, before)).toEqual([])
  })
})

describe('the schema history', () => {
  it('is guarded at admission, where a future entry passes', async () => {
    await readyStack(ns)
    await expect(change({ storage: { schemas: [{ ...V13, version: 'v12' }] } })).rejects.toThrow(
      'must keep v13 from 2024-05-01',
    )
    const schemas = [V13, { version: 'v12', effectiveDate: '2099-01-01' }]
    await change({ storage: { schemas } })
    await ns.until(LokiStack, 'logs', { status: { storage: { schemas } } })
  })

  it('is stored before any workload is written', async () => {
    await readyStack(ns)
    const written = cluster.audit().filter(({ verb, objectRef }) => verb === 'patch' && objectRef.namespace === ns.name)
    expect(written[0].objectRef).toMatchObject({ resource: 'lokistacks', subresource: 'status' })
  })

  it('is recovered from the live config after a restore', async () => {
    await readyStack(ns)
    const before = await templates(ns)
    await ns.kubectl(['delete', 'lokistack', 'logs', '--cascade=orphan'])
    const { storage } = stack().spec
    await ns.create(LokiStack, stack({ storage: { ...storage, schemas: [{ ...V13, effectiveDate: '2025-01-01' }] } }))
    await untilActive(ns, 'Degraded', 'InvalidObjectStorageSchema', 'must keep v13 from 2024-05-01')
    await change({ storage })
    expect((await untilReady()).status.storage.schemas).toEqual([V13])
    expect(await rolledSince(ns, before)).toEqual([])
  })
})

describe('zones', () => {
  it("annotates each pod with its node's zone", async () => {
    await ns.create(Secret, bucket())
    await ns.create(
      LokiStack,
      stack({ replication: { factor: 1, zones: [{ topologyKey: 'topology.kubernetes.io/zone' }] } }),
    )
    await untilReady()
    await eventually(async () => {
      const pods = await ns.list(Pod, { labelSelector: 'loki.grafana.com/zone-aware' })
      expect(pods).toHaveLength(5)
      for (const { metadata, spec } of pods)
        expect(metadata.annotations['loki.grafana.com/availability-zone']).toBe(spec.nodeName.replace('node', 'zone'))
    })
  })
})

describe('children', () => {
  it('keep their claim templates and a group set by hand through a change of class', async () => {
    await readyStack(ns)
    const { spec } = await ns.get(StatefulSet, 'logs-ingester')
    await ns.edit(StatefulSet, 'logs-ingester', { spec: { template: { spec: { securityContext: { fsGroup: 7 } } } } })
    await change({ template: { ingester: { replicas: 3 } }, storageClassName: 'fast' })
    await ns.until(StatefulSet, 'logs-ingester', {
      spec: {
        replicas: 3,
        volumeClaimTemplates: spec.volumeClaimTemplates,
        template: { spec: { securityContext: { fsGroup: 7 } } },
      },
    })
    expect(JSON.stringify((await untilReady()).status.conditions)).toContain('keep the class')
  })

  it('include a gateway while there are tenants, and a change of roles rolls it alone', async () => {
    await readyStack(ns)
    await change({ tenants: STATIC_TENANTS })
    await untilActive(ns, 'Degraded', 'MissingGatewayTenantSecret', 'oidc')
    await ns.create(Secret, { metadata: { name: 'oidc' }, stringData: { clientID: 'loki' } })
    expect((await untilListed(ns)).components.gateway.Ready).toHaveLength(2)

    const before = await templates(ns)
    await change({
      tenants: { authorization: { roles: [{ ...STATIC_TENANTS.authorization.roles[0], permissions: ['write'] }] } },
    })
    await untilReady()
    expect(await rolledSince(ns, before)).toEqual(['logs-gateway'])
    await change({ tenants: null })
    await ns.untilGone(Deployment, 'logs-gateway')
    await ns.untilGone(Secret, 'logs-gateway')
  })
})

describe('a new stack', () => {
  const POLICY = ['logs-loki-allow-namespace']

  it("runs closed in a restricted namespace, and restarts nothing for a tenant's limits or a restore", async () => {
    ns = await cluster.namespace({ labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } })
    await ns.create(Secret, { metadata: { name: 'oidc' }, stringData: { clientID: 'loki' } })
    const spread = { topologyKey: 'kubernetes.io/hostname', maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway' }
    const { spec } = await readyStack(ns, {
      image: 'mirror.example.test/loki:3.7.3',
      imagePullSecrets: [{ name: 'mirror' }],
      tenants: { ...STATIC_TENANTS, ingress: { host: 'logs.example.test', ingressClassName: 'inner', tls: {} } },
      limits: { global: { otlp: { streamLabels: { resourceAttributes: [{ name: 'service.name' }] } } } },
      template: { podLabels: { team: 'logs' }, topologySpreadConstraints: [spread], patternIngester: {} },
    })
    const before = await templates(ns)
    expect(await ns.names(kinds.NetworkPolicy)).toEqual(POLICY)

    await change({ limits: { tenants: { pears: { queries: { maxQuerySeries: 77 } } } } })
    await untilReady()
    expect((await ns.get(ConfigMap, 'logs-config')).data['runtime-config.yaml']).toBe(
      'overrides:\n  pears:\n    max_query_series: 77\n',
    )

    await ns.kubectl(['delete', 'lokistack', 'logs', '--cascade=orphan'])
    await ns.create(LokiStack, stack(spec))
    await untilReady()
    expect([await ns.names(kinds.NetworkPolicy), await rolledSince(ns, before)]).toEqual([POLICY, []])
  })

  it('is refused if its tenants would authenticate nobody (L17)', async () => {
    await ns.create(Secret, bucket())
    await expect(ns.create(LokiStack, stack({ tenants: { mode: 'passthrough' } }))).rejects.toThrow('spec.mutualTLS')
  })
})

it("leaves replicas to a component's autoscaler, and takes them back when that is removed", async () => {
  const querier = { resources: { requests: { cpu: '10m' } }, autoscaler: { maxReplicas: 4 } }
  await readyStack(ns, { template: { querier } })
  await ns.until(kinds.HorizontalPodAutoscaler, 'logs-querier', { spec: { minReplicas: 1, maxReplicas: 4 } })
  const scale = ['--subresource=scale', '--field-manager=kube-controller-manager', '--type=merge']
  await ns.kubectl(['patch', 'deployment/logs-querier', ...scale, '--patch={"spec":{"replicas":3}}'])
  await change({ template: { querier: { autoscaler: { maxReplicas: 5 } } } })
  await untilReady()
  expect((await ns.get(Deployment, 'logs-querier')).spec.replicas).toBe(3)

  await change({ template: { querier: { autoscaler: null } } })
  await ns.untilGone(kinds.HorizontalPodAutoscaler, 'logs-querier')
  await ns.until(Deployment, 'logs-querier', { spec: { replicas: 1 } })
})

describe('rules', () => {
  const ruleFiles = async () => Object.values((await ns.get(ConfigMap, 'logs-rules-0')).data ?? {})
  const untilReason = (scope, kind, name, reason) =>
    eventually(async () => {
      const resource = await scope.get(kind, name)
      expect(conditionOf(resource)).toMatchObject({ reason, observedGeneration: resource.metadata.generation })
      return conditionOf(resource).message
    })

  it('say whether a stack has picked them up, and why not', async () => {
    await ns.create(AlertingRule, alert('jams'))
    await untilReason(ns, AlertingRule, 'jams', 'NotSelected')
    await readyStack(ns, { rules: { enabled: true, selector: {} } })
    expect(await untilReason(ns, AlertingRule, 'jams', 'PickedUp')).toContain(`${ns.name}/logs`)

    await ns.delete(Secret, 'bucket')
    await untilActive(ns, 'Degraded', 'MissingObjectStorageSecret')
    await ns.patch(AlertingRule, 'jams', { spec: alert('jams', 'sum(rate({app="mill"} [1m]))').spec })
    expect(await untilReason(ns, AlertingRule, 'jams', 'NotPickedUp')).toContain('is degraded')
    await ns.create(Secret, bucket())
    await untilReason(ns, AlertingRule, 'jams', 'PickedUp')
    expect(await ruleFiles()).toEqual([expect.stringContaining('mill')])

    await change({ rules: { enabled: false } })
    await untilReason(ns, AlertingRule, 'jams', 'NotSelected')
    await ns.untilGone(StatefulSet, 'logs-ruler')
    await ns.untilGone(kinds.Service, 'logs-ruler-http')
    await ns.untilGone(ConfigMap, 'logs-rules-0')
  })

  it('follow the labels of other namespaces', async () => {
    const team = await cluster.namespace()
    await team.create(AlertingRule, alert('jams'))
    await readyStack(ns, {
      rules: { enabled: true, selector: {}, namespaceSelector: { matchLabels: { logs: ns.name } } },
    })
    expect(await ruleFiles()).toEqual([])
    await ns.kubectl(['label', 'namespace', team.name, `logs=${ns.name}`])
    await untilReason(team, AlertingRule, 'jams', 'PickedUp')
    await team.delete(AlertingRule, 'jams')
    await eventually(async () => expect(await ruleFiles()).toEqual([]))
  })

  it('come and go with no restart, for the namespaces that their tenant is tied to', async () => {
    const { tenantID } = alert('jams').spec
    const tenants = (...namespaces) => [{ tenantID, namespaces }]
    await readyStack(ns, { rules: { enabled: true, selector: {}, tenants: tenants() } })
    const generation = async () => (await ns.get(StatefulSet, 'logs-ruler')).metadata.generation
    const before = await generation()
    await ns.create(AlertingRule, alert('jams'))
    expect(await untilReason(ns, AlertingRule, 'jams', 'TenantNotAllowed')).toContain(`query the tenant ${tenantID}`)
    expect(await ruleFiles()).toEqual([])

    await change({ rules: { tenants: tenants(ns.name) } })
    await untilReason(ns, AlertingRule, 'jams', 'PickedUp')
    expect(await ruleFiles()).toEqual([expect.stringContaining('/jams/')])
    await ns.delete(AlertingRule, 'jams')
    await eventually(async () => expect(await ruleFiles()).toEqual([]))
    expect(await generation()).toBe(before)
  })

  it('stay ready when a degraded stack elsewhere selects them too, and name it (L12)', async () => {
    const elsewhere = await cluster.namespace()
    const rules = { enabled: true, selector: { matchLabels: { of: ns.name } }, namespaceSelector: {} }
    await elsewhere.create(LokiStack, stack({ rules }))
    await readyStack(ns, { rules })
    await ns.create(AlertingRule, { ...alert('jams'), metadata: { name: 'jams', labels: { of: ns.name } } })
    expect(await untilReason(ns, AlertingRule, 'jams', 'PickedUp')).toBe(
      `Picked up by LokiStack ${ns.name}/logs, but not by ${elsewhere.name}/logs`,
    )
    await eventually(async () =>
      expect(conditionOf(await ns.get(AlertingRule, 'jams'), 'Warning')).toMatchObject({ reason: 'NotPickedUp' }),
    )
    await elsewhere.delete(LokiStack, 'logs')
  })

  it('are refused when the query returns lines and no number', async () => {
    await expect(ns.create(AlertingRule, alert('jams', '{app="press"}'))).rejects.toThrow(
      'spec.groups[0].rules[0].expr',
    )
  })

  it("get their ruler's settings from the RulerConfig of the stack's name", async () => {
    await readyStack(ns, { rules: { enabled: true, selector: {} } })
    const client = {
      name: 'mimir',
      url: 'http://mimir.example.test/push',
      authorization: 'bearer',
      authorizationSecretName: 'token',
    }
    await ns.create(RulerConfig, { metadata: { name: 'logs' }, spec: { remoteWrite: { enabled: true, client } } })
    await untilActive(ns, 'Degraded', 'MissingRulerSecret', 'token')
    await untilReason(ns, RulerConfig, 'logs', 'NotPickedUp')
    await ns.create(Secret, { metadata: { name: 'token' }, stringData: { bearer_token: 'hush' } })
    await untilReady()
    await untilReason(ns, RulerConfig, 'logs', 'PickedUp')
    const config = (await ns.get(ConfigMap, 'logs-config')).data['config.yaml']
    expect(config).toContain(client.url)
    expect(config).not.toContain('hush')
  })
})
