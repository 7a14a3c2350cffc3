import type { Findings, ValidationContext } from 'keelson'
import { formatSelector, type LabelSelector, messageOf, type Path, parseDuration } from 'keelson/kube'
import type { Otlp } from '../api/limits.ts'
import type { LokiStack } from '../api/lokistack.ts'
import { readRegex } from '../go/regex.ts'
import { analyzeQuery } from '../logql/query.ts'
import { isTenantId, TENANT_ID_RULE } from '../rules/validation.ts'
import { INGESTER, RULER } from './components.ts'
import { sharedOtlp, streamLabelsIn } from './config/otlp.ts'
import { everyLimits } from './config/timeouts.ts'
import type { Stack } from './stack.ts'
import { warnOfShorterRetention } from './storage/retention.ts'
import { reduceSchemas, schemaProblems } from './storage/schemas.ts'
import { checkTemplate } from './template-validation.ts'

/** What fits in the label that Kubernetes derives from the name of the index gateway's StatefulSet. */
const MAX_NAME_LENGTH = 38

export function validateStack(stack: Stack, findings: ValidationContext<LokiStack>): void {
  const { name, spec, resource } = stack
  if (name.length > MAX_NAME_LENGTH || !/^[a-z][^.]*$/.test(name)) {
    findings.reject(
      ['metadata', 'name'],
      `must start with a letter, have no dot, and be at most ${MAX_NAME_LENGTH} characters, since Services and pods are named after it`,
    )
  }
  for (const { path = [], message, reason } of schemaProblems(
    spec.storage.schemas,
    resource.status?.storage?.schemas ?? [],
    findings.now,
  )) {
    findings.reject(path, message, reason)
  }
  if (reduceSchemas(spec.storage.schemas).at(-1)?.version !== 'v13') {
    findings.warn(
      ['spec', 'storage', 'schemas'],
      'add an entry for v13 with a date in the future. OTLP and structured metadata need it',
      'StorageNeedsSchemaUpdate',
    )
  }
  checkRing(stack, findings)
  checkTemplate(stack, findings)
  checkRetention(stack, findings)
  if (findings.previous) warnOfShorterRetention(spec, findings.previous.spec, findings)
  checkOtlp(stack, findings)
  checkRuleSelectors(stack, findings)
  checkNetwork(stack, findings)
  checkSwitches(stack, findings)
  warnOfStoredTimeouts(stack, findings)
  warnOfIdleGatewayFields(stack, findings)
}

function checkRing(stack: Stack, findings: Findings): void {
  const { replication, replicationFactor, hashRing } = stack.spec
  if (replication && replicationFactor)
    findings.reject(
      ['spec', 'replicationFactor'],
      'cannot stand beside replication: use replication.factor',
      'InvalidReplicationConfiguration',
    )
  if (hashRing?.memberlist?.enableIPv6 && hashRing.memberlist.instanceAddrType === 'default') {
    findings.reject(['spec', 'hashRing', 'memberlist', 'instanceAddrType'], 'must be podIP or unset with enableIPv6')
  }
  const [ingesters, factor] = [stack.replicas(INGESTER), stack.replicationFactor]
  const quorum = Math.floor(factor / 2) + 1
  if (ingesters > 0 && ingesters < quorum) {
    findings.reject(
      replicationFactor ? ['spec', 'replicationFactor'] : ['spec', 'replication', 'factor'],
      `is ${factor}, so each write needs ${quorum} ingesters, and none could succeed with ${ingesters}. Run more ingesters, or set a lower factor`,
      'InvalidReplicationConfiguration',
    )
  } else if (ingesters <= factor) {
    const message = `with ${ingesters} and a replication factor of ${factor}, writes stop whenever an ingester restarts. Run more ingesters than the factor`
    findings.warn(['spec', 'template', 'ingester', 'replicas'], message, 'InsufficientIngesterReplicas')
  }
}

/** Loki does not start on a selector that it cannot read. */
function checkRetention({ spec }: Stack, findings: Findings): void {
  for (const { limits, path } of everyLimits(spec)) {
    for (const [index, { selector }] of (limits.retention?.streams ?? []).entries()) {
      const { problem } = analyzeQuery(selector, 'LogExpr')
      if (problem) findings.reject([...path, 'retention', 'streams', index, 'selector'], problem)
    }
  }
}

/** Loki does not start on one that it cannot compile. */
function checkOtlpPatterns(otlp: Otlp, path: Path, findings: Findings): void {
  for (const [action, groups] of Object.entries(otlp)) {
    for (const [group, attributes] of Object.entries(groups)) {
      for (const [index, { name, regex }] of attributes.entries()) {
        const problem = regex && readRegex(name).problem
        if (problem) findings.reject([...path, action, group, index, 'name'], problem)
      }
    }
  }
}

