import type { MigrationContext } from 'keelson/advanced'
import { isRecord, type KubeObject, type Path } from 'keelson/kube'
import type { DatasourceEntry, LegacyDataSource } from '../api/content.ts'
import { provisioned } from '../datasource/files.ts'
import { grafanasAmong, selectionOf, successor } from './envelope.ts'

type Warn = MigrationContext['warn']

export function migrateDataSource(legacy: LegacyDataSource, context: MigrationContext): KubeObject[] {
  const { metadata, spec } = legacy
  const grafanas = grafanasAmong(context.objects).filter((one) => one.metadata.namespace === metadata.namespace)
  const selection = selectionOf(legacy, grafanas, context)
  const suffixes = spec.datasources.map(({ name }) =>
    name
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join('-'),
  )
  const areDistinct = suffixes.every(Boolean) && new Set(suffixes).size === suffixes.length
  return spec.datasources.map((entry, index) => {
    const suffix = areDistinct ? suffixes[index] : index + 1
    const name = spec.datasources.length === 1 ? metadata.name : `${metadata.name}-${suffix}`
    const datasource = apiBody(entry, ['spec', 'datasources', index], context.warn)
    return successor('GrafanaDatasource', { ...metadata, name }, { ...selection, datasource })
  })
}

function apiBody(entry: DatasourceEntry, at: Path, warn: Warn): object {
  const { orgId, version: _, withCredentials, ...rest } = provisioned(entry)
  if (orgId !== undefined && orgId > 1)
    warn([...at, 'orgId'], "has no equivalent: the organisation is that of the instance's credentials")
  if (withCredentials) warn([...at, 'withCredentials'], 'has no equivalent')
  if (!entry.uid) warn(at, 'has no uid, so it gets a new one. Dashboards that name it by uid need the old one here')
  // Since Grafana 9 these two count only among the secure values.
  const { password, basicAuthPassword, ...body } = expanded(rest, at, warn)
  const secure = password || basicAuthPassword ? { password, basicAuthPassword } : undefined
  return { ...body, secureJsonData: secure ? { ...secure, ...body.secureJsonData } : body.secureJsonData }
}

/** In a provisioning file `$$` is a dollar sign and `$NAME` a variable. Grafana's API knows neither. */
function expanded<T>(value: T, at: Path, warn: Warn): T {
  if (Array.isArray(value)) return value.map((item, index) => expanded(item, [...at, index], warn)) as T
  if (isRecord(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, expanded(item, [...at, key], warn)]),
    ) as T
  if (typeof value !== 'string') return value
  const parts = value.split('$$')
  if (parts.some((part) => /\$[\w{]/.test(part)))
    warn(at, "names a variable of Grafana's container, which is no longer expanded. Give its value with valuesFrom")
  return parts.join('$') as T
}
