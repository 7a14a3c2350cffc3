import { compare, validateStrict } from 'compare-versions'
import type { GrafanaSpec } from '../api/grafana.ts'
import { GRAFANA_VERSION, type Settings } from '../settings.ts'

/** With the default version stored in it, so that an upgrade of the operator is not one of Grafana. */
export function pinnedSpec(spec: GrafanaSpec, settings: Settings): GrafanaSpec {
  return spec.external || spec.version ? spec : { ...spec, version: defaultVersion(settings) }
}

/** An image counts only with a digest, which is how a mirror for a cluster without internet names it. */
export function defaultVersion({ grafanaImage }: Settings): string {
  return grafanaImage?.includes('@sha256:') ? grafanaImage : GRAFANA_VERSION
}

/** Of a tag or a whole image, where that shows it. */
export function numberOf(version: string): string | undefined {
  return /(?:^|:)v?(\d+\.\d+\.\d+)[^/]*$/.exec(version)?.[1]
}

export function isAtLeast(version: string, least: string): boolean {
  return validateStrict(version) && compare(version, least, '>=')
}
