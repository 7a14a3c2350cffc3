import { expect } from 'vitest'
import { Collector } from '../../../src/operators/opentelemetry/api/collector.ts'
import { conditionOf } from '../../support/namespace.ts'
import { collector, podsOfCollector } from '../programs/collector.ts'
import { eventually } from '../waiting.ts'

export default {
  shows:
    'a collector that crashes or cannot be pulled is Stalled, says so once, and is ready again when it is corrected',
  images: ['collector'],

  async run(run) {
    const { ns, step } = run
    const stalledBy = (name, reason) =>
      eventually(async () =>
        expect(conditionOf(await ns.get(Collector, name), 'Stalled')).toMatchObject({ status: 'True', reason }),
      )

    step('starting the collectors')
    await ns.apply(
      collector('crashing', { signal: 'logs', exporters: { debug: { verbosity: 'chatty' } } }),
      collector('unpulled', { signal: 'logs', image: 'localhost/absent:none', imagePullPolicy: 'Never' }),
    )
    await stalledBy('unpulled', 'ImagePull')
    await stalledBy('crashing', 'CrashLoop')

    step('reading the last error lines')
    await eventually(async () => {
      const { code, stdout } = await run.tryKeelson(['status', '-n', ns.name, 'otelcol/crashing'])
      expect([code, stdout]).toEqual([1, expect.stringMatching(/in a crash loop[\s\S]*\| .*chatty/)])
    })

    step('waiting for another crash')
    const restarts = async () =>
      (await ns.pods(podsOfCollector('crashing')))[0].status.containerStatuses[0].restartCount
    const before = await restarts()
    await eventually(async () => expect(await restarts()).toBeGreaterThan(before))

    step('correcting both')
    await ns.apply(collector('crashing', { signal: 'logs' }), collector('unpulled', { signal: 'logs' }))
    for (const name of ['crashing', 'unpulled']) await ns.settled(Collector, name)
    for (const reason of ['CrashLoop', 'ImagePull']) expect(await ns.events(reason)).toMatchObject([{ count: 1 }])
  },
}
