// Legacy datasources are provisioning files and not API calls, since only there does Grafana expand `$NAME`.

import { InvalidInput } from 'keelson'
import { parseResource } from 'keelson/advanced'
import { compareText, type JsonObject, type KubeObject, type ObjectName, type StringMap, toYaml } from 'keelson/kube'
import { type DatasourceEntry, LegacyDataSource } from '../api/content.ts'

export const DATASOURCES_CONFIG_MAP = 'grafana-datasources'

export function fileName({ namespace, name }: ObjectName): string {
  return `${namespace}_${name}.yaml`
}

/** As Grafana takes it. */
export function provisioned({ customJsonData, customSecureJsonData, ...entry }: DatasourceEntry) {
  const jsonData: JsonObject | undefined = customJsonData ?? entry.jsonData
  return { ...entry, jsonData, secureJsonData: customSecureJsonData ?? entry.secureJsonData }
}

/** The file of each GrafanaDataSource in one namespace, or why it can have none, by the file's name. */
export function provisioningFiles(stored: KubeObject[]): Map<string, string | InvalidInput> {
  const defaults = new Map<number, string>()
  const fileOf = (object: KubeObject): string | InvalidInput => {
    try {
      const { datasources } = parseResource(LegacyDataSource, object).spec
      claimDefaults(datasources, object.metadata.name, defaults)
      return toYaml({ apiVersion: 1, datasources: datasources.map(provisioned) })
    } catch (error) {
      if (error instanceof InvalidInput) return error
      throw error
    }
  }
  const age = ({ metadata }: KubeObject): string => `${metadata.creationTimestamp}/${metadata.name}`
  const oldestFirst = [...stored].sort((a, b) => compareText(age(a), age(b)))
  return new Map(oldestFirst.map((object) => [fileName(object.metadata), fileOf(object)]))
}

/** With two defaults in one organisation, Grafana does not start. */
function claimDefaults(datasources: DatasourceEntry[], owner: string, defaults: Map<number, string>): void {
  const claimed = new Map(defaults)
  for (const [index, { isDefault, orgId }] of datasources.entries()) {
    const earlier = isDefault && claimed.get(orgId || 1)
    if (earlier) {
      const message = `the GrafanaDataSource ${earlier} has the default already, and Grafana does not start with two`
      throw new InvalidInput('SecondDefault', { path: ['spec', 'datasources', index, 'isDefault'], message })
    }
    if (isDefault) claimed.set(orgId || 1, owner)
  }
  for (const [organisation, name] of claimed) defaults.set(organisation, name)
}

/** A resource that has a mistake keeps the file that it had, unless that could be a second default. */
export function provisioningData(stored: KubeObject[], live: StringMap = {}): StringMap {
  const files = [...provisioningFiles(stored)]
  const hasDefault = (text: unknown): boolean => typeof text === 'string' && /^[- ]+isDefault: true$/m.test(text)
  const isDefaultTaken = files.some(([, file]) => hasDefault(file))
  const texts = files.flatMap(([name, file]) => {
    if (typeof file === 'string') return [[name, file]]
    const earlier = live[name]
    return earlier === undefined || (isDefaultTaken && hasDefault(earlier)) ? [] : [[name, earlier]]
  })
  return Object.fromEntries(texts)
}
