import { DaemonSet, Deployment, make, StatefulSet, type StringMap, type Workload } from 'keelson/kube'
import type { IContainer, IPodSpec, IPodTemplateSpec } from 'kubernetes-models/v1'
import type { Collector } from '../api/collector.ts'
import { telemetryPort } from '../config/telemetry.ts'
import { configHash } from '../config/text.ts'
import { configVolume, podSettings } from '../pods.ts'
import type { Settings } from '../settings.ts'
import { CONFIG_FILE, configMapName } from './config-map.ts'
import { CONFIG_VOLUME, container, extraVolumes } from './container.ts'
import { childMetadata, selectorLabels } from './metadata.ts'
import { accountName } from './rbac.ts'
import { asRunning, CONFIG_HASH_ANNOTATION, completeness, type Running } from './running.ts'
import { serviceName } from './services.ts'

export interface Surroundings {
  running: Running
  /** For pods whose spec sets none. */
  defaultFsGroup?: number
}

export function workload(collector: Collector, settings: Settings, surroundings: Surroundings): Workload {
  const { spec } = collector
  const inherited = childMetadata(collector)
  const { running, defaultFsGroup } = surroundings
  const wanted = container(spec, settings, running.container?.image)
  const main = asRunning(wanted, collector, running)
  const added = { ...running.annotations, ...completeness(main, wanted) }
  const metadata = { ...inherited, annotations: { ...inherited.annotations, ...added } }
  const template: IPodTemplateSpec = {
    metadata: { labels: metadata.labels, annotations: podAnnotations(collector) },
    spec: podSpec(collector, main, defaultFsGroup),
  }
  const selector = { matchLabels: selectorLabels(collector) }
  // The autoscaler scales the collector resource and not its workload, so the count is ours to set even then.
  const replicas = Math.max(spec.replicas, spec.autoscaler?.minReplicas ?? 0)

  switch (spec.mode) {
    case 'daemonset':
      return make(DaemonSet, metadata, { spec: { selector, updateStrategy: spec.daemonSetUpdateStrategy, template } })
    case 'statefulset':
      return make(StatefulSet, metadata, {
        spec: {
          replicas,
          selector,
          serviceName: spec.serviceName || serviceName(collector, 'headless'),
          podManagementPolicy: spec.podManagementPolicy ?? 'Parallel',
          persistentVolumeClaimRetentionPolicy: spec.persistentVolumeClaimRetentionPolicy,
          volumeClaimTemplates: spec.volumeClaimTemplates,
          template,
        },
      })
    default:
      return make(Deployment, metadata, {
        spec: { replicas, selector, strategy: spec.deploymentUpdateStrategy, template },
      })
  }
}

function podAnnotations({ metadata, spec }: Collector): StringMap {
  const given = { ...metadata.annotations, ...spec.podAnnotations }
  const scrape = {
    'prometheus.io/scrape': 'true',
    'prometheus.io/port': String(telemetryPort(spec.config)),
    'prometheus.io/path': '/metrics',
  }
  const addsScrape =
    !spec.observability?.metrics?.disablePrometheusAnnotations && Object.keys(scrape).some((key) => !(key in given))
  return {
    ...(addsScrape && { ...scrape, 'operator.opentelemetry.io/prometheus-annotations-added': 'true' }),
    ...given,
    [CONFIG_HASH_ANNOTATION]: configHash(spec.config),
  }
}

function podSpec(collector: Collector, main: IContainer, defaultFsGroup?: number): IPodSpec {
  const { spec } = collector
  return {
    serviceAccountName: accountName(collector),
    containers: [main, ...(spec.additionalContainers ?? [])],
    volumes: [
      configVolume(CONFIG_VOLUME, configMapName(collector), CONFIG_FILE),
      ...(spec.volumes ?? []),
      ...extraVolumes(spec),
    ],
    ...podSettings(spec),
    ...(defaultFsGroup !== undefined && { securityContext: { fsGroup: defaultFsGroup, ...spec.podSecurityContext } }),
    ...(spec.mode === 'daemonset' && { topologySpreadConstraints: undefined }),
    // The Go operator writes this even when it is unset, and a template without it would restart its pods.
    shareProcessNamespace: spec.shareProcessNamespace ?? false,
  }
}
