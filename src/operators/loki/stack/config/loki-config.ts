import { ConfigMap, formatDuration, fromField, type KubeObject, make, parseQuantity, toYaml } from 'keelson/kube'
import type { SchemaEntry } from '../../api/lokistack.ts'
import {
  COMPACTOR,
  type Component,
  INDEX_GATEWAY,
  INGESTER,
  PATTERN_INGESTER,
  PORTS,
  QUERIER,
  QUERY_FRONTEND,
  RULER,
} from '../components.ts'
import { combine, mounted, type PodPart, rollOn, sha1 } from '../pod-parts.ts'
import type { Ruler } from '../ruler/ruler.ts'
import type { Protocol, Stack } from '../stack.ts'
import { schemaInForce } from '../storage/schemas.ts'
import type { Storage } from '../storage/storage.ts'
import { CA_FILE, tlsFiles } from '../tls/mounts.ts'
import type { TlsProfile } from '../tls/profile.ts'
import { expandableYaml, variable } from './expansion.ts'
import { limitsConfig, tenantOverrides } from './limits.ts'
import { replacesDefaultLabels } from './otlp.ts'
import { everyLimits, type Timeouts } from './timeouts.ts'

export const CONFIG_FILE = 'config.yaml'
const RUNTIME_FILE = 'runtime-config.yaml'
const CONFIG_DIR = '/etc/loki/config'
export const VOLUME_DIRS = { storage: '/tmp/loki', wal: '/tmp/wal', rules: '/tmp/rules' }
export const ZONE_VARIABLE = 'INSTANCE_AVAILABILITY_ZONE'
const ADDRESS_VARIABLE = 'HASH_RING_INSTANCE_ADDR'

const MIB = 2 ** 20
const MAX_MESSAGE_BYTES = 100 * MIB
const EMBEDDED_CACHE = { embedded_cache: { enabled: true, max_size_mb: 500 } }
const MEMBERLIST = { kvstore: { store: 'memberlist' } }

export interface ConfigInputs {
  storage: Storage
  /** Reduced. */
  schemas: SchemaEntry[]
  timeouts: Timeouts
  tls: TlsProfile
  ruler?: Ruler
  now: Date
}

export function configMapName(stack: Stack): string {
  return stack.child('config')
}

/** The one config that all components share, and what a pod needs in order to read it. */
export function lokiConfig(stack: Stack, inputs: ConfigInputs): { configMap: KubeObject; pod: PodPart } {
  const overrides = tenantOverrides(stack)
  for (const [tenant, alertmanager] of inputs.ruler?.alertmanagerByTenant ?? []) {
    overrides.set(tenant, { ...overrides.get(tenant), ruler_alertmanager_config: alertmanager })
  }
  // A tenant with any override otherwise gets an empty set of headers in place of the ruler's.
  for (const [tenant, own] of overrides) {
    overrides.set(tenant, { ...own, ruler_remote_write_headers: inputs.ruler?.remoteWriteHeaders })
  }
  const data = { [CONFIG_FILE]: expandableYaml(mainConfig(stack, inputs)), [RUNTIME_FILE]: toYaml({ overrides }) }
  const name = configMapName(stack)
  return {
    configMap: make(ConfigMap, { name, labels: stack.labels() }, { data }),
    pod: combine(
      {
        args: [
          `-config.file=${CONFIG_DIR}/${CONFIG_FILE}`,
          `-runtime-config.file=${CONFIG_DIR}/${RUNTIME_FILE}`,
          '-config.expand-env=true',
        ],
      },
      mounted('config', CONFIG_DIR, { configMap: { name, defaultMode: 0o644 } }),
      stack.advertisesPodIp && { env: [fromField(ADDRESS_VARIABLE, 'status.podIP')] },
      rollOn('config-hash', sha1(...Object.values(data))),
    ),
  }
}

