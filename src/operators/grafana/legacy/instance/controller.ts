import { type Controller, defineController } from 'keelson'
import { viewed } from 'keelson/advanced'
import { ConfigMap, Namespace, Route, Secret } from 'keelson/kube'
import { MANAGED_BY } from '../../instance/blueprint.ts'
import { CHILD_KINDS, CHILD_RULES } from '../../instance/children.ts'
import { syncInstance } from '../../instance/sync.ts'
import { type Contact, OUR_ENDPOINTS } from '../../session/session.ts'
import type { Settings } from '../../settings.ts'
import { LegacyDashboard, LegacyDataSource } from '../api/content.ts'
import type { LegacyGrafana } from '../api/grafana.ts'
import { MIGRATING } from '../migration/kinds.ts'
import { LEGACY_OPTIONS } from '../status.ts'
import { legacyBlueprint, legacyChildren } from './children.ts'
import { LEGACY_LEDGER } from './ledger.ts'
import { pluginsOf } from './plugins.ts'
import { legacyInstanceStatus } from './status.ts'
import { validateLegacyInstance } from './validation.ts'

export const DATA_SOURCES = viewed(LegacyDataSource, ({ metadata }) => metadata.generation)
const PLUGIN_ASKERS = viewed(LegacyDashboard, ({ spec, metadata }) => [spec?.plugins, metadata.deletionTimestamp])

/** The legacy spec has no field for trust, and its operator checked no certificate. */
const ANY_CERTIFICATE = { insecureSkipVerify: true }

export function legacyInstanceController(settings: Settings): Controller<LegacyGrafana> {
  return defineController<LegacyGrafana, Contact>({
    ...LEGACY_OPTIONS,
    for: MIGRATING.grafana,
    owns: CHILD_KINDS,
    reads: [Secret, ConfigMap, Namespace, OUR_ENDPOINTS, DATA_SOURCES, PLUGIN_ASKERS],

    validate: validateLegacyInstance,
    async render(grafana, context) {
      const { installedPlugins, failedPlugins } = await pluginsOf(grafana, settings, context)
      for (const { name, version } of failedPlugins)
        context.warn([], `the plugin ${name} ${version} is left out. Check its name and version`, 'PluginLeftOut')
      return legacyChildren(grafana, installedPlugins, settings, context)
    },
    sync(grafana, context) {
      const blueprint = legacyBlueprint(grafana, context.existing(Route).length > 0)
      const spec = { ...blueprint.spec, client: { ...blueprint.spec.client, tls: ANY_CERTIFICATE } }
      return syncInstance({ ...blueprint, spec }, LEGACY_LEDGER, settings, context)
    },
    status: (grafana, result, context) => legacyInstanceStatus(grafana, result, settings, context),

    rbac: { extra: CHILD_RULES },
    takeover: { ...LEGACY_OPTIONS.takeover, adopts: () => MANAGED_BY },
  })
}
