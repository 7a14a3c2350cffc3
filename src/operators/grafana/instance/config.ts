import { compare, validateStrict } from 'compare-versions'
import type { GrafanaSpec } from '../api/grafana.ts'
import { formatIni, type Ini } from './ini.ts'
import { PATHS } from './server.ts'

export const INI_FILE = 'grafana.ini'

/** grafana.ini as the user wrote it, with the paths that the pod's mounts need. */
export function iniText(config: Ini = {}): string {
  return formatIni({ ...config, paths: { ...config.paths, ...PATHS } }, ['spec', 'config'])
}

export function configWithDefaults({ config = {}, version = '' }: GrafanaSpec): Ini {
  const fallback = (section: string, key: string, value: string): Ini => ({
    [section]: { ...config[section], [key]: config[section]?.[key] || value },
  })
  return {
    ...config,
    ...fallback('dashboards', 'versions_to_keep', '20'),
    ...fallback('unified_alerting', 'rule_version_record_limit', '5'),
    // Its compression runs out of memory (grafana/grafana#123017).
    ...(validateStrict(version) && compare(version, '13.0.0', '>=') && fallback('server', 'enable_gzip', 'false')),
  }
}
