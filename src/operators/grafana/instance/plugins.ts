import { compareVersions, validate } from 'compare-versions'
import { ConfigMap, compareText, encodeData, type KubeObject, make, type ObjectName, sha256 } from 'keelson/kube'
import type { Plugin } from '../api/common.ts'
import { type Blueprint, childMetadata } from './blueprint.ts'

const LATEST = 'latest'
const MAX_NAME_IN_KEY = 63

/** The key under which the plugins of one resource are listed in an instance's ConfigMap. */
export function pluginKey(
  kind: 'grafana' | 'dashboard' | 'datasource' | 'librarypanel',
  { namespace, name }: ObjectName,
): string {
  const hash = sha256(name)
  return `${kind}_${namespace}_${name.length > MAX_NAME_IN_KEY ? `${name.slice(0, MAX_NAME_IN_KEY)}-${hash}` : name}`
}

/** One version of each plugin, by name: `latest` if anyone asks for that, else the highest. */
export function newestPlugins(plugins: Plugin[]): Plugin[] {
  const newest = new Map<string, string>()
  for (const { name, version } of plugins) {
    const other = newest.get(name)
    if (other === undefined || isNewer(version, other)) newest.set(name, version)
  }
  return [...newest].map(([name, version]) => ({ name, version })).sort((a, b) => compareText(a.name, b.name))
}

function isNewer(version: string, other: string): boolean {
  if (version === LATEST || other === LATEST) return version === LATEST
  const order = validate(version) && validate(other) ? compareVersions(version, other) : 0
  // Versions that differ in their build alone must not take turns with the order in which they are listed.
  return (order || compareText(version, other)) > 0
}

/** The value of GF_INSTALL_PLUGINS. */
export function installList(plugins: Plugin[]): string {
  const entries = newestPlugins(plugins).map(({ name, version }) => (version === LATEST ? name : `${name} ${version}`))
  return entries.sort(compareText).join(',')
}

/** Shows who asked for which plugin, and remembers that for a resource that cannot be heard at present. */
export function pluginsConfigMap(blueprint: Blueprint, plugins: Record<string, Plugin[]>): KubeObject {
  const lists = Object.entries(plugins)
    .filter(([, list]) => list.length > 0)
    .map(([key, list]) => [key, JSON.stringify(newestPlugins(list))])
  const content = lists.length > 0 ? { binaryData: encodeData(Object.fromEntries(lists)) } : {}
  return make(ConfigMap, childMetadata(blueprint, 'plugins'), content)
}
