import type { Findings } from 'keelson'
import type { Path } from 'keelson/kube'
import type { Rules } from '../api/rules.ts'
import type { Gates } from '../gates.ts'
import { isPromDuration } from '../logql/literals.ts'
import { analyzeQuery, type Query } from '../logql/query.ts'
import { NAMESPACE_LABELS } from '../stack/gateway/openshift.ts'
import { alertTemplateProblem } from './templates.ts'

export type Rule = NonNullable<Rules['spec']['groups']>[number]['rules'][number] & {
  alert?: string
  record?: string
  for?: string
  annotations?: Record<string, string>
}

const SKIP_TENANT_CHECK = 'loki.grafana.com/disable-tenant-validation'

export const TENANT_ID_RULE = "must be 1 to 150 letters, digits or characters of !-_.*'()"

/** Loki's own rule. It also keeps a tenant from being a path, since it names a folder of the ruler. */
export function isTenantId(id: string): boolean {
  return /^(?!\.\.)[\w!.*'()-]{1,150}$/.test(id) && id !== '.'
}

/** The ruler writes each file again before it runs it, and cannot read back such text. It then runs none of the tenant's rules. */
export function breaksRewrite(text: string): boolean {
  return /^[\s\u0085]/.test(text) && text.includes('\n')
}

function checkRewritable(text: string, path: Path, findings: Findings): void {
  if (breaksRewrite(text)) findings.reject(path, 'cannot both start with a blank and have several lines')
}

export function validateRules(rules: Rules, gates: Gates, findings: Findings): void {
  const { tenantID, groups = [] } = rules.spec
  if (!isTenantId(tenantID)) findings.reject(['spec', 'tenantID'], TENANT_ID_RULE)
  const strict = gates.openshift.ruleExtendedValidation
  const confined = strict && checkOpenShiftTenant(rules, findings)
  const taken = new Set([''])
  for (const [groupIndex, group] of groups.entries()) {
    const at = ['spec', 'groups', groupIndex]
    if (taken.has(group.name))
      findings.reject([...at, 'name'], 'must be set, and differ from that of every other group')
    taken.add(group.name)
    checkRewritable(group.name, [...at, 'name'], findings)
    checkDuration(group.interval, [...at, 'interval'], findings)
    for (const [index, rule] of (group.rules as Rule[]).entries()) {
      const path = [...at, 'rules', index]
      const query = checkRule(rule, rules.kind, path, findings)
      if (confined && !query.problem) checkConfinement(query, rules.metadata.namespace, [...path, 'expr'], findings)
      if (strict && rules.kind === 'AlertingRule') checkOpenShiftAlert(rule, path, findings)
    }
  }
}

/** Whether Loki can load and evaluate it. */
export function isSoundRule(rule: Rule, kind: string): boolean {
  const mistakes: string[] = []
  checkRule(rule, kind, [], { reject: (_, message) => void mistakes.push(message), warn() {} })
  return mistakes.length === 0
}

function checkRule(rule: Rule, kind: string, path: Path, findings: Findings): Query {
  // The ruler refuses a whole file for one rule without a name.
  if (kind === 'AlertingRule' && !rule.alert) findings.reject([...path, 'alert'], 'is required')
  if (kind === 'RecordingRule' && !/^[a-zA-Z_:][\w:]*$/.test(rule.record ?? ''))
    findings.reject([...path, 'record'], 'must be a metric name: letters, digits, _ and :')
  checkRewritable(rule.alert ?? '', [...path, 'alert'], findings)
  checkDuration(rule.for, [...path, 'for'], findings)
  checkLabels(rule, path, findings)
  const query = analyzeQuery(rule.expr, 'MetricExpr')
  if (query.problem) findings.reject([...path, 'expr'], query.problem)
  return query
}

function checkDuration(duration: string | undefined, path: Path, findings: Findings): void {
  if (duration && !isPromDuration(duration)) findings.reject(path, 'must be shorter than 292 years')
}

/** One that Loki refuses keeps it from loading the rules of any tenant. */
function checkLabels(rule: Rule, path: Path, findings: Findings): void {
  for (const field of ['labels', 'annotations'] as const) {
    for (const [name, text] of Object.entries(rule[field] ?? {})) {
      if (!/^[a-zA-Z_]\w*$/.test(name) || (field === 'labels' && name === '__name__'))
        findings.reject([...path, field, name], 'must be a label name: letters, digits and _, and not __name__')
      if (!rule.alert) checkRewritable(text, [...path, field, name], findings)
      const problem = rule.alert && alertTemplateProblem(rule.alert, text)
      if (problem) findings.reject([...path, field, name], problem)
    }
  }
}

/** Returns whether the rules may read their own namespace only. */
function checkOpenShiftTenant({ metadata, spec }: Rules, findings: Findings): boolean {
  const { namespace = '', annotations } = metadata
  const skip = annotations?.[SKIP_TENANT_CHECK] ?? 'false'
  if (!/^(true|false|t|f|1|0)$/i.test(skip))
    findings.reject(['metadata', 'annotations', SKIP_TENANT_CHECK], 'must be true or false')
  if (/^[t1]/i.test(skip)) return false
  const ofPlatform = /^(openshift|kube-|default$)/.test(namespace)
  const allowed =
    namespace === 'openshift-logging' ? ['audit', 'infrastructure'] : [ofPlatform ? 'infrastructure' : 'application']
  if (!allowed.includes(spec.tenantID))
    findings.reject(['spec', 'tenantID'], `must be ${allowed.join(' or ')} in this namespace`)
  return spec.tenantID === 'application'
}

/** Every selector counts, or the second half of a division could read another namespace. */
function checkConfinement({ selectors }: Query, namespace: string | undefined, path: Path, findings: Findings): void {
  const confined = selectors.every((matchers) => {
    const byNamespace = matchers.filter(({ label, operator }) => NAMESPACE_LABELS.includes(label) && operator === '=')
    return (
      byNamespace.some(({ value }) => value === namespace) && new Set(byNamespace.map(({ label }) => label)).size === 1
    )
  })
  if (!confined)
    findings.reject(
      path,
      `must match the namespace in every selector, with one of ${NAMESPACE_LABELS.map((label) => `${label}="${namespace}"`).join(' and ')}`,
    )
}

function checkOpenShiftAlert({ labels, annotations }: Rule, path: Path, findings: Findings): void {
  if (!['critical', 'warning', 'info'].includes(labels?.severity ?? ''))
    findings.reject([...path, 'labels', 'severity'], 'must be critical, warning or info')
  for (const name of ['summary', 'description']) {
    if (!annotations?.[name]) findings.reject([...path, 'annotations', name], 'is required')
  }
}
