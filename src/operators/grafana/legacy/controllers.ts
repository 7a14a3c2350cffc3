import { type Controller, defineController, InvalidInput, readyCondition, type SyncContext } from 'keelson'
import { ConfigMap } from 'keelson/kube'
import type { GrafanaFolder } from '../api/dashboards.ts'
import type { ContentType } from '../content/type.ts'
import { folder } from '../content/types/folder.ts'
import type { Settings } from '../settings.ts'
import { LegacyDataSource, type LegacyFolder } from './api/content.ts'
import { LegacyGrafana } from './api/grafana.ts'
import { LEGACY_INSTANCES, type LegacyContent, legacyContentController } from './content/controller.ts'
import { legacyDashboard } from './content/dashboard.ts'
import { permissionsText } from './content/folder.ts'
import { DATASOURCES_CONFIG_MAP, fileName, provisioningFiles } from './datasource/files.ts'
import { DATA_SOURCES, legacyInstanceController } from './instance/controller.ts'
import { MIGRATING } from './migration/kinds.ts'
import { LEGACY_REPORTING, phaseOf, readyUnlessWaiting } from './status.ts'

/** For the kinds of `integreatly.org/v1alpha1`. */
export function legacyControllers(settings: Settings): Controller[] {
  return [
    legacyInstanceController(settings),
    legacyContentController(legacyFolder, settings),
    legacyContentController(legacyDashboard(settings), settings),
    dataSourceController,
    notificationChannelController,
  ]
}

/** A legacy folder has no uid and no parent, so all but `declare` can take it for a current one. */
const { list, identify, place, remove }: ContentType = folder

const legacyFolder: LegacyContent<LegacyFolder, unknown, unknown> = {
  for: MIGRATING.folder,
  list,
  identify,
  place,
  remove,
  validate: ({ spec }) => void permissionsText(spec),
  declare(legacy, context: SyncContext) {
    const { title } = legacy.spec
    const spec = {
      instanceSelector: {},
      allowCrossNamespaceImport: false,
      title,
      permissions: permissionsText(legacy.spec),
    }
    return folder.declare({ ...legacy, spec, status: undefined }, context as SyncContext<GrafanaFolder>)
  },
}

/** The Grafana's own pass writes the file. This one says whether it has. */
const dataSourceController = defineController<LegacyDataSource, { waitingFor?: string }>({
  ...LEGACY_REPORTING,
  for: MIGRATING.dataSource,
  reads: [LEGACY_INSTANCES, DATA_SOURCES, ConfigMap],

  async sync({ metadata }, context) {
    const name = fileName(metadata)
    const file = provisioningFiles(await context.list(LegacyDataSource)).get(name)
    if (file instanceof InvalidInput) throw file
    if ((await context.list(LegacyGrafana)).length === 0) return { waitingFor: 'a legacy Grafana in this namespace' }
    const written = (await context.get(ConfigMap, DATASOURCES_CONFIG_MAP))?.data?.[name]
    return written === file ? {} : { waitingFor: `its Grafana to write it to the ConfigMap ${DATASOURCES_CONFIG_MAP}` }
  },

  status: (_, outcome) => phaseOf(readyUnlessWaiting(outcome)),
})

const notificationChannelController = defineController({
  ...LEGACY_REPORTING,
  for: MIGRATING.notificationChannel,
  validate: (_, { reject }) =>
    reject(
      [],
      'notification channels are not supported, since Grafana has had no API for them from version 11 on. ' +
        'One that exists in Grafana is left as it is. Use a GrafanaContactPoint',
      'Unsupported',
    ),
  // The CRD of version 4 demands every field.
  status: ({ status }, outcome) => ({ uid: '', id: 0, hash: '', ...status, ...phaseOf(readyCondition(outcome)) }),
})
