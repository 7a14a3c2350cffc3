import type { ReadContext } from 'keelson'
import { inShard, viewed } from 'keelson/advanced'
import { dig, type Kind, type KubeObject } from 'keelson/kube'
import { type Plugin, plugins } from '../api/common.ts'
import { GrafanaDashboard, GrafanaLibraryPanel } from '../api/dashboards.ts'
import { GrafanaDatasource } from '../api/datasource.ts'
import { selects } from '../content/selected-instances.ts'
import { pluginKey } from './plugins.ts'

const ASKERS: [Parameters<typeof pluginKey>[0], Kind][] = [
  ['dashboard', GrafanaDashboard],
  ['datasource', GrafanaDatasource],
  ['librarypanel', GrafanaLibraryPanel],
]

function pluginView(content: KubeObject): unknown {
  return [
    content.metadata.deletionTimestamp,
    dig(content, 'spec', 'plugins'),
    dig(content, 'spec', 'allowCrossNamespaceImport'),
  ]
}

export const PLUGIN_ASKERS = ASKERS.map(([, kind]) => inShard(viewed(kind, pluginView)))

/**
 * By key in the plugins' ConfigMap, what the content that selects this instance asks for. A resource that is being
 * deleted does not count: its plugin may be what keeps Grafana from starting, and so its removal from finishing.
 */
export async function requestedPlugins(grafana: KubeObject, context: ReadContext): Promise<Record<string, Plugin[]>> {
  const requested: Record<string, Plugin[]> = {}
  for (const [name, kind] of ASKERS) {
    for (const content of await context.list(kind, { namespace: null })) {
      // What may not reach this instance is not read, since a large field would have to be fetched.
      const mayReach =
        content.metadata.namespace === grafana.metadata.namespace || dig(content, 'spec', 'allowCrossNamespaceImport')
      const given = mayReach && !content.metadata.deletionTimestamp && dig(content, 'spec', 'plugins')
      const asked = given && selects(content, grafana) ? plugins.safeParse(given).data : undefined
      if (asked?.length) requested[pluginKey(name, content.metadata)] = asked
    }
  }
  return requested
}
