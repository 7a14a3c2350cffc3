import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { BUCKET, manifest, RULES_ON, refusal, renderLoki } from '../../../../../test/support/render-loki.ts'

const [MIB, GIB] = [2 ** 20, 2 ** 30]

it('points the components at one another, with the fixed settings', async () => {
  const host = (service) => `orchard-${service}.farm.svc.cluster.local`
  const cache = { embedded_cache: { enabled: true, max_size_mb: 500 } }
  expect((await renderLoki(RULES_ON)).config()).toMatchObject({
    auth_enabled: true,
    tracing: { enabled: false },
    analytics: { reporting_enabled: false },
    chunk_store_config: { chunk_cache_config: cache },
    common: {
      compactor_grpc_address: `${host('compactor-grpc')}:9095`,
      ring: { kvstore: { store: 'memberlist' }, heartbeat_period: '5s', heartbeat_timeout: '1m', instance_port: 9095 },
    },
    compactor: { compaction_interval: '2h', working_directory: '/tmp/loki/compactor' },
    frontend: { tail_proxy_url: `http://${host('querier-http')}:3100`, max_outstanding_per_tenant: 4096 },
    frontend_worker: {
      frontend_address: `${host('query-frontend-grpc')}:9095`,
      grpc_client_config: { max_send_msg_size: 104857600 },
    },
    ingester: {
      chunk_block_size: 262144,
      chunk_target_size: 2097152,
      chunk_encoding: 'snappy',
      autoforget_unhealthy: true,
      lifecycler: { num_tokens: 512, tokens_file_path: '/tmp/loki/ring-tokens', join_after: '30s' },
      wal: { enabled: true, dir: '/tmp/wal' },
    },
    ingester_client: { remote_timeout: '5s', grpc_client_config: { max_recv_msg_size: 67108864 } },
    memberlist: { join_members: [`${host('gossip-ring')}:7946`], abort_if_cluster_join_fails: true },
    query_range: { max_retries: 5, results_cache: { cache } },
    storage_config: {
      use_thanos_objstore: true,
      tsdb_shipper: {
        active_index_directory: '/tmp/loki/tsdb-index',
        cache_location: '/tmp/loki/tsdb-cache',
        index_gateway_client: { server_address: `dns:///${host('index-gateway-grpc')}:9095` },
      },
    },
    ruler_storage: { backend: 'local', local: { directory: '/tmp/rules' } },
    ruler: { enable_api: true, enable_sharding: true, rule_path: '/tmp/loki', wal: { dir: '/tmp/wal' } },
  })
})

it.each([
  [{ size: '1x.demo' }, 1, 0, 512 * MIB],
  [{ size: '1x.pico' }, 2, 1, 1.5 * GIB],
  [{ size: '1x.extra-small' }, 2, 2, 2.625 * GIB],
  [{ size: '1x.small' }, 2, 4, 6.625 * GIB],
  [{ size: '1x.medium' }, 2, 6, 15 * GIB],
  [{ replicationFactor: 1 }, 1, 1, 1.5 * GIB],
  [{ replication: { factor: 3 } }, 3, 1, 1.5 * GIB],
  [{ template: { ingester: { resources: { requests: { memory: '600Mi' } } } } }, 2, 1, 512 * MIB],
  [{ template: { querier: { resources: { requests: { cpu: '2100m' } } } } }, 2, 3, 1.5 * GIB],
])('derives factor, concurrency and replay ceiling from %j', async (spec, ...expected) => {
  const { ingester, querier } = (await renderLoki(spec)).config()
  expect([
    ingester.lifecycler.ring.replication_factor,
    querier.max_concurrent,
    ingester.wal.replay_memory_ceiling,
  ]).toEqual(expected)
})

