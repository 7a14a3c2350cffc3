/**
 * The step of a reconcile that takes over objects which we did not make, or no longer know as ours: those of the operator
 * that we replace, and those that a restore has left. The apply step writes only what is ours, or what this one hands it.
 */
import { ignoring } from '../../kube/errors.ts'
import { controllerOf, describe, type Kind, type KubeObject, keyOf, type StringMap } from '../../kube/objects.ts'
import { formatSelector } from '../../kube/selectors.ts'
import { isWorkload } from '../../kube/workloads.ts'
import type { Children } from '../apply/children.ts'
import { ChildrenError, NameTaken, requireAll } from '../apply/failures.ts'
import { foreignChanges } from '../apply/foreign-changes.ts'
import {
  asksForRelease,
  asUnmanagedChild,
  heldHash,
  isManaged,
  isUnmanagedChild,
  otherOwnerOf,
  ownerOf,
} from '../apply/metadata.ts'
import { policyOf } from '../controller/child-policy.ts'
import { type Problem, warning } from '../controller/problems.ts'
import type { Child } from '../render/plan.ts'
import { type Holds, type Pair, planHolds } from './holds.ts'
import { inheritedEntries, inheritFields, losesOldFields } from './inheritance.ts'
import { keepingNewerImages } from './newer-images.ts'

/** The takeover of one resource's children, for the length of one reconcile. */
export class Takeover {
  readonly #children: Children
  readonly #owner: KubeObject
  readonly #labels?: StringMap
  readonly #isEdited: boolean
  #holds?: Holds

  /**
   * @param labels what the operator that we replace put on this resource's children, if there is one
   * @param isEdited whether that operator has missed an edit of the resource
   */
  constructor(children: Children, owner: KubeObject, labels?: StringMap, isEdited = false) {
    this.#isEdited = isEdited
    this.#children = children
    this.#owner = owner
    this.#labels = labels
  }

