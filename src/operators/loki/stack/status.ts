import type { ReadContext, Result, StatedStatus } from 'keelson'
import { Pod } from 'keelson/kube'
import type { LokiStack } from '../api/lokistack.ts'
import { ALWAYS_RUNNING, COMPONENT_LABEL, type Component, GATEWAY, labelOf, RULER } from './components.ts'
import type { Stack } from './stack.ts'

export async function stackStatus(
  stack: Stack,
  result: Result,
  context: ReadContext,
): Promise<StatedStatus<LokiStack>> {
  const { storage, networkPolicyStatus } = stack.resource.status ?? {}
  const pods = await context.list(Pod, { selector: { matchLabels: stack.labels() } })
  const listed = [...new Set([...ALWAYS_RUNNING, RULER, GATEWAY, ...stack.components])]
  return {
    // Render records these two, and they stay as they are when it fails.
    storage,
    networkPolicyStatus,
    components: Object.fromEntries(listed.map((component) => [component.field, podsByState(podsOf(component, pods))])),
    conditions: upstreamConditions(stack.resource, result),
  }
}

/** The Go operator's one true condition comes first. Ready repeats it, and the types that have been true stay as False. */
function upstreamConditions({ status }: LokiStack, result: Result): StatedStatus<LokiStack>['conditions'] {
  const { type, ...active } = activeCondition(result)
  const others = (status?.conditions ?? []).filter((other) => other.type !== type && other.type in INACTIVE_MESSAGES)
  const inactive = others.map(({ type, reason }) => [
    type,
    { status: 'False', reason, message: INACTIVE_MESSAGES[type] },
  ])
  return { [type]: { ...active, status: 'True' }, Ready: active, ...Object.fromEntries(inactive) }
}

const INACTIVE_MESSAGES: Record<string, string> = {
  Degraded: 'The spec has been applied',
  Failed: 'No component has failed',
  Pending: 'No component is pending',
}

function activeCondition({ state, failure, problems }: Result): { type: string; reason: string; message?: string } {
  if (failure) return { type: 'Degraded', reason: failure.reason }
  if (state === 'current') return { type: 'Ready', reason: 'ReadyComponents', message: 'All components are ready' }
  const hasFailed = state === 'stalled' || problems.some(({ reason }) => reason === 'PodFailed')
  return hasFailed ? { type: 'Failed', reason: 'FailedComponents' } : { type: 'Pending', reason: 'PendingComponents' }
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
