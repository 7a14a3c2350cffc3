import { type Problem, type ReadContext, type SyncContext, valuesOf } from 'keelson'
import { isAutoscaled } from 'keelson/advanced'
import { messageOf, Pod, StatefulSet } from 'keelson/kube'
import { DEFAULT_CA_KEY } from '../ca.ts'
import { INGESTER, PORTS, QUERY_FRONTEND } from '../components.ts'
import type { Stack } from '../stack.ts'
import { caBundleName } from '../tls/certificates.ts'
import { outcomeConfigMap, SKIP_ANNOTATION } from './children.ts'
import { type Route, sender } from './client.ts'
import { advanceStep, type Progress } from './progress.ts'
import { countOf, isSettled, type Step, stepOf } from './steps.ts'

const LOOK_MS: Record<Step, number> = { flush: 1000, upload: 10_000 }
/** A pod that has just started does not listen yet, and a new NetworkPolicy takes a moment. */
const PATIENCE_MS = 60_000

type Look = Progress | { state: 'unreachable'; why: string; since: number }

/** Sees the leaving ingester through its step, and says how far it is. */
export async function syncLeavingIngester(stack: Stack, context: SyncContext): Promise<void> {
  const live = context.existing(StatefulSet).find(({ metadata }) => metadata.name === stack.child(INGESTER))
  const surplus = live && !isAutoscaled(live) ? countOf(live) - stack.replicas(INGESTER) : 0
  if (!live || surplus <= 0) return
  const name = stack.child(INGESTER, String(countOf(live) - 1))
  const step = stepOf(live.spec?.template)
  // There is nothing to roll out first, so no event would follow this reconcile's write.
  if (!step && isSettled(live)) context.wakeAt(context.now)
  const pod = await context.get(Pod, name)
  const isInStep = step && pod && stepOf(pod) === step && !pod.metadata.deletionTimestamp
  const look = isInStep ? await lookAt(stack, pod, step, context) : undefined
  const { message, ...problem } = describe(stack, name, step, look, context.now)
  const others = surplus > 1 ? ` (${surplus - 1} more to go after it)` : ''
  context.report({ ...problem, subject: { kind: 'Pod', name }, message: `ingester ${name}${others} ${message}` })
}

async function lookAt(stack: Stack, pod: Pod, step: Step, context: SyncContext): Promise<Look | undefined> {
  const { name, uid: podUid = '' } = pod.metadata
  const { podIP: podIp, phase, containerStatuses } = pod.status ?? {}
  if (!podIp || phase !== 'Running') return undefined
  const route = { podIp, tls: await clientTls(stack, context), connectTo: stack.settings.lokiConnectTo }
  const effect = context.effect<Look>({
    id: 'leaving ingester',
    lane: { name: 'ingesters', width: 8 },
    // Loki's counters start again with its process.
    input: [podUid, containerStatuses?.map(({ restartCount }) => restartCount), route],
    repeatMs: LOOK_MS[step],
    async run({ signal, previous }) {
      const isUnreachable = previous?.state === 'unreachable'
      const look = await advanceStep(step, name, sender(route, signal), isUnreachable ? undefined : previous).catch(
        (error): Look => ({
          state: 'unreachable',
          why: messageOf(error),
          since: isUnreachable ? previous.since : Date.now(),
        }),
      )
      if (look.state === 'done' || look.state === 'writable')
        await context.self.apply(outcomeConfigMap(stack, { podUid, result: look.state }), signal)
      return look
    },
  })
  return effect.state === 'done' ? effect.value : undefined
}

/** The query frontend's certificate is one that Loki itself presents as a client. */
async function clientTls(stack: Stack, context: ReadContext): Promise<Route['tls']> {
  if (!stack.gates.httpEncryption) return undefined
  const pair = await valuesOf(context, 'Secret', stack.child(QUERY_FRONTEND, 'http'))
  const ca = (await valuesOf(context, 'ConfigMap', caBundleName(stack)))?.[DEFAULT_CA_KEY]
  return { ca, cert: pair?.['tls.crt'], key: pair?.['tls.key'], servername: stack.host(INGESTER, 'http') }
}

/** The message follows the ingester's name. */
function describe(stack: Stack, name: string, step: Step | undefined, look: Look | undefined, now: Date): Problem {
  const waiting = (message: string): Problem => ({ severity: 'waiting', reason: 'IngesterLeaving', message })
  const annotate = `kubectl -n ${stack.namespace} annotate lokistack/${stack.name} --overwrite ${SKIP_ANNOTATION}=${name}`
  const giveUp = `To remove it at the cost of the lines that only it has: ${annotate}`
  if (!step) return { ...waiting('will flush and leave once every ingester is ready and up to date'), next: giveUp }

  switch (look?.state) {
    case 'unreachable': {
      const message = `stays, since its flush cannot be checked: ${look.why}`
      const next = `Let Keelson's pods reach its port ${PORTS.http}, in your own NetworkPolicies too. ${giveUp}`
      const severity = now.getTime() - look.since < PATIENCE_MS ? 'waiting' : 'stalled'
      return { severity, reason: 'IngesterUnreachable', message, next }
    }
    case 'flushing':
    case 'uploading': {
      if (look.writes.areFailing) {
        const message = `stays, since it cannot write its ${step === 'flush' ? 'chunks' : 'index'} to the object store`
        const next = `See why: kubectl -n ${stack.namespace} logs pod/${name}. It goes on once the store takes its writes`
        return { severity: 'stalled', reason: 'IngesterFlushFailed', message, next }
      }
      return look.state === 'flushing'
        ? waiting(`takes no more writes, and is flushing${look.streams > 0 ? `: ${look.streams} streams to go` : ''}`)
        : waiting(`has flushed, and leaves in about ${look.minutesLeft} min, once its index has reached the queriers`)
    }
    default:
      return waiting(
        step === 'flush'
          ? 'is restarting, to take no more writes'
          : 'has flushed, and is restarting to upload its index',
      )
  }
}
