import type { KubeObject, ObjectName } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import type { Channel } from '../sync/channel.ts'
import type { EffectClient } from '../sync/client.ts'
import type { Effect, EffectState } from '../sync/effects.ts'
import type { HookContext } from './context.ts'
import type { Finding } from './problems.ts'

/** For `sync` and `finalize`, which say what should happen outside Kubernetes and never wait for it. */
export interface SyncContext<T extends Resource = Resource, Read extends string = string> extends HookContext<Read> {
  self: Self<T>
  /**
   * Starts an effect if it is due, and says how it stands. Its end reconciles the resource again. One that is under way
   * counts as a `pending` problem, and one that has failed as its error.
   */
  effect<R>(effect: Effect<R>): EffectState<R>
  /** Offers a value for as long as this resource's reconciles keep doing so. */
  publish<V>(channel: Channel<V>, key: string, value: V): void
  /** The arrival, replacement or withdrawal of the value reconciles the resource again. */
  receive<V>(channel: Channel<V>, key: string): V | undefined
}

/** A merge patch of the status, or one of the metadata. The server takes them at different addresses. */
export type Amendment = { status: object } | { metadata: object }

/** The resource as an effect sees it: later than the reconcile that asked for the effect, and able to store what must not wait. */
export interface Self<T extends Resource = Resource> {
  /** Throws once the resource is gone. */
  latest(): T
  /** Another resource of this kind, as it is at present. */
  sibling(name: ObjectName): T | undefined
  /** For what the other members cannot do in the cluster. Pass the attempt's signal. */
  client(signal: AbortSignal): EffectClient
  /** Records an Event, for what no status will be there to say. */
  warn(finding: Finding): void
  /** Records a Normal Event, for what an effect has done. */
  note(reason: string, message: string): void
  /** Stores what `change` makes of the latest resource. It is called again if that turns out to have been stale. */
  amend(change: (latest: T) => Amendment | undefined): Promise<void>
  /** Writes a child that only an effect can make, such as a token that is shown once. `render` has to return it with `apply: 'skip'`. */
  apply(child: KubeObject, signal: AbortSignal): Promise<void>
}
