import { describe, expect, it } from 'vitest'
import { manifest, namespace, RULES_ON, reconcileLoki, renderLoki } from '../../../../../test/support/render-loki.ts'
import { parseYaml } from '../../../../kube/yaml.ts'

const expr = 'sum(count_over_time({app="press"} |= "jam" [5m])) > 3'

function rules(name, { metadata, tenantID = 'pears', rule, kind = 'AlertingRule' } = {}) {
  const own = kind === 'AlertingRule' ? { alert: 'PressJammed' } : { record: 'press:jams' }
  return manifest('loki.grafana.com/v1', kind, name, {
    metadata: { uid: 'u', ...metadata },
    spec: { tenantID, groups: [{ name: 'press', rules: [{ ...own, expr, ...rule }] }] },
  })
}

/** What the ruler finds under /tmp/rules, by path. */
function filesOf({ volumeAt, child }) {
  return Object.fromEntries(
    volumeAt('ruler', '/tmp/rules').projected.sources.flatMap(({ configMap: { name, items = [] } }) =>
      items.map(({ key, path }) => [path, child('ConfigMap', name).data[key]]),
    ),
  )
}
const pathsOf = (stack) => Object.keys(filesOf(stack))
const shardsOf = ({ all }) => all('ConfigMap').filter(({ metadata }) => metadata.name.startsWith('orchard-rules-'))

it("puts a rule in its tenant's folder with no gateway, and labels it (L2)", async () => {
  const rule = { for: '2m', labels: { tenantId: 'other', team: 'no' }, annotations: { summary: '{{ $value }}: ${a}' } }
  const files = filesOf(await renderLoki(RULES_ON, { others: [rules('jams', { rule })] }))
  const written = { alert: 'PressJammed', expr, ...rule, labels: { tenantId: 'pears', team: 'no' } }
  expect(Object.keys(files)).toEqual(['pears/farm-jams-u.yaml'])
  expect(parseYaml(files['pears/farm-jams-u.yaml'])).toEqual({
    groups: [{ name: 'press', interval: '1m', rules: [written] }],
  })
})

it('adds the namespace in mode openshift-logging', async () => {
  const others = [rules('jams', { tenantID: 'application' })]
  const [file] = Object.values(filesOf(await renderLoki({ ...RULES_ON, tenants: {} }, { others })))
  expect(parseYaml(file).groups[0].rules[0].labels).toMatchObject({
    namespace: 'farm',
    kubernetes_namespace_name: 'farm',
    tenantId: 'application',
  })
})

it.each([
  [{}, ''],
  [{ namespaceSelector: {} }, ''],
  [{ selector: {} }, 'farm-a farm-b'],
  [{ selector: { matchLabels: { ripe: 'yes' } } }, 'farm-a'],
  [{ selector: {}, namespaceSelector: {} }, 'barn-c farm-a farm-b shed-d'],
  [{ selector: {}, namespaceSelector: { matchLabels: { logs: 'on' } } }, 'barn-c farm-a farm-b'],
  [{ selector: { matchExpressions: [{ key: 'ripe', operator: 'Exists' }] }, namespaceSelector: {} }, 'farm-a shed-d'],
])('with %j selects [%s]', async (selectors, expected) => {
  const labels = { ripe: 'yes' }
  const others = [
    namespace('barn', { labels: { logs: 'on' } }),
    namespace('shed'),
    rules('a', { metadata: { labels } }),
    rules('b', { kind: 'RecordingRule' }),
    rules('c', { metadata: { namespace: 'barn' } }),
    rules('d', { metadata: { namespace: 'shed', labels } }),
  ]
  const paths = pathsOf(await renderLoki({ rules: { enabled: true, ...selectors } }, { others }))
  expect(paths.map((path) => path.slice('pears/'.length, -'-u.yaml'.length)).join(' ')).toBe(expected)
})

it('keeps apart two kinds of one name that come from files, and so have no UID', async () => {
  const others = ['AlertingRule', 'RecordingRule'].map((kind) => rules('jams', { kind, metadata: { uid: undefined } }))
  expect(pathsOf(await renderLoki(RULES_ON, { others }))).toHaveLength(2)
})

