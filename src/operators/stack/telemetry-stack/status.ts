import type { Problem, Resource, Result, StatedStatus, SyncContext } from 'keelson'
import { verdictOf, warningsOf } from 'keelson/advanced'
import { describe, isKind, type KubeObject } from 'keelson/kube'
import { grafanaAccess } from '../../grafana/api/access.ts'
import { Grafana } from '../../grafana/api/grafana.ts'
import type { PartStatus, TelemetryStack } from '../api/telemetry-stack.ts'
import type { Assembly } from './assembly.ts'
import type { Part } from './part.ts'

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
  { state, failure, problems, children }: Result,
): StatedStatus<TelemetryStack> {
  const known = { otlp: stack.status?.otlp, grafana: stack.status?.grafana }
  if (!assembly) return known
  // A kind that the cluster lacks is left out with a warning.
  const expected = assembly.parts.filter((part) => part.field !== 'dapr' || liveOf(part, children))
  const parts = expected.map((part) => partStatus(part, liveOf(part, children), problems))
  const grafana = children.find((child) => isKind(Grafana, child))
  const addresses = failure
    ? known
    : {
        otlp: assembly.otlp,
        grafana: grafana && { url: urlOf(grafana), adminSecret: grafanaAccess(grafana).adminSecret },
      }
  return {
    ...addresses,
    parts,
    readyParts: `${parts.filter(({ state }) => state === 'Ready').length}/${parts.length}`,
    conditions: { Ready: failure ? {} : READY_WORDS[state] },
  }
}

function liveOf({ kind, object }: Part, children: KubeObject[]): Resource | undefined {
  return children.find(
    (child): child is Resource => isKind(kind, child) && child.metadata.name === object.metadata.name,
  )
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
export function reportWaitsForSiblings({ grafana, loki, parts }: Assembly, context: SyncContext): void {
  const folder = parts.find(({ field }) => field === 'folder')?.object.metadata.name
  const made = [folder, loki.tls?.ca.name, loki.tls?.clientSecret].filter((name) => name !== undefined)
  for (const part of parts) {
    const child = liveOf(part, context.existing(part.kind))
    if (!child) continue
    const { state, reason, message, problems } = verdictOf(child)
    const missesSibling =
      reason === 'NoMatchingInstance'
        ? grafana !== undefined
        : ['NotFound', 'MissingReference'].includes(reason) && made.includes(problems[0]?.subject?.name ?? '')
    const subject = { kind: child.kind, name: child.metadata.name }
    if (state === 'stalled' && missesSibling)
      context.report({ severity: 'waiting', reason, subject, message: `${describe(child)}: ${message}` })
  }
}
