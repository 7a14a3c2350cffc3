import { ConfigMap, compareText, compareVersions, type KubeObject, make } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import { configFile, configHash } from '../config/text.ts'
import { dnsName } from '../names.ts'
import { childMetadata } from './metadata.ts'

export const CONFIG_FILE = 'collector.yaml'

/** A sidecar has no workload by which a change of mode could be noticed. */
const SIDECAR_ANNOTATION = 'keelson.dev/sidecar'

export function isForSidecar({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[SIDECAR_ANNOTATION] !== undefined
}

/** Each config has a ConfigMap of its own, so that during a rollout an old pod that restarts still finds the old one. */
export function configMapName({ metadata, spec }: Collector): string {
  return dnsName`${metadata.name}-collector-${configHash(spec.config).slice(0, 8)}`
}

/** @param config what the file holds. As under the Go operator, the name goes by the spec's all the same */
export function configMap(collector: Collector, config = collector.spec.config): KubeObject {
  const metadata = { ...childMetadata(collector), name: configMapName(collector) }
  if (collector.spec.mode === 'sidecar')
    metadata.annotations = { ...metadata.annotations, [SIDECAR_ANNOTATION]: 'true' }
  return make(ConfigMap, metadata, { data: { [CONFIG_FILE]: configFile(config) } })
}

/** The newest `configVersions + 1`, of which the current one is the first if it has yet to be made. */
export function configMapsToKeep(collector: Collector, existing: KubeObject[]): KubeObject[] {
  const current = configMapName(collector)
  const room = collector.spec.configVersions + Number(existing.some(({ metadata }) => metadata.name === current))
  return existing
    .toSorted(
      ({ metadata: a }, { metadata: b }) =>
        // Creation times are whole seconds.
        compareText(b.creationTimestamp ?? '', a.creationTimestamp ?? '') ||
        compareVersions(b.resourceVersion, a.resourceVersion),
    )
    .slice(0, room)
}
