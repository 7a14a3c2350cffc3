import { type CustomKind, InvalidInput, type ReadContext } from 'keelson'
import { ifValid, parseResource } from 'keelson/advanced'
import {
  isRecord,
  type KubeObject,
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
import { type Rule, validateRules } from '../../rules/validation.ts'
import { NAMESPACE_LABELS } from '../gateway/openshift.ts'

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

export interface RuleFile {
  tenant: string
  name: string
  text: string
}

export function sizeOf({ name, text }: Omit<RuleFile, 'tenant'>): number {
  return Buffer.byteLength(name + text)
}

/** By the cached object, which a change replaces. Every change of a pod enqueues its stack, and parsing LogQL is slow. */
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
  return ifValid(() => {
    const rules = parseResource(kind, stored)
    const reject = (): never => {
      throw new InvalidInput('InvalidSpec', [])
    }
    validateRules(rules, gates, { reject, warn() {} })
    const text = ruleFile(rules, stack)
    return sizeOf({ name: fileName(rules), text }) <= MAX_SHARD_BYTES ? text : undefined
  })
}
