import { gzipSync } from 'node:zlib'
import { beforeAll, beforeEach, describe, expect, it } from 'vitest'
import { collectionPath } from '../src/kube/client.ts'
import { learnShapes } from '../src/kube/cluster-shapes.ts'
import { Deployment, Pod, Secret, StatefulSet } from '../src/kube/kinds.ts'
import { checkShape } from '../src/kube/shapes.ts'
import { GrafanaDashboard } from '../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../src/operators/grafana/api/datasource.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { TelemetryStack } from '../src/operators/stack/api/telemetry-stack.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { externalGrafana, register, selecting } from './support/grafana.ts'
import { policyWebhook } from './support/policy.ts'
import { bucket, readyStack } from './support/stacks.ts'

const QUEUE = {
  metadata: { name: 'queue' },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
}

let cluster, ns

beforeAll(async () => {
  cluster = await connectCluster()
})
beforeEach(async () => {
  ns = await cluster.namespace()
})

const shop = (spec) => ({
  metadata: { name: 'shop' },
  spec: {
    size: '1x.demo',
    storageClassName: 'plain',
    storage: { secret: { name: 'bucket', type: 's3' } },
    grafana: { enabled: false },
    ...spec,
  },
})
const podUids = async (labelSelector) => (await ns.list(Pod, { labelSelector })).map(({ metadata }) => metadata.uid)

const policy = (...given) => policyWebhook(cluster, ns, ...given)

const dryRun = (kind, object) =>
  cluster.client.create(
    kind,
    { apiVersion: kind.apiVersion, kind: kind.kind, ...object, metadata: { ...object.metadata, namespace: ns.name } },
    { dryRun: true },
  )

describe('a neighbour', () => {
  it('whose resource is nested 9,000 deep stalls that resource alone, and can delete it (R1)', async () => {
    const pid = cluster.operatorPid()
    const { apiVersion, kind } = GrafanaDatasource
    const spec = { ...selecting(), datasource: { name: 'Deep', jsonData: 'DEEP' } }
    const manifest = JSON.stringify({ apiVersion, kind, metadata: { name: 'deep' }, spec })
    // As text, since JSON.stringify cannot go that deep.
    const deep = manifest.replace('"DEEP"', `${'{"a":'.repeat(9000)}1${'}'.repeat(9000)}`)
    await ns.kubectl(['create', '--raw', collectionPath(GrafanaDatasource, ns.name), '-f', '-'], deep)
    expect(conditionOf(await ns.settled(GrafanaDatasource, 'deep', 'False'), 'Stalled')).toMatchObject({
      reason: 'InvalidSpec',
      message: 'spec.datasource.jsonData.a.a: is nested past the limit of 200 levels',
    })
    await ns.delete(GrafanaDatasource, 'deep')
    await ns.untilGone(GrafanaDatasource, 'deep')
    expect(cluster.operatorPid()).toBe(pid)
  })

  it('has its large dashboards sent four at a time, and a small one does not wait for them (R2)', async () => {
    const grafana = await externalGrafana()
    await register(ns, grafana)
    let release
    const released = new Promise((resolve) => {
      release = resolve
    })
    const waiting = new Set()
    grafana.intercept = async ({ url }) => {
      if (!url.includes('/uid/large-')) return
      waiting.add(url)
      await released
    }
    // With two instances, the four cannot be one instance's own limit of requests.
    const other = Object.assign(await externalGrafana(), { intercept: grafana.intercept })
    await register(ns, other, { name: 'other', labels: { site: 'south' } })
    const add = (uid, site, size) => {
      const gzipJson = gzipSync(JSON.stringify({ uid, title: uid, notes: 'x'.repeat(size) })).toString('base64')
      return ns.create(GrafanaDashboard, { metadata: { name: uid }, spec: { ...selecting({ site }), gzipJson } })
    }
    const large = Array.from({ length: 6 }, (_, index) => `large-${index}`)
    for (const [index, uid] of large.entries()) await add(uid, index % 2 ? 'north' : 'south', 2 ** 20)
    await eventually(() => expect(waiting.size).toBe(4))
    await add('small', 'north', 1)
    await ns.settled(GrafanaDashboard, 'small')
    expect(waiting.size).toBe(4)
    release()
    for (const uid of large) await ns.settled(GrafanaDashboard, uid)
    expect((await other.dashboard('large-0')).dashboard.notes).toHaveLength(2 ** 20)
  })
})

