import { expect } from 'vitest'
import { TelemetryStack } from '../../../src/operators/stack/api/telemetry-stack.ts'
import { installKeelson, installPrevious } from '../keelson.ts'
import { lokiClient } from '../programs/loki.ts'
import { sendNumberedOtlp } from '../programs/numbered-lines.ts'
import { createBucket } from '../programs/s3.ts'
import { describeCounts, runScript, telemetry } from '../programs/telemetry.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

export default {
  shows: "an upgrade closes the last release's stack, and keeps every line that is sent meanwhile",
  images: ['previous', 'loki', 'collector', 'agent', 's3', 'nodejs'],

  async run(run) {
    const { ns, step, note } = run
    step('starting a stack under the last release')
    await installPrevious(run, ns)
    const toolbox = await startToolbox(run, ns)
    await createBucket(run, ns, toolbox)
    const stack = telemetry(run, toolbox)
    await eventually(() => stack.apply({ agent: { enabled: true }, retentionDays: 7 }))
    await ns.settled(TelemetryStack, 'shop')
    await runScript(run, ns, 'clock', 'let n = 0; setInterval(() => console.log(n++), 200)')
    const lines = await sendNumberedOtlp(toolbox, stack.otlp)
    const open = lokiClient(toolbox, ns, 'shop-loki', 'application')
    const ofClock = `{k8s_namespace_name="${ns.name}", k8s_container_name="app"}`
    await eventually(async () => expect(await open.lines(ofClock)).toContain('0'))

    step('upgrading')
    await installKeelson(run)
    await stack.delivery()

    await expect(open.lines(ofClock)).rejects.toThrow('400')
    const loki = await stack.loki()
    const counts = await lines.count(loki)
    expect(counts).toMatchObject({ missing: 0, repeated: 0 })
    const printed = (await ns.logs('clock')).trim().split('\n')
    await eventually(async () => expect(await loki.lines(ofClock)).toEqual(expect.arrayContaining(printed)), {
      minutes: 2,
    })
    note(`by OTLP: ${describeCounts(counts)}. All ${printed.length} lines of a pod came back`)
  },
}