  /**
   * Applies the children. A new resource costs no read: only a child whose name turns out to be taken starts an adoption.
   *
   * @param admit gives those of the children that may be written now
   * @returns whether objects were adopted, which the render could not know of
   */
  async apply(rendered: Child[], admit = async (children: Child[]) => children): Promise<boolean> {
    try {
      await this.#children.apply(await admit(await this.#continued(rendered)))
      return false
    } catch (error) {
      const failures = error instanceof ChildrenError ? error.failures : []
      if (!failures.some(({ child, error }) => error instanceof NameTaken && this.#mayAdopt(error.live, child)))
        throw error
    }
    const pairs = this.#held(await Promise.all(rendered.map((child) => this.#withLive(child))))
    // Before the others, since nothing would look for these again once those are all ours.
    if (this.#labels) await this.#noteUnrendered(rendered)
    await this.#children.apply(pairs.map((pair) => this.#handedOver(pair)))
    return true
  }

  /**
   * The children that pruning has to spare beside those in `wanted`: what a held workload mounts, and what only the
   * previous operator made.
   */
  async spared(wanted: KubeObject[]): Promise<{ objects: KubeObject[]; warnings: Problem[] }> {
    const { idOf } = this.#children
    const ids = new Set(wanted.map(idOf))
    const stored = this.#children.stored()
    const unmanaged = stored.filter(({ object }) => isUnmanagedChild(object))
    // What `render` has chosen to keep, it knows of, and may drop later.
    const known = unmanaged.filter(({ object }) => ids.has(idOf(object)))
    await requireAll(known, ({ kind, object }) => this.#relabel(kind, object, nameOnly(kind, object)))
    const mounted = stored.filter(({ object }) => this.#holds?.mounted.has(describe(object)))
    const names = unmanaged
      .filter((child) => !known.includes(child) && !mounted.includes(child))
      .map(({ object }) => describe(object))
    const message = `made by the previous operator and not by Keelson, so a setting probably differs. They stay until you delete them: ${names.sort().join(', ')}`
    return {
      objects: [...unmanaged, ...mounted].map(({ object }) => object),
      warnings: names.length > 0 ? [warning({ reason: 'NotRendered', message })] : [],
    }
  }

  /** What is held, and what others than the previous operator have changed. */
  warnings(): Problem[] {
    const changes = this.#children
      .live()
      .filter((child) => !isUnmanagedChild(child))
      .flatMap((child) =>
        foreignChanges(
          child,
          heldHash(child) ? (child.metadata.managedFields ?? []) : inheritedEntries(child, this.#labels),
        ),
      )
    return [...(this.#holds?.notice ? [warning(this.#holds.notice)] : []), ...changes]
  }

  /** An earlier adoption goes on for as long as a child is held, or has fields of the previous operator's or a restore's. */
  async #continued(rendered: Child[]): Promise<Child[]> {
    const isHolding = this.#children.stored().some(({ object }) => heldHash(object))
    const pairs = isHolding
      ? this.#held(await Promise.all(rendered.map((child) => this.#withLive(child))))
      : rendered.map((child) => ({ ...child, live: this.#cached(child) }))
    // An object that is not ours yet has to fail as taken, so that the adoption is done whole.
    return pairs.map((pair) =>
      this.#handedOver(pair.live && isManaged(pair.live) ? pair : { ...pair, live: undefined }),
    )
  }

  #held(pairs: Pair[]): Pair[] {
    if (!this.#labels && !pairs.some(({ live }) => live && heldHash(live))) return pairs
    const isBehind = this.#isEdited && pairs.some(({ live }) => live && isWorkload(live) && !isManaged(live))
    this.#holds = planHolds(pairs, asksForRelease(this.#owner) || isBehind, (pair) => this.#withNewerImages(pair))
    return this.#holds.children
  }

  #withNewerImages({ object, live }: Pair): KubeObject {
    return this.#labels ? keepingNewerImages(object, live, this.#owner) : object
  }

  #handedOver({ live, ...rendered }: Pair): Child {
    if (!live || !this.#mayAdopt(live, rendered.object)) return rendered
    const child = { ...rendered, object: this.#withNewerImages({ ...rendered, live }) }
    const labels = this.#labels
    if (losesOldFields(live, child.object, this.#owner, labels))
      return { ...child, takeOver: () => inheritFields(live, labels, this.#children.context(child.kind)) }
    return isManaged(live) ? child : { ...child, takeOver: async () => live }
  }

  #mayAdopt(live: KubeObject, child: KubeObject): boolean {
    return !otherOwnerOf(live, this.#owner, policyOf(child).adopt ? {} : this.#labels)
  }

  #cached({ kind, object }: Child): KubeObject | undefined {
    return this.#children.cached(kind, keyOf(object.metadata))
  }

  /** The cache has only what is ours, so the rest is asked for. */
  async #withLive(child: Child): Promise<Pair> {
    const { kind, object } = child
    if (!this.#children.isAvailable(kind)) return child
    const { client, signal } = this.#children.context(kind)
    const live = this.#cached(child) ?? (await client.get(kind, object.metadata, { signal }))
    return live && this.#mayAdopt(live, object) ? { ...child, live } : child
  }

  /**
   * Puts our labels on the previous operator's children that we do not render. One that a held workload mounts is pruned
   * after its release. The others are unmanaged children, which are only reported.
   */
  async #noteUnrendered(rendered: Child[]): Promise<void> {
    const names = new Set(rendered.map(({ object }) => describe(object)))
    const lists = await Promise.all(this.#children.availableKinds().map((kind) => this.#predecessors(kind)))
    const unrendered = lists.flat().filter(({ object }) => !names.has(describe(object)))
    await requireAll(unrendered, ({ kind, object }) => {
      const named = nameOnly(kind, object)
      return this.#relabel(kind, object, this.#holds?.mounted.has(describe(object)) ? named : asUnmanagedChild(named))
    })
  }

  async #predecessors(kind: Kind): Promise<Child[]> {
    const { client, signal } = this.#children.context(kind)
    const { namespace } = this.#owner.metadata
    const query = {
      namespace,
      labelSelector: formatSelector({ matchLabels: this.#labels }),
      metadataOnly: true,
      signal,
    }
    const { items = [] } = (await client.list(kind, query).catch(ignoring(404))) ?? {}
    // The labels alone may be those of every resource of the kind. Only an object with no namespace has nothing better.
    const isChild = (live: KubeObject): boolean =>
      !otherOwnerOf(live, this.#owner, this.#labels) && (!kind.namespaced || controllerOf(live) !== undefined)
    return items
      .filter((live) => isChild(live) && !ownerOf(live) && !live.metadata.deletionTimestamp)
      .map((object) => ({ kind, object }))
  }

  /** Applies nothing but metadata, so the content stays. */
  #relabel(kind: Kind, live: KubeObject, object: KubeObject): Promise<void> {
    return this.#children.applyOne({ kind, object, takeOver: async () => live })
  }
}

function nameOnly({ apiVersion, kind }: Kind, { metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace } }
}
