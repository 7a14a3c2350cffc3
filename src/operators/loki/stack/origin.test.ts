import { describe, expect, it } from 'vitest'
import { configMap, RULES_ON, reconcileLoki, rolled } from '../../../../test/support/render-loki.ts'
import { sha1 } from './pod-parts.ts'

const POLICY = 'orchard-loki-allow-namespace'
const tenant = (limits) => ({ ...RULES_ON, limits: { tenants: { pears: limits } } })
const rate = (ingestionRate) => tenant({ ingestion: { ingestionRate } })

/** The children as the last release made them. */
async function fromLastRelease(spec) {
  const ingesters = (await reconcileLoki(spec)).workload('ingester')
  const made = await reconcileLoki(spec, {
    live: [{ ...ingesters, metadata: { ...ingesters.metadata, annotations: {} } }],
  })
  const hash = sha1(...Object.values(made.child('ConfigMap', 'orchard-config').data))
  const children = made.children.filter(({ kind }) => kind !== 'NetworkPolicy')
  for (const child of children) {
    delete child.metadata.annotations
    const { metadata, spec: pod } = child.spec?.template ?? {}
    if (!pod) continue
    metadata.annotations['loki.grafana.com/config-hash'] = hash
  }
  return { ...made, children, annotations: {} }
}

const after = (before, spec) =>
  reconcileLoki(spec, { live: before.children, metadata: { annotations: before.annotations } })

describe('a stack that was running already', () => {
  it('keeps its pods and its traffic, and names the field that closes it', async () => {
    const old = await fromLastRelease(rate(5))
    const upgraded = await after(old, rate(5))
    expect(rolled(old, upgraded)).toEqual([])
    expect(upgraded.names('NetworkPolicy')).toEqual([])
    expect(upgraded.warnings).toEqual([expect.stringMatching(/^spec.networkPolicies.allowFrom: is not set/)])
    expect((await after(upgraded, rate(5))).children).toEqual(upgraded.children)
  })

  it("keeps its pods when a tenant's limits change, during the upgrade too", async () => {
    const old = await fromLastRelease(rate(5))
    const upgraded = await after(old, rate(6))
    const edited = await after(upgraded, rate(7))
    expect([rolled(old, upgraded), rolled(old, edited)]).toEqual([[], []])
    expect(edited.overrides().pears.ingestion_rate_mb).toBe(7)
  })

  it('restarts for a global limit, and a revert gives the first pods back', async () => {
    const old = await fromLastRelease(RULES_ON)
    const limits = { global: { ingestion: { ingestionRate: 9 } } }
    const edited = await after(await after(old, RULES_ON), { ...RULES_ON, limits })
    expect(rolled(old, edited)).toEqual(old.components)
    expect(rolled(old, await after(edited, RULES_ON))).toEqual([])
  })

  it('is closed by the field, and opened by its removal, with no restart', async () => {
    const old = await fromLastRelease({})
    const closed = await after(old, { networkPolicies: { allowFrom: [] } })
    expect([closed.names('NetworkPolicy'), closed.warnings, rolled(old, closed)]).toEqual([[POLICY], [], []])
    expect((await after(closed, {})).names('NetworkPolicy')).toEqual([])
  })

  it('is known by its ingesters alone', async () => {
    const live = [(await fromLastRelease({})).workload('ingester')]
    expect((await reconcileLoki({}, { live })).names('NetworkPolicy')).toEqual([])
  })

  it.each([
    ['the resource', ({ annotations }) => ({ metadata: { annotations } })],
    ['the children', ({ children }) => ({ live: children })],
  ])('stays as it is after a restore of %s alone', async (_, restore) => {
    const old = await fromLastRelease(rate(5))
    const backup = await after(await after(old, rate(5)), rate(6))
    const restored = await reconcileLoki(rate(6), restore(backup))
    expect([restored.names('NetworkPolicy'), rolled(old, restored)]).toEqual([[], []])
  })

  it('passes nothing on to a copy under another name', async () => {
    const { annotations } = await after(await fromLastRelease({}), {})
    const copy = await reconcileLoki({}, { metadata: { name: 'grove', annotations } })
    expect(copy.names('NetworkPolicy')).toEqual(['grove-loki-allow-namespace'])
  })
})

describe('a new stack', () => {
  it.each(['ConfigMap', 'StatefulSet', 'Service'])('stays closed when only its %ss are left', async (kind) => {
    const first = await reconcileLoki()
    const restored = await reconcileLoki({}, { live: first.all(kind) })
    expect(restored.children).toEqual(first.children)
    expect([restored.names('NetworkPolicy'), restored.annotations]).toEqual([[POLICY], {}])
  })

  it("is not opened by somebody else's ConfigMap, or by a record that cannot be read", async () => {
    const metadata = { annotations: { 'loki.keelson.dev/inherited': 'true' } }
    const { names } = await reconcileLoki({}, { metadata, live: [configMap('orchard-config', {})] })
    expect(names('NetworkPolicy')).toEqual([POLICY])
  })
})

describe.each([
  ['a new stack', reconcileLoki, true],
  ['an upgraded stack', async (spec) => after(await fromLastRelease(spec), spec), false],
])("in %s, a tenant's limits", (_, start, isNew) => {
  const otlp = { streamLabels: { resourceAttributes: [{ name: 'tree' }] } }
  const queries = { maxQuerySeries: 9, queryTimeout: '1m', blocked: [{ pattern: 'x' }] }

  it.each([
    [RULES_ON, rate(9), []],
    [rate(9), RULES_ON, []],
    [RULES_ON, tenant({ queries }), []],
    [tenant({ retention: { days: 9 } }), tenant({ retention: { days: 20 } }), []],
    [tenant({ otlp }), tenant({ otlp: { drop: { logAttributes: [{ name: 'leaf' }] } } }), []],
    [RULES_ON, tenant({ retention: { days: 9 } }), isNew ? [] : ['compactor', 'querier', 'query-frontend', 'ruler']],
    [RULES_ON, tenant({ otlp }), isNew ? [] : ['distributor']],
    [RULES_ON, tenant({ queries: { queryTimeout: '20m' } }), ['query-frontend']],
  ])('restart only what cannot reload them (%#)', async (from, to, restarted) => {
    const before = await start(from)
    const edited = await after(before, to)
    expect(edited.overrides()).not.toEqual(before.overrides())
    expect(rolled(before, edited)).toEqual(restarted)
  })
})