describe('addresses', () => {
  it.each([
    [{ instanceAddrType: 'default' }, undefined, undefined],
    [{ instanceAddrType: 'podIP' }, '10.1.2.3', undefined],
    [{ enableIPv6: true }, 'fd00::', true],
  ])('with %j, the ring is told %s', async (memberlist, address, inet6) => {
    const { config, env } = await renderLoki({ hashRing: { memberlist } })
    const { common, memberlist: gossip, ingester } = config({ HASH_RING_INSTANCE_ADDR: address })
    expect(env('distributor').HASH_RING_INSTANCE_ADDR).toBe(address && 'status.podIP')
    expect([common.ring.instance_addr, gossip.advertise_addr]).toEqual([address, address])
    expect(ingester.lifecycler.enable_inet6).toBe(inet6)
  })

  it('another cluster domain replaces the usual one everywhere', async () => {
    const gates = {
      httpEncryption: true,
      grpcEncryption: true,
      serviceMonitors: true,
      serviceMonitorTlsEndpoints: true,
    }
    const { children, config } = await renderLoki(
      { ...RULES_ON, tenants: {} },
      { gates, settings: { clusterDomain: 'valley.test' } },
    )
    expect(config().memberlist.join_members).toEqual(['orchard-gossip-ring.farm.svc.valley.test:7946'])
    expect(JSON.stringify(children)).not.toContain('cluster.local')
  })
})

describe('timeouts', () => {
  const timeout = (queryTimeout) => ({ queries: { queryTimeout } })

  it.each([
    [{}, '18s', '4m0s', '48s', '6m0s'],
    [{ global: timeout('1m') }, '18s', '4m0s', '48s', '6m0s'],
    [{ global: timeout('10m') }, '1m0s', '11m0s', '1m30s', '13m0s'],
    [{ global: timeout('5m'), tenants: { pears: timeout('1h') } }, '6m0s', '1h1m0s', '6m30s', '1h3m0s'],
  ])('follow the longest query of %j', async (limits, read, write, gatewayRead, gatewayWrite) => {
    const { config, container } = await renderLoki({ limits, tenants: {} })
    expect(config().server).toMatchObject({ http_server_read_timeout: read, http_server_write_timeout: write })
    expect(container('gateway').args).toContain(`--server.read-timeout=${gatewayRead}`)
    expect(container('gateway').args).toContain(`--server.write-timeout=${gatewayWrite}`)
  })

  it.each([
    [{ global: timeout('soon') }, 'global'],
    [{ global: timeout('-1m') }, 'global'],
    [{ tenants: { pears: timeout('5') } }, 'tenants.pears'],
  ])('degrade the stack with %j', async (limits, at) => {
    expect(await refusal({ limits })).toContain(`ReasonQueryTimeoutInvalid spec.limits.${at}.queries.queryTimeout: `)
  })
})

describe("users' text stays text", () => {
  const AWKWARD = ['no', '0755', '1e3', 'null', 'a: b', 'a #b', '*a', '{a}', '"', "'", '${HOME}', '$$', '\\\\', '\\/']

  async function expectUnchanged(text) {
    const otlp = { drop: { logAttributes: [{ name: text }] } }
    const alertmanager = { endpoints: ['http://bell.test'], externalLabels: { [`k${text}`]: text } }
    const { config, overrides } = await renderLoki(
      { ...RULES_ON, limits: { global: { otlp }, tenants: { pears: { queries: { blocked: [{ pattern: text }] } } } } },
      { others: [manifest('loki.grafana.com/v1', 'RulerConfig', 'orchard', { spec: { alertmanager } })] },
    )
    const { limits_config, ruler } = config()
    expect(limits_config.otlp_config.log_attributes).toEqual([{ action: 'drop', attributes: [text] }])
    expect(ruler.external_labels).toEqual(alertmanager.externalLabels)
    expect(overrides().pears.blocked_queries).toEqual([{ pattern: text }])
  }

  it.each([...AWKWARD, 'a\nauth_enabled: false', '$${a}', '^a\\.b$'])('%j in the spec', expectUnchanged)

  it('any mixture of the characters that mean something', async () => {
    const text = fc.string({ unit: fc.constantFrom(...'${}\\/"\' \n:#a'), minLength: 1 })
    await fc.assert(fc.asyncProperty(text, expectUnchanged), { numRuns: 100 })
  })

  it.each(AWKWARD)('%j as a bucket and as a password', async (text) => {
    const { config } = await renderLoki({}, { bucket: { ...BUCKET, bucketnames: text, access_key_secret: text } })
    expect(config({ AWS_ACCESS_KEY_SECRET: `${text}\n` }).common.storage.object_store.s3).toMatchObject({
      bucket_name: text,
      secret_access_key: text,
    })
  })
})
