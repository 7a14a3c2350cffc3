import type { Problem, Resource, Result, StatedStatus, SyncContext } from 'keelson'
import { verdictOf, warningsOf } from 'keelson/advanced'
import { describe, type KubeObject } from 'keelson/kube'
import { grafanaAccess } from '../../grafana/api/access.ts'
import type { GrafanaDatasource } from '../../grafana/api/datasource.ts'
import type { Grafana } from '../../grafana/api/grafana.ts'
import type { PartStatus, TelemetryStack } from '../api/telemetry-stack.ts'
import { type Assembly, datasourceUid } from './assembly.ts'
import { credentialName } from './credentials.ts'
import type { Delivery } from './delivery/sync.ts'
import { liveOf, type Part } from './part.ts'

const READY_WORDS = {
  current: { reason: 'PartsReady', message: 'Every part is ready' },
  progressing: { reason: 'InProgress' },
  stalled: { reason: 'PartFailed' },
  suspended: {},
}

/** @param assembly undefined while an override is refused, when the addresses stay as they were */
export function stackStatus(
  stack: TelemetryStack,
  assembly: Assembly | undefined,
  { state, failure, problems, children, synced }: Result<Delivery>,
): StatedStatus<TelemetryStack> {
  const { otlp, grafana, datasourceUid, tenants } = stack.status ?? {}
  const known = { otlp, grafana, datasourceUid, tenants }
  if (!assembly) return known
  // A kind that the cluster lacks is left out with a warning.
  const expected = assembly.parts.filter((part) => part.field !== 'dapr' || liveOf(part, children))
  const parts = expected.map((part) => partStatus(part, liveOf(part, children), problems))
  const isReworded = !failure && (state === 'current' || parts.some((part) => part.state !== 'Ready'))
  return {
    ...(failure && !synced ? known : addressesOf(assembly, children)),
    parts,
    readyParts: `${parts.filter(({ state }) => state === 'Ready').length}/${parts.length}`,
    conditions: { Ready: isReworded ? READY_WORDS[state] : {}, ...(synced && { Delivering: synced }) },
  }
}

function addressesOf(assembly: Assembly, children: KubeObject[]): StatedStatus<TelemetryStack> {
  const { stack, otlp } = assembly
  const grafanaOf = (tenant?: string): Pick<StatedStatus<TelemetryStack>, 'grafana' | 'datasourceUid'> => {
    const [part, source] = [
      assembly.part<Grafana>('grafana', tenant),
      assembly.part<GrafanaDatasource>('datasource', tenant),
    ]
    const grafana = part && liveOf(part, children)
    return {
      grafana: grafana && { url: urlOf(grafana), adminSecret: grafanaAccess(grafana).adminSecret },
      datasourceUid: source && datasourceUid(source.resource),
    }
  }
  const tenants = stack.spec.tenants?.map(({ name }) => ({
    name,
    secret: credentialName(stack, name),
    ...grafanaOf(name),
  }))
  return { otlp, ...grafanaOf(), tenants }
}

function partStatus({ kind: { kind }, object }: Part, live: Resource | undefined, problems: Problem[]): PartStatus {
  const { name } = object.metadata
  if (!live) return { kind, name, state: 'InProgress', message: 'does not exist yet' }
  const warnings = warningsOf(live)
  const part = { kind, name, warnings: warnings.length > 0 ? warnings : undefined }
  const problem = problems.find(({ subject }) => subject?.kind === kind && subject.name === name)
  if (!problem) return { ...part, state: 'Ready' }
  const own = verdictOf(live)
  const message = own.state === 'current' ? problem.message : own.message
  return { ...part, state: problem.severity === 'stalled' ? 'Failed' : 'InProgress', message }
}

function urlOf({ spec, status }: Grafana): string | undefined {
  const root = spec.config?.server?.root_url?.trim()
  // Grafana fills in the likes of %(domain)s and $HOST, which we cannot.
  return root && !/[%$]/.test(root) ? root : status?.adminUrl
}

/** The children are written side by side, so one can miss for a moment what another is or makes. That is only a wait. */
export function reportWaitsForSiblings(assembly: Assembly, context: SyncContext): void {
  const { stack, loki, parts } = assembly
  const credentials = stack.spec.tenants?.map(({ name }) => credentialName(stack, name)) ?? []
  const made = [assembly.part('folder')?.name, loki.tls?.ca.name, loki.tls?.clientSecret, ...credentials]
  for (const part of parts) {
    const child = liveOf(part, context.existing(part.kind))
    if (!child) continue
    const { state, reason, message, problems } = verdictOf(child)
    const missesSibling =
      reason === 'NoMatchingInstance'
        ? assembly.part('grafana', part.tenant?.name) !== undefined
        : reason === 'NotSelected'
          ? part.field === 'alertmanager' && assembly.lokiStack.spec.rules?.enabled
          : ['NotFound', 'MissingReference'].includes(reason) && made.includes(problems[0]?.subject?.name ?? '')
    const subject = { kind: child.kind, name: child.metadata.name }
    if (state === 'stalled' && missesSibling)
      context.report({ severity: 'waiting', reason, subject, message: `${describe(child)}: ${message}` })
  }
}
