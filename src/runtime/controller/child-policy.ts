import type { KubeObject } from '../../kube/objects.ts'

/** How the runtime treats one child, where that differs from the default. */
export interface ChildPolicy {
  /** It contains a key that could not be made again. When it is no longer rendered, it is reported and not pruned. */
  generated?: boolean
  /** It is never deleted, neither by pruning nor with its owner. */
  orphan?: boolean
  /** It takes over an existing object of its name, whatever that one's labels, unless that has an owner. */
  adopt?: boolean
  /** A Namespace, CRD or PersistentVolumeClaim that is deleted like any other child, with all that it contains. */
  disposable?: boolean
  /**
   * It is made once under its name, and is neither changed nor made again after it has gone. Its owner is not ready until a
   * Job of this policy has succeeded.
   */
  once?: boolean
  /** Its owner is ready without it. If it is stalled, the owner has a warning. */
  dispensable?: boolean
  /** The key of its `data` that pods read again as they run. While a takeover holds it, a change of that key is applied alone. */
  reloaded?: string
  /**
   * - `first`: no other child is written until this one is stored. For a new key that the others are made from.
   * - `dryRunFirst`: the server tries it in a dry run, and if that fails, only CRDs and Namespaces are written.
   * - `skip`: it is a live child, which is neither written nor pruned.
   */
  apply?: 'first' | 'dryRunFirst' | 'skip'
}

/** Pruning and deletion go by these, since they need no render. `apply` is taken off before the child is written. */
const ANNOTATIONS = {
  generated: 'keelson.dev/generated',
  orphan: 'keelson.dev/outlives-owner',
  adopt: 'keelson.dev/claims-name',
  disposable: 'keelson.dev/disposable',
  once: 'keelson.dev/once',
  dispensable: 'keelson.dev/dispensable',
  reloaded: 'keelson.dev/reloaded',
  apply: 'keelson.dev/apply',
} as const

/**
 * A child with a policy, for `render` to return. It adds to any policy that the child has.
 *
 * @example
 * const claim = withPolicy(make(PersistentVolumeClaim, { name }, {}), { orphan: true })
 * const earlier = context.existing(ConfigMap).map((child) => withPolicy(child, { apply: 'skip' }))
 */
export function withPolicy<T extends KubeObject>(child: T, policy: ChildPolicy): T {
  const added = Object.entries(ANNOTATIONS).flatMap(([field, key]) => {
    const value = policy[field as keyof ChildPolicy]
    return value ? [[key, String(value)]] : []
  })
  if (added.length === 0) return child
  const annotations = { ...child.metadata.annotations, ...Object.fromEntries(added) }
  return { ...child, metadata: { ...child.metadata, annotations } }
}

/**
 * The policy of a rendered or a live child.
 *
 * @example const secret = withPolicy(child, { orphan: policyOf(live).orphan })
 */
export function policyOf({ metadata: { annotations = {} } }: KubeObject): ChildPolicy {
  return {
    generated: ANNOTATIONS.generated in annotations,
    orphan: ANNOTATIONS.orphan in annotations,
    adopt: ANNOTATIONS.adopt in annotations,
    disposable: ANNOTATIONS.disposable in annotations,
    once: ANNOTATIONS.once in annotations,
    dispensable: ANNOTATIONS.dispensable in annotations,
    reloaded: annotations[ANNOTATIONS.reloaded],
    apply: annotations[ANNOTATIONS.apply] as ChildPolicy['apply'],
  }
}

/**
 * A child with the policy `generated`.
 *
 * @example
 * const live = await context.current(Secret, name)
 * const data = live?.data ?? encodeData({ key: await context.generate(() => crypto.randomUUID(), '<generated>') })
 * const secret = holdingGenerated(make(Secret, { name }, { data }))
 */
export function holdingGenerated<T extends KubeObject>(child: T): T {
  return withPolicy(child, { generated: true })
}

export function withoutApplyPolicy(child: KubeObject): KubeObject {
  const { [ANNOTATIONS.apply]: apply, ...others } = child.metadata.annotations ?? {}
  if (!apply) return child
  return { ...child, metadata: { ...child.metadata, annotations: Object.keys(others).length > 0 ? others : undefined } }
}
