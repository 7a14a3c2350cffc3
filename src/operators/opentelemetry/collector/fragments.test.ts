import fc from 'fast-check'
import { expect, it } from 'vitest'
import { config } from '../../../../test/support/collectors.ts'
import { renderCollector } from '../../../../test/support/render.ts'
import { ConfigMap, make } from '../../../kube/kinds.ts'
import { parseYaml, toYaml } from '../../../kube/yaml.ts'
import { withFragment } from '../config/merge.ts'

const LABELS = { collector: 'edge' }
const BY_LABEL = [{ selector: { matchLabels: LABELS } }]

const fragment = (name, content, labels = LABELS) =>
  make(
    ConfigMap,
    { name, namespace: 'shop', labels },
    { data: { 'config.yaml': typeof content === 'string' ? content : toYaml(content) } },
  )
const processing = (id, settings = {}) => ({
  processors: { [id]: settings },
  service: { pipelines: { metrics: { processors: [id] } } },
})
const render = (others, spec) => renderCollector({ configFrom: BY_LABEL, ...spec }, { others })
const fileOf = ({ child }) => parseYaml(child('ConfigMap').data['collector.yaml'])

it('merges in the order of the list, then by name, and a ConfigMap only once', async () => {
  const others = ['b', 'z', 'a'].map((name) => fragment(name, processing(`batch/${name}`)))
  const configFrom = [{ name: 'z' }, ...BY_LABEL, { name: 'absent', optional: true }]
  const rendered = await render([...others, fragment('stranger', 'nonsense', {})], { configFrom })
  expect(fileOf(rendered).service.pipelines.metrics.processors).toEqual(['batch/z', 'batch/a', 'batch/b'])
})

it("gives a fragment's receiver a port, and the collector an image that has it", async () => {
  const pipelines = { logs: { receivers: ['fluentforward'], exporters: ['debug'] } }
  const { child, container } = await render([
    fragment('bank', { receivers: { fluentforward: {} }, service: { pipelines } }),
  ])
  expect(child('Service', 'edge-collector').spec.ports.map(({ port }) => port)).toEqual([8006, 4317])
  expect(container.image).toContain('-k8s:')
})

it('takes a file with a byte order mark and CRLF like a clean one', async () => {
  const text = toYaml(processing('batch'))
  const saved = await render([fragment('a', `\ufeff${text.replaceAll('\n', '\r\n')}`)])
  expect(fileOf(saved)).toEqual(fileOf(await render([fragment('a', text)])))
})

it.each(
  [
    ['receivers: [', 'line 1'],
    ['- otlp', 'must be a map'],
    ['recievers: {}', 'Did you mean "receivers"?'],
    [
      { receivers: { otlp: { protocols: { grpc: { endpoint: ':1' } } } } },
      'receivers.otlp.protocols.grpc.endpoint is set already, by spec.config',
    ],
    [
      processing('batch', { timeout: '9s' }),
      'processors.batch.timeout is set already, by ConfigMap a, key config.yaml',
    ],
    [processing('bach'), 'processors.bach: no public image has the processor bach'],
    [{ service: { pipelines: { metrics: { exporters: ['otlp/bank'] } } } }, '"otlp/bank" is not defined'],
    [{ service: { pipelines: { logs: { receivers: ['otlp'] } } } }, 'service.pipelines.logs.exporters: is required'],
    [processing('k8sattributes'), 'needs permissions that only spec.config can ask for: pods (get, watch, list)'],
    [`# ${'x'.repeat(600_000)}`, 'past their limit of 512 KiB'],
  ].map(([content, cause]) => [cause, content]),
)('names the fragment of which it says: %s', async (cause, content) => {
  const { mistakes, children } = await render([
    fragment('a', processing('batch', { timeout: '1s' })),
    fragment('b', content),
  ])
  expect(mistakes).toEqual([expect.stringContaining(cause)])
  expect([mistakes[0].startsWith('spec.configFrom: ConfigMap b, key config.yaml: '), children]).toEqual([true, []])
})

it('grants what spec.config defines, and nothing for a fragment', async () => {
  const others = [fragment('a', processing('k8sattributes'))]
  const defined = await render(others, { config: { ...config(), processors: { k8sattributes: {} } } })
  expect(defined.child('ClusterRole').rules[0].resources).toEqual(['pods', 'namespaces'])
  const own = await render(others, { serviceAccount: 'mine' })
  expect([own.mistakes, own.child('ClusterRole')]).toEqual([[], undefined])
})

it('is stalled by a named ConfigMap or key that is absent', async () => {
  expect((await render([], { configFrom: [{ name: 'a' }] })).mistakes[0]).toContain('there is no ConfigMap named "a"')
  const { mistakes } = await render([fragment('a', {})], { configFrom: [{ name: 'a', key: 'other' }] })
  expect(mistakes[0]).toContain('key other: there is no such key')
})

it('never loses a value of the config, and changes nothing the second time', () => {
  const key = fc.constantFrom('a', 'b', '__proto__')
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof({ maxDepth: 3 }, fc.nat(2), fc.array(fc.nat(3), { maxLength: 3 }), fc.dictionary(key, tie('tree'))),
  }))
  const contains = (whole, part) =>
    typeof part === 'object' ? Object.entries(part).every(([at, item]) => contains(whole[at], item)) : whole === part
  fc.assert(
    fc.property(tree, tree, (base, added) => {
      const merge = (to) => withFragment(to, added, [], { added() {}, conflict() {} })
      const merged = merge(base)
      expect(contains(merged, base)).toBe(true)
      expect(JSON.stringify(merge(merged))).toBe(JSON.stringify(merged))
    }),
  )
})
