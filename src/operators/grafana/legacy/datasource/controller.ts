import { defineController, InvalidInput, ProblemError } from 'keelson'
import { ConfigMap } from 'keelson/kube'
import { LegacyDataSource } from '../api/content.ts'
import { LegacyGrafana } from '../api/grafana.ts'
import { LEGACY_INSTANCES } from '../content/controller.ts'
import { DATA_SOURCES } from '../instance/controller.ts'
import { MIGRATING } from '../migration/kinds.ts'
import { LEGACY_OPTIONS, phaseOf } from '../status.ts'
import { DATASOURCES_CONFIG_MAP, fileName, provisioningFiles } from './files.ts'

/** The Grafana's own reconcile writes the file. This one says whether it has. */
export const legacyDataSourceController = defineController<LegacyDataSource>({
  ...LEGACY_OPTIONS,
  for: MIGRATING.dataSource,
  reads: [LEGACY_INSTANCES, DATA_SOURCES, ConfigMap],

  async sync({ metadata }, context) {
    const name = fileName(metadata)
    const file = provisioningFiles(await context.list(LegacyDataSource)).get(name)
    if (file instanceof InvalidInput) throw file
    if ((await context.list(LegacyGrafana)).length === 0) throw waitingFor('a legacy Grafana in this namespace')
    const written = (await context.get(ConfigMap, DATASOURCES_CONFIG_MAP))?.data?.[name]
    if (written !== file) throw waitingFor(`its Grafana to write it to the ConfigMap ${DATASOURCES_CONFIG_MAP}`)
  },
  status: (_, result) => phaseOf(result),
})

function waitingFor(what: string): ProblemError {
  return new ProblemError({ severity: 'waiting', reason: 'Starting', message: `waiting for ${what}` })
}
