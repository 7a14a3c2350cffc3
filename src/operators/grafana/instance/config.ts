import type { GrafanaSpec } from '../api/grafana.ts'
import { formatIni, type Ini } from './ini.ts'
import { PATHS } from './server.ts'
import { isAtLeast, numberOf } from './version.ts'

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
    ...(isAtLeast(version, '13.0.0') && fallback('server', 'enable_gzip', 'false')),
  }
}

/**
 * From version 13, Grafana unloads a bundled datasource to update it, and then cannot write the new one to a read-only
 * root (grafana/grafana#132528). The pod's hash leaves this out, since it matters only at a start.
 */
export function withoutAutoUpdate(config: Ini, { version = '' }: GrafanaSpec): Ini {
  if (!isAtLeast(numberOf(version) ?? '13.0.0', '13.0.0')) return config
  return { ...config, plugins: { preinstall_auto_update: 'false', ...config.plugins } }
}
