import { beforeAll, expect, it } from 'vitest'
import { ConfigMap, Secret, ServiceAccount } from '../src/kube/kinds.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { MOVE_ANNOTATION } from '../src/operators/loki/api/move.ts'
import { TelemetryStack } from '../src/operators/stack/api/telemetry-stack.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { keelson } from './support/process.ts'
import { bucket, readyStack, rolledSince, stack, templates, untilActive } from './support/stacks.ts'
import { telemetryStack } from './support/telemetry.ts'

let cluster

beforeAll(async () => {
  cluster = await connectCluster()
})

const configOf = async (ns, name = 'logs') => (await ns.get(ConfigMap, `${name}-config`))?.data['config.yaml']
const storedIn = (name) => ({ storage: { secret: { name, type: 's3' } } })
const diff = (ns, object) =>
  keelson(['diff', '-', '--kubeconfig', cluster.kubeconfig, '-n', ns.name], { input: JSON.stringify(object) })

it.concurrent('gives a bucket to one of the stacks that want it at once, and to the next when that one goes', async () => {
  const [ns, other] = [await cluster.namespace(), await cluster.namespace()]
  const names = ['one', 'two', 'three']
  // Without the Secret, admission has nothing to refuse.
  for (const name of names) await ns.create(LokiStack, stack({}, name))
  await ns.create(Secret, bucket())
  const onlyUser = (count) =>
    eventually(async () => {
      const stacks = await ns.list(LokiStack)
      const running = stacks.filter((one) => conditionOf(one)?.reason !== 'ObjectStorageInUse')
      expect([stacks.length, running.length, running[0]?.status.storage]).toEqual([count, 1, expect.anything()])
      return running[0].metadata.name
    })
  const first = await onlyUser(3)
  await ns.until(ConfigMap, `${first}-config`)
  expect((await ns.names(ServiceAccount)).filter((name) => names.includes(name))).toEqual([first])

  await other.create(Secret, bucket({ endpoint: `http://store.${ns.name}.svc:9000` }))
  const refusal = `the LokiStack ${ns.name}/${first} uses this bucket already`
  await expect(other.create(LokiStack, stack())).rejects.toThrow(refusal)
  await expect(other.create(TelemetryStack, telemetryStack())).rejects.toThrow(refusal)

  await ns.delete(LokiStack, first)
  await onlyUser(2)
  await ns.kubectl(['delete', 'lokistacks', '--all', '--wait=false'])
})

it.concurrent('keeps a stack on its bucket until a move is confirmed', async () => {
  const ns = await cluster.namespace()
  await readyStack(ns)
  const [before, config] = [await templates(ns), await configOf(ns)]
  await ns.create(Secret, bucket({ bucketnames: 'new' }, 'new'))
  await expect(ns.patch(LokiStack, 'logs', { spec: storedIn('new') })).rejects.toThrow(`${MOVE_ANNOTATION}=s3/new`)

  await ns.patch(Secret, 'bucket', { stringData: { bucketnames: 'new' } })
  await untilActive(ns, 'Degraded', 'ObjectStorageChanged', 'logs are in s3/logs')
  // An edit that is not at fault is admitted.
  await ns.patch(LokiStack, 'logs', { spec: { template: { querier: { replicas: 2 } } } })
  await untilActive(ns, 'Degraded', 'ObjectStorageChanged')
  expect([await rolledSince(ns, before), await configOf(ns)]).toEqual([[], config])

  await ns.patch(LokiStack, 'logs', { metadata: { annotations: { [MOVE_ANNOTATION]: 's3/new' } } })
  await eventually(async () => expect(await configOf(ns)).toContain('bucket_name: new'))
  await ns.delete(LokiStack, 'logs')
})

it.concurrent("says at admission and in diff which logs a TelemetryStack's edit deletes, and passes a move on", async () => {
  const ns = await cluster.namespace()
  const shop = (spec, metadata) => telemetryStack({ grafana: { enabled: false }, retentionDays: 30, ...spec }, metadata)
  const apply = (object, ...flags) => ns.tryKubectl(['apply', '-f', '-', ...flags], object)
  await ns.create(Secret, bucket())
  await ns.create(Secret, bucket({ bucketnames: 'new' }, 'new'))
  expect(await apply(shop())).toMatchObject({ code: 0, stderr: '' })
  await ns.until(ConfigMap, 'shop-loki-config')

  const shorter = shop({ retentionDays: 7 })
  for (const { stderr } of [await apply(shorter, '--dry-run=server'), await diff(ns, shorter)]) {
    expect(
      stderr.split('\n').filter((line) => line.includes('will delete')),
      stderr,
    ).toEqual([expect.stringMatching(/spec.retentionDays: Loki will delete .* older than 7 days.* for 30 days/)])
  }

  expect(await apply(shop(storedIn('new')))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(MOVE_ANNOTATION),
  })
  expect((await apply(shop(storedIn('new'), { annotations: { [MOVE_ANNOTATION]: 's3/new' } }))).code).toBe(0)
  await eventually(async () => expect(await configOf(ns, 'shop-loki')).toContain('bucket_name: new'))
  await ns.delete(TelemetryStack, 'shop')
})
