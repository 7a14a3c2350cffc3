/** The step of a reconcile that calls `sync` or `finalize`, and turns the state of their effects into problems. */
import { isKind } from '../../kube/objects.ts'
import { isObserved, type Resource } from '../api/kind.ts'
import type { Children } from '../apply/children.ts'
import { type Problem, pending, problemsOf } from '../controller/problems.ts'
import type { SyncContext } from '../controller/sync-context.ts'
import { weightOf } from '../memory/weight.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'
import { hookContext, type World } from '../render/world.ts'
import type { EffectState, Effects } from './effects.ts'
import { effectOwner } from './effects.ts'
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
  let hasPublished = false
  const synced = await hook({
    ...hookContext(controller, stored, world, problems),
    wakeAt,
    self: selfOf(stored, controller, step),
    // Looked up at each call, since an effect asks long after its reconcile, and may have made a child itself.
    existing: (kind) => children.live().filter((child) => isKind(kind, child)),
    effect(effect) {
      const state = effects.request(effect, { owner, reader, priority, term, wakeAt })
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

  const explained = new Set(problems.flatMap(({ cause }) => cause))
  for (const state of states) {
    if (state.state === 'pending') problems.push(...pending('EffectPending', 'an effect is under way').problems)
    if (state.state === 'failed' && !explained.has(state.error)) problems.push(...problemsOf(state.error))
  }
  return synced
}

/** What a resource publishes outlasts its reconcile, and may refer to the resource or call `self.latest`. */
function keepWhole({ controller, caches, reader, stored }: SyncStep): void {
  const release = caches.memory?.retain(stored.metadata.namespace ?? '', 'the resource', weightOf(stored))
  if (release) reader.releases.push(release, caches.resources(controller.for).store.pin(stored))
}
