import { expect } from 'vitest'
import { Deployment } from '../../../src/kube/kinds.ts'
import { sendNumberedOtlp } from '../programs/numbered-lines.ts'
import { createBucket } from '../programs/s3.ts'
import { describeCounts, telemetry } from '../programs/telemetry.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { NotRun } from '../report.ts'
import { eventually } from '../waiting.ts'

const INGESTER = 'app.kubernetes.io/component=ingester'
const COLLECTOR = 'app.kubernetes.io/name=shop-otlp-collector'
const KILL = ['--grace-period=0', '--force']

export default {
  shows: 'no acknowledged line is lost when Loki is away or a pod is killed, and the status names each broken hop',
  images: ['loki', 'collector', 'agent', 's3', 'nodejs'],

  async run(run) {
    const { ns, step, note } = run
    if (run.options.s3Endpoint)
      throw new NotRun("it changes the rights of the bucket's key, and so needs its own S3 server")
    const toolbox = await startToolbox(run, ns)
    const bucket = await createBucket(run, ns, toolbox)
    const stack = telemetry(run, toolbox)
    const breaks = async (what, reason, cause) => {
      step(what)
      const { message } = await stack.delivery(reason)
      expect(message).toMatch(cause)
      note(`${what}: ${reason}, ${message}`)
    }

    const agent = {
      enabled: true,
      spec: { config: { receivers: { file_log: { include: ['/var/log/pods/none/*.log'] } } } },
    }
    await stack.apply({ agent })
    await breaks('an agent that reads nothing', 'AgentNotShipping', /finds no log file/)

    const config = {
      processors: { filter: { log_conditions: ['log.body != nil'] } },
      service: { pipelines: { logs: { processors: ['filter'] } } },
    }
    await stack.apply({ collector: { spec: { config } } })
    await breaks('a pipeline that drops lines', 'LineLost', /acknowledged a line/)
    const astray = {
      exporters: { 'otlp_http/loki': { endpoint: `https://${ns.host('shop-loki-querier-grpc')}:1/otlp` } },
    }
    await stack.apply({ collector: { spec: { config: astray } } })
    await breaks('a collector that cannot reach Loki', 'CollectorFailing', /connection refused/)
    await stack.apply({})
    await stack.delivery()

    step('restarting the collector while the only ingester is away')
    const lines = await sendNumberedOtlp(toolbox, stack.otlp)
    const writesAgain = async () => {
      const { acknowledged } = await toolbox.written()
      await eventually(async () =>
        expect((await toolbox.written()).acknowledged.length).toBeGreaterThan(acknowledged.length + 30),
      )
    }
    await ns.kubectl(['delete', 'pod', '-l', INGESTER])
    await ns.kubectl(['delete', 'pod', '-l', COLLECTOR])
    await ns.rolledOut(Deployment, 'shop-otlp-collector')
    await writesAgain()
    for (const selector of [COLLECTOR, INGESTER, 'app.kubernetes.io/component=distributor']) {
      step(`killing the pod ${selector}`)
      await ns.kubectl(['delete', 'pod', '-l', selector, ...KILL])
      await ns.readyPods(selector)
      await writesAgain()
    }
    const counts = await lines.count(await stack.loki())
    expect(counts).toMatchObject({ missing: 0, repeated: 0 })
    note(describeCounts(counts))

    await bucket.useKey('nobody')
    await breaks('a wrong key', 'BucketNotWritable', /access key/i)
    await bucket.grant('nobody', 'Read,Write,List')
    await stack.delivery()
    await bucket.remove()
    await stack.apply({ clusterName: 'orchard' })
    // SeaweedFS takes a write to a missing bucket for a request to create it, which this key may not.
    await breaks('a missing bucket', 'BucketNotWritable', /Access Denied/)
  },
}
