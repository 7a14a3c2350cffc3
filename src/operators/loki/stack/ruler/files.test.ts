import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import {
  CLUSTER_DNS,
  manifest,
  namespace,
  RULES_ON,
  reconcileLoki,
  refusal,
  renderLoki,
  rolled,
} from '../../../../../test/support/render-loki.ts'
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
    volumeAt('ruler', '/tmp/rules').projected.sources.flatMap(({ configMap: { name, items = [], optional } }) => {
      const { data = {} } = child('ConfigMap', name)
      const present = items.filter(({ key }) => key in data)
      expect(optional || present.length === items.length, 'the pod can start').toBe(true)
      return present.map(({ key, path }) => [path, data[key]])
    }),
  )
}
const pathsOf = (stack) => Object.keys(filesOf(stack))
/** Each alert that the ruler runs, as TENANT/ALERT. */
const alertsOf = (stack) =>
  Object.entries(filesOf(stack))
    .flatMap(([path, text]) => {
      const groups = parseYaml(text).groups ?? []
      expect(new Set(groups.map(({ name }) => name)).size, 'names of groups differ').toBe(groups.length)
      return groups.flatMap(({ rules }) => rules.map(({ alert, record }) => `${path.split('/')[0]}/${alert ?? record}`))
    })
    .sort()
const named = (name, { rule, ...options } = {}) => rules(name, { ...options, rule: { alert: name, ...rule } })
const next = (before, others, spec = RULES_ON) => reconcileLoki(spec, { others, live: before?.children })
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

