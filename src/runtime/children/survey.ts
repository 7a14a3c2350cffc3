/** Finds out what the operator that we replace has left of one resource. */
import { ignoring } from '../../kube/errors.ts'
import { controllerOf, describe, type Kind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { formatSelector } from '../../kube/selectors.ts'
import type { Child } from '../render.ts'
import { isHoldable, type Pair } from './adoption.ts'
import type { ApplyContext } from './apply.ts'
import { ownerOf, rivalFor, stray } from './marks.ts'

/** The cache has only what bears our mark, so the other workloads and configs are asked for. */
export async function withLive(
  child: Child,
  { client, store, owner, adoptionLabels, signal }: ApplyContext,
): Promise<Pair> {
  const { kind, object } = child
  if (!isHoldable(object)) return child
  const live = store.get(keyOf(object.metadata)) ?? (await client.get(kind, object.metadata, { signal }))
  return live && !rivalFor(live, owner, adoptionLabels) ? { ...child, live } : child
}

/**
 * The resource's children of one kind that are not rendered, each with nothing but what it takes to mark it. They are
 * strays, unless a held workload mounts them, in which case they are pruned after its release.
 */
export async function unrendered(rendered: Child[], mounted: Set<string>, context: ApplyContext): Promise<Child[]> {
  const { client, kind, owner, adoptionLabels, signal } = context
  const query = {
    namespace: owner.metadata.namespace,
    labelSelector: formatSelector({ matchLabels: adoptionLabels }),
    metadataOnly: true,
    signal,
  }
  const { items = [] } = (await client.list(kind, query).catch(ignoring(404))) ?? {}
  const names = new Set(rendered.map(({ object }) => describe(object)))
  // The labels alone may be those of every resource of the kind. Only an object with no namespace has nothing better.
  const isChild = (live: KubeObject): boolean =>
    !rivalFor(live, owner, adoptionLabels) && (!kind.namespaced || controllerOf(live) !== undefined)
  return items
    .filter((live) => isChild(live) && !ownerOf(live) && !names.has(describe(live)) && !live.metadata.deletionTimestamp)
    .map((live) => ({ kind, object: mounted.has(describe(live)) ? nameOnly(kind, live) : stray(nameOnly(kind, live)) }))
}

export function nameOnly({ apiVersion, kind }: Kind, { metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace } }
}
