import { compare, validateStrict } from 'compare-versions'
import { inMirror } from '../../mirror.ts'
import type { GrafanaSpec } from '../api/grafana.ts'
import { GRAFANA_VERSION, type Settings } from '../settings.ts'

/** With the default version stored in it, so that an upgrade of the operator is not one of Grafana. */
export function pinnedSpec(spec: GrafanaSpec, settings: Settings): GrafanaSpec {
  return spec.external || spec.version ? spec : { ...spec, version: defaultVersion(settings) }
}

export function defaultVersion({ grafanaImage }: Settings): string {
  return grafanaImage ?? GRAFANA_VERSION
}

/** A whole image stays as it is. */
export function imageOf(version: string, mirror: Pick<Settings, 'imageRegistry'> = {}): string {
  return /[:/@]/.test(version) ? version : inMirror(`docker.io/grafana/grafana:${version}`, mirror)
}

/** The spec from which the children are made. The mirror is not stored, so that a change of it reaches every instance. */
export function runningSpec(given: GrafanaSpec, settings: Settings): GrafanaSpec {
  const spec = pinnedSpec(given, settings)
  return spec.version && settings.imageRegistry ? { ...spec, version: imageOf(spec.version, settings) } : spec
}

/** Of a tag or a whole image, where that shows it. */
export function numberOf(version: string): string | undefined {
  return /(?:^|:)v?(\d+\.\d+\.\d+)[^/]*$/.exec(version)?.[1]
}

export function isAtLeast(version: string, least: string): boolean {
  return validateStrict(version) && compare(version, least, '>=')
}
