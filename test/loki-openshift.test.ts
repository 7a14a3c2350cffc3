// Not in the shared sandbox, where the arrival of Routes would make every other test's cluster OpenShift.
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import * as kinds from '../src/kube/kinds.ts'
import { Secret } from '../src/kube/kinds.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { ClusterDns } from '../src/operators/loki/api/openshift.ts'
import { connectCluster } from './support/cluster.ts'
import { startSandbox } from './support/sandbox.ts'
import { readyStack, untilActive } from './support/stacks.ts'

let sandbox, cluster

beforeAll(async () => {
  sandbox = await startSandbox(['--', '--operators=loki'])
  cluster = await connectCluster(sandbox.dir)
})
afterAll(() => sandbox?.stop())

describe('mode openshift-logging', () => {
  it('keeps its cookie secrets, gives two stacks of one name their own ClusterRoles, and takes them back', async () => {
    const [ns, other] = [await cluster.namespace(), await cluster.namespace()]
    for (const kind of [ClusterDns, kinds.Route]) await cluster.installKind(kind)
    await cluster.client.apply(
      ClusterDns,
      kinds.make(ClusterDns, { name: 'cluster' }, { spec: { baseDomain: 'example.test' } }),
    )
    const spec = { tenants: { mode: 'openshift-logging' } }
    const rolesOf = async ({ metadata }) =>
      (await cluster.client.list(kinds.ClusterRole, { labelSelector: `keelson.dev/owner-uid=${metadata.uid}` })).items
    const [first, second] = [await readyStack(ns, spec), await readyStack(other, spec)]
    expect(await rolesOf(first)).toMatchObject([{ metadata: { name: 'logs-gateway-authorizer' } }])
    expect(await rolesOf(second)).toHaveLength(1)
    await ns.until(kinds.Route, 'logs')
    await ns.untilGone(kinds.Ingress, 'logs')

    const { data } = await ns.get(Secret, 'logs-gateway')
    await ns.patch(LokiStack, 'logs', { spec: { template: { querier: { replicas: 2 } } } })
    await untilActive(ns, 'Ready', 'ReadyComponents')
    expect((await ns.get(Secret, 'logs-gateway')).data).toEqual(data)

    await ns.delete(LokiStack, 'logs')
    await ns.untilGone(LokiStack, 'logs')
    expect(await rolesOf(first)).toEqual([])
    expect(await rolesOf(second)).toHaveLength(1)
  })
})