function checkOtlp({ spec }: Stack, findings: Findings): void {
  const shared = sharedOtlp(spec)
  for (const { limits, path } of everyLimits(spec)) {
    checkOtlpPatterns(limits.otlp ?? {}, [...path, 'otlp'], findings)
    const labels = streamLabelsIn([...shared, limits.otlp ?? {}]).filter(({ regex }) => !regex)
    const names = new Set(labels.map(({ name }) => name))
    for (const [index, { name, regex }] of (limits.otlp?.drop?.resourceAttributes ?? []).entries()) {
      if (!regex && names.has(name))
        findings.reject(
          [...path, 'otlp', 'drop', 'resourceAttributes', index],
          `${name} is a stream label, and so cannot be dropped`,
        )
    }
  }
  const { global, tenants = {} } = spec.limits ?? {}
  const listsTenants = spec.tenants?.mode === 'static' || spec.tenants?.mode === 'dynamic'
  if (!listsTenants || (!global?.otlp && Object.keys(tenants).length === 0) || streamLabelsIn(shared).length > 0) return
  const without = (spec.tenants?.authentication ?? [])
    .map(({ tenantName }) => tenantName)
    .filter((name) => streamLabelsIn([tenants[name]?.otlp ?? {}]).length === 0)
  if (without.length > 0)
    findings.reject(
      ['spec', 'limits'],
      `needs otlp.streamLabels, under global or for every tenant, and ${without.join(', ')} has none`,
    )
}

function checkSelector(selector: LabelSelector | undefined, path: Path, findings: Findings): void {
  try {
    formatSelector(selector ?? {})
  } catch (error) {
    findings.reject(path, messageOf(error))
  }
}

function checkNetwork({ spec, hasOpenShiftTenants }: Stack, findings: Findings): void {
  const { ruleSet, allowFrom } = spec.networkPolicies ?? {}
  const at = ['spec', 'networkPolicies', 'allowFrom']
  if (allowFrom && ruleSet === 'None') findings.reject(at, 'cannot stand beside ruleSet None, which admits everybody')
  for (const [index, peer] of (allowFrom ?? []).entries()) {
    for (const field of ['namespaceSelector', 'podSelector'] as const)
      checkSelector(peer[field], [...at, index, field], findings)
  }
  if (!spec.tenants?.ingress) return
  const ingress = ['spec', 'tenants', 'ingress']
  if (spec.tenants.disableIngress) findings.reject(ingress, 'cannot stand beside disableIngress')
  if (hasOpenShiftTenants)
    findings.reject(ingress, 'is not allowed in the OpenShift modes, where users sign in by the Route')
}

function checkSwitches({ spec: { mutualTLS, monitoring }, encryptedProtocols }: Stack, findings: Findings): void {
  if (mutualTLS?.enabled === false && encryptedProtocols.length > 0)
    findings.warn(['spec', 'mutualTLS', 'enabled'], "has no effect, because the operator's gates turn encryption on")
  if (monitoring?.alerts && monitoring.serviceMonitors === false)
    findings.reject(['spec', 'monitoring', 'alerts'], 'needs serviceMonitors')
}

/** The Go operator's CRD stores this default in a tenant's block, where it cannot be told from a choice. */
function warnOfStoredTimeouts({ spec }: Stack, findings: Findings): void {
  const [global, ...tenants] = everyLimits(spec)
  const timeout = global?.limits.queries?.queryTimeout
  if (!timeout || parseDuration(timeout) === parseDuration('3m')) return
  for (const { path } of tenants.filter(({ limits }) => limits.queries?.queryTimeout === '3m'))
    findings.warn(
      [...path, 'queries', 'queryTimeout'],
      `3m may be the default of an earlier CRD. Remove it to get the global ${timeout}, or write 180s to keep it`,
    )
}

function checkRuleSelectors(stack: Stack, findings: Findings): void {
  for (const field of ['selector', 'namespaceSelector'] as const)
    checkSelector(stack.spec.rules?.[field], ['spec', 'rules', field], findings)
  for (const [index, { tenantID, namespaceSelector }] of (stack.spec.rules?.tenants ?? []).entries()) {
    const at = ['spec', 'rules', 'tenants', index]
    if (!isTenantId(tenantID)) findings.reject([...at, 'tenantID'], TENANT_ID_RULE)
    checkSelector(namespaceSelector, [...at, 'namespaceSelector'], findings)
  }
  if (stack.runs(RULER) && !stack.spec.rules?.selector)
    findings.warn(['spec', 'rules'], 'has no selector, and so takes no rules. selector: {} takes all')
}

function warnOfIdleGatewayFields(stack: Stack, findings: Findings): void {
  const { tenants } = stack.spec
  const at = ['spec', 'tenants']
  if (!stack.tenants || stack.gates.httpEncryption) return
  const needsEncryption = 'has no effect without spec.mutualTLS or the gate httpEncryption'
  if (tenants?.gateway?.tls) findings.warn([...at, 'gateway', 'tls'], needsEncryption)
  if (tenants?.authentication?.some(({ mTLS }) => mTLS))
    findings.warn([...at, 'authentication'], `mTLS ${needsEncryption}`)
}
