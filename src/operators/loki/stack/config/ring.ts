import { COMPACTOR, PORTS } from '../components.ts'
import type { Stack } from '../stack.ts'
import type { Storage } from '../storage/storage.ts'
import { variable } from './expansion.ts'
import { grpcAddress } from './locations.ts'

export const ZONE_VARIABLE = 'INSTANCE_AVAILABILITY_ZONE'

export const ADDRESS_VARIABLE = 'HASH_RING_INSTANCE_ADDR'

export const MEMBERLIST = { kvstore: { store: 'memberlist' } }

export function ringConfig(stack: Stack, storage: Storage): object {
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