function mainConfig(stack: Stack, inputs: ConfigInputs): object {
  const { storage, schemas, ruler, now } = inputs
  const client = (component: Component, protocol?: Protocol): object | undefined =>
    clientTls(stack, inputs.tls, component, protocol)
  return {
    auth_enabled: true,
    analytics: { reporting_enabled: stack.gates.grafanaLabsUsageReport },
    tracing: { enabled: false },
    ...serverConfig(stack, inputs),
    ...ringConfig(stack, storage),
    ...storageConfig(stack, schemas, client(INDEX_GATEWAY)),
    limits_config: limitsConfig(stack, schemaInForce(schemas, now)?.version === 'v13'),

    distributor: replacesDefaultLabels(stack.spec)
      ? { otlp_config: { default_resource_attributes_as_index_labels: [] } }
      : undefined,
    ingester: ingesterConfig(stack),
    ingester_client: { remote_timeout: '5s', grpc_client_config: { max_recv_msg_size: 64 * MIB, ...client(INGESTER) } },
    pattern_ingester: stack.runs(PATTERN_INGESTER)
      ? { enabled: true, client_config: { grpc_client_config: client(PATTERN_INGESTER) } }
      : undefined,
    compactor: compactorConfig(stack),
    compactor_grpc_client: client(COMPACTOR),

    frontend: {
      tail_proxy_url: httpUrl(stack, QUERIER),
      tail_tls_config: client(QUERIER, 'http'),
      compress_responses: true,
      max_outstanding_per_tenant: 4096,
      log_queries_longer_than: '5s',
    },
    frontend_worker: {
      frontend_address: grpcAddress(stack, QUERY_FRONTEND),
      grpc_client_config: { max_send_msg_size: MAX_MESSAGE_BYTES, ...client(QUERY_FRONTEND) },
    },
    querier: {
      max_concurrent: Math.ceil(requested(stack, QUERIER, 'cpu')),
      engine: { max_look_back_period: '30s' },
      extra_query_delay: '0s',
      query_ingesters_within: '3h',
      tail_max_duration: '1h',
    },
    query_range: {
      align_queries_with_step: true,
      max_retries: 5,
      parallelise_shardable_queries: true,
      cache_results: true,
      results_cache: { cache: EMBEDDED_CACHE },
    },

    ...(ruler && {
      ruler_storage: { backend: 'local', local: { directory: VOLUME_DIRS.rules } },
      ruler: {
        enable_api: true,
        enable_sharding: true,
        rule_path: VOLUME_DIRS.storage,
        ring: MEMBERLIST,
        wal: { dir: VOLUME_DIRS.wal, truncate_frequency: '60m', min_age: '5m', max_age: '4h' },
        ruler_client: client(RULER),
        ...ruler.config,
      },
    }),
  }
}

export function httpUrl(stack: Stack, component: Component): string {
  return `${stack.gates.httpEncryption ? 'https' : 'http'}://${stack.host(component, 'http')}:${PORTS.http}`
}

function grpcAddress(stack: Stack, component: Component): string {
  return `${stack.host(component, 'grpc')}:${PORTS.grpc}`
}

function requested(stack: Stack, component: Component, resource: 'cpu' | 'memory'): number {
  return parseQuantity(stack.resources(component).requests?.[resource] ?? 0) ?? 0
}

/** For calling `component`. Peers are dialled by IP address, so the name to expect has to be stated. */
function clientTls(
  stack: Stack,
  profile: TlsProfile,
  component: Component,
  protocol: Protocol = 'grpc',
): object | undefined {
  if (!stack.encryptedProtocols.includes(protocol)) return undefined
  const { cert, key } = tlsFiles(protocol)
  return {
    tls_enabled: protocol === 'grpc' || undefined,
    tls_cert_path: cert,
    tls_key_path: key,
    tls_ca_path: CA_FILE,
    tls_server_name: stack.host(component, protocol),
    ...tlsLimits(profile),
  }
}

function tlsLimits({ minVersion, ciphers }: TlsProfile): object {
  return { tls_min_version: minVersion, tls_cipher_suites: ciphers }
}

function serverConfig(stack: Stack, { timeouts, tls }: ConfigInputs): object {
  const { httpEncryption, grpcEncryption } = stack.gates
  const pair = (protocol: Protocol): object => ({
    cert_file: tlsFiles(protocol).cert,
    key_file: tlsFiles(protocol).key,
  })
  const mutual = (protocol: Protocol): object | undefined =>
    stack.encryptedProtocols.includes(protocol)
      ? { ...pair(protocol), client_auth_type: 'RequireAndVerifyClientCert', client_ca_file: CA_FILE }
      : undefined
  return {
    server: {
      log_level: 'info',
      graceful_shutdown_timeout: '5s',
      http_listen_port: PORTS.http,
      http_server_idle_timeout: '30s',
      http_server_read_timeout: formatDuration(timeouts.loki.readMs),
      http_server_write_timeout: formatDuration(timeouts.loki.writeMs),
      grpc_server_max_recv_msg_size: MAX_MESSAGE_BYTES,
      grpc_server_max_send_msg_size: MAX_MESSAGE_BYTES,
      grpc_server_max_concurrent_streams: 1000,
      grpc_server_min_time_between_pings: '10s',
      grpc_server_ping_without_stream_allowed: true,
      ...((httpEncryption || grpcEncryption) && tlsLimits(tls)),
      http_tls_config: mutual('http'),
      grpc_tls_config: mutual('grpc'),
    },
    // The kubelet has no client certificate, so probes get a server of their own.
    internal_server: httpEncryption
      ? { enable: true, http_listen_address: '', ...tlsLimits(tls), http_tls_config: pair('http') }
      : undefined,
  }
}

