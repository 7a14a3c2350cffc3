import { withPolicy } from 'keelson'
import { ConfigMap, fromField, type KubeObject, make, type StringMap, toYaml } from 'keelson/kube'
import type { SchemaEntry } from '../../api/lokistack.ts'
import {
  COMPACTOR,
  type Component,
  INDEX_GATEWAY,
  INGESTER,
  PATTERN_INGESTER,
  QUERIER,
  QUERY_FRONTEND,
  RULER,
} from '../components.ts'
import { combine, mounted, type PodPart, sha1 } from '../pod-parts.ts'
import type { Ruler } from '../ruler/ruler.ts'
import type { Protocol, Stack } from '../stack.ts'
import { schemaInForce } from '../storage/schemas.ts'
import type { Storage } from '../storage/storage.ts'
import type { TlsProfile } from '../tls/profile.ts'
import { ingesterConfig, storageConfig } from './chunks.ts'
import { compactorOf } from './compactor.ts'
import { expandableYaml } from './expansion.ts'
import { limitsConfig, tenantOverrides } from './limits.ts'
import { CONFIG_DIR, grpcAddress, httpUrl, RUNTIME_FILE, RUNTIME_PATH, VOLUME_DIRS } from './locations.ts'
import { replacesDefaultLabels } from './otlp.ts'
import { type MainConfig, startupHashes } from './restarts.ts'
import { ADDRESS_VARIABLE, MEMBERLIST, ringConfig } from './ring.ts'
import { clientTls, serverConfig } from './server.ts'
import { EMBEDDED_CACHE, MAX_MESSAGE_BYTES, MIB, requested } from './sizing.ts'
import type { Timeouts } from './timeouts.ts'

export const CONFIG_FILE = 'config.yaml'

export interface ConfigInputs {
  storage: Storage
  /** Reduced. */
  schemas: SchemaEntry[]
  timeouts: Timeouts
  tls: TlsProfile
  ruler?: Ruler
  /** An inherited stack keeps the settings that its pods run with, of which some depend on its tenants' limits. */
  isNew: boolean
  now: Date
}

export function configMapName({ name }: Pick<Stack, 'name'>): string {
  return `${name}-config`
}

/** The one config that all components share. */
export interface LokiConfig {
  configMap(annotations: StringMap): KubeObject
  /** What a component's pods need in order to read it. */
  podFor(component: Component): PodPart
  /** Changes when the component has to restart. */
  hashFor(component: Component): string
  /** As an inherited stack's pods have it. The tenants' limits may have changed since `live` was written. */
  hashOfBothFiles(live?: StringMap): string
}

export function lokiConfig(stack: Stack, inputs: ConfigInputs): LokiConfig {
  const overrides = tenantOverrides(stack, inputs.isNew)
  for (const [tenant, alertmanager] of inputs.ruler?.alertmanagerByTenant ?? []) {
    overrides.set(tenant, { ...overrides.get(tenant), ruler_alertmanager_config: alertmanager })
  }
  // A tenant with any override otherwise gets an empty set of headers in place of the ruler's.
  for (const [tenant, own] of overrides) {
    overrides.set(tenant, { ...own, ruler_remote_write_headers: inputs.ruler?.remoteWriteHeaders })
  }
  const compactor = compactorOf(stack, inputs.isNew)
  const config = mainConfig(stack, inputs, compactor.config)
  const [main, runtime] = [expandableYaml(config), toYaml({ overrides })]
  const data = { [CONFIG_FILE]: main, [RUNTIME_FILE]: runtime }
  const name = configMapName(stack)
  return {
    configMap: (annotations) =>
      withPolicy(make(ConfigMap, { name, labels: stack.labels(), annotations }, { data }), { reloaded: RUNTIME_FILE }),
    hashFor: startupHashes(config, [...(inputs.ruler?.alertmanagerByTenant ?? [])]),
    hashOfBothFiles: (live) => sha1(main, (live?.[CONFIG_FILE] === main && live[RUNTIME_FILE]) || runtime),
    podFor: (component) =>
      combine(
        {
          args: [
            `-config.file=${CONFIG_DIR}/${CONFIG_FILE}`,
            `-runtime-config.file=${RUNTIME_PATH}`,
            '-config.expand-env=true',
          ],
        },
        mounted('config', CONFIG_DIR, { configMap: { name, defaultMode: 0o644 } }),
        stack.advertisesPodIp && { env: [fromField(ADDRESS_VARIABLE, 'status.podIP')] },
        component === COMPACTOR && compactor.pod,
      ),
  }
}

function mainConfig(stack: Stack, inputs: ConfigInputs, compactor: object): MainConfig {
  const { storage, schemas, ruler, isNew, now } = inputs
  const client = (component: Component, protocol?: Protocol): object | undefined =>
    clientTls(stack, inputs.tls, component, protocol)
  return {
    auth_enabled: true,
    analytics: { reporting_enabled: stack.gates.grafanaLabsUsageReport },
    tracing: { enabled: false },
    ...serverConfig(stack, inputs.timeouts, inputs.tls),
    ...ringConfig(stack, storage),
    ...storageConfig(stack, schemas, client(INDEX_GATEWAY)),
    limits_config: limitsConfig(stack, schemaInForce(schemas, now)?.version === 'v13'),

    distributor: replacesDefaultLabels(stack.spec, isNew)
      ? { otlp_config: { default_resource_attributes_as_index_labels: [] } }
      : undefined,
    ingester: ingesterConfig(stack),
    ingester_client: { remote_timeout: '5s', grpc_client_config: { max_recv_msg_size: 64 * MIB, ...client(INGESTER) } },
    pattern_ingester: stack.runs(PATTERN_INGESTER)
      ? { enabled: true, client_config: { grpc_client_config: client(PATTERN_INGESTER) } }
      : undefined,
    compactor,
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
      multi_tenant_queries_enabled: stack.spec.multiTenantQueries?.enabled || undefined,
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
