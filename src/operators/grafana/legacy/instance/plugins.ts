import type { ReadContext } from 'keelson'
import type { Plugin } from '../../api/common.ts'
import { newestPlugins } from '../../instance/plugins.ts'
import type { Settings } from '../../settings.ts'
import { plugins as pluginList } from '../api/common.ts'
import { LegacyDashboard } from '../api/content.ts'
import type { LegacyGrafana } from '../api/grafana.ts'
import { selects } from '../content/selection.ts'

export interface PluginChoice {
  installedPlugins: Plugin[]
  failedPlugins: Plugin[]
}

/** The installer splits its list at commas and colons, and puts both parts into a URL and a path. */
const WORD = /^\w[\w.+-]*$/

/** @param failedBefore those that the operator which we replace did not find on grafana.com. They would stop the pod. */
export function choosePlugins(requested: Plugin[], failedBefore: Plugin[] = []): PluginChoice {
  const known = new Set(failedBefore.map(entryOf))
  const fails = (plugin: Plugin): boolean =>
    !WORD.test(plugin.name) || !WORD.test(plugin.version) || known.has(entryOf(plugin))
  const failed = new Map(requested.filter(fails).map((plugin) => [entryOf(plugin), plugin]))
  return {
    installedPlugins: newestPlugins(requested.filter((plugin) => !fails(plugin))),
    failedPlugins: [...failed.keys()].sort().flatMap((entry) => failed.get(entry) ?? []),
  }
}

function entryOf({ name, version }: Plugin): string {
  return `${name}:${version}`
}

/** The value of the installer's variable. A live one with the same plugins in another order stays. */
export function installerList(plugins: Plugin[], live = ''): string {
  const list = plugins.map(entryOf).sort().join(',')
  return live.split(',').sort().join(',') === list ? live : list
}

export async function pluginsOf(
  grafana: LegacyGrafana,
  settings: Settings,
  context: ReadContext,
): Promise<PluginChoice> {
  const requested: Plugin[][] = []
  for (const dashboard of await context.list(LegacyDashboard, { namespace: null })) {
    // A list that does not parse is a mistake for its dashboard to report.
    const asked = (!dashboard.metadata.deletionTimestamp && pluginList.safeParse(dashboard.spec?.plugins).data) || []
    if (asked.length > 0 && (await selects(grafana, dashboard, settings, context))) requested.push(asked)
  }
  return choosePlugins(requested.flat(), grafana.status?.failedPlugins ?? [])
}
