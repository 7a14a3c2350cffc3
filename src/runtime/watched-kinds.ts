/** How a controller can qualify the kinds in its `owns` and `reads`. */
import type { Kind, KubeObject } from '../kube/objects.ts'
import { formatSelector, type LabelSelector } from '../kube/selectors.ts'

/** An entry of `owns`: a kind, or what `optional` makes of one. */
export interface OwnedKind extends Kind {
  readonly optional?: boolean
}

/**
 * Marks a kind of child that the cluster may not serve, or may not let us list. Its children are then left out with a
 * warning, and made as soon as that changes.
 *
 * @example const owns = [Service, optional(ServiceMonitor)]
 */
export function optional(kind: Kind): OwnedKind {
  return { ...kind, optional: true }
}

/** An entry of `reads`: a kind, or what `cached` makes of one. */
export interface ReadKind extends Kind {
  readonly cachedBy?: string
  readonly inShard?: boolean
  view?(object: KubeObject): unknown
}

/**
 * Marks a kind in `reads` that changes often or is listed widely, such as pods. Those that match the selector are kept
 * whole by one watch, no others can be read, and a burst of changes wakes a resource once.
 *
 * @example const reads = [cached(Pod, { matchLabels: { app: 'greeter' } })]
 */
export function cached(kind: Kind, selector: LabelSelector = {}): ReadKind {
  return { ...kind, cachedBy: formatSelector(selector) }
}

/**
 * Like `cached`, for a reader that depends on only a part of each object. A change to the rest wakes nobody.
 *
 * @example const reads = [viewed(Greeting, ({ spec }) => spec.to)]
 */
export function viewed<T extends KubeObject>(kind: Kind<T>, view: (object: T) => unknown): ReadKind {
  return { ...cached(kind), view }
}

/**
 * For a `cached` kind of resource that is of use only if this very installation reconciles it. No others can be read.
 *
 * @example const reads = [inShard(cached(Greeting))]
 */
export function inShard(kind: ReadKind): ReadKind {
  return { ...kind, inShard: true }
}
