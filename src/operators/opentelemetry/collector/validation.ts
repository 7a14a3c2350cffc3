import type { Findings, ValidationContext } from 'keelson'
import { dig, formatSelector, parseDuration, parseQuantity, selectorMistake } from 'keelson/kube'
import { checkAllocation } from '../allocator/validation.ts'
import type { Collector } from '../api/collector.ts'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { enabledComponents, typeOf } from '../config/components.ts'
import { defaultConfig } from '../config/defaults.ts'
import { healthChecks, healthProbe } from '../config/health.ts'
import { checkPipelines } from '../config/pipelines.ts'
import { checkReceiver, RECEIVER_PATH, receiverOf, scrapeConfigsOf } from '../config/prometheus.ts'
import { checkConfig, checkPort } from '../config/validation.ts'
import { checkReach } from '../injection/reach.ts'
import type { Settings } from '../settings.ts'
import { checkImage } from './image.ts'
import { upToDate } from './migrations.ts'
import { declaredPorts, withUnknownPorts } from './ports.ts'
import { httpPorts, routablePorts } from './routes.ts'

type Mode = NonNullable<CollectorSpec['mode']>

const WITH_WORKLOAD: Mode[] = ['deployment', 'daemonset', 'statefulset']
const WITH_REPLICAS: Mode[] = ['deployment', 'statefulset']

/** Fields that mean something in some modes only. In another, the Go operator refuses some and ignores the rest. */
const FIELD_MODES: { field: string; modes: Mode[]; elsewhere: keyof Findings }[] = [
  { field: 'volumeClaimTemplates', modes: ['statefulset'], elsewhere: 'reject' },
  { field: 'persistentVolumeClaimRetentionPolicy', modes: ['statefulset'], elsewhere: 'reject' },
  { field: 'daemonSetUpdateStrategy.type', modes: ['daemonset'], elsewhere: 'reject' },
  { field: 'deploymentUpdateStrategy.type', modes: ['deployment'], elsewhere: 'reject' },
  { field: 'tolerations', modes: WITH_WORKLOAD, elsewhere: 'reject' },
  { field: 'priorityClassName', modes: WITH_WORKLOAD, elsewhere: 'reject' },
  { field: 'affinity', modes: WITH_WORKLOAD, elsewhere: 'reject' },
  { field: 'additionalContainers', modes: WITH_WORKLOAD, elsewhere: 'reject' },
  { field: 'targetAllocator.enabled', modes: ['statefulset', 'daemonset'], elsewhere: 'reject' },
  { field: 'daemonSetUpdateStrategy.rollingUpdate', modes: ['daemonset'], elsewhere: 'warn' },
  { field: 'deploymentUpdateStrategy.rollingUpdate', modes: ['deployment'], elsewhere: 'warn' },
  { field: 'serviceName', modes: ['statefulset'], elsewhere: 'warn' },
  { field: 'podManagementPolicy', modes: ['statefulset'], elsewhere: 'warn' },
  { field: 'topologySpreadConstraints', modes: WITH_REPLICAS, elsewhere: 'warn' },
  { field: 'podDisruptionBudget', modes: WITH_REPLICAS, elsewhere: 'warn' },
  { field: 'autoscaler', modes: WITH_REPLICAS, elsewhere: 'warn' },
  { field: 'selector', modes: ['sidecar'], elsewhere: 'reject' },
  { field: 'rollout', modes: ['sidecar'], elsewhere: 'reject' },
  { field: 'httpRoute.enabled', modes: WITH_WORKLOAD, elsewhere: 'warn' },
]

/** Runs every check, whatever an earlier one found. */
export function validateCollector(
  collector: Collector,
  settings: Settings,
  findings: ValidationContext<Collector>,
): void {
  const { metadata, spec } = collector
  const from = findings.previous?.spec.mode
  if (from && from !== spec.mode) findings.reject(['spec', 'mode'], modeChangeMessage(from, spec.mode))
  if (/^\d/.test(metadata.name) && spec.mode !== 'sidecar')
    findings.warn(['metadata', 'name'], 'starts with a digit, which most clusters refuse in the name of a Service')
  checkModeFields(spec, findings)
  checkConfig(spec.config, findings)
  // A migration comes next, and may drop a component that has been retired.
  const migrated = upToDate(collector)
  checkImage(migrated, settings, findings)
  // Fragments may bring what is missing. The same checks run again once they are merged.
  const isWhole = !spec.configFrom?.length
  if (isWhole && !spec.command && spec.args?.set === undefined) checkPipelines(migrated.config, findings)
  checkReach(spec, findings)
  checkContainer(spec, findings)
  checkScaling(spec, findings)
  checkCustomMetrics(spec, findings)
  checkRoutes(spec, findings)
  if (spec.targetAllocator?.enabled) checkAllocator(spec, findings)
  if (spec.targetAllocator?.enabled && isWhole) checkScrapeConfigs(spec, findings)
  checkFragmentSources(spec, findings)
  if (settings.fips) checkFips(spec, settings, findings)
}

