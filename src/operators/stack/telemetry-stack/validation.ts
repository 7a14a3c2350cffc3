import { type Findings, InvalidInput, type ValidationContext } from 'keelson'
import { editWarnings, ifValid, isRuntimeKey, validateResource } from 'keelson/advanced'
import { dig, type Path } from 'keelson/kube'
import type { TelemetryStack } from '../api/telemetry-stack.ts'
import { Assembly, type Dependencies } from './assembly.ts'
import { knownTenants } from './known-tenants.ts'
import { blamingOverride, type Part, pathInStack } from './part.ts'
import { protocolOf } from './parts/collector.ts'
import { hasUnnamedReader } from './parts/loki.ts'
import { checkTenants, checkTenantsAreKeptApart } from './tenant-validation.ts'

/** What leaves room for `-loki` in the name of a LokiStack. */
const MAX_NAME_LENGTH = 33

const SWITCHABLE = [
  'agent',
  'events',
  'grafana',
  'datasource',
  'folder',
  'dashboard',
  'instrumentation',
  'dapr',
] as const

type Context = ValidationContext<TelemetryStack>

export function validateStack(stack: TelemetryStack, dependencies: Dependencies, context: Context): void {
  const { name } = stack.metadata
  if (name.length > MAX_NAME_LENGTH || !/^[a-z][^.]*$/.test(name)) {
    const rule = `must start with a letter, have no dot, and be at most ${MAX_NAME_LENGTH} characters`
    context.reject(['metadata', 'name'], `${rule}, since Loki's Services and pods are named after it`)
    return
  }
  checkForward(stack, context)
  const canBeBuilt = [checkCollectors(stack, context), checkTenants(stack, context)]
  if (canBeBuilt.includes(false)) return
  // A tenant that the edit removes keeps its retention.
  const earlierTenants = context.previous && knownTenants(context.previous)
  const assembly = new Assembly(stack, dependencies, { earlierTenants })
  const earlier = context.previous && assemblyIfValid(context.previous, dependencies)
  for (const part of assembly.parts) {
    checkMetadata(part, context)
    checkChild(assembly, part, earlier, context)
  }
  checkIdleParts(assembly, context)
  checkTenantsAreKeptApart(assembly, context)
  checkGateway(assembly, context)
  warnOfOpenings(assembly, context)
}

export function assemblyIfValid(stack: TelemetryStack, dependencies: Dependencies): Assembly | undefined {
  return ifValid(() => new Assembly(stack, dependencies))
}

function checkForward({ spec: { forward } }: TelemetryStack, { reject }: Findings): void {
  if (!forward) return
  const at = ['spec', 'forward', 'endpoint']
  const { pathname } = new URL(forward.endpoint)
  if (protocolOf(forward) === 'grpc' && pathname !== '/') reject(at, 'can have no path with the protocol grpc')
  else if (/\/v1\/(traces|metrics)\/?$/.test(pathname))
    reject(at, 'must end before /v1, since the collector adds /v1/traces and /v1/metrics')
}

function checkMetadata({ overrides, path }: Part, { reject }: Findings): void {
  for (const [group, entries] of Object.entries(overrides?.metadata ?? {})) {
    for (const key of Object.keys(entries).filter(isRuntimeKey))
      reject([...path, 'metadata', group, key], "is one of Keelson's own keys, and cannot be set")
  }
}

/**
 * The child's own checks, which would otherwise fail only once the stack is stored. Its warnings stay on the child,
 * except those about this very edit, which only the stack's author is there to read.
 */
function checkChild(
  assembly: Assembly,
  part: Part,
  earlier: Assembly | undefined,
  { now, reject, warn }: Context,
): void {
  const controller = assembly.controllerOf(part.kind)
  if (!controller) return
  const previous = earlier?.part(part.field, part.tenant?.name)?.resource
  try {
    blamingOverride(assembly.stack, part, part.object, () =>
      validateResource(controller, part.resource, { now, previous }),
    )
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error
    for (const { path = [], message, reason } of error.problems) reject(path, message, reason)
  }
  for (const { path = [], message, reason } of previous ? editWarnings(controller, part.resource, previous) : [])
    warn(pathInStack(assembly.stack, part, part.object, path), message, reason)
}

