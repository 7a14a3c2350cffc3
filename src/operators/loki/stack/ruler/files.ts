import { type CustomKind, InvalidInput, type ReadContext, type RenderContext } from 'keelson'
import { parseResource } from 'keelson/advanced'
import {
  ConfigMap,
  compareText,
  dig,
  isRecord,
  type KubeObject,
  make,
  matchesSelector,
  Namespace,
  parseYaml,
  type StringMap,
  sameJson,
  toYaml,
} from 'keelson/kube'
import type { LokiStack } from '../../api/lokistack.ts'
import { AlertingRule, RecordingRule, type Rules } from '../../api/rules.ts'
import type { Gates } from '../../gates.ts'
import { isTenantId, type Rule, validateRules } from '../../rules/validation.ts'
import { RULER } from '../components.ts'
import { VOLUME_DIRS } from '../config/locations.ts'
import { NAMESPACE_LABELS } from '../gateway/openshift.ts'
import { mounted, type PodPart } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'

/** A ConfigMap's 1 MiB, less room for its metadata. */
export const MAX_SHARD_BYTES = 998_576

export const RULE_KINDS: CustomKind<Rules>[] = [AlertingRule, RecordingRule]

/** A resource from a file has no UID, and there its kind tells it from a namesake. */
export function fileName({ kind, metadata: { namespace, name, uid = kind.toLowerCase() } }: KubeObject): string {
  // A key has 253 characters at most, and the UID alone is unique.
  return `${`${namespace}-${name}`.slice(0, 210)}-${uid}.yaml`
}

function ruleFile(
  { metadata: { namespace = '' }, spec: { tenantID, groups = [] } }: Rules,
  { spec }: LokiStack,
): string {
  // OpenShift's console groups alerts by namespace, and its gateway shows them to those who may see that namespace.
  const platformLabels = ['namespace', ...(tenantID === 'application' ? NAMESPACE_LABELS : [])].map((label) => [
    label,
    namespace,
  ])
  const labelled =
    spec.tenants?.mode === 'openshift-logging' &&
    ['application', 'infrastructure', 'audit', 'network'].includes(tenantID)
  const added: StringMap = { ...(labelled && Object.fromEntries(platformLabels)), tenantId: tenantID }
  return toYaml({
    groups: groups.map((group) => ({
      ...group,
      // The CRD allows an empty duration, and Loki cannot parse one.
      interval: group.interval || undefined,
      rules: (group.rules as Rule[]).map((rule) => ({
        ...rule,
        for: rule.for || undefined,
        labels: { ...rule.labels, ...added },
      })),
    })),
  })
}

/** A ConfigMap that is held since a takeover has another layout, and spells out what is empty. */
export function hasSameRules(running: string | undefined, file: string): boolean {
  if (running === undefined || running === file) return running === file
  const isBlank = (value: unknown): boolean => !value || (isRecord(value) && Object.keys(value).length === 0)
  const meaning = (text: string): unknown =>
    JSON.parse(JSON.stringify(parseYaml(text), (_, value: unknown) => (isBlank(value) ? undefined : value)))
  try {
    return sameJson(meaning(running), meaning(file))
  } catch {
    return false
  }
}

/** Whether a stack asks for these rules. */
export async function selects(
  { metadata, spec: { rules } }: LokiStack,
  candidate: KubeObject,
  context: ReadContext,
): Promise<boolean> {
  const { namespace = '', labels } = candidate.metadata
  if (!rules?.enabled || !rules.selector || !matchesSelector(rules.selector, labels)) return false
  if (namespace === metadata.namespace) return true
  return (
    rules.namespaceSelector !== undefined &&
    matchesSelector(rules.namespaceSelector, (await context.get(Namespace, namespace))?.metadata.labels)
  )
}

interface File {
  tenant: string
  name: string
  text: string
}

/** The selected rules, packed into ConfigMaps and projected into one folder for each tenant. */
export async function ruleShards(
  stack: Stack,
  context: RenderContext,
): Promise<{ configMaps: KubeObject[]; pod: PodPart }> {
  const { selector, namespaceSelector } = stack.spec.rules ?? {}
  const nameOf = (index: number): string => stack.child('rules', String(index))
  const running = await runningFiles(nameOf, context)
  const files: File[] = []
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

function sizeOf({ name, text }: Omit<File, 'tenant'>): number {
  return Buffer.byteLength(name + text)
}

/** There is always a first shard, so that the ruler has something to mount. */
function pack(files: File[]): File[][] {
  const shards: File[][] = [[]]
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

/** By the cached object, which a change replaces. Every change of a pod wakes its stack, and parsing LogQL is slow. */
const checked = new WeakMap<Rules, Map<string | undefined, string | undefined>>()

/** The file of a stored resource as it would be for this stack, or undefined if it cannot be one. */
export function validFile(
  kind: CustomKind<Rules>,
  stored: Rules,
  { resource, gates }: { resource: LokiStack; gates: Gates },
): string | undefined {
  const byMode = checked.get(stored) ?? new Map()
  checked.set(stored, byMode)
  const mode = resource.spec.tenants?.mode
  if (!byMode.has(mode)) byMode.set(mode, buildIfValid(kind, stored, resource, gates))
  return byMode.get(mode)
}

function buildIfValid(kind: CustomKind<Rules>, stored: Rules, stack: LokiStack, gates: Gates): string | undefined {
  try {
    const rules = parseResource(kind, stored)
    const reject = (): never => {
      throw new InvalidInput('InvalidSpec', [])
    }
    validateRules(rules, gates, { reject, warn() {} })
    const text = ruleFile(rules, stack)
    return sizeOf({ name: fileName(rules), text }) <= MAX_SHARD_BYTES ? text : undefined
  } catch (error) {
    if (error instanceof InvalidInput) return undefined
    throw error
  }
}
