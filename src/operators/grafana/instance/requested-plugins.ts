import type { RenderContext, Resource } from 'keelson'
import { conditionOf, inShard, isObserved, viewed } from 'keelson/advanced'
import { ConfigMap, decodeData, dig, type Kind, type KubeObject } from 'keelson/kube'
import { type Plugin, plugins } from '../api/common.ts'
import { GrafanaDashboard, GrafanaLibraryPanel } from '../api/dashboards.ts'
import { GrafanaDatasource } from '../api/datasource.ts'
import type { Grafana } from '../api/grafana.ts'
import { accepts } from '../content/acceptance.ts'
import { selects } from '../content/selected-instances.ts'
import { childNames } from './blueprint.ts'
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
    dig(content, 'spec', 'plugins') && [dig(content, 'spec', 'suspend'), isKnownToBeValid(content as Resource)],
  ]
}

function isKnownToBeValid(content: Resource): boolean {
  return (
    isObserved(content) &&
    !['InvalidSpec', 'NoMatchingFolder', 'Suspended'].some((type) => conditionOf(content, type)?.status === 'True')
  )
}

export const PLUGIN_ASKERS = ASKERS.map(([, kind]) => inShard(viewed(kind, pluginView)))

/**
 * By key in the plugins' ConfigMap, what the content that selects this instance asks for. A resource that is being
 * deleted does not count: its plugin may be what keeps Grafana from starting, and so its removal from finishing.
 */
export async function requestedPlugins(grafana: Grafana, context: RenderContext): Promise<Record<string, Plugin[]>> {
  if (grafana.spec.external) return {}
  const { name: instance, namespace: home } = grafana.metadata
  const earlier = decodeData((await context.current(ConfigMap, childNames(instance).plugins))?.binaryData)
  const requested: Record<string, Plugin[]> = { [pluginKey('grafana', grafana.metadata)]: grafana.spec.plugins ?? [] }
  for (const [name, kind] of ASKERS) {
    for (const content of await context.list(kind, { namespace: null })) {
      const { namespace, deletionTimestamp } = content.metadata
      // What may not reach this instance is not read, since a large field would have to be fetched.
      const mayReach = namespace === home || dig(content, 'spec', 'allowCrossNamespaceImport')
      if (!mayReach || deletionTimestamp || !accepts(grafana, 'plugins', namespace)) continue
      const key = pluginKey(name, content.metadata)
      const given = dig(content, 'spec', 'plugins')
      if (!(given ?? earlier[key]) || !selects(content, grafana)) continue
      requested[key] = plugins.safeParse(isHeard(content, home, context) ? given : parseList(earlier[key])).data ?? []
    }
  }
  return requested
}

/** A change restarts Grafana, which neither a suspended resource nor another namespace's mistake may do. */
function isHeard(content: KubeObject, home: string | undefined, context: RenderContext): boolean {
  if (dig(content, 'spec', 'suspend')) return false
  const isForeign = content.metadata.namespace !== home && !context.assume(true)
  return !isForeign || !dig(content, 'spec', 'plugins') || isKnownToBeValid(content as Resource)
}

function parseList(text = '[]'): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return []
  }
}
