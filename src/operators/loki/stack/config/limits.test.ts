import { describe, expect, it } from 'vitest'
import { configMap, GATEWAY_ON, renderLoki } from '../../../../../test/support/render-loki.ts'

const limitsOf = async (spec) => (await renderLoki(spec)).config().limits_config

it.each([
  ['1x.demo', 4, 6, 0],
  ['1x.pico', 4, 6, 10000],
  ['1x.extra-small', 4, 6, 10000],
  ['1x.small', 15, 20, 10000],
  ['1x.medium', 50, 20, 25000],
])('%s takes %d MB a second, bursts of %d and %d streams', async (size, rate, burst, streams) => {
  expect(await limitsOf({ size })).toMatchObject({
    ingestion_rate_mb: rate,
    ingestion_burst_size_mb: burst,
    max_global_streams_per_user: streams,
  })
})

it.each([
  ['ingestion', 'ingestionRate', 'ingestion_rate_mb', 4, 7],
  ['ingestion', 'ingestionBurstSize', 'ingestion_burst_size_mb', 6, 7],
  ['ingestion', 'maxGlobalStreamsPerTenant', 'max_global_streams_per_user', 10000, 7],
  ['ingestion', 'maxLabelNameLength', 'max_label_name_length', 1024, 7],
  ['ingestion', 'maxLabelValueLength', 'max_label_value_length', 2048, 7],
  ['ingestion', 'maxLabelNamesPerSeries', 'max_label_names_per_series', 30, 7],
  ['ingestion', 'maxLineSize', 'max_line_size', 256000, 7],
  ['ingestion', 'perStreamRateLimit', 'per_stream_rate_limit', '5MB', '7MB'],
  ['ingestion', 'perStreamRateLimitBurst', 'per_stream_rate_limit_burst', '15MB', '7MB'],
  [
    'ingestion',
    'perStreamDesiredRate',
    'shard_streams',
    { desired_rate: '3MB', time_sharding_enabled: true },
    { desired_rate: '7MB' },
  ],
  ['queries', 'maxEntriesLimitPerQuery', 'max_entries_limit_per_query', 5000, 7],
  ['queries', 'maxChunksPerQuery', 'max_chunks_per_query', 2000000, 7],
  ['queries', 'maxQuerySeries', 'max_query_series', 500, 7],
  ['queries', 'cardinalityLimit', 'cardinality_limit', 100000, 7],
  ['queries', 'maxVolumeSeries', 'volume_max_series', 1000, 7],
])('%s.%s is %s, globally and for a tenant, and zero is unset', async (group, field, key, usual, seven) => {
  const render = (value) => {
    const limits = { [group]: { [field]: value } }
    return renderLoki({ limits: { global: limits, tenants: { pears: limits } } })
  }
  const [set, zero] = [await render(7), await render(0)]
  expect(set.config().limits_config).toMatchObject({ [key]: seven })
  expect(set.overrides().pears).toMatchObject({ [key]: seven })
  expect(zero.config().limits_config).toMatchObject({ [key]: usual })
  expect(zero.overrides().pears).not.toHaveProperty(key)
})

it.each([
  [undefined, '3m'],
  ['1h30m', '1h30m'],
  ['1.5m', '90000ms'],
])('writes the query timeout %s as %s', async (queryTimeout, written) => {
  expect((await limitsOf({ limits: { global: { queries: { queryTimeout } } } })).query_timeout).toBe(written)
})

it.each([
  [undefined, true],
  [GATEWAY_ON.tenants, true],
  [{ mode: 'openshift-logging' }, false],
  [{ mode: 'openshift-network' }, false],
])('with the tenants %j, discovers log levels: %s', async (tenants, discovers) => {
  expect(await limitsOf({ tenants })).toMatchObject({ discover_log_levels: discovers, discover_service_name: [] })
})

describe('overrides', () => {
  it('are empty without tenants', async () => {
    expect((await renderLoki()).overrides()).toEqual({})
  })

  it('hold only what each tenant states, under any name', async () => {
    const limits = { ingestion: { ingestionRate: 9 } }
    const { overrides } = await renderLoki({ limits: { tenants: { no: limits, '007': limits } } })
    expect(overrides()).toEqual({ no: { ingestion_rate_mb: 9 }, '007': { ingestion_rate_mb: 9 } })
  })

  it('block queries, and leave the timeout to the global limits (L16)', async () => {
    const blocked = [{ pattern: '.*jam.*', regex: true, types: ['filter', 'metric'] }, { hash: -1 }]
    const { overrides } = await renderLoki({ limits: { tenants: { pears: { queries: { blocked } } } } })
    expect(overrides().pears).toEqual({
      blocked_queries: [{ pattern: '.*jam.*', regex: true, types: 'filter,metric' }, { hash: 2 ** 32 - 1 }],
    })
  })
})