describe('shards', () => {
  const padded = (name, characters) => rules(name, { rule: { annotations: { note: 'é'.repeat(characters) } } })

  it('start with an empty one', async () => {
    expect(shardsOf(await renderLoki(RULES_ON)).map(({ metadata }) => metadata.name)).toEqual(['orchard-rules-0'])
  })

  it('are sorted by tenant and key, whatever the order of the list', async () => {
    const others = [rules('b'), rules('a', { tenantID: 'plums' }), rules('c', { tenantID: 'apples' }), rules('a0')]
    const stack = await renderLoki(RULES_ON, { others })
    expect(pathsOf(stack).join(' ')).toBe(
      'apples/farm-c-u.yaml pears/farm-a0-u.yaml pears/farm-b-u.yaml plums/farm-a-u.yaml',
    )
    expect((await renderLoki(RULES_ON, { others: others.toReversed() })).children).toEqual(stack.children)
  })

  it('are filled by bytes, and leave out a file that fits in none', async () => {
    const others = [...['a', 'b', 'c', 'd', 'e'].map((name) => padded(name, 200_000)), padded('huge', 500_000)]
    const stack = await renderLoki(RULES_ON, { others })
    expect(shardsOf(stack).map(({ data }) => Object.keys(data).length)).toEqual([2, 2, 1])
    expect(pathsOf(stack)).toEqual([...'abcde'].map((name) => `pears/farm-${name}-u.yaml`))
  })

  it('have valid keys for the longest name', async () => {
    const others = [rules('n'.repeat(253), { metadata: { uid: 'u'.repeat(36) } })]
    const [{ data }] = shardsOf(await renderLoki(RULES_ON, { others }))
    expect(Object.keys(data)[0].length).toBeLessThanOrEqual(253)
  })
})

describe('a broken rule', () => {
  it.each([{ rule: { expr: 'sum(' } }, { rule: { for: 'soon' } }, { tenantID: '../config' }])(
    'with %j is left out, and stops no other',
    async (fault) => {
      const stack = await renderLoki(RULES_ON, { others: [rules('bad', fault), rules('good')] })
      expect(pathsOf(stack)).toEqual(['pears/farm-good-u.yaml'])
    },
  )

  it('goes on running in its last good version, until it is deleted', async () => {
    const before = await reconcileLoki(RULES_ON, { others: [rules('jams')] })
    const live = before.children
    const broken = await reconcileLoki(RULES_ON, { live, others: [rules('jams', { rule: { expr: 'sum(' } })] })
    expect(filesOf(broken)).toEqual(filesOf(before))
    expect(pathsOf(await reconcileLoki(RULES_ON, { live }))).toEqual([])
  })

  it('goes on running from a shard that is not yet adopted', async () => {
    const before = await reconcileLoki(RULES_ON, { others: [rules('jams')] })
    const others = [...shardsOf(before), rules('jams', { rule: { expr: 'sum(' } })]
    expect(filesOf(await reconcileLoki(RULES_ON, { others }))).toEqual(filesOf(before))
  })

  it('does not move to a tenant that the checks refuse it', async () => {
    const gates = { openshift: { ruleExtendedValidation: true } }
    const rule = { expr: 'sum(rate({k8s_namespace_name="farm"}[5m]))' }
    const under = (tenantID) => [rules('jams', { kind: 'RecordingRule', rule, tenantID })]
    const before = await reconcileLoki(RULES_ON, { gates, others: under('application') })
    expect(pathsOf(before)).toEqual(['application/farm-jams-u.yaml'])
    const after = await reconcileLoki(RULES_ON, { gates, others: under('audit'), live: before.children })
    expect(pathsOf(after)).not.toContain('audit/farm-jams-u.yaml')
  })

  it('never reaches the ruler with an empty duration, which Loki cannot parse', async () => {
    const stack = await renderLoki(RULES_ON, { others: [rules('jams', { rule: { for: '' } })] })
    expect(Object.values(filesOf(stack)).join()).not.toContain('for: ""')
  })
})
