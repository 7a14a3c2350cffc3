import { expect, it } from 'vitest'
import { config } from '../../../../test/support/collectors.ts'
import { renderCollector } from '../../../../test/support/render.ts'

const CORE = 'ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector'
const KUBELET = { receivers: { kubeletstats: {} } }

it.each([
  [{}, `${CORE}:0.158.0`],
  [KUBELET, `${CORE}-k8s:0.158.0`],
  [{ ...KUBELET, exporters: { prometheus: {} } }, `${CORE}-contrib:0.158.0`],
  [{ receivers: { 'redis/cache': {} } }, `${CORE}-contrib:0.158.0`],
])('gives %j the smallest image that has it all (O17)', async (components, image) => {
  expect((await renderCollector({ config: config(components) })).container.image).toBe(image)
})

it('counts a component that is only defined, as the collector does', async () => {
  const { container } = await renderCollector({ config: { ...config(), extensions: { file_storage: {} } } })
  expect(container.image).toBe(`${CORE}-k8s:0.158.0`)
})

it.each([
  [
    { image: 'otel/opentelemetry-collector:0.120.0', config: config(KUBELET) },
    'spec.config.receivers.kubeletstats: otel/opentelemetry-collector:0.120.0 has no receiver kubeletstats. ' +
      'Use otel/opentelemetry-collector-k8s:0.120.0',
  ],
  [
    { image: `${CORE}-k8s:0.158.0@sha256:abc`, config: config({ exporters: { kafka: {} } }) },
    expect.stringContaining(`has no exporter kafka. Use ${CORE}:0.158.0`),
  ],
  [
    { config: config({ processors: { memorylimiter: {} } }) },
    'spec.config.processors.memorylimiter: no public image has the processor memorylimiter. Did you mean "memory_limiter"?',
  ],
  [
    { config: config({ exporters: { warehouse: {} } }) },
    expect.stringContaining('Set spec.image to a build that has it'),
  ],
])('refuses %j', async (spec, mistake) => {
  expect((await renderCollector(spec)).mistakes).toEqual([mistake])
})

it.each([
  [{ image: 'example.test/collector:0.158.0' }],
  [{ image: `${CORE}:latest` }],
  [{ image: `${CORE}:0.170.0` }],
  [{ image: `${CORE}:0.158.0`, command: ['/mounted/collector'] }],
  [{}, { collectorImage: 'mirror.test/opentelemetry-collector:0.158.0' }],
])('does not judge %j with the settings %j', async (spec, settings) => {
  const components = { ...KUBELET, exporters: { warehouse: {} } }
  const { mistakes, container } = await renderCollector({ ...spec, config: config(components) }, { settings })
  expect([mistakes, container.image]).toEqual([[], spec.image ?? settings.collectorImage])
})

it('lets an older image have a component that has been retired since', async () => {
  const spec = { image: `${CORE}:0.105.0`, config: config({ exporters: { logging: {} } }) }
  expect((await renderCollector(spec)).mistakes).toEqual([])
})
