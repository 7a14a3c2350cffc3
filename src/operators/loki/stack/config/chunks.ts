/** The parts of Loki's config that say how logs are gathered and stored. */

import type { SchemaEntry } from '../../api/lokistack.ts'
import { INDEX_GATEWAY, INGESTER } from '../components.ts'
import type { Stack } from '../stack.ts'
import { grpcAddress, VOLUME_DIRS } from './locations.ts'
import { EMBEDDED_CACHE, MIB, requested } from './sizing.ts'

export function ingesterConfig(stack: Stack): object {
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

export function storageConfig(stack: Stack, schemas: SchemaEntry[], indexGatewayTls: object | undefined): object {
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
