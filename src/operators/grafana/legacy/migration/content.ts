import type { MigrationContext } from 'keelson/advanced'
import { ConfigMap, dig, isKind, type KubeObject } from 'keelson/kube'
import { plugins as currentPlugins, uid as currentUid } from '../../api/common.ts'
import type { LegacyDashboard, LegacyFolder, LegacyNotificationChannel } from '../api/content.ts'
import { permissionsText } from '../content/permissions.ts'
import { SOURCE_ORDER } from '../content/source-order.ts'
import { declaredUid, derivedUid } from '../content/uid.ts'
import { grafanasSelecting, selectionOf, successor } from './envelope.ts'

export function migrateDashboard(dashboard: LegacyDashboard, context: MigrationContext): KubeObject[] {
  const { metadata, spec } = dashboard
  const source = oneSource(dashboard, context)
  if (!source) {
    context.warn(['spec'], 'has no source that a current dashboard can take, and is left out')
    return []
  }
  const grafanas = grafanasSelecting(dashboard, context)
  const plugins = spec.plugins?.filter((plugin, index) => {
    const fits = currentPlugins.safeParse([plugin]).success
    if (!fits) context.warn(['spec', 'plugins', index], 'is left out: its version must be latest or such as 1.4.0')
    return fits
  })
  const defaultDuration = grafanas.map((grafana) => grafana.spec.dashboardContentCacheDuration).find(Boolean)
  return [
    successor('GrafanaDashboard', metadata, {
      ...selectionOf(dashboard, grafanas, context),
      uid: keptUid(dashboard, context),
      folder: spec.customFolderName || undefined,
      ...source,
      contentCacheDuration:
        spec.contentCacheDuration ?? (source.url || source.grafanaCom ? defaultDuration : undefined),
      datasources: spec.datasources,
      plugins,
    }),
  ]
}

function keptUid(dashboard: LegacyDashboard, { warn }: MigrationContext): string | undefined {
  const { namespace, name } = dashboard.metadata
  const declared = declaredUid(dashboard)
  if (!declared && !namespace)
    warn(['metadata'], 'has no namespace, from which its uid is made. Links keep working only if it is in "default"')
  const uid = declared ?? derivedUid(namespace ?? 'default', name)
  if (currentUid.safeParse(uid).success) return uid
  warn(['spec'], 'has a uid that Grafana no longer takes: at most 40 letters, digits, dashes and underscores')
  return undefined
}

/** A current dashboard has one source, and nothing to fall back on. */
function oneSource(dashboard: LegacyDashboard, context: MigrationContext): Record<string, unknown> | undefined {
  let chosen: Record<string, unknown> | undefined
  for (const field of SOURCE_ORDER.filter((name) => dashboard.spec[name])) {
    if (chosen) context.warn(['spec', field], `is left out, since only ${Object.keys(chosen)[0]} can be kept`)
    else chosen = field === 'gzipConfigMapRef' ? inlined(dashboard, context) : { [field]: dashboard.spec[field] }
  }
  return chosen
}

function inlined({ metadata, spec }: LegacyDashboard, { objects, warn }: MigrationContext) {
  const { name, key = '' } = spec.gzipConfigMapRef ?? {}
  const map = objects.find(
    (one) => isKind(ConfigMap, one) && one.metadata.name === name && one.metadata.namespace === metadata.namespace,
  )
  // A ConfigMap takes base64 that is wrapped in lines, and a custom resource does not.
  const gzipJson = dig(map, 'binaryData', key)?.toString().replace(/\s/g, '')
  const outcome = gzipJson ? 'so its content is copied into gzipJson' : `and ConfigMap ${name} is not among the files`
  warn(['spec', 'gzipConfigMapRef'], `has no equivalent, ${outcome}`)
  return gzipJson ? { gzipJson } : undefined
}

export function migrateFolder(folder: LegacyFolder, context: MigrationContext): KubeObject[] {
  return [
    successor('GrafanaFolder', folder.metadata, {
      ...selectionOf(folder, grafanasSelecting(folder, context), context),
      title: folder.spec.title,
      permissions: permissionsText(folder.spec),
    }),
  ]
}

export function migrateNotificationChannel(_: LegacyNotificationChannel, { warn }: MigrationContext): KubeObject[] {
  warn(['kind'], 'has no equivalent, and is left out. Write a GrafanaContactPoint and a GrafanaNotificationPolicy')
  return []
}
