import type { RenderContext } from 'keelson'
import { ConfigMap, compareText, dig, type KubeObject, make, parseYaml, type StringMap } from 'keelson/kube'
import { isTenantId, type Rule } from '../../rules/validation.ts'
import { RULER } from '../components.ts'
import { VOLUME_DIRS } from '../config/locations.ts'
import { mounted, type PodPart } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'
import { fileName, MAX_SHARD_BYTES, RULE_KINDS, type RuleFile, selects, sizeOf, validFile } from './files.ts'

/** The selected rules, packed into ConfigMaps and projected into one folder for each tenant. */
export async function ruleShards(
  stack: Stack,
  context: RenderContext,
): Promise<{ configMaps: KubeObject[]; pod: PodPart }> {
  const { selector, namespaceSelector } = stack.spec.rules ?? {}
  const nameOf = (index: number): string => stack.child('rules', String(index))
  const running = await runningFiles(nameOf, context)
  const files: RuleFile[] = []
  for (const kind of selector ? RULE_KINDS : []) {
    for (const stored of await context.list(kind, { selector, namespace: namespaceSelector ? null : undefined })) {
      if (!(await selects(stack.resource, stored, context))) continue
      const name = fileName(stored)
      // A broken edit shows in the rule's own status. It must stop neither the stack nor the alerts that ran before it.
      const valid = validFile(kind, stored, stack)
      const text = valid ?? running[name]
      const tenant = valid === undefined ? tenantIn(text) : stored.spec.tenantID
      if (text !== undefined && isTenantId(tenant)) files.push({ tenant, name, text })
    }
  }
  const shards = pack(files.sort((a, b) => compareText(a.tenant, b.tenant) || compareText(a.name, b.name)))
  const sources = shards.map((shard, index) => ({
    configMap: {
      name: nameOf(index),
      items: shard.map(({ tenant, name }) => ({ key: name, path: `${tenant}/${name}` })),
    },
  }))
  return {
    configMaps: shards.map((shard, index) =>
      make(
        ConfigMap,
        { name: nameOf(index), labels: stack.labels(RULER) },
        { data: shard.length > 0 ? Object.fromEntries(shard.map(({ name, text }) => [name, text])) : undefined },
      ),
    ),
    pod: mounted('rules', VOLUME_DIRS.rules, { projected: { sources } }),
  }
}

/** At a takeover no shard is ours yet, and a rule that only the Go operator accepts must go on running. */
async function runningFiles(nameOf: (index: number) => string, context: RenderContext): Promise<StringMap> {
  const shards = context.existing(ConfigMap)
  if (!shards.some(({ metadata }) => metadata.name === nameOf(0))) {
    for (let index = 0; ; index++) {
      const shard = await context.current(ConfigMap, nameOf(index))
      if (!shard) break
      shards.push(shard)
    }
  }
  return Object.assign({}, ...shards.map(({ data }) => data))
}

/** The tenant that a running file was checked for, which a refused edit must not change. */
function tenantIn(text = ''): string {
  try {
    const groups = dig(parseYaml(text), 'groups') as { rules: Rule[] }[]
    return groups.flatMap(({ rules }) => rules)[0]?.labels?.tenantId ?? ''
  } catch {
    return ''
  }
}

/** There is always a first shard, so that the ruler has something to mount. */
function pack(files: RuleFile[]): RuleFile[][] {
  const shards: RuleFile[][] = [[]]
  let room = MAX_SHARD_BYTES
  for (const file of files) {
    if (sizeOf(file) > room) {
      shards.push([])
      room = MAX_SHARD_BYTES
    }
    shards.at(-1)?.push(file)
    room -= sizeOf(file)
  }
  return shards
}
