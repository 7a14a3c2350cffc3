import { expect } from 'vitest'
import { allowAllocator } from '../programs/allocator.ts'
import { collector, podsOfCollector } from '../programs/collector.ts'
import { startToolbox } from '../programs/toolbox.ts'
import { eventually } from '../waiting.ts'

export default {
  shows: 'a target allocator hands a target to one of two collectors, which scrapes it, with and without mutual TLS',
  images: ['collector', 'allocator', 'nodejs'],

  async run(run) {
    const { ns, step } = run
    const toolbox = await startToolbox(run, ns)
    await toolbox.serveFile('/metrics', '# TYPE pears_on_shelf gauge\npears_on_shelf 42\n')
    const job = {
      job_name: 'shelves',
      scrape_interval: '2s',
      fallback_scrape_protocol: 'PrometheusText0.0.4',
      static_configs: [{ targets: [new URL(toolbox.url).host] }],
    }
    const receivers = { prometheus: { config: { scrape_configs: [job] } } }
    const allocators = { plain: { enabled: true }, mutual: { enabled: true, mtls: { enabled: true } } }
    for (const [name, targetAllocator] of Object.entries(allocators))
      await ns.apply(
        allowAllocator(ns, name),
        collector(name, { signal: 'metrics', mode: 'statefulset', replicas: 2, receivers, targetAllocator }),
      )

    for (const name of Object.keys(allocators)) {
      step(`waiting for a scrape by the collector ${name}`)
      await ns.readyPods(podsOfCollector(name), 2)
      await eventually(async () => {
        const shares = await toolbox.json(`http://${ns.host(`${name}-targetallocator`)}/jobs/shelves/targets`)
        expect(Object.keys(shares)).toHaveLength(2)
        const holders = Object.keys(shares).filter((pod) => shares[pod].targets.length > 0)
        expect(holders).toHaveLength(1)
        expect(await ns.logs(holders[0])).toMatch(/Name: pears_on_shelf[\s\S]*Value: 42/)
      })
    }
  },
}