/** @returns whether their modes are those that the stack's own settings are made for */
function checkCollectors({ spec: { collector, agent, events } }: TelemetryStack, { reject }: Findings): boolean {
  const at = (field: string, key: string): Path => ['spec', field, 'spec', key]
  if (collector?.spec?.replicas && dig(collector.spec, 'autoscaler', 'maxReplicas'))
    reject(at('collector', 'replicas'), 'would undo what the autoscaler does: use autoscaler.minReplicas')
  const wrongModes = Object.entries({
    collector: collector?.spec?.mode === 'sidecar' && 'cannot be sidecar, which has no Service',
    agent:
      agent?.enabled &&
      (agent.spec?.mode ?? 'daemonset') !== 'daemonset' &&
      "must be daemonset, since the agent reads each node's files",
    events:
      events?.enabled &&
      (events.spec?.mode ?? 'deployment') !== 'deployment' &&
      'must be deployment, since one pod ships all Events',
  }).filter(([, message]) => message)
  for (const [field, message] of wrongModes) reject(at(field, 'mode'), String(message))
  return wrongModes.length === 0
}

/** Loki's operator finds this only once the LokiStack is stored, by when the collector has been switched to TLS. */
function checkGateway({ lokiStack: { spec }, loki }: Assembly, { reject }: Findings): void {
  if (loki.tls && loki.gateway && spec.tenants?.mode === 'passthrough' && !spec.tenants.passthrough?.ca)
    reject(
      ['spec', 'loki', 'spec', 'tenants', 'passthrough', 'ca'],
      "is required, since the stack's Loki has mutual TLS",
    )
}

function warnOfOpenings({ stack, collector }: Assembly, { warn }: Findings): void {
  if (hasUnnamedReader(stack))
    warn(
      ['spec', 'loki', 'spec', 'networkPolicies', 'allowFrom'],
      "is not set, so only mutual TLS keeps other namespaces from Loki. List the Grafana's pods there, or [] if they run in this one",
    )
  if (collector.spec.config.service.pipelines.logs?.processors?.some((id) => /^batch\b/.test(id)))
    warn(
      ['spec', 'collector', 'spec', 'config'],
      'has a batch processor, which acknowledges lines before Loki has them. They are lost if Loki is away. Remove it',
    )
}

function checkIdleParts(assembly: Assembly, { reject, warn }: Findings): void {
  const { stack, tenant, loki, signals, sdkSignals } = assembly
  const { spec } = stack
  if (spec.dashboard?.enabled && !assembly.has('datasource'))
    reject(['spec', 'dashboard', 'enabled'], 'needs the datasource, which is switched off')
  for (const field of SWITCHABLE) {
    const { enabled, ...overrides } = spec[field] ?? {}
    if (enabled === undefined && !assembly.has(field) && Object.keys(overrides).length > 0)
      warn(['spec', field], 'has no effect without enabled: true')
  }
  if (assembly.has('dapr') && !signals.includes('traces'))
    warn(['spec', 'dapr'], 'sends traces that the collector refuses. Name an endpoint for them in spec.forward')
  if (assembly.has('instrumentation') && sdkSignals.length === 0)
    warn(['spec', 'instrumentation'], 'sends nothing, since the agent ships the logs and spec.forward is not set')
  const served = spec.tenants?.length ? undefined : loki.gateway?.tenants
  if (served && !served.includes(tenant))
    warn(
      ['spec', 'tenant'],
      `is ${tenant}, whose logs nobody can read through Loki's gateway. That serves ${served.join(', ')}`,
    )
}
