import { expect } from 'vitest'
import { parseQuantity } from '../../../src/kube/quantity.ts'
import { DaprInstance } from '../../../src/operators/dapr/api/kinds.ts'
import { configMaps } from '../../faults/limits/charts.ts'
import { DAPR_NAMESPACE, daprInstance, serveChart, WITH_DAPR } from '../programs/dapr.ts'
import { startToolbox } from '../programs/toolbox.ts'

const MIB = 2 ** 20

export default {
  shows: "Keelson's heap fits its pod's memory limit, and the pod survives the largest chart that it takes",
  images: ['nodejs'],
  keelson: WITH_DAPR,

  async run(run) {
    const { ns, keelson, step } = run
    const leader = await keelson.restart()
    const limit = parseQuantity(leader.spec.containers[0].resources.limits.memory)

    step("reading the heap's limit")
    const heap = await keelson.evaluate(leader, (load) => load('v8').getHeapStatistics().heap_size_limit)
    // The fault suite's limits were tried with half the pod's memory. Helm and Node's buffers need the rest.
    expect(heap).toBeGreaterThanOrEqual(limit / 2)
    expect(heap).toBeLessThanOrEqual(limit * 0.6)

    step('applying a chart with 64 MiB of output')
    const dapr = await run.namespace(DAPR_NAMESPACE)
    await dapr.apply(daprInstance({ values: {}, chart: await serveChart(await startToolbox(run, ns), configMaps(64)) }))
    await dapr.settled(DaprInstance, 'dapr-instance')

    const restarts = (await keelson.pods()).map(({ status }) => status.containerStatuses[0].restartCount)
    expect(restarts).toEqual([0, 0])
    const peakKiB = await keelson.evaluate(
      leader,
      (load) => /VmHWM:\s*(\d+)/.exec(load('fs').readFileSync('/proc/1/status', 'utf8'))[1],
    )
    run.note(
      `limit ${limit / MIB} MiB, heap limit ${Math.round(heap / MIB)} MiB, peak ${Math.round(peakKiB / 1024)} MiB`,
    )
  },
}
