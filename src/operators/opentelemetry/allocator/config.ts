import { dig, isRecord, type LabelSelector, toYaml, withSortedKeys } from 'keelson/kube'
import type { AllocatorSpec } from '../api/allocator.ts'
import type { PrometheusCr } from '../api/allocator-spec.ts'
import { selectorLabels } from '../collector/metadata.ts'
import { goDuration, scrapeConfigsOf } from '../config/prometheus.ts'
import type { Settings } from '../settings.ts'
import type { Served } from './collector.ts'
import { HTTPS_PORT } from './ports.ts'
import { TLS_FILES } from './tls-files.ts'

export const CONFIG_FILE = 'targetallocator.yaml'

/** The allocator's own, then its collector's. */
export function scrapeConfigs(spec: AllocatorSpec, served: Served | undefined): unknown[] {
  return [...(spec.scrapeConfigs ?? []), ...scrapeConfigsOf(served?.receiver)]
}

export function configFile(spec: AllocatorSpec, served: Served | undefined, settings: Settings): string {
  const global = [spec.global, dig(served?.receiver, 'config', 'global')].find(hasEntries)
  const jobs = scrapeConfigs(spec, served)
  const prometheus = { global, scrape_configs: jobs.length > 0 ? jobs : undefined }
  const config = {
    allocation_strategy: spec.allocationStrategy ?? 'consistent-hashing',
    allocation_fallback_strategy: settings.targetAllocatorFallback ? 'consistent-hashing' : undefined,
    filter_strategy: spec.filterStrategy ?? '',
    collector_selector: selector(served && { matchLabels: selectorLabels(served.collector) }),
    collector_not_ready_grace_period: duration(spec.collectorNotReadyGracePeriod),
    config: global || prometheus.scrape_configs ? prometheus : undefined,
    prometheus_cr: spec.prometheusCR?.enabled ? monitorSettings(spec.prometheusCR) : undefined,
    https: spec.mtls?.enabled ? HTTPS : undefined,
    allow_insecure_auth_secrets: spec.allowInsecureAuthSecrets || undefined,
  }
  // The text's hash restarts the pods, so the order in which keys arrived must not show in it.
  return toYaml(withSortedKeys(config))
}

const HTTPS = {
  enabled: true,
  listen_addr: `:${HTTPS_PORT}`,
  ca_file_path: TLS_FILES.ca,
  tls_cert_file_path: TLS_FILES.certificate,
  tls_key_file_path: TLS_FILES.key,
}

function monitorSettings(given: PrometheusCr): object {
  return {
    enabled: true,
    scrape_interval: duration(given.scrapeInterval),
    evaluation_interval: duration(given.evaluationInterval),
    scrape_protocols: given.scrapeProtocols,
    scrape_classes: given.scrapeClasses,
    allow_namespaces: given.allowNamespaces,
    deny_namespaces: given.denyNamespaces,
    secret_namespaces: given.secretNamespaces,
    deny_fs_access_through_sms: given.denyFSAccessThroughSMs || undefined,
    service_monitor_selector: selector(given.serviceMonitorSelector),
    service_monitor_namespace_selector: selector(given.serviceMonitorNamespaceSelector),
    pod_monitor_selector: selector(given.podMonitorSelector),
    pod_monitor_namespace_selector: selector(given.podMonitorNamespaceSelector),
    scrape_config_selector: selector(given.scrapeConfigSelector),
    scrape_config_namespace_selector: selector(given.scrapeConfigNamespaceSelector),
    probe_selector: selector(given.probeSelector),
    probe_namespace_selector: selector(given.probeNamespaceSelector),
  }
}

/** In lower case, which every release of the allocator reads. Null selects nothing. */
function selector(given: LabelSelector | undefined): object | null {
  if (!given) return null
  const { matchLabels = {}, matchExpressions = [] } = given
  return { matchlabels: matchLabels, matchexpressions: matchExpressions.map((rule) => ({ values: [], ...rule })) }
}

function duration(text: string | undefined): string | undefined {
  return text && goDuration(text)
}

function hasEntries(value: unknown): boolean {
  return isRecord(value) && Object.keys(value).length > 0
}
