/** Reads back what the ruler's ConfigMaps contain of each resource. */

import { type ConfigMap, dig, isRecord, type ObjectOf, parseYaml, sameJson } from 'keelson/kube'
import type { Rules } from '../../api/rules.ts'
import { isPromDuration } from '../../logql/literals.ts'
import { breaksRewrite, isSoundRule, isTenantId, type Rule } from '../../rules/validation.ts'
import {
  fileOf,
  type Group,
  groupPrefix,
  HEADER,
  MAX_SHARD_BYTES,
  type RuleFile,
  SECTION_MARK,
  sizeOf,
} from './files.ts'

export type Shard = ObjectOf<typeof ConfigMap>

export interface RunningFile {
  shard: number
  key: string
  /** As `RuleFile` has it: the `text` under the resource's own key, and else the `section`. */
  text: string
}

/** By the cached object, since the status of every rule asks. */
const read = new WeakMap<Shard, Map<string, RunningFile>>()

/** By the name of each resource's file. */
export function filesIn(configMap: Shard): Map<string, RunningFile> {
  const known = read.get(configMap)
  if (known) return known
  const shard = Number(configMap.metadata.name.split('-').at(-1))
  const files = new Map<string, RunningFile>()
  for (const [key, whole] of Object.entries(configMap.data ?? {})) {
    const [own = '', ...sections] = whole.split(new RegExp(`(?<=\\n)(?=${SECTION_MARK})`))
    if (!files.has(key)) files.set(key, { shard, key, text: own })
    for (const text of sections) files.set(text.slice(SECTION_MARK.length, text.indexOf('\n')), { shard, key, text })
  }
  read.set(configMap, files)
  return files
}

/** A resource that shares a file may also have an empty one of its own, in the folder of an earlier tenant. */
export function filesInAll(configMaps: Shard[]): Map<string, RunningFile> {
  const all = configMaps.flatMap((configMap) => [...filesIn(configMap)])
  return new Map([...all, ...all.filter(([name, { key }]) => name !== key)])
}

/** A ConfigMap that is held since a takeover has another layout, and spells out what is empty. */
export function hasSameRules(running: RunningFile | undefined, file: RuleFile): boolean {
  if (running?.key !== file.name) return running?.text === file.section
  const isBlank = (value: unknown): boolean =>
    !value || ((isRecord(value) || Array.isArray(value)) && Object.keys(value).length === 0)
  const meaning = (text: string): unknown =>
    JSON.parse(JSON.stringify(parseYaml(text), (_, value: unknown) => (isBlank(value) ? undefined : value)))
  try {
    return running.text === file.text || sameJson(meaning(running.text), meaning(file.text))
  } catch {
    return false
  }
}

const salvaged = new WeakMap<RunningFile, RuleFile | undefined>()

/**
 * The version that runs, for the tenant that it was checked for. An earlier release or the Go operator may have let in
 * a rule that Loki refuses. That one is left out, since it stops all the others.
 */
export function lastGoodFile(resource: Rules, running: RunningFile): RuleFile | undefined {
  if (!salvaged.has(running)) salvaged.set(running, salvage(resource, running.text))
  return salvaged.get(running)
}

function salvage(resource: Rules, text: string): RuleFile | undefined {
  const prefix = groupPrefix(resource)
  try {
    const written = dig(parseYaml(text.startsWith(SECTION_MARK) ? HEADER + text : text), 'groups') as Group[]
    const tenant = written.flatMap(({ rules }) => rules ?? [])[0]?.labels?.tenantId ?? ''
    const groups = new Map<string, Group>()
    for (const group of written) {
      const name = group.name.startsWith(prefix) ? group.name.slice(prefix.length) : group.name
      const rules = (group.rules ?? []).filter((rule: Rule) => isSoundRule(rule, resource.kind))
      if (name && !breaksRewrite(name) && rules.length > 0 && isPromDuration(String(group.interval || 0)))
        groups.set(name, { ...group, name, rules })
    }
    const file = fileOf(resource, tenant, [...groups.values()])
    return groups.size > 0 && isTenantId(tenant) && sizeOf(file) <= MAX_SHARD_BYTES ? file : undefined
  } catch {
    // Somebody has edited the ConfigMap.
    return undefined
  }
}
