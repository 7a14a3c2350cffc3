import { expect } from 'vitest'
import { Deployment, PersistentVolumeClaim } from '../../../src/kube/kinds.ts'
import { createBucket } from '../programs/s3.ts'
import { otlpBody, telemetry } from '../programs/telemetry.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

const LOKI = 'app.kubernetes.io/instance=shop-loki'

export default {
  shows: "a pod's line and an OTLP line come back from Loki, and from the bucket once every disk is lost",
  images: ['loki', 'collector', 'agent', 's3', 'nodejs'],

  async run(run) {
    const { ns, images, step } = run
    const toolbox = await startToolbox(run, ns)
    const bucket = await createBucket(run, ns, toolbox)
    const stack = telemetry(run, toolbox)

    step('starting the stack')
    await stack.apply({ agent: { enabled: true } })
    await stack.delivery()
    const loki = await stack.loki()

    step('sending the lines')
    const till = await ns.serve('till', {
      image: images.nodejs,
      command: ['node', '-e', 'console.log("sold a pear"); setInterval(Date, 1e6)'],
    })
    await toolbox.fetch(`${stack.otlp}/v1/logs`, { json: otlpBody('ordered a plum', { 'service.name': 'orders' }) })
    const bothComeBack = async () => {
      const pod = `{k8s_namespace_name="${ns.name}", service_name="till"} | k8s_pod_name="${till.metadata.name}"`
      expect([await loki.lines(pod), await loki.lines('{service_name="orders"}')]).toEqual([
        ['sold a pear'],
        ['ordered a plum'],
      ])
    }
    await eventually(bothComeBack)

    step('flushing to the bucket')
    // With its log file gone, the agent cannot send the line again.
    await ns.delete(Deployment, 'till')
    await loki.flush()
    await eventually(async () => {
      expect(await loki.ingesterMetrics()).toMatch(/^loki_ingester_flush_queue_length 0$/m)
      expect(await bucket.keys()).toContainEqual(expect.stringMatching(/^application\//))
    })

    step('deleting every pod and disk of Loki')
    const disks = async () => (await ns.list(PersistentVolumeClaim)).map(({ metadata }) => metadata.uid)
    const [lost, pods] = [await disks(), await ns.pods(LOKI)]
    await ns.kubectl(['delete', 'pvc', '--all', '--wait=false'])
    await ns.kubectl(['delete', 'pods', '-l', LOKI])
    await ns.readyPods(LOKI, pods.length)
    expect((await disks()).filter((uid) => !lost.includes(uid))).toHaveLength(lost.length)

    step('reading from the bucket')
    await eventually(bothComeBack, { minutes: 7 })
    run.note(`both lines came back after ${lost.length} disks and ${pods.length} pods were replaced`)
  },
}
