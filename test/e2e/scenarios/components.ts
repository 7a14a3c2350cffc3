import pLimit from 'p-limit'
import { expect } from 'vitest'
import { SECTIONS, spellingsIn } from '../../../src/operators/opentelemetry/config/catalog.ts'
import { config } from '../../support/collectors.ts'
import { renderCollector } from '../../support/render.ts'
import { IMAGES } from '../images.ts'
import { collector, podsOfCollector } from '../programs/collector.ts'

const NO_SUCH_COMPONENT = /unknown type|invalid character\(s\) in type|logging exporter has been deprecated/

const BASE = config()
const { metrics } = BASE.service.pipelines

const defining = (section, id) => ({ ...BASE, [section]: { ...BASE[section], [id]: {} } })
const withPipelines = (pipelines, more) => ({ ...BASE, ...more, service: { pipelines } })

/** Every spelling of every component, in its own section and in another, and some that people get wrong. */
const BY_COMPONENT = [
  ...SECTIONS.flatMap((section) => spellingsIn(section).map((type) => [section, `${type}/tried`])),
  ...spellingsIn('connectors').map((type) => ['processors', type]),
  ...['memorylimiter', 'memory-limiter', 'Batch', 'queued_retry'].map((type) => ['processors', type]),
  ...['logging', 'loki', 'jaeger', 'opencensus'].map((type) => ['exporters', type]),
  ...['healthcheck', 'memory_ballast', 'healthcheckv2'].map((type) => ['extensions', type]),
]

const FORWARD = { connectors: { forward: {} } }
const BY_PIPELINE = [
  BASE,
  withPipelines({ app: metrics }),
  withPipelines({ 'logs/app': metrics }),
  withPipelines({ metrics: { ...metrics, receivers: [] } }),
  withPipelines({ metrics: { ...metrics, exporters: [] } }),
  withPipelines({ metrics: { ...metrics, processors: ['batch'] } }),
  withPipelines({ metrics: { ...metrics, exporters: ['debug/other'] } }),
  withPipelines({ metrics }, FORWARD),
  withPipelines({ metrics: { ...metrics, exporters: ['forward'] } }, FORWARD),
  withPipelines(
    { logs: { ...metrics, exporters: ['forward'] }, 'logs/2': { ...metrics, receivers: ['forward'] } },
    FORWARD,
  ),
  { ...BASE, service: { ...BASE.service, extensions: ['health_check'] } },
]

export default {
  shows: "Keelson refuses a component or a pipeline exactly when the core collector's own validate does",
  images: ['collector'],

  async run({ ns, note }) {
    await ns.apply(collector('oracle', { signal: 'traces' }))
    const [{ metadata }] = await ns.readyPods(podsOfCollector('oracle'))
    const limit = pLimit(4)
    const verdicts = (tried) =>
      limit(async () => {
        const command = ['/proc/1/exe', 'validate', `--config=yaml:${JSON.stringify(tried)}`]
        const { code, stderr } = await ns.tryKubectl(['exec', metadata.name, '--', ...command])
        const { mistakes } = await renderCollector({ image: IMAGES.collector[0], config: tried })
        return { isRefused: code !== 0, isUnknown: NO_SUCH_COMPONENT.test(stderr), byUs: mistakes.length > 0 }
      })

    const components = await Promise.all(BY_COMPONENT.map(([section, id]) => verdicts(defining(section, id))))
    expect(BY_COMPONENT.filter((_, index) => components[index].isUnknown !== components[index].byUs)).toEqual([])
    const pipelines = await Promise.all(BY_PIPELINE.map(verdicts))
    expect(BY_PIPELINE.filter((_, index) => pipelines[index].isRefused !== pipelines[index].byUs)).toEqual([])
    const all = [...components, ...pipelines]
    note(`${all.length} configs, of which both refuse ${all.filter(({ byUs }) => byUs).length}`)
  },
}
