/** `sync` and `finalize` with no cluster and no queue: each effect runs once, and the hook is then called again. */
import { digestOf } from '../kube/json.ts'
import { mergePatched } from '../kube/merge-patch.ts'
import type { KubeObject } from '../kube/objects.ts'
import type { Resource } from '../runtime/api/kind.ts'
import type { Controller } from '../runtime/controller/controller.ts'
import { type Problem, warning } from '../runtime/controller/problems.ts'
import type { Self, SyncContext } from '../runtime/controller/sync-context.ts'
import { hookContext, type World } from '../runtime/render/world.ts'
import type { Notice } from '../runtime/status/events.ts'
import { noticeOf } from '../runtime/status/news.ts'
import type { Effect, EffectState } from '../runtime/sync/effects.ts'
import { recalled } from '../runtime/sync/once.ts'
import { problemsOfEffects } from '../runtime/sync/sync.ts'

/** What an offline reconcile has come to so far. */
export interface Progress {
  resource: Resource
  children: KubeObject[]
  problems: Problem[]
  events: Notice[]
  effects: { id: string; input: unknown }[]
  wakeAt?: Date
}

/** A hook that asks for a new effect after each would never end. */
const MAX_ROUNDS = 100

/** @param results what to take for an effect's outcome, by its id, in place of running it */
export async function syncOffline<R>(
  hook: (context: SyncContext) => R | Promise<R>,
  progress: Progress,
  { controller, world, results }: { controller: Controller; world: World; results: Record<string, unknown> },
): Promise<R> {
  const ended = new Map<string, EffectState<unknown>>()
  const keyOf = ({ id, input }: Effect<unknown>): string => digestOf([id, input])
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const problems: Problem[] = []
    const asked: Effect<unknown>[] = []
    const stateOf = (effect: Effect<unknown>): EffectState<unknown> =>
      ended.get(keyOf(effect)) ??
      (effect.once ? recalled(effect, progress.resource) : undefined) ?? { state: 'pending' }
    const synced = await hook({
      ...hookContext(controller, progress.resource, { ...world, children: progress.children }, problems),
      self: selfOf(progress),
      wakeAt(time) {
        if (!progress.wakeAt || time < progress.wakeAt) progress.wakeAt = time
      },
      effect<V>(effect: Effect<V>) {
        asked.push(effect as Effect<unknown>)
        return stateOf(effect as Effect<unknown>) as EffectState<V>
      },
      publish() {},
      receive: () => undefined,
    })
    const due = asked.filter((effect) => stateOf(effect).state === 'pending')
    if (due.length === 0) {
      progress.problems.push(...problems, ...problemsOfEffects(asked.map(stateOf), problems))
      return synced
    }
    for (const effect of due) {
      progress.effects.push({ id: effect.id, input: effect.input })
      ended.set(keyOf(effect), await attempt(effect, results))
    }
  }
  throw new Error(`the hook still asks for new effects after ${MAX_ROUNDS} rounds`)
}

async function attempt({ id, run }: Effect<unknown>, results: Record<string, unknown>): Promise<EffectState<unknown>> {
  try {
    const signal = AbortSignal.timeout(120_000)
    const value = Object.hasOwn(results, id) ? results[id] : await run({ signal, assertLeading() {}, repeatNow() {} })
    return value instanceof Error ? { state: 'failed', error: value } : { state: 'done', value }
  } catch (error) {
    return { state: 'failed', error: error instanceof Error ? error : new Error(String(error)) }
  }
}

function selfOf(progress: Progress): Self {
  return {
    latest: () => progress.resource,
    sibling: () => undefined,
    client() {
      throw new Error("there is no cluster here: give this effect's result in `effects`, or use startSandbox")
    },
    warn: (finding) => void progress.events.push(noticeOf(warning(finding))),
    note: (reason, message) => void progress.events.push({ type: 'Normal', reason, message }),
    async amend(change) {
      progress.resource = mergePatched(progress.resource, change(progress.resource) ?? {}) as Resource
    },
    apply: async (child) => void progress.children.push(child),
  }
}