describe('retention', () => {
  const retention = { days: 30, streams: [{ selector: '{app="press"}', days: 2 }] }

  it('is off unless stated', async () => {
    const { compactor, limits_config } = (await renderLoki()).config()
    expect([compactor.retention_enabled, limits_config.retention_period]).toEqual([undefined, undefined])
  })

  it('is written in days, for all and for one', async () => {
    const { config, overrides } = await renderLoki({ limits: { global: { retention }, tenants: { a: { retention } } } })
    const written = {
      retention_period: '30d',
      retention_stream: [{ selector: '{app="press"}', priority: 1, period: '2d' }],
    }
    expect(config().limits_config).toMatchObject(written)
    expect(overrides().a).toEqual(written)
  })

  it.each([
    ['1x.demo', 10, { global: { retention } }],
    ['1x.extra-small', 10, { global: { retention } }],
    ['1x.small', 150, { global: { retention } }],
    ['1x.medium', 150, { global: { retention } }],
  ])('gives the compactor of %s %d workers', async (size, workers, limits) => {
    expect((await renderLoki({ size, limits })).config().compactor).toMatchObject({
      retention_enabled: true,
      retention_delete_delay: '4h',
      retention_delete_worker_count: workers,
      delete_request_store: 's3',
    })
  })

  it.each([
    ["a tenant's", { limits: { tenants: { a: { retention } } } }, ['apply-retention-interval=24h']],
    ['a global one', { limits: { global: { retention } }, deleteAPI: { enabled: false } }, []],
  ])('applies %s without serving the delete API', async (_, spec, more) => {
    const { config, container } = await renderLoki(spec)
    expect(config().compactor.retention_enabled).toBeUndefined()
    const flags = ['retention-enabled=true', 'deletion-mode=disabled', 'retention-delete-delay=4h']
    expect(container('compactor').args.slice(4)).toEqual(
      [...flags, 'retention-delete-worker-count=10', 'delete-request-store=s3', ...more].map(
        (flag) => `-compactor.${flag}`,
      ),
    )
  })

  it('serves the delete API with no retention when asked to', async () => {
    const { config, container } = await renderLoki({ deleteAPI: { enabled: true } })
    expect([config().compactor.retention_enabled, container('compactor').args.length]).toEqual([true, 4])
  })
})

describe('OTLP', () => {
  const named = (...names) => names.map((name) => ({ name, regex: name.includes('*') }))
  const labels = (...names) => ({ otlp: { streamLabels: { resourceAttributes: named(...names) } } })

  it('merges and sorts names, keeps patterns apart, and lets tenants inherit', async () => {
    const drop = { resourceAttributes: named('pest'), scopeAttributes: named('s.*'), logAttributes: named('l') }
    const global = { otlp: { ...labels('tree', 'row', 'a.*', 'b.*').otlp, drop } }
    const { config, overrides } = await renderLoki({ limits: { global, tenants: { pears: labels('tree', 'crate') } } })
    const expected = (attributes) => ({
      resource_attributes: {
        attributes_config: [
          { action: 'drop', attributes: ['pest'] },
          { action: 'index_label', attributes },
          { action: 'index_label', regex: 'a.*' },
          { action: 'index_label', regex: 'b.*' },
        ],
      },
      scope_attributes: [{ action: 'drop', regex: 's.*' }],
      log_attributes: [{ action: 'drop', attributes: ['l'] }],
    })
    expect(config().limits_config.otlp_config).toEqual(expected(['row', 'tree']))
    expect(overrides().pears.otlp_config).toEqual(expected(['crate', 'row', 'tree']))
  })

  it.each([
    [{}, undefined],
    [{ tenants: { mode: 'openshift-network' } }, undefined],
    [{ tenants: { mode: 'openshift-logging' } }, []],
    [{ limits: { global: labels('tree') } }, []],
    [{ limits: { tenants: { pears: labels('tree') } } }, undefined],
  ])("with %j, Loki's default labels are %j", async (spec, list) => {
    const { distributor } = (await renderLoki(spec)).config()
    expect(distributor?.otlp_config.default_resource_attributes_as_index_labels).toEqual(list)
  })

  it("drops Loki's default labels only for the tenant that chooses its own", async () => {
    const plums = { otlp: { drop: { resourceAttributes: named('pest') } } }
    const { overrides } = await renderLoki({ limits: { tenants: { pears: labels('tree'), plums } } })
    const ignored = Object.values(overrides()).map(({ otlp_config }) => otlp_config.resource_attributes.ignore_defaults)
    expect(ignored).toEqual([true, undefined])
  })

  it.each([false, true])("adds the console's labels to OpenShift's: %s", async (enableConsoleLabels) => {
    const { otlp_config } = await limitsOf({ tenants: { openshift: { otlp: { enableConsoleLabels } } } })
    const [{ attributes }] = otlp_config.resource_attributes.attributes_config
    expect(attributes).toContain('k8s.namespace.name')
    expect(attributes.includes('k8s.pod.name')).toBe(enableConsoleLabels)
  })

  it.each([
    [{}, undefined],
    [{ global: labels('tree'), tenants: { pears: {} } }, undefined],
    [{ tenants: { pears: labels('tree'), plums: labels('row') } }, undefined],
    [{ tenants: { pears: labels('tree') } }, 'plums'],
    [{ global: { otlp: {} } }, 'pears, plums'],
  ])('with listed tenants and %j, finds no stream label for: %s', async (limits, lacking) => {
    const tenants = {
      mode: 'dynamic',
      authentication: ['pears', 'plums'].map((id) => ({
        tenantName: id,
        tenantId: id,
        mTLS: { ca: { caName: 'ca' } },
      })),
      authorization: { opa: { url: 'http://judge.test' } },
    }
    const { mistakes } = await renderLoki({ tenants, limits }, { others: [configMap('ca', { 'service-ca.crt': 'x' })] })
    expect(mistakes).toEqual(lacking ? [expect.stringMatching(`^spec.limits: .*and ${lacking} has none`)] : [])
  })
})
