import {
  type Condition,
  type Outcome,
  type ReadContext,
  reasonOf,
  type StatedCondition,
  type StatedStatus,
} from 'keelson'
import { podVerdict } from 'keelson/advanced'
import {
  describeRollout,
  isRolledOut,
  isWorkload,
  type KubeObject,
  PersistentVolumeClaim,
  Pod,
  podCounts,
} from 'keelson/kube'
import type { LokiStack } from '../api/lokistack.ts'
import { ALWAYS_RUNNING, COMPONENT_LABEL, type Component, GATEWAY, labelOf, RULER } from './components.ts'
import type { Stack } from './stack.ts'
import { awaitsZone, zoneOf, zoneProblem } from './zones.ts'

type Stage = Omit<StatedCondition, 'status'>

const MAX_CAUSES = 5

/** What each type says while another is the active one. Degraded keeps its last reason. */
const INACTIVE_REASONS: Record<string, string> = { Pending: 'PendingComponents', Failed: 'FailedComponents' }

export async function stackStatus(
  stack: Stack,
  { error, children }: Outcome,
  context: ReadContext,
): Promise<StatedStatus<LokiStack>> {
  const { storage, networkPolicyStatus, conditions } = stack.resource.status ?? {}
  const pods = await context.list(Pod, { selector: { matchLabels: stack.labels() } })
  const listed = [...new Set([...ALWAYS_RUNNING, RULER, GATEWAY, ...stack.components])]
  return {
    // Render records these two, and they stay as they are when it fails.
    storage,
    networkPolicyStatus,
    components: Object.fromEntries(listed.map((component) => [component.field, podsByState(podsOf(component, pods))])),
    conditions: conditionsFor(error ? degraded(error) : await stageOf(stack, children, pods, context), conditions),
  }
}

export function degraded(error: Error): Stage {
  return { type: 'Degraded', reason: reasonOf(error), message: error.message }
}

/**
 * The active condition first, and one of each type at most. `kubectl wait` reads only the first of a type, so Ready is
 * always there, and while it is False it repeats the cause.
 */
export function conditionsFor(active: Stage, previous: Condition[] = []): StatedCondition[] {
  const inactive = ['Degraded', 'Failed', 'Pending'].flatMap((type): StatedCondition[] => {
    const earlier = previous.find((condition) => condition.type === type)
    return earlier && type !== active.type
      ? [{ type, status: 'False', reason: INACTIVE_REASONS[type] ?? earlier.reason, message: 'No longer so' }]
      : []
  })
  const unready: StatedCondition[] = active.type === 'Ready' ? [] : [{ ...active, type: 'Ready', status: 'False' }]
  return [{ ...active, status: 'True' }, ...unready, ...inactive]
}

function podsOf(component: Component, pods: Pod[]): Pod[] {
  return pods.filter(({ metadata }) => metadata.labels?.[COMPONENT_LABEL] === labelOf(component))
}

function stateOf({ status }: Pod): string {
  const phase = status?.phase ?? 'Pending'
  if (phase === 'Running') return status?.containerStatuses?.every(({ ready }) => ready) ? 'Ready' : 'Running'
  return phase === 'Pending' || phase === 'Failed' ? phase : 'Unknown'
}

function podsByState(pods: Pod[]): Record<string, string[]> {
  const states = pods.length > 0 ? [...new Set(pods.map(stateOf))] : ['Failed', 'Pending', 'Running', 'Ready']
  return Object.fromEntries(
    states.map((state) => [state, pods.filter((pod) => stateOf(pod) === state).map(({ metadata }) => metadata.name)]),
  )
}

/** Only components that are short of their replicas count, so a leftover evicted pod beside healthy ones does not. */
async function stageOf(stack: Stack, children: KubeObject[], pods: Pod[], context: ReadContext): Promise<Stage> {
  const short = stack.components.flatMap((component) => {
    const workload = children.filter(isWorkload).find(({ metadata }) => metadata.name === stack.child(component))
    const own = podsOf(component, pods).filter(({ metadata }) => !metadata.deletionTimestamp)
    const unready = own.filter((pod) => stateOf(pod) !== 'Ready')
    if (!workload) return [{ unready, summary: `${stack.child(component)} does not exist yet` }]
    const isUp = isRolledOut(workload) && own.length - unready.length >= podCounts(workload).desired
    return isUp ? [] : [{ unready, summary: describeRollout(workload) }]
  })
  if (short.length === 0) return { type: 'Ready', reason: 'ReadyComponents', message: 'All components are ready' }

  const unready = short.flatMap((component) => component.unready)
  const explain = (some: Pod[]): Promise<string[]> =>
    Promise.all(some.map(async (pod) => `pod ${pod.metadata.name}: ${await causeOf(pod, context)}`))
  const failed = unready.filter((pod) => stateOf(pod) === 'Failed')
  if (failed.length > 0)
    return { type: 'Failed', reason: 'FailedComponents', message: summarize(await explain(failed)) }

  const zones =
    stack.zones.length > 0 && unready.some((pod) => stateOf(pod) === 'Pending')
      ? await zoneProblem(stack, context)
      : undefined
  if (zones) return { type: 'Degraded', ...zones }

  // Pods that need help come before those that only need time.
  const ranked = unready.toSorted((a, b) => Number(isMerelyStarting(a)) - Number(isMerelyStarting(b)))
  const podless = short.filter((component) => component.unready.length === 0).map(({ summary }) => summary)
  return { type: 'Pending', reason: 'PendingComponents', message: summarize([...(await explain(ranked)), ...podless]) }
}

function isMerelyStarting(pod: Pod): boolean {
  return podVerdict(pod).state === 'waiting' && pod.spec?.nodeName !== undefined
}

async function causeOf(pod: Pod, context: ReadContext): Promise<string> {
  for (const { persistentVolumeClaim } of stateOf(pod) === 'Pending' ? (pod.spec?.volumes ?? []) : []) {
    const claim = persistentVolumeClaim && (await context.get(PersistentVolumeClaim, persistentVolumeClaim.claimName))
    if (claim && claim.status?.phase !== 'Bound') {
      return `its claim ${claim.metadata.name} of storage class "${claim.spec?.storageClassName}" is not bound; ${podVerdict(pod).summary}`
    }
  }
  if (pod.spec?.nodeName && awaitsZone(pod) && !(await zoneOf(pod, context)))
    return `its node ${pod.spec.nodeName} has no value for a label in spec.replication.zones`
  return podVerdict(pod).summary
}

function summarize(causes: string[]): string {
  const more = causes.length - MAX_CAUSES
  return [...causes.slice(0, MAX_CAUSES), ...(more > 0 ? [`and ${more} more`] : [])].join('; ')
}
