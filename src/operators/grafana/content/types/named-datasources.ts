import type { Path } from 'keelson/kube'
import type { Site } from '../type.ts'

const BUILT_IN = [
  '__expr__',
  '-100',
  'default',
  'grafana',
  'datasource',
  '-- Grafana --',
  '-- Mixed --',
  '-- Dashboard --',
]
const MAX_SHOWN = 5

/** Grafana stores content whose datasource it lacks, and fails only when that is used. The datasource may yet come. */
export async function checkDatasources(named: (string | undefined)[], at: Path, site: Site): Promise<void> {
  const { api, session, resource, instance, repeatNow } = site
  const wanted = [...new Set(named)].filter((name): name is string => !!name && !BUILT_IN.includes(name))
  const lacking = await session.datasources.lacking(wanted, api, { uid: resource.metadata.uid ?? '', repeatNow })
  if (lacking.length === 0) return
  const { namespace, name } = instance.stored.metadata
  const names = lacking.slice(0, MAX_SHOWN).join(', ') + (lacking.length > MAX_SHOWN ? ' and more' : '')
  const hint = lacking.some((one) => one.startsWith('$')) ? '. Fill placeholders by spec.datasources' : ''
  site.warn(at, `Grafana ${namespace}/${name} has no datasource ${names}${hint}`, 'NoSuchDatasource')
}