describe('a policy webhook', () => {
  it("may change a stack's spec after Keelson's own webhook has seen it (R8)", async () => {
    const rule = { apiGroups: ['keelson.dev'], resources: ['telemetrystacks'], operations: ['CREATE', 'UPDATE'] }
    await policy(
      rule,
      () => [{ op: 'add', path: '/spec/storageClassName', value: 'encrypted' }],
      async () => expect((await dryRun(TelemetryStack, shop())).spec.storageClassName).toBe('encrypted'),
    )
    await ns.create(Secret, bucket())
    await ns.create(TelemetryStack, shop())
    await ns.settled(TelemetryStack, 'shop')
    await ns.until(LokiStack, 'shop-loki', { spec: { storageClassName: 'encrypted' } })
  })

  it('that labels volume claim templates does not get a StatefulSet replaced at its next change (R9)', async () => {
    const labelled = ({ spec }) =>
      spec.volumeClaimTemplates.map((_, index) => ({
        op: 'add',
        path: `/spec/volumeClaimTemplates/${index}/metadata/labels/backup`,
        value: 'daily',
      }))
    const labels = { a: 'b' }
    const template = { metadata: { labels }, spec: { containers: [{ name: 'a', image: 'a' }] } }
    const volumeClaimTemplates = [{ ...QUEUE, metadata: { name: 'a', labels } }]
    const probe = {
      metadata: { name: 'a' },
      spec: { selector: { matchLabels: labels }, template, volumeClaimTemplates },
    }
    await policy({ apiGroups: ['apps'], resources: ['statefulsets'], operations: ['CREATE'] }, labelled, async () =>
      expect(JSON.stringify((await dryRun(StatefulSet, probe)).spec)).toContain('daily'),
    )
    await readyStack(ns)
    const [{ metadata }, pods] = [await ns.get(StatefulSet, 'logs-ingester'), await podUids()]
    await ns.patch(LokiStack, 'logs', { spec: { template: { ingester: { replicas: 2 } } } })
    await ns.settled(LokiStack, 'logs')
    expect(await ns.get(StatefulSet, 'logs-ingester')).toMatchObject({
      metadata: { uid: metadata.uid },
      spec: { replicas: 2, volumeClaimTemplates: Array(2).fill({ metadata: { labels: { backup: 'daily' } } }) },
    })
    expect(await podUids()).toEqual(expect.arrayContaining(pods))
  })
})

it('leaves the replicas to an autoscaler, whatever its distribution calls it (R10)', async () => {
  await ns.create(Collector, collector())
  await ns.settled(Collector, 'edge')
  await ns.patch(Deployment, 'edge-collector', { spec: { replicas: 3 } }, { subresource: 'scale', fieldManager: 'k3s' })
  await ns.patch(Collector, 'edge', { spec: { image: 'otelcol:2' } })
  await ns.settled(Collector, 'edge')
  expect((await ns.get(Deployment, 'edge-collector')).spec.replicas).toBe(3)
})

it('takes a removed field out of a child that was restored without managedFields (R6)', async () => {
  const source = ns
  await ns.create(Secret, bucket())
  await ns.create(TelemetryStack, shop({ retentionDays: 7 }))
  const backup = [await ns.settled(TelemetryStack, 'shop'), await ns.get(LokiStack, 'shop-loki')]
  expect(JSON.stringify(backup[1].spec)).toContain('"days":7')

  ns = await cluster.namespace()
  await ns.create(Secret, bucket())
  const restore = (kind, { apiVersion, metadata: { name, labels, annotations }, spec }) => {
    const object = { apiVersion, kind: kind.kind, metadata: { name, namespace: ns.name, labels, annotations }, spec }
    return cluster.client.create(kind, JSON.parse(JSON.stringify(object).replaceAll(source.name, ns.name)), {
      fieldManager: 'velero',
    })
  }
  await restore(LokiStack, backup[1])
  await restore(TelemetryStack, backup[0])
  await ns.settled(TelemetryStack, 'shop')
  await ns.patch(TelemetryStack, 'shop', { spec: { retentionDays: null } })
  await ns.settled(TelemetryStack, 'shop')
  expect(JSON.stringify((await ns.get(LokiStack, 'shop-loki')).spec)).not.toContain('"days":7')
})

it('takes a pod field that a newer cluster has, and goes on refusing one that it has not (R14)', async () => {
  const mistakes = (spec) => [...checkShape('PodSpec', spec)].map(({ path }) => path.join('.'))
  const spec = { laterGroup: { name: 'a', size: 'big' }, laterGrup: {} }
  const schemas = 'io.k8s.api.core.v1'
  const newer = {
    async json(request) {
      const answer = await cluster.client.transport.json(request)
      if (request.path === '/version') return { ...answer, minor: '40+' }
      const pod = answer.components.schemas[`${schemas}.PodSpec`]
      if (pod) pod.properties.laterGroup = { allOf: [{ $ref: `#/components/schemas/${schemas}.LaterGroup` }] }
      answer.components.schemas[`${schemas}.LaterGroup`] = {
        properties: { name: { type: 'string' }, size: { type: 'integer' } },
      }
      return answer
    },
  }
  await learnShapes(cluster.client)
  expect(mistakes(spec)).toEqual(['laterGroup', 'laterGrup'])
  await learnShapes({ transport: newer })
  expect(mistakes(spec)).toEqual(['laterGroup.size', 'laterGrup'])
})
