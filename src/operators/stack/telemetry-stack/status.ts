import {
  cached,
  type Outcome,
  type ReadContext,
  type Resource,
  readyCondition,
  type StatedCondition,
  type StatedStatus,
} from 'keelson'
import { childSelector, podVerdict, standingOf, warningsOf } from 'keelson/advanced'
import {
  describeRollout,
  isKind,
  isRolledOut,
  isWorkload,
  type KubeObject,
  Pod,
  WORKLOAD_KINDS,
  type Workload,
} from 'keelson/kube'
import { grafanaAccess } from '../../grafana/api/access.ts'
import { Grafana } from '../../grafana/api/grafana.ts'
import { type PartStatus, STACK_LABEL, type TelemetryStack } from '../api/telemetry-stack.ts'
import type { Assembly } from './assembly.ts'
import type { Part } from './part.ts'

type Verdict = Pick<PartStatus, 'state' | 'message'>

const READY: Verdict = { state: 'Ready' }

const labelled = (key: string) => ({ matchExpressions: [{ key, operator: 'Exists' as const }] })

/** The workloads are in the watches that their own controllers have. */
export const STATUS_READS = [
  ...WORKLOAD_KINDS.map((kind) => cached(kind, childSelector())),
  cached(Pod, labelled(STACK_LABEL)),
]

/** @param assembly undefined while an override is refused, when the addresses stay as they were */
export async function stackStatus(
  stack: TelemetryStack,
  assembly: Assembly | undefined,
  outcome: Outcome,
  context: ReadContext,
): Promise<StatedStatus<TelemetryStack>> {
  const known = { otlp: stack.status?.otlp, grafana: stack.status?.grafana }
  if (!assembly) return known
  const liveOf = ({ kind, object }: Part): Resource | undefined =>
    outcome.children.find(
      (child): child is Resource => isKind(kind, child) && child.metadata.name === object.metadata.name,
    )
  // A kind that the cluster lacks is left out with a warning.
  const expected = assembly.parts.filter((part) => part.field !== 'dapr' || liveOf(part))
  const parts = await Promise.all(
    expected.map(async (part): Promise<PartStatus> => {
      const live = liveOf(part)
      const verdict = await verdictOn(live, assembly, context)
      const warnings = live && warningsOf(live)
      return {
        kind: part.kind.kind,
        name: part.object.metadata.name,
        ...verdict,
        warnings: warnings?.length ? warnings : undefined,
      }
    }),
  )
  const grafana = outcome.children.find((child) => isKind(Grafana, child))
  const addresses = outcome.error
    ? known
    : {
        otlp: assembly.otlp,
        grafana: grafana && { url: urlOf(grafana), adminSecret: grafanaAccess(grafana).adminSecret },
      }
  return {
    ...addresses,
    parts,
    readyParts: `${parts.filter(({ state }) => state === 'Ready').length}/${parts.length}`,
    conditions: [outcome.error ? readyCondition(outcome) : rolledUp(parts)],
  }
}

function urlOf({ spec, status }: Grafana): string | undefined {
  const root = spec.config?.server?.root_url?.trim()
  // Grafana fills in the likes of %(domain)s and $HOST, which we cannot.
  return root && !/[%$]/.test(root) ? root : status?.adminUrl
}

/** What has failed is told alone, since the rest may only be waiting for it. */
function rolledUp(parts: PartStatus[]): StatedCondition {
  const [failed, waiting] = [
    parts.filter(({ state }) => state === 'Failed'),
    parts.filter(({ state }) => state === 'InProgress'),
  ]
  const told = failed.length > 0 ? failed : waiting
  if (told.length === 0) return { type: 'Ready', status: 'True', reason: 'PartsReady', message: 'Every part is ready' }
  return {
    type: 'Ready',
    status: 'False',
    reason: failed.length > 0 ? 'PartFailed' : 'InProgress',
    message: told.map(({ kind, name, message }) => `${kind} ${name}: ${message}`).join('; '),
  }
}

async function verdictOn(child: Resource | undefined, assembly: Assembly, context: ReadContext): Promise<Verdict> {
  if (!child) return { state: 'InProgress', message: 'does not exist yet' }
  const controller = assembly.controllerOf(child)
  if (!controller) return READY
  const own = controller.isUnmanaged?.(child) ? READY : ownVerdict(child, assembly)
  if (own.state === 'Failed') return own
  const selector = childSelector(child)
  const lists = await Promise.all(WORKLOAD_KINDS.map((kind) => context.list<KubeObject>(kind, { selector })))
  const workloads = await Promise.all(
    lists
      .flat()
      .filter(isWorkload)
      .map((workload) => workloadVerdict(workload, context)),
  )
  return (
    workloads.find(({ state }) => state === 'Failed') ??
    [own, ...workloads].find(({ state }) => state !== 'Ready') ??
    READY
  )
}

function ownVerdict(child: Resource, assembly: Assembly): Verdict {
  const { state, why } = standingOf(child)
  if (state === 'unseen') {
    const message = 'no operator has seen its latest spec. If this lasts, check that one is on for its kind and labels'
    return { state: 'InProgress', message }
  }
  if (!why) return READY
  const mayPass = state === 'pending' || awaitsSibling(why, assembly)
  return { state: mayPass ? 'InProgress' : 'Failed', message: why.message }
}

/** The children are written side by side, so content can miss for a moment what another child is or makes. */
function awaitsSibling({ reason, message }: StatedCondition, { grafana, loki, parts }: Assembly): boolean {
  if (reason === 'NoMatchingInstance') return grafana !== undefined
  const folder = parts.find(({ field }) => field === 'folder')?.object.metadata.name
  const made = [folder, loki.tls?.authority.name, loki.tls?.clientSecret]
  return ['NotFound', 'MissingReference'].includes(reason) && made.some((name) => name && message.includes(name))
}

async function workloadVerdict(workload: Workload, context: ReadContext): Promise<Verdict> {
  if (isRolledOut(workload)) return READY
  const pods = await context.list(Pod, { selector: workload.spec?.selector })
  const unready = pods
    .map((pod) => ({ name: pod.metadata.name, ...podVerdict(pod) }))
    .filter(({ state }) => state !== 'ready')
  const failed = unready.find(({ state }) => state === 'failed')
  const pod = failed ?? unready[0]
  return {
    state: failed ? 'Failed' : 'InProgress',
    message: describeRollout(workload, pod && `pod ${pod.name}: ${pod.summary}`),
  }
}
