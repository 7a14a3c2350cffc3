import { type CustomKind, InvalidInput } from 'keelson'
import { ifValid, parseResource } from 'keelson/advanced'
import { type KubeObject, type StringMap, toYaml } from 'keelson/kube'
import type { LokiStack } from '../../api/lokistack.ts'
import { AlertingRule, RecordingRule, type Rules } from '../../api/rules.ts'
import type { Gates } from '../../gates.ts'
import { breaksRewrite, type Rule, validateRules } from '../../rules/validation.ts'
import { NAMESPACE_LABELS } from '../gateway/openshift.ts'

/** A ConfigMap's 1 MiB, less room for its metadata. */
export const MAX_SHARD_BYTES = 998_576

export const RULE_KINDS: CustomKind<Rules>[] = [AlertingRule, RecordingRule]

export const HEADER = 'groups:\n'

/** Starts a line, as nothing does that a user has written: all of that is indented. */
export const SECTION_MARK = '# Rules of '

export interface Group {
  name: string
  interval?: string
  rules: Rule[]
}

/** One resource's rules, as the ruler reads them. */
export interface RuleFile {
  tenant: string
  name: string
  /** As a file of their own. */
  text: string
  /** To follow the text of another file. */
  section: string
}

/** A resource from a file has no UID, and there its kind tells it from a namesake. */
export function fileName({ kind, metadata: { namespace, name, uid = kind.toLowerCase() } }: KubeObject): string {
  // A key has 253 characters at most, and the UID alone is unique.
  return `${`${namespace}-${name}`.slice(0, 210)}-${uid}.yaml`
}

/** Loki refuses a file with two groups of one name, so in a shared file each has this in front. */
export function groupPrefix({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind}/${namespace}/${name}/`
}

export function fileOf(resource: KubeObject, tenant: string, groups: Group[]): RuleFile {
  const name = fileName(resource)
  const written = (needsPrefix: RegExp): string =>
    groups
      .map((group) => ({
        ...group,
        name: (needsPrefix.test(group.name) ? groupPrefix(resource) : '') + group.name,
        // The CRD allows an empty duration, and Loki cannot parse one.
        interval: group.interval || undefined,
        rules: group.rules.map(readable),
      }))
      .map((group) => toYaml({ groups: [group] }).slice(HEADER.length))
      .join('')
  // In its own file too, no group can take the name that another resource's would have there.
  const text = HEADER + written(/^(Alerting|Recording)Rule\//)
  return { tenant, name, text, section: `${SECTION_MARK}${name}\n${written(/^/)}` }
}

/** With the same meaning, in a form that survives the ruler's rewrite. */
function readable(rule: Rule): Rule {
  const templates = (texts?: StringMap): StringMap | undefined =>
    texts &&
    Object.fromEntries(
      Object.entries(texts).map(([name, text]) => [name, breaksRewrite(text) ? `{{""}}${text}` : text]),
    )
  return {
    ...rule,
    expr: breaksRewrite(rule.expr) ? rule.expr.trimStart() : rule.expr,
    for: rule.for || undefined,
    labels: templates(rule.labels),
    annotations: templates(rule.annotations),
  }
}

function labelledGroups(
  { metadata: { namespace = '' }, spec: { tenantID, groups = [] } }: Rules,
  { spec }: LokiStack,
): Group[] {
  // OpenShift's console groups alerts by namespace, and its gateway shows them to those who may see that namespace.
  const platformLabels = ['namespace', ...(tenantID === 'application' ? NAMESPACE_LABELS : [])].map((label) => [
    label,
    namespace,
  ])
  const labelled =
    spec.tenants?.mode === 'openshift-logging' &&
    ['application', 'infrastructure', 'audit', 'network'].includes(tenantID)
  const added: StringMap = { ...(labelled && Object.fromEntries(platformLabels)), tenantId: tenantID }
  return groups.map((group) => ({
    ...group,
    rules: group.rules.map((rule) => ({ ...rule, labels: { ...rule.labels, ...added } })),
  }))
}

export function sizeOf({ name, text }: Pick<RuleFile, 'name' | 'text'>): number {
  return Buffer.byteLength(name) + Buffer.byteLength(text)
}

/** By the cached object, which a change replaces. Every change of a pod enqueues its stack, and parsing LogQL is slow. */
const checked = new WeakMap<Rules, Map<string | undefined, RuleFile | undefined>>()

/** The file of a stored resource as it would be for this stack, or undefined if it cannot be one. */
export function validFile(
  kind: CustomKind<Rules>,
  stored: Rules,
  { resource, gates }: { resource: LokiStack; gates: Gates },
): RuleFile | undefined {
  const byMode = checked.get(stored) ?? new Map()
  checked.set(stored, byMode)
  const mode = resource.spec.tenants?.mode
  if (!byMode.has(mode)) byMode.set(mode, buildIfValid(kind, stored, resource, gates))
  return byMode.get(mode)
}

function buildIfValid(kind: CustomKind<Rules>, stored: Rules, stack: LokiStack, gates: Gates): RuleFile | undefined {
  return ifValid(() => {
    const rules = parseResource(kind, stored)
    const reject = (): never => {
      throw new InvalidInput('InvalidSpec', [])
    }
    validateRules(rules, gates, { reject, warn() {} })
    const file = fileOf(rules, rules.spec.tenantID, labelledGroups(rules, stack))
    return sizeOf(file) <= MAX_SHARD_BYTES ? file : undefined
  })
}
