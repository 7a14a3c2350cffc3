import type { ReadContext, Result, StatedStatus } from 'keelson'
import type { Contact } from '../../session/session.ts'
import type { Settings } from '../../settings.ts'
import type { LegacyGrafana } from '../api/grafana.ts'
import { phaseOf } from '../status.ts'
import { legacyNames } from './children.ts'
import { pluginsOf } from './plugins.ts'

export async function legacyInstanceStatus(
  grafana: LegacyGrafana,
  result: Result<Contact>,
  settings: Settings,
  context: ReadContext,
): Promise<StatedStatus<LegacyGrafana>> {
  const status = { ...grafana.status, ...phaseOf(result) }
  if (!result.synced) return status
  const { installedPlugins, failedPlugins } = await pluginsOf(grafana, settings, context)
  return {
    ...status,
    installedPlugins: installedPlugins.length > 0 ? installedPlugins : undefined,
    failedPlugins: failedPlugins.length > 0 ? failedPlugins : undefined,
    previousServiceName: legacyNames(grafana.spec).service,
  }
}
