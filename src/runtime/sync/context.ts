import type { Kind, KubeObject } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import type { ReadContext } from '../context.ts'
import type { Findings, InvalidInput } from '../problems.ts'
import type { Channel } from './channel.ts'
import type { Effect, EffectState } from './effects.ts'
import type { Self } from './self.ts'

/** For `sync` and `finalize`, which say what should happen outside Kubernetes and never wait for it. */
export interface SyncContext<T extends Resource = Resource> extends ReadContext {
  now: Date
  self: Self<T>
  /** This resource's children of one kind, as the pass has left them. */
  existing<C extends KubeObject>(kind: Kind<C>): C[]
  /**
   * Starts an effect if it is due, and says how it stands. Its end wakes the resource. While one is pending, the status
   * stays as it is unless the pass has an error, and a deletion does not finish.
   */
  effect<R>(effect: Effect<R>): EffectState<R>
  /** Has the same result as a pending effect. For a wait that a read or a channel will end. */
  hold(): void
  /** Offers a value for as long as this resource's passes keep doing so. */
  publish<V>(channel: Channel<V>, key: string, value: V): void
  /** The arrival, replacement or withdrawal of the value wakes the resource. */
  receive<V>(channel: Channel<V>, key: string): V | undefined
  /** Ends the pass with this error, although the hook goes on and its result reaches `status`. */
  fail(error: InvalidInput): void
  wakeAt(time: Date): void
  /** In `finalize`, where the status is about to go, a warning is an Event alone. */
  warn: Findings['warn']
}
