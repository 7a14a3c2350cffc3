import { type HookContext, type RenderContext, withPolicy } from 'keelson'
import { heldHash, isAutoscaled } from 'keelson/advanced'
import {
  ConfigMap,
  isKind,
  type KubeObject,
  make,
  matchesSelector,
  NetworkPolicy,
  type ObjectOf,
  PersistentVolumeClaim,
  Pod,
  StatefulSet,
} from 'keelson/kube'
import { INGESTER, PORTS } from '../components.ts'
import type { Stack } from '../stack.ts'
import { countOf, endingHold, type Ingesters, nextState, type Outcome, stepOf, withCount } from './steps.ts'

/** On a LokiStack: the ingesters, separated by commas, that may go without a flush. */
export const SKIP_ANNOTATION = 'loki.keelson.dev/skip-flush'

/** A StatefulSet makes a new claim just before its pod. No earlier pod can have joined the ring in this time. */
const MADE_TOGETHER_MS = 2000

type Children = (KubeObject | undefined)[]

/** The stack's children, with the ingesters that may not go yet, and with what their leaving needs. */
export async function withLeavingIngesters(
  stack: Stack,
  children: Children,
  context: RenderContext,
): Promise<Children> {
  const name = stack.child(INGESTER)
  const wanted = children.find((child): child is Ingesters => isNamed(child, name))
  if (!wanted) return children
  const live = await context.current(StatefulSet, name)
  const count = live ? countOf(live) : await countOfPods(stack, context)
  warnOfIdleSkips(stack, count, context)
  if (count <= countOf(wanted)) return children
  if (live && isAutoscaled(live)) {
    context.warn([], `an autoscaler sets the replicas of StatefulSet ${name}, and removes ingesters without a flush`)
    return children
  }

  context.warn(
    [],
    `going down to ${countOf(wanted)} ${countOf(wanted) === 1 ? 'ingester' : 'ingesters'}. The others flush and leave one at a time, in about 10 minutes each`,
    'FewerIngesters',
  )
  const next = live ? await advance(stack, wanted, live, context) : withCount(wanted, count)
  const stored = storedOutcome(stack, context)
  return [
    ...children.map((child) => (child === wanted ? next : child)),
    stored && withPolicy(stored, { apply: 'skip' }),
    isIsolated(wanted, children) ? operatorPolicy(stack, context.connection?.namespace) : undefined,
  ]
}

async function advance(stack: Stack, wanted: Ingesters, live: Ingesters, context: RenderContext): Promise<Ingesters> {
  const count = countOf(live)
  const name = stack.child(INGESTER, String(count - 1))
  const pod = await context.get(Pod, name)
  // A step starts only once the pod has been ready, and then replaces it.
  const isEmpty = !stepOf(live.spec?.template) && (await hasNeverRun(name, context))
  if (isEmpty || skipped(stack).includes(name)) return withCount(wanted, count - 1)
  if (heldHash(live)) return endingHold(wanted, count)
  return nextState(wanted, { live, pod, outcome: storedOutcome(stack, context)?.data as Outcome | undefined })
}

function isNamed(child: KubeObject | undefined, name: string): boolean {
  return child !== undefined && isKind(StatefulSet, child) && child.metadata.name === name
}

/** The pods outlive a StatefulSet that is being replaced, and its successor would delete those beyond its replicas. */
async function countOfPods(stack: Stack, context: RenderContext): Promise<number> {
  const pods = await context.list(Pod, { selector: { matchLabels: stack.labels(INGESTER) } })
  const ordinals = pods
    .filter(isStaying)
    .map(({ metadata }) => Number(metadata.name.slice(stack.child(INGESTER).length + 1)))
  let count = Math.max(-1, ...ordinals.filter(Number.isInteger)) + 1
  // The cache may lack the newest.
  while (count > 0 && isStaying(await context.getUncached(Pod, stack.child(INGESTER, String(count))))) count++
  return count
}

function isStaying(pod: Pod | undefined): boolean {
  return pod !== undefined && !pod.metadata.deletionTimestamp
}

/** Such an ingester has nothing to flush. Without this, replicas that found no node could not be taken back. */
async function hasNeverRun(name: string, context: RenderContext): Promise<boolean> {
  const pod = await context.getUncached(Pod, name)
  const { phase = 'Pending', containerStatuses = [] } = pod?.status ?? {}
  if (phase !== 'Pending' || containerStatuses.some(({ lastState }) => lastState?.terminated)) return false
  const claim = await context.getUncached(PersistentVolumeClaim, `wal-${name}`)
  if (!claim?.spec?.volumeName) return true
  const createdAt = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? '')
  return pod !== undefined && createdAt(pod) - createdAt(claim) < MADE_TOGETHER_MS
}

function skipped({ resource }: Stack): string[] {
  return resource.metadata.annotations?.[SKIP_ANNOTATION]?.split(/[\s,]+/).filter(Boolean) ?? []
}

/** A name that is left there would cost the lines of a later ingester. */
function warnOfIdleSkips(stack: Stack, count: number, context: HookContext): void {
  const leaving = Array.from({ length: count }, (_, ordinal) => stack.child(INGESTER, String(ordinal)))
  const idle = skipped(stack).filter((name) => !leaving.slice(stack.replicas(INGESTER)).includes(name))
  if (idle.length === 0) return
  context.warn(
    ['metadata', 'annotations', SKIP_ANNOTATION],
    `remove ${idle.join(', ')}, which is not leaving, or a later scale-down will not flush it`,
  )
}

/** An effect stores this for `render`. It is a child, because the Go operator's CRD would drop a new field of the status. */
export function outcomeConfigMap(stack: Stack, outcome: Outcome): KubeObject {
  return make(ConfigMap, stack.metadata(INGESTER, 'leaving'), { data: { ...outcome } })
}

function storedOutcome(stack: Stack, context: HookContext): ObjectOf<typeof ConfigMap> | undefined {
  return context.existing(ConfigMap).find(({ metadata }) => metadata.name === stack.child(INGESTER, 'leaving'))
}

/** Where no policy selects the ingesters, one that admits us would shut everybody else out. */
function isIsolated({ spec }: Ingesters, children: Children): boolean {
  return children.some(
    (child) =>
      child !== undefined &&
      isKind(NetworkPolicy, child) &&
      child.spec?.policyTypes?.includes('Ingress') &&
      matchesSelector(child.spec.podSelector ?? {}, spec?.template.metadata?.labels),
  )
}

function operatorPolicy(stack: Stack, namespace: string | undefined): KubeObject | undefined {
  if (!namespace) return undefined
  const from = [{ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } } }]
  return make(NetworkPolicy, stack.metadata(INGESTER, 'allow-operator'), {
    spec: {
      podSelector: { matchLabels: stack.labels(INGESTER) },
      policyTypes: ['Ingress'],
      ingress: [{ from, ports: [{ port: PORTS.http, protocol: 'TCP' }] }],
    },
  })
}