function ringConfig(stack: Stack, storage: Storage): object {
  const address = stack.advertisesPodIp ? variable(ADDRESS_VARIABLE) : undefined
  return {
    common: {
      storage: { object_store: storage.config },
      compactor_grpc_address: grpcAddress(stack, COMPACTOR),
      ring: {
        ...MEMBERLIST,
        heartbeat_period: '5s',
        heartbeat_timeout: '1m',
        instance_addr: address,
        instance_port: PORTS.grpc,
        ...(stack.zones.length > 0 && {
          zone_awareness_enabled: true,
          instance_availability_zone: variable(ZONE_VARIABLE),
        }),
      },
    },
    memberlist: {
      join_members: [`${stack.host('gossip-ring')}:${PORTS.gossip}`],
      bind_port: PORTS.gossip,
      advertise_addr: address,
      advertise_port: PORTS.gossip,
      abort_if_cluster_join_fails: true,
      max_join_retries: 10,
      min_join_backoff: '1s',
      max_join_backoff: '1m',
      rejoin_interval: '90s',
    },
  }
}

function storageConfig(stack: Stack, schemas: SchemaEntry[], indexGatewayTls: object | undefined): object {
  const storeOf = ({ version }: SchemaEntry): string => (version === 'v13' ? 'tsdb' : 'boltdb-shipper')
  const shipper = (store: string, index: string, cache: string): object | undefined =>
    schemas.map(storeOf).includes(store)
      ? {
          active_index_directory: `${VOLUME_DIRS.storage}/${index}`,
          cache_location: `${VOLUME_DIRS.storage}/${cache}`,
          cache_ttl: '24h',
          resync_interval: '5m',
          index_gateway_client: {
            server_address: `dns:///${grpcAddress(stack, INDEX_GATEWAY)}`,
            grpc_client_config: indexGatewayTls,
          },
        }
      : undefined
  return {
    schema_config: {
      configs: schemas.map((entry) => ({
        from: entry.effectiveDate,
        schema: entry.version,
        store: storeOf(entry),
        object_store: stack.spec.storage.secret.type,
        index: { prefix: 'index_', period: '24h' },
      })),
    },
    storage_config: {
      use_thanos_objstore: true,
      boltdb_shipper: shipper('boltdb-shipper', 'index', 'index_cache'),
      tsdb_shipper: shipper('tsdb', 'tsdb-index', 'tsdb-cache'),
    },
    chunk_store_config: { chunk_cache_config: EMBEDDED_CACHE },
  }
}

function ingesterConfig(stack: Stack): object {
  return {
    chunk_encoding: 'snappy',
    chunk_block_size: MIB / 4,
    chunk_target_size: 2 * MIB,
    chunk_idle_period: '1h',
    chunk_retain_period: '5m',
    max_chunk_age: '2h',
    flush_op_timeout: '10m',
    autoforget_unhealthy: true,
    lifecycler: {
      ring: { replication_factor: stack.replicationFactor },
      num_tokens: 512,
      tokens_file_path: `${VOLUME_DIRS.storage}/ring-tokens`,
      join_after: '30s',
      final_sleep: '0s',
      enable_inet6: stack.spec.hashRing?.memberlist?.enableIPv6 || undefined,
    },
    wal: {
      enabled: true,
      dir: VOLUME_DIRS.wal,
      replay_memory_ceiling: Math.max(Math.ceil(requested(stack, INGESTER, 'memory') / 2), 512 * MIB),
    },
  }
}

function compactorConfig(stack: Stack): object {
  const retains = everyLimits(stack.spec).some(({ limits }) => limits.retention)
  return {
    compaction_interval: '2h',
    working_directory: `${VOLUME_DIRS.storage}/compactor`,
    ...(retains && {
      retention_enabled: true,
      retention_delete_delay: '4h',
      retention_delete_worker_count: stack.size.retentionWorkers,
      delete_request_store: stack.spec.storage.secret.type,
    }),
  }
}
