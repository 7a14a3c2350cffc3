import type { KubeClient } from '../../kube/client.ts'
import { isEstablished, kindDefinedIn, nameConflict } from '../../kube/definitions.ts'
import { ignoring } from '../../kube/errors.ts'
import { CustomResourceDefinition } from '../../kube/kinds.ts'
import { controllerOf, describe, groupKind, isKind, type Kind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { isWorkload } from '../../kube/workloads.ts'
import type { Cache, Caches } from '../cache/caches.ts'
import { policyOf } from '../controller/child-policy.ts'
import type { Controller } from '../controller/controller.ts'
import { type Problem, pending, warning } from '../controller/problems.ts'
import type { WatchedKind } from '../controller/watched-kinds.ts'
import type { Child } from '../render/plan.ts'
import { type Applied, applyChild, tryChild } from './apply.ts'
import { releaseReplicas } from './autoscaler.ts'
import type { ApplyContext } from './context.ts'
import { attemptAll, ChildrenError, Declined, type Failure, requireAll } from './failures.ts'
import { isCopy, OWNER_UID_LABEL, otherOwnerOf, ownerId } from './metadata.ts'

/** Without these, the server cannot even judge the other children. */
const FOUNDATIONS = ['Namespace', 'CustomResourceDefinition']

/** Applied one after another, before the remaining kinds. A binding comes last, so that it never points at a role that is not ours. */
const PREREQUISITES = [
  ['ServiceAccount', 'ConfigMap', 'Secret', 'PersistentVolumeClaim', 'Role', 'ClusterRole'],
  ['RoleBinding', 'ClusterRoleBinding'],
]

/** Deleting one of these would take users' data with it. */
function isPrecious(child: KubeObject): boolean {
  const { generated, orphan, disposable } = policyOf(child)
  const holdsData = [...FOUNDATIONS, 'PersistentVolumeClaim'].includes(child.kind) && !disposable
  return holdsData || Boolean(generated || orphan)
}

export interface ChildrenOptions {
  client: KubeClient
  caches: Caches
  controller: Pick<Controller, 'for' | 'owns'>
  owner: KubeObject
  signal: AbortSignal
  isPreview?: boolean
  onChange?(change: Exclude<Applied, 'Unchanged'> | 'Deleted', child: KubeObject): void
}

/** The children of one resource, for the length of one reconcile. */
export class Children {
  readonly #options: ChildrenOptions
  readonly #ownerId: string
  #kinds: readonly WatchedKind[]

  constructor(options: ChildrenOptions) {
    this.#options = options
    this.#ownerId = ownerId(options.owner)
    this.#kinds = options.controller.owns
  }

  /** Tells a child from the others, as it is rendered and as it is stored. */
  readonly idOf = (child: KubeObject): string =>
    `${groupKind(child)}/${this.#options.owner.metadata.namespace ? child.metadata.name : keyOf(child.metadata)}`

  /** Adds a kind that is being watched. It takes the place of another version of itself, which shows the same objects. */
  include(kind: Kind): void {
    this.#kinds = [...this.#kinds.filter((other) => groupKind(other) !== groupKind(kind)), kind]
  }

  /** The kinds that there are children of, or may be for all that a failing watch can tell. */
  kindsInUse(): Kind[] {
    const isUnknown = (kind: Kind): boolean => (this.#cache(kind).watcher.unavailable?.cause ?? 'absent') !== 'absent'
    return this.#kinds.filter((kind) => this.#ofKind(kind).length > 0 || isUnknown(kind))
  }

  /** The kinds whose watch is working. */
  availableKinds(): WatchedKind[] {
    return this.#kinds.filter((kind) => this.isAvailable(kind))
  }

  isAvailable(kind: Kind): boolean {
    return !this.#cache(kind).watcher.unavailable
  }

  /** An object that some resource has as its child. */
  cached(kind: Kind, key: string): KubeObject | undefined {
    return this.#cache(kind).store.get(key)
  }

  /** Those of this very resource, and not of an earlier one with its name. */
  live(): KubeObject[] {
    return this.#kinds.flatMap((kind) => this.#ofKind(kind)).filter((child) => this.#isLive(child))
  }

  /** All that name this resource as their owner, an earlier one with its name included. */
  stored(): Child[] {
    return this.availableKinds().flatMap((kind) => this.#ofKind(kind).map((object) => ({ kind, object })))
  }

  /** If a prerequisite cannot be applied, the later ones and the workloads are not updated. Other failures block nothing. */
  async apply(all: Child[]): Promise<void> {
    const applyOne = (child: Child): Promise<void> => this.applyOne(child)
    const foundations = all.filter(({ kind }) => FOUNDATIONS.includes(kind.kind))
    const rest = all.filter(({ kind }) => !FOUNDATIONS.includes(kind.kind))
    await requireAll(foundations, applyOne)
    this.#requireServed(foundations, rest)
    await requireAll(
      rest.filter(({ apply }) => apply === 'dryRunFirst'),
      async (child) => tryChild(child, this.context(child.kind)),
    )
    await requireAll(
      rest.filter(({ apply }) => apply === 'first'),
      applyOne,
    )

    const children = rest.filter(({ apply }) => apply !== 'first')
    const failures: Failure[] = []
    const applyAll = async (group: Child[]): Promise<void> => {
      failures.push(...(await attemptAll(group, applyOne)))
    }
    for (const names of PREREQUISITES) {
      if (failures.length === 0) await applyAll(children.filter(({ kind }) => names.includes(kind.kind)))
    }
    const others = children.filter(({ kind }) => !PREREQUISITES.some((names) => names.includes(kind.kind)))
    const hasPrerequisites = failures.length === 0
    await applyAll(others.filter(({ object }) => !isWorkload(object)))
    // Last, so that a pod finds its Service, NetworkPolicy and disruption budget in place.
    if (hasPrerequisites) await applyAll(others.filter(({ object }) => isWorkload(object)))
    if (failures.length > 0) throw new ChildrenError(failures)
  }

  async applyOne(child: Child): Promise<void> {
    const applied = await applyChild(child, this.context(child.kind))
    if (applied !== 'Unchanged') this.#options.onChange?.(applied, child.object)
  }

  /** Deletes every child but these. Call it only after a complete apply. Resolves to a warning of those that had to stay. */
  async prune(wanted: KubeObject[]): Promise<Problem[]> {
    const ids = new Set(wanted.map(this.idOf))
    const obsolete = this.stored().filter(({ object }) => !ids.has(this.idOf(object)))
    const left = obsolete.filter(({ object }) => isPrecious(object)).map(({ object }) => describe(object))
    await releaseReplicas(obsolete, this.stored(), (kind) => this.context(kind))
    await this.#deleteAll(obsolete)
    const message = `no longer needed, and left for you to delete: ${left.sort().join(', ')}`
    return left.length > 0 ? [warning({ message })] : []
  }

  /** Deletes the children that the garbage collector cannot. They are listed live, since one may be newer than the cache. */
  async deleteClusterScoped(): Promise<void> {
    const { client, owner, signal } = this.#options
    const reachable = this.#kinds.filter((kind) => !kind.namespaced && !this.#isLeftOut(kind))
    if (reachable.length === 0 || (await this.#areOrphaned())) return
    for (const kind of reachable.reverse()) {
      const labelSelector = `${OWNER_UID_LABEL}=${owner.metadata.uid}`
      const { items = [] } = (await client.list(kind, { labelSelector, signal }).catch(ignoring(404))) ?? {}
      const byName = new Map(
        [...this.#ofKind(kind), ...items].map((object) => [object.metadata.name, { kind, object }]),
      )
      await this.#deleteAll([...byName.values()])
    }
  }

  /** What it takes to write a child of this kind. Throws while the kind's watch is not working. */
  context(kind: Kind): ApplyContext {
    const { client, controller, owner, signal, isPreview } = this.#options
    const { store, watcher } = this.#cache(kind)
    if (watcher.unavailable) throw new Error(watcher.unavailable.message)
    return { client, kind, store, owner, ownerKind: controller.for, signal, isPreview }
  }

  /** Whether the deletion asked for that. Its finalizer lasts only moments, and then the other children alone show it. */
  async #areOrphaned(): Promise<boolean> {
    const { client, owner, signal } = this.#options
    if (owner.metadata.finalizers?.includes('orphan')) return true
    const collectable = this.stored().filter(
      ({ kind, object }) => kind.namespaced && this.#isLive(object) && !policyOf(object).orphan,
    )
    let isAnyFreed = false
    for (const { kind, object } of collectable) {
      const live = await client.get(kind, object.metadata, { signal })
      if (live && controllerOf(live)?.uid === owner.metadata.uid) return false
      isAnyFreed ||= live?.metadata.uid === object.metadata.uid
    }
    return isAnyFreed
  }

  #isLive(child: KubeObject): boolean {
    return child.metadata.labels?.[OWNER_UID_LABEL] === this.#options.owner.metadata.uid
  }

  #cache(kind: Kind): Cache {
    return this.#options.caches.children(kind)
  }

  #isLeftOut(kind: WatchedKind): boolean {
    return (
      kind.optional === true && ['absent', 'forbidden'].includes(this.#cache(kind).watcher.unavailable?.cause ?? '')
    )
  }

  #ofKind(kind: Kind): KubeObject[] {
    const { owner } = this.#options
    // Anyone can write our annotation on an object of their own, so it counts only within the owner's namespace, if that has one.
    return this.#cache(kind)
      .store.indexed(this.#ownerId)
      .filter(
        (child) =>
          !kind.namespaced || !owner.metadata.namespace || child.metadata.namespace === owner.metadata.namespace,
      )
      .filter((child) => !child.metadata.deletionTimestamp && !isCopy(child) && !otherOwnerOf(child, owner))
  }

  /** A change of a CRD's status enqueues its owner, and so does a watch that finds its kind. */
  #requireServed(foundations: Child[], others: Child[]): void {
    const crds = foundations.map(({ object }) => object).filter((object) => isKind(CustomResourceDefinition, object))
    for (const crd of crds) {
      const live = this.#cache(CustomResourceDefinition).store.get(keyOf(crd.metadata)) ?? crd
      const conflict = nameConflict(live)
      if (conflict) throw new ChildrenError([{ child: crd, error: new Declined(conflict) }])
      if (!isEstablished(live)) throw pending('NotEstablished', `${describe(crd)} is not established`)
    }
    for (const { kind } of others) {
      const { watcher } = this.#cache(kind)
      if (watcher.unavailable?.cause !== 'absent' || !kindDefinedIn(crds, kind)) continue
      watcher.recheck(6)
      throw pending('NotEstablished', watcher.unavailable.message)
    }
  }

  async #deleteAll(children: Child[]): Promise<void> {
    const { client, signal, onChange } = this.#options
    const deletable = children.filter(({ object }) => !isPrecious(object))
    await requireAll(deletable, async ({ kind, object }) => {
      await client.delete(kind, object, { signal })
      this.#cache(kind).store.recordDelete(object)
      onChange?.('Deleted', object)
    })
  }
}