export function modeChangeMessage(from: string, to: string | undefined): string {
  return `cannot change from ${from} to ${to}. Put it back, or delete the collector and create it again`
}

function checkModeFields(spec: CollectorSpec, findings: Findings): void {
  const { mode = 'deployment' } = spec
  for (const { field, modes, elsewhere } of FIELD_MODES) {
    const keys = field.split('.')
    const value = dig(spec, ...keys)
    if (modes.includes(mode) || !value || (Array.isArray(value) && value.length === 0)) continue
    findings[elsewhere](
      ['spec', ...keys],
      `${elsewhere === 'warn' ? 'has no effect' : 'is not supported'} in mode ${mode}, only in ${modes.join(' or ')}`,
    )
  }
  if (spec.replicas > 1 && !WITH_REPLICAS.includes(mode))
    findings.warn(['spec', 'replicas'], `has no effect in mode ${mode}`)
}

function checkContainer(spec: CollectorSpec, findings: Findings): void {
  for (const [index, port] of declaredPorts(spec).entries()) checkPort(port, ['spec', 'ports', index], findings)
  if (spec.args?.config !== undefined)
    findings.warn(['spec', 'args', 'config'], 'is ignored, since the operator sets --config')
  const [check] = healthChecks(spec)
  for (const probe of ['livenessProbe', 'readinessProbe', 'startupProbe'] as const) {
    if (spec[probe] && !check)
      findings.warn(['spec', probe], 'has no effect without the health_check extension in service.extensions')
  }
  if (check && !healthProbe({ ...spec, config: defaultConfig(spec.config, { everyListener: true }) }))
    findings.warn(check.path, 'yields no probe, since the kubelet needs an endpoint such as 0.0.0.0:13133')
  const unknown = spec.mode !== 'sidecar' && spec.networkPolicy?.enabled !== false ? withUnknownPorts(spec) : []
  if (unknown.length > 0)
    findings.warn(
      ['spec', 'ports'],
      `list the ports of ${unknown.join(', ')} here. Until then no Service has them, and the NetworkPolicy admits every port`,
    )
}

function checkFragmentSources({ configFrom = [] }: CollectorSpec, { reject }: Findings): void {
  for (const [index, { name, selector }] of configFrom.entries()) {
    const at = ['spec', 'configFrom', index]
    const mistake =
      selector && (selectorMistake(selector) ?? (formatSelector(selector) ? undefined : 'must not be empty'))
    if (!name === !selector) reject(at, 'takes either a name or a selector')
    else if (mistake) reject([...at, 'selector'], mistake)
  }
}

function checkScaling({ replicas, autoscaler, podDisruptionBudget }: CollectorSpec, findings: Findings): void {
  if (replicas < 0) findings.reject(['spec', 'replicas'], 'must be at least 0')
  if (podDisruptionBudget?.minAvailable !== undefined && podDisruptionBudget.maxUnavailable !== undefined) {
    findings.reject(['spec', 'podDisruptionBudget'], 'takes minAvailable or maxUnavailable, not both')
  }
  if (!autoscaler) return
  const { minReplicas, maxReplicas, behavior } = autoscaler
  const at = ['spec', 'autoscaler']
  if (maxReplicas === undefined) {
    if (minReplicas === undefined) findings.warn(at, 'has no effect without maxReplicas')
    else findings.reject([...at, 'maxReplicas'], 'is required when minReplicas is set')
  } else {
    if (replicas > maxReplicas)
      findings.reject(['spec', 'replicas'], `must not be greater than autoscaler.maxReplicas, ${maxReplicas}`)
    if ((minReplicas ?? 0) > maxReplicas)
      findings.reject([...at, 'minReplicas'], `must not be greater than maxReplicas, ${maxReplicas}`)
  }
  for (const direction of ['scaleUp', 'scaleDown'] as const) {
    const seconds = behavior?.[direction]?.stabilizationWindowSeconds ?? 0
    if (seconds < 0 || seconds > 3600)
      findings.reject([...at, 'behavior', direction, 'stabilizationWindowSeconds'], 'must be between 0 and 3600')
  }
}

