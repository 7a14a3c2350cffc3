/** How a controller can qualify the kinds in its `owns` and `reads`. The four combine, in any order. */
import type { Kind, KubeObject, ObjectOf, TypeName } from '../../kube/objects.ts'
import { formatSelector, type LabelSelector } from '../../kube/selectors.ts'

/** An entry of `owns` or `reads`: a kind, or what `optional`, `cached`, `viewed` and `inShard` make of one. */
export interface WatchedKind extends Kind {
  readonly optional?: boolean
  /** A label selector, which may be empty. */
  readonly cachedBy?: string
  readonly inShard?: boolean
  view?(object: KubeObject): unknown
}

/**
 * For a kind that the cluster may not serve, or may not let the operator list. In `owns`, its children are then left out
 * with a warning. In `reads`, there are then no objects of it. The resource is reconciled as soon as that changes.
 *
 * @example const owns = [Service, optional(ServiceMonitor)]
 */
export function optional<K extends WatchedKind>(kind: K): K & WatchedKind {
  return { ...kind, optional: true }
}

/**
 * For a kind in `reads` that changes often or is listed widely, such as pods. One watch keeps the objects that match the
 * selector, no others can be read, and a burst of changes leads to one reconcile.
 *
 * @example const reads = [cached(Pod, { matchLabels: { app: 'greeter' } })]
 */
export function cached<K extends WatchedKind>(kind: K, selector: LabelSelector = {}): K & WatchedKind {
  return { ...kind, cachedBy: bothSelectors(kind.cachedBy, formatSelector(selector)) }
}

/**
 * For a kind in `reads` of which only a part matters. It is `cached`, and a change to the rest starts no reconcile.
 *
 * @example const reads = [viewed(Greeting, ({ spec }) => spec.to)]
 */
export function viewed<K extends WatchedKind>(kind: K, view: (object: ObjectOf<K>) => unknown): K & WatchedKind {
  return { ...cached(kind), view }
}

/**
 * For a kind of resource in `reads` that is of use only if this installation reconciles it. It is `cached`, and the
 * resources of other shards cannot be read.
 *
 * @example const reads = [inShard(Greeting)]
 */
export function inShard<K extends WatchedKind>(kind: K): K & WatchedKind {
  return { ...cached(kind), inShard: true }
}

export function bothSelectors(...selectors: (string | undefined)[]): string {
  return selectors.filter(Boolean).join()
}

/** The entry of `owns` or `reads` for this type. */
export function declared<K extends Kind>(kinds: readonly K[], type: TypeName, list: string): K {
  const found = kinds.find(({ apiVersion, kind }) => apiVersion === type.apiVersion && kind === type.kind)
  if (!found) throw new Error(`the controller uses ${type.kind} (${type.apiVersion}) without naming it in "${list}"`)
  return found
}
