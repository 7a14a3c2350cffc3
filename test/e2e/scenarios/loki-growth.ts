import { expect } from 'vitest'
import { LokiStack } from '../../../src/operators/loki/api/lokistack.ts'
import { TLS_GATES } from '../keelson.ts'
import { FITS_ANY_NODE, lokiStack } from '../programs/loki.ts'
import { sendNumberedLines } from '../programs/numbered-lines.ts'
import { createBucket } from '../programs/s3.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

export default {
  shows: 'lines that only one ingester has still come back after a larger size has raised the replication factor',
  images: ['loki', 's3', 'nodejs'],
  keelson: { operators: 'loki', gates: TLS_GATES, replicas: 1 },

  async run(run) {
    const { ns, step } = run
    const toolbox = await startToolbox(run, ns)
    await createBucket(run, ns, toolbox)
    const ready = () => eventually(() => ns.settled(LokiStack, 'logs'), { minutes: 15 })

    step('writing to one ingester')
    await ns.apply(lokiStack(run, { template: FITS_ANY_NODE }))
    await ready()
    const lines = await sendNumberedLines(toolbox, ns)

    step('growing to three ingesters, at factor 2')
    await ns.patch(LokiStack, 'logs', { spec: { size: '1x.pico' } })
    await ready()
    const count = await lines.count()
    expect(count).toMatchObject({ missing: 0, repeated: 0 })
    run.note(`all ${count.acknowledged} acknowledged lines came back, of ${count.sent} sent`)
  },
}