function checkCustomMetrics({ autoscaler }: CollectorSpec, findings: Findings): void {
  for (const [index, { type, pods }] of (autoscaler?.metrics ?? []).entries()) {
    const at = ['spec', 'autoscaler', 'metrics', index]
    const field = pods?.target.type === 'Value' ? 'value' : 'averageValue'
    if (type !== 'Pods') findings.reject([...at, 'type'], 'must be Pods')
    else if (!pods) findings.reject([...at, 'pods'], 'is required')
    else if (!['Value', 'AverageValue'].includes(pods.target.type))
      findings.reject([...at, 'pods', 'target', 'type'], 'must be Value or AverageValue')
    else if ((parseQuantity(pods.target[field] ?? 0) ?? 0) < 1)
      findings.reject([...at, 'pods', 'target', field], 'must be at least 1')
  }
}

function checkRoutes(spec: CollectorSpec, findings: Findings): void {
  const { mode, ingress = {}, httpRoute } = spec
  if (mode === 'sidecar' && ingress.type) {
    findings[ingress.type === 'ingress' ? 'reject' : 'warn'](
      ['spec', 'ingress', 'type'],
      'is not supported in mode sidecar, which has no Service',
    )
  }
  if (ingress.ruleType === 'subdomain' && (!ingress.hostname || ingress.hostname === '*')) {
    findings.reject(['spec', 'ingress', 'hostname'], 'must name a domain when ruleType is subdomain')
  }
  if (!ingress.type && ingress.hostname)
    findings.warn(['spec', 'ingress'], 'has no effect without type: ingress or type: route')
  if (ingress.type && routablePorts(spec).length === 0)
    findings.warn(['spec', 'ingress'], 'has no effect, since no receiver opens a port')
  if (httpRoute?.enabled && !httpRoute.gateway)
    findings.warn(['spec', 'httpRoute', 'gateway'], 'is empty, so no HTTPRoute is made')
  if (httpRoute?.enabled && httpPorts(spec).length === 0)
    findings.warn(['spec', 'httpRoute'], 'has no effect, since no receiver opens a port other than gRPC')
}

function checkAllocator({ mode, targetAllocator = {} }: CollectorSpec, findings: Findings): void {
  const { allocationStrategy, collectorTargetReloadInterval = '30s' } = targetAllocator
  const at = ['spec', 'targetAllocator']
  if ((mode === 'daemonset') !== (allocationStrategy === 'per-node')) {
    findings.reject([...at, 'allocationStrategy'], 'must be per-node in mode daemonset, and only there')
  }
  if ((parseDuration(collectorTargetReloadInterval) ?? 0) <= 0)
    findings.reject([...at, 'collectorTargetReloadInterval'], 'must be longer than 0s')
  checkAllocation(targetAllocator, at, findings.reject)
}

function checkScrapeConfigs(spec: CollectorSpec, findings: Findings): void {
  checkReceiver(spec, findings.reject)
  const receiver = receiverOf(spec.config)
  if (
    !spec.targetAllocator?.prometheusCR?.enabled &&
    dig(receiver, 'config') !== undefined &&
    scrapeConfigsOf(receiver).length === 0
  ) {
    findings.reject(
      [...RECEIVER_PATH, 'config'],
      'needs a scrape config, unless targetAllocator.prometheusCR is enabled',
    )
  }
}

function checkFips({ config }: CollectorSpec, { fipsDisabledComponents }: Settings, findings: Findings): void {
  const banned = fipsDisabledComponents.split(',').map((entry) => entry.trim().split('.'))
  for (const { section, type, path } of enabledComponents(
    config,
    'receivers',
    'processors',
    'exporters',
    'extensions',
  )) {
    if (banned.some(([role, name = '']) => `${role}s` === section && typeOf(section, name) === type))
      findings.reject(path, `${type} is not allowed in FIPS mode`)
  }
}
