import type { Findings } from 'keelson'
import { type Path, parseQuantity } from 'keelson/kube'
import type { PodSettings } from '../api/template.ts'
import { utilizationTargets } from './autoscalers.ts'
import { COMPACTOR, type Component, GATEWAY } from './components.ts'
import type { Stack } from './stack.ts'
import { isZoned } from './zones.ts'

const PATH = ['spec', 'template']

/** Selectors and restarts go by keys with these. */
const RESERVED_PREFIXES = ['loki.grafana.com/', 'loki.keelson.dev/', 'keelson.dev/']

export function checkTemplate(stack: Stack, findings: Findings): void {
  checkPodSettings(stack, stack.spec.template ?? {}, PATH, findings)
  for (const component of stack.components) {
    const at = [...PATH, component.field]
    checkReplicas(stack, component, at, findings)
    checkResources(stack, component, at, findings)
    checkAutoscaler(stack, component, at, findings)
    checkPodSettings(stack, stack.template(component), at, findings)
    checkSpread(stack, component, findings)
  }
}

function checkReplicas(stack: Stack, component: Component, at: Path, findings: Findings): void {
  const { replicas, autoscaler } = stack.template(component)
  const [path, running] = [[...at, 'replicas'], stack.replicas(component)]
  if (replicas === undefined) return
  if (replicas < 0) findings.reject(path, 'must not be negative')
  else if (replicas === running) return
  else if (component === COMPACTOR) findings.warn(path, 'has no effect: there is always one compactor')
  else if (autoscaler?.minReplicas) findings.warn(path, 'has no effect beside autoscaler.minReplicas')
  else findings.warn(path, `0 counts as unset, so the size's ${running} run`)
}

function checkResources(stack: Stack, component: Component, at: Path, findings: Findings): void {
  const { requests = {}, limits = {} } = stack.resources(component)
  for (const [resource, limit] of Object.entries(limits)) {
    const request = requests[resource] ?? 0
    if ((parseQuantity(limit) ?? 0) < (parseQuantity(request) ?? 0))
      findings.reject([...at, 'resources', 'limits', resource], `is below the request of ${request}. Lower that too`)
  }
}

function checkAutoscaler(stack: Stack, component: Component, at: Path, findings: Findings): void {
  const { autoscaler } = stack.template(component)
  if (!autoscaler) return
  const least = stack.replicas(component)
  if (autoscaler.maxReplicas < least)
    findings.reject([...at, 'autoscaler', 'maxReplicas'], `is below the minimum of ${least}. Set minReplicas too`)
  // A limit with no request is the request too.
  const { requests, limits } = stack.resources(component)
  for (const [resource] of utilizationTargets(autoscaler)) {
    if (!parseQuantity(requests?.[resource] ?? limits?.[resource] ?? 0))
      findings.reject(
        [...at, 'resources', 'requests', resource],
        "is required, since the autoscaler's target is a percentage of it",
      )
  }
}

function checkPodSettings(stack: Stack, settings: PodSettings, at: Path, findings: Findings): void {
  for (const field of ['podLabels', 'podAnnotations'] as const) {
    for (const key of Object.keys(settings[field] ?? {})) {
      const isSelected = field === 'podLabels' && Object.hasOwn(stack.labels(GATEWAY), key)
      if (isSelected || RESERVED_PREFIXES.some((prefix) => key.startsWith(prefix)))
        findings.reject([...at, field, key], 'is reserved for the operator')
    }
  }
}

/** Kubernetes takes one constraint for each pair of key and action. */
function checkSpread(stack: Stack, component: Component, findings: Findings): void {
  const isOwn = stack.template(component).topologySpreadConstraints !== undefined
  const at = [...PATH, ...(isOwn ? [component.field] : []), 'topologySpreadConstraints']
  const taken = isZoned(stack, component) ? stack.zones.map(({ topologyKey }) => `${topologyKey} DoNotSchedule`) : []
  for (const [index, constraint] of (stack.podSettings(component).topologySpreadConstraints ?? []).entries()) {
    const pair = `${constraint.topologyKey} ${constraint.whenUnsatisfiable}`
    if (taken.includes(pair))
      findings.reject([...at, index], `the ${component.name} is already spread by ${constraint.topologyKey}`)
    taken.push(pair)
  }
}