it('starts no text of several lines with a blank, which the ruler could not read back', async () => {
  const rule = { expr: `\n  ${expr}\n`, annotations: { summary: '\n jammed' } }
  const [file] = Object.values(filesOf(await renderLoki(RULES_ON, { others: [rules('jams', { rule })] })))
  expect(parseYaml(file).groups[0].rules).toMatchObject([
    { expr: `${expr}\n`, annotations: { summary: '{{""}}\n jammed' } },
  ])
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

describe('the ruler keeps its pods', () => {
  /** As the Go operator and the first release list the files: all of them required, and none to spare. */
  async function inherited(others) {
    const stack = await next(undefined, others)
    for (const { configMap } of stack.volumeAt('ruler', '/tmp/rules').projected.sources) {
      configMap.optional = undefined
      configMap.items = configMap.items.filter(({ key }) => !key.startsWith('added-'))
    }
    return stack
  }

  it.each([
    ['its own', (others) => next(undefined, others)],
    ['an inherited', inherited],
  ])('while resources come and go, with %s list of files', async (_, start) => {
    const [a, b, c] = [named('a'), named('b'), named('c', { tenantID: 'plums' })]
    const recorded = rules('b', { kind: 'RecordingRule', metadata: { uid: 'v' } })
    const first = await start([a, c])
    let stack = first
    for (const [others, alerts] of [
      [[a, c], 'pears/a plums/c'],
      [[a, b, recorded, c], 'pears/a pears/b pears/press:jams plums/c'],
      [[b], 'pears/b'],
      [[named('a', { tenantID: 'plums' }), b], 'pears/b plums/a'],
      [[named('a', { rule: { expr: 'sum(' } })], 'plums/a'],
      [[], ''],
      [[a, c], 'pears/a plums/c'],
    ]) {
      stack = await next(stack, others)
      expect([alertsOf(stack).join(' '), rolled(first, stack)]).toEqual([alerts, []])
    }
  })

  it.each([
    [{ rules: { ...RULES_ON.rules, tenants: [{ tenantID: 'application', namespaces: ['farm'] }] } }],
    [{ ...RULES_ON, tenants: {} }],
  ])('for the first rule of a tenant that the spec names: %j', async (spec) => {
    const before = await next(undefined, [CLUSTER_DNS], spec)
    const after = await next(before, [CLUSTER_DNS, named('a', { tenantID: 'application' })], spec)
    expect([alertsOf(after), rolled(before, after)]).toEqual([['application/a'], []])
  })

  it('except for a tenant without a folder, and then the old pods lose no rule', async () => {
    const others = [named('a'), named('b')]
    const before = await next(await next(undefined, [named('a')]), others)
    const after = await next(before, [...others, named('c', { tenantID: 'plums' })])
    expect([alertsOf(after), rolled(before, after)]).toEqual([['pears/a', 'pears/b', 'plums/c'], ['ruler']])
    expect(filesOf({ ...after, volumeAt: before.volumeAt })).toEqual(filesOf(before))
  })

  it('with a group that is named like the share of another resource', async () => {
    const host = named('a')
    host.spec.groups[0].name = 'AlertingRule/farm/b/press'
    expect(alertsOf(await next(await inherited([host]), [host, named('b')]))).toEqual(['pears/a', 'pears/b'])
  })

  it('and every rule runs once, in ConfigMaps that fit, after any series of changes', async () => {
    const resource = fc.record({ tenantID: fc.constantFrom('pears', 'plums'), size: fc.constantFrom(1, 1, 1, 450_000) })
    const state = fc.dictionary(fc.constantFrom(...'abcd'), resource)
    const build = (entries) =>
      Object.entries(entries).map(([name, { tenantID, size }]) =>
        named(name, { tenantID, rule: { annotations: { note: `${'n'.repeat(size)}\n# Rules of farm-a-u.yaml\n\n` } } }),
      )
    await fc.assert(
      fc.asyncProperty(
        fc.array(state, { minLength: 2, maxLength: 3 }),
        fc.boolean(),
        async ([start, ...later], old) => {
          let stack = await (old ? inherited(build(start)) : next(undefined, build(start)))
          for (const entries of later) {
            const others = build(entries)
            stack = await next(stack, others)
            expect(alertsOf(stack)).toEqual(
              others.map(({ spec, metadata }) => `${spec.tenantID}/${metadata.name}`).sort(),
            )
            for (const { data = {} } of shardsOf(stack))
              expect(Object.values(data).join('').length).toBeLessThan(2 ** 20)
            const again = await next(stack, others)
            expect([shardsOf(again), rolled(stack, again)]).toEqual([shardsOf(stack), []])
          }
        },
      ),
      { numRuns: Number(process.env.RUNS ?? 12) },
    )
  })
})

it('takes a rule that Loki refuses out of a running file, and keeps the others', async () => {
  const resource = (summary) => {
    const both = named('bad', { rule: { annotations: { summary } } })
    both.spec.groups[0].rules.push({ alert: 'good', expr })
    return both
  }
  const before = await next(undefined, [resource('{{ $value }}')])
  const [{ data }] = shardsOf(before)
  data['farm-bad-u.yaml'] = data['farm-bad-u.yaml'].replace('$value', '$value * 100')
  expect(alertsOf(await next(before, [resource('{{ $value * 100 }}')]))).toEqual(['pears/good'])
})

describe('rules.tenants', () => {
  const tied = (tenants) => ({ rules: { ...RULES_ON.rules, namespaceSelector: {}, tenants } })
  const spaces = [namespace('barn', { labels: { fruit: 'pears' } }), namespace('shed')]
  const others = [...spaces, ...['farm', 'barn', 'shed'].map((name) => named(name, { metadata: { namespace: name } }))]

  it.each([
    [undefined, 'barn farm shed'],
    [[], ''],
    [[{ tenantID: 'pears' }], ''],
    [[{ tenantID: 'plums', namespaceSelector: {} }], ''],
    [[{ tenantID: 'pears', namespaceSelector: {} }], 'barn farm shed'],
    [
      [{ tenantID: 'pears', namespaces: ['shed'], namespaceSelector: { matchLabels: { fruit: 'pears' } } }],
      'barn shed',
    ],
    [['farm', 'shed'].map((name) => ({ tenantID: 'pears', namespaces: [name] })), 'farm shed'],
  ])('with %j lets [%s] query', async (tenants, allowed) => {
    expect(
      alertsOf(await next(undefined, others, tied(tenants)))
        .join(' ')
        .replaceAll('pears/', ''),
    ).toBe(allowed)
  })

  it('keeps the last allowed version of a refused edit, and not once its own tenant is refused', async () => {
    const spec = tied([{ tenantID: 'pears', namespaces: ['farm'] }])
    const edited = [named('a', { tenantID: 'plums' })]
    const kept = await next(await next(undefined, [named('a')], spec), edited, spec)
    expect(alertsOf(kept)).toEqual(['pears/a'])
    expect(alertsOf(await next(kept, edited, tied([])))).toEqual([])
  })

  it.each([
    [{ tenantID: 'a|b' }, 'tenantID'],
    [{ tenantID: 'a', namespaceSelector: { matchExpressions: [{ key: 'a', operator: 'Is' }] } }, 'namespaceSelector'],
  ])('refuses %j', async (entry, field) => {
    expect(await refusal(tied([entry]))).toContain(`spec.rules.tenants[0].${field}`)
  })
})
