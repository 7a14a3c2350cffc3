/** The step of a reconcile that calls `sync` or `finalize`, and turns the state of their effects into problems. */
import { isKind } from '../../kube/objects.ts'
import { isObserved, type Resource } from '../api/kind.ts'
import type { Children } from '../apply/children.ts'
import type { Reader } from '../cache/reads.ts'
import { isBug, type Problem, pending, problemsOf } from '../controller/problems.ts'
import type { SyncContext } from '../controller/sync-context.ts'
import { weightOf } from '../memory/weight.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'
import { hookContext, lent, type World } from '../render/world.ts'
import type { EffectState, Effects } from './effects.ts'
import { effectOwner } from './effects.ts'
import { recalled, recording, type Unrecorded } from './once.ts'
import { selfOf } from './self.ts'

export interface SyncStep extends ReconcileOptions {
  effects: Effects
  stored: Resource
  world: World
  children: Children
  /** Collects what the hook reports, and what its effects have met. */
  problems: Problem[]
}

export async function runSync<R>(step: SyncStep, hook: (context: SyncContext) => R | Promise<R>): Promise<R> {
  const { controller, effects, reader, term, wakeAt, stored, world, children, problems } = step
  const owner = effectOwner(stored)
  const priority = isObserved(stored) && !stored.metadata.deletionTimestamp ? 'backlog' : 'change'
  const states: EffectState<unknown>[] = []
  const self = selfOf(stored, controller, step)
  let hasPublished = false
  const synced = await hook({
    ...hookContext(controller, stored, world, problems),
    wakeAt,
    self,
    // Looked up at each call, since an effect asks long after its reconcile, and may have made a child itself.
    existing: (kind) =>
      children
        .live()
        .filter((child) => isKind(kind, child))
        .map((child) => lent(child, world)),
    effect(effect) {
      const where = { owner, reader, priority, term, wakeAt } as const
      const state = effect.once
        ? (recalled(effect, stored) ?? effects.request(recording(effect, self, unrecordedOf(reader)), where))
        : effects.request(effect, where)
      states.push(state)
      return state
    },
    publish(channel, key, value) {
      if (!hasPublished) keepWhole(step)
      hasPublished = true
      channel.publish(key, value, reader)
    },
    receive: (channel, key) => channel.receive(key, reader),
  })

  for (const state of states) {
    if (state.state === 'failed' && isBug(state.error))
      step.log.error({ stack: state.error.stack }, 'an effect has thrown')
  }
  problems.push(...problemsOfEffects(states, problems))
  return synced
}

/** @param reported a problem whose cause is an effect's error stands for that error */
export function problemsOfEffects(states: EffectState<unknown>[], reported: Problem[]): Problem[] {
  const explained = new Set(reported.flatMap(({ cause }) => cause))
  return states.flatMap((state) => {
    if (state.state === 'pending') return pending('EffectPending', 'an effect is under way').problems
    return state.state === 'failed' && !explained.has(state.error) ? problemsOf(state.error) : []
  })
}

function unrecordedOf(reader: Reader): Unrecorded {
  reader.unrecorded ??= new Map()
  return reader.unrecorded
}

/** What a resource publishes outlasts its reconcile, and may refer to the resource or call `self.latest`. */
function keepWhole({ controller, caches, reader, stored }: SyncStep): void {
  const release = caches.memory?.retain(stored.metadata.namespace ?? '', 'the resource', weightOf(stored))
  if (release) reader.releases.push(release, caches.resources(controller.for).store.pin(stored))
}
