import { expect } from 'vitest'
import { Namespace, Pod, StatefulSet } from '../../../src/kube/kinds.ts'
import { LokiStack } from '../../../src/operators/loki/api/lokistack.ts'
import { conditionOf } from '../../support/namespace.ts'
import { TLS_GATES } from '../keelson.ts'
import { FITS_ANY_NODE, lokiStack } from '../programs/loki.ts'
import { sendNumberedLines } from '../programs/numbered-lines.ts'
import { createBucket } from '../programs/s3.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { NotRun } from '../report.ts'
import { eventually } from '../waiting.ts'

const LOKI = 'app.kubernetes.io/instance=logs'

/** Three ingesters by its size. With one copy of each line, no loss can hide behind a replica. */
const START = {
  size: '1x.pico',
  replication: { factor: 1 },
  networkPolicies: { ruleSet: 'RestrictIngressEgress' },
  template: FITS_ANY_NODE,
}

export default {
  shows: 'every acknowledged line comes back through scaling, a new size, a new key, a bad edit and a kill of Keelson',
  images: ['loki', 's3', 'nodejs'],
  keelson: { operators: 'loki', gates: TLS_GATES, replicas: 1 },

  async run(run) {
    const { ns, step, keelson } = run
    if (run.options.s3Endpoint) throw new NotRun('it issues and revokes keys, which it cannot do with --s3-endpoint')
    const toolbox = await startToolbox(run, ns)
    const bucket = await createBucket(run, ns, toolbox)
    await bucket.grant('first', 'Read,Write,List')
    await bucket.useKey('first')

    const edit = (spec) => ns.patch(LokiStack, 'logs', { spec })
    const editIngesters = (ingester) => edit({ template: { ingester } })
    const until = (type, expected) =>
      eventually(
        async () => {
          const stack = await ns.get(LokiStack, 'logs')
          const current = { status: 'True', observedGeneration: stack.metadata.generation }
          expect(conditionOf(stack, type), conditionOf(stack)?.message).toMatchObject({ ...current, ...expected })
        },
        { minutes: 20 },
      )
    const uids = async () => (await ns.pods(LOKI)).map(({ metadata }) => metadata.uid)

    step('starting three ingesters, in a restricted namespace')
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' }
    await run.client.patch(Namespace, { name: ns.name }, { metadata: { labels } })
    await ns.apply(lokiStack(run, START))
    await until('Ready')
    const lines = await sendNumberedLines(toolbox, ns)
    const allComeBack = async (when) => {
      const count = await lines.count()
      expect(count, when).toMatchObject({ missing: 0, repeated: 0 })
      run.note(`${when}: all ${count.acknowledged} acknowledged lines came back, of ${count.sent} sent`)
    }
    const isReadyWith = async (ingesters, when) => {
      await until('Ready')
      expect((await ns.get(StatefulSet, 'logs-ingester')).status.replicas).toBe(ingesters)
      await allComeBack(when)
    }

    step("changing a tenant's limits")
    const before = await uids()
    await edit({ limits: { tenants: { pears: { ingestion: { ingestionRate: 8 } } } } })
    await until('Ready')
    expect(await uids(), 'the pods').toEqual(before)

    step('going to two ingesters by replicas, while the bucket refuses writes')
    await bucket.grant('first', 'Read,List')
    await editIngesters({ replicas: 2 })
    await until('Degraded', { reason: 'IngesterFlushFailed' })
    await allComeBack('while the flush failed')

    step('killing Keelson in mid-flush')
    await keelson.ns.kubectl(['delete', 'pod', (await keelson.leader()).metadata.name, '--force', '--grace-period=0'])
    await bucket.grant('first', 'Read,Write,List')
    await until('Reconciling', { message: expect.stringContaining('leaves in about') })
    await allComeBack('while the index was uploaded')
    await isReadyWith(2, 'with 2 ingesters')

    step('going to one ingester by size')
    await edit({ size: '1x.demo', template: { ingester: { replicas: null } } })
    await isReadyWith(1, 'with 1 ingester')

    step('going back to three')
    await editIngesters({ replicas: 3 })
    await isReadyWith(3, 'with 3 again')

    step("rotating the bucket's key")
    const revision = async () => (await ns.get(StatefulSet, 'logs-ingester')).status.currentRevision
    const onFirstKey = await revision()
    await bucket.grant('second', 'Read,Write,List')
    await bucket.useKey('second')
    await eventually(async () => expect(await revision()).not.toBe(onFirstKey), { minutes: 15 })
    await until('Ready')
    await bucket.revoke('first')
    await isReadyWith(3, 'on the new key')

    step('making a bad edit')
    await editIngesters({ nodeSelector: { 'example.test/pool': 'none' } })
    await ns.until(Pod, 'logs-ingester-2', { status: { conditions: [{ reason: 'Unschedulable' }] } })

    step('reverting it')
    await editIngesters({ nodeSelector: null })
    await isReadyWith(3, 'after the revert')
  },
}
