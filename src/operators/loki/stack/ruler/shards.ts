import type { RenderContext } from 'keelson'
import { turn } from 'keelson/advanced'
import { ConfigMap, compareText, type KubeObject, make, StatefulSet, type StringMap } from 'keelson/kube'
import { isTenantId } from '../../rules/validation.ts'
import { RULER } from '../components.ts'
import { VOLUME_DIRS } from '../config/locations.ts'
import { openShiftTenantNames } from '../gateway/openshift.ts'
import { mounted, type PodPart } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'
import { fileName, HEADER, RULE_KINDS, type RuleFile, validFile } from './files.ts'
import { type Arrangement, arrange, type Layout, type Slot } from './layout.ts'
import { filesInAll, lastGoodFile, type RunningFile, type Shard } from './running.ts'
import { mayQuery, selects } from './selection.ts'

const VOLUME = 'rules'
/** The first reconcile of a term checks every rule's query, which takes seconds for a thousand. */
const RULES_IN_A_TURN = 10

const shardName = (stack: Stack, shard: number): string => stack.child('rules', String(shard))

/** The selected rules, packed into ConfigMaps and projected into one folder for each tenant. */
export async function ruleShards(
  stack: Stack,
  context: RenderContext,
): Promise<{ configMaps: KubeObject[]; pod: PodPart }> {
  const running = filesInAll(await liveShards(stack, context))
  const files = await selectedFiles(stack, running, context)
  const arrangement = arrange(files, await liveLayout(stack, context), running, declaredTenants(stack))
  const slots = arrangement.slots.toSorted((a, b) => compareText(a.tenant, b.tenant) || compareText(a.key, b.key))
  const shards = Array.from({ length: arrangement.shards }, (_, index) => ({
    name: shardName(stack, index),
    slots: slots.filter(({ shard }) => shard === index),
  }))
  const texts = textsOf(arrangement)
  const sources = shards.map(({ name, slots }) => {
    const items = slots.map(({ tenant, key }) => ({ key, path: `${tenant}/${key}` }))
    return { configMap: { name, items, optional: arrangement.optional } }
  })
  return {
    configMaps: shards.map(({ name, slots }) => {
      const data: StringMap = {}
      for (const slot of slots.filter((slot) => texts.has(slot) || !arrangement.optional))
        data[slot.key] = texts.get(slot) ?? 'groups: []\n'
      return make(ConfigMap, { name, labels: stack.labels(RULER) }, Object.keys(data).length > 0 ? { data } : {})
    }),
    pod: mounted(VOLUME, VOLUME_DIRS.rules, { projected: { sources } }),
  }
}

async function selectedFiles(
  stack: Stack,
  running: Map<string, RunningFile>,
  context: RenderContext,
): Promise<RuleFile[]> {
  const { selector, namespaceSelector, tenants } = stack.spec.rules ?? {}
  const query = { selector, namespace: namespaceSelector || tenants ? null : undefined }
  const files: RuleFile[] = []
  for (const kind of selector ? RULE_KINDS : []) {
    for (const [index, stored] of (await context.list(kind, query)).entries()) {
      if (index % RULES_IN_A_TURN === RULES_IN_A_TURN - 1) await turn(stack.namespace)
      if (!(await selects(stack.resource, stored, context))) continue
      const { namespace } = stored.metadata
      const ifAllowed = async (file: RuleFile | undefined): Promise<RuleFile | undefined> =>
        file && (await mayQuery(stack.resource, { namespace, tenant: file.tenant }, context)) ? file : undefined
      // A refused edit shows in the rule's own status. It must stop neither the stack nor the alerts that ran before it.
      const before = running.get(fileName(stored))
      const file =
        (await ifAllowed(validFile(kind, stored, stack))) ?? (await ifAllowed(before && lastGoodFile(stored, before)))
      if (file) files.push(file)
    }
  }
  return files
}

function textsOf({ placed }: Arrangement): Map<Slot, string> {
  const texts = new Map<Slot, string>()
  for (const [file, slot] of placed) if (slot.key === file.name) texts.set(slot, file.text)
  for (const [file, slot] of [...placed].sort(([a], [b]) => compareText(a.name, b.name)))
    if (slot.key !== file.name) texts.set(slot, (texts.get(slot) ?? HEADER) + file.section)
  return texts
}

/** At a takeover no shard is ours yet, and the last good version of a rule must go on running. */
async function liveShards(stack: Stack, context: RenderContext): Promise<Shard[]> {
  const shards = context.existing(ConfigMap).filter(({ metadata }) => metadata.name.startsWith(stack.child('rules-')))
  if (shards.length > 0) return shards
  for (;;) {
    const shard = await context.current(ConfigMap, shardName(stack, shards.length))
    if (!shard) return shards
    shards.push(shard)
  }
}

/** Undefined if the ruler has no such volume as we or the Go operator make. */
async function liveLayout(stack: Stack, context: RenderContext): Promise<Layout | undefined> {
  const pod = (await context.current(StatefulSet, stack.child(RULER)))?.spec?.template.spec
  const sources = pod?.volumes?.find(({ name }) => name === VOLUME)?.projected?.sources ?? []
  const slots: Slot[] = []
  for (const shard of sources.keys()) {
    const source = sources.find(({ configMap }) => configMap?.name === shardName(stack, shard))?.configMap
    if (!source) return undefined
    for (const { key, path } of source.items ?? []) {
      const [tenant = ''] = path.split('/')
      if (!isTenantId(tenant) || path !== `${tenant}/${key}`) return undefined
      slots.push({ shard, tenant, key })
    }
  }
  // A key that is listed twice would run one tenant's rules on another's logs.
  if (sources.length === 0 || new Set(slots.map(({ key }) => key)).size < slots.length) return undefined
  return { shards: sources.length, slots, optional: sources.every(({ configMap }) => configMap?.optional) || undefined }
}

/** Those that the spec names, whose first rule then needs no restart. */
function declaredTenants(stack: Stack): string[] {
  const ofGateway = stack.hasOpenShiftTenants
    ? openShiftTenantNames(stack)
    : (stack.tenants?.authentication ?? []).flatMap(({ tenantName, tenantId }) => [tenantName, tenantId])
  return (stack.spec.rules?.tenants?.map(({ tenantID }) => tenantID) ?? ofGateway).filter(isTenantId)
}
