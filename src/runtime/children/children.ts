import type { Client } from '../../kube/client.ts'
import { isEstablished, kindDefinedIn, nameConflict } from '../../kube/definitions.ts'
import { ignoring } from '../../kube/errors.ts'
import { dig } from '../../kube/json.ts'
import { CustomResourceDefinition } from '../../kube/kinds.ts'
import { describe, groupKind, isKind, type Kind, type KubeObject, keyOf, type StringMap } from '../../kube/objects.ts'
import { isWorkload } from '../../kube/workloads.ts'
import type { Cache, Caches } from '../cache/caches.ts'
import { NotYet, type Problem } from '../problems.ts'
import type { Child, Plan } from '../render.ts'
import type { OwnedKind } from '../watched-kinds.ts'
import { type Holds, isHoldable, planHolds, strayNotice } from './adoption.ts'
import { AdoptionFound, type Applied, type ApplyContext, applyChild, tryChild } from './apply.ts'
import { attemptAll, ChildrenError, type Failure, requireAll } from './failures.ts'
import { foreignPodFields, isAutoscaled } from './field-ownership.ts'
import { inheritedEntries } from './inheritance.ts'
import {
  asksForRelease,
  heldHash,
  holdsGenerated,
  isCopy,
  isStray,
  OWNER_UID_LABEL,
  outlivesOwner,
  ownerId,
  rivalFor,
} from './marks.ts'
import { nameOnly, unrendered, withLive } from './survey.ts'

/** Without these, the server cannot even judge the other children. */
const FOUNDATIONS = ['Namespace', 'CustomResourceDefinition']

/** Applied one after another, before the remaining kinds. A binding comes last, so that it never points at a role that is not ours. */
const PREREQUISITES = [
  ['ServiceAccount', 'ConfigMap', 'Secret', 'PersistentVolumeClaim', 'Role', 'ClusterRole'],
  ['RoleBinding', 'ClusterRoleBinding'],
]

/** Deleting one of these would take users' data with it. */
function isPrecious(child: KubeObject): boolean {
  return [...FOUNDATIONS, 'PersistentVolumeClaim'].includes(child.kind) || holdsGenerated(child) || outlivesOwner(child)
}

type Manner = Pick<ApplyContext, 'mayNotAdopt' | 'expectsLive' | 'onlyMarks'>

function foundAdoption(failures: Failure[]): boolean {
  return failures.some(({ error }) => error instanceof AdoptionFound)
}

export interface ChildrenOptions {
  client: Client
  caches: Caches
  kinds: readonly OwnedKind[]
  /** See `Controller.triesFirst`. */
  triesFirst?: boolean
  owner: KubeObject
  signal: AbortSignal
  onChange(change: Exclude<Applied, 'Unchanged'> | 'Deleted', child: KubeObject): void
}

/** The children of one resource, for the length of one pass. */
export class Children {
  readonly #options: ChildrenOptions
  #kinds: readonly OwnedKind[]
  #adoptionLabels?: StringMap
  #holds?: Holds
  #first: string[] = []

  constructor(options: ChildrenOptions) {
    this.#options = options
    this.#kinds = options.kinds
  }

  /** Adds a kind that is being watched. It takes the place of another version of itself, which shows the same objects. */
  include(kind: Kind): void {
    this.#kinds = [...this.#kinds.filter((other) => groupKind(other) !== groupKind(kind)), kind]
  }

  /** The kinds that there are children of, or may be for all that a failing watch can tell. */
  kindsInUse(): Kind[] {
    const isUnknown = (kind: Kind): boolean => (this.#cache(kind).watcher.obstacle?.cause ?? 'absent') !== 'absent'
    return this.#kinds.filter((kind) => this.#marked(kind).length > 0 || isUnknown(kind))
  }

  /** Those of this very resource, and not of an earlier one with its name. */
  live(): KubeObject[] {
    const { owner } = this.#options
    return this.#kinds
      .flatMap((kind) => this.#marked(kind))
      .filter((child) => child.metadata.labels?.[OWNER_UID_LABEL] === owner.metadata.uid)
  }

  /**
   * A new resource costs no read: only a child that turns out to exist unmarked starts an adoption.
   *
   * @returns whether children were adopted, which the plan could not know of
   */
  async apply({ children, first = [] }: Plan, adoptionLabels?: StringMap): Promise<boolean> {
    this.#adoptionLabels = adoptionLabels
    this.#first = first
    const isHolding = this.#kinds.some((kind) => this.#marked(kind).some(heldHash))
    try {
      await this.#applyAll(isHolding ? (await this.#planHolds(children)).children : children, {
        mayNotAdopt: adoptionLabels !== undefined,
      })
      return false
    } catch (error) {
      if (!(error instanceof ChildrenError && foundAdoption(error.failures))) throw error
    }
    const holds = await this.#planHolds(children)
    // Before the others, since nothing would look for them again once those are all marked.
    const kinds = this.#kinds.filter((kind) => !this.#cache(kind).watcher.obstacle)
    const left = await Promise.all(kinds.map((kind) => unrendered(children, holds.mounted, this.#context(kind))))
    await requireAll(left.flat(), (child) => this.#applyOne(child, { onlyMarks: true, expectsLive: true }))
    await this.#applyAll(holds.children, { expectsLive: true })
    return true
  }

  async #planHolds(children: Child[]): Promise<Holds> {
    const pairs = children.map((child) =>
      isHoldable(child.object) ? withLive(child, this.#context(child.kind)) : child,
    )
    this.#holds = planHolds(await Promise.all(pairs), asksForRelease(this.#options.owner))
    return this.#holds
  }

  /** A failed prerequisite holds back the later ones and the workloads. Any other failure stops nothing. */
  async #applyAll(all: Child[], manner: Manner): Promise<void> {
    const foundations = all.filter(({ kind }) => FOUNDATIONS.includes(kind.kind))
    const rest = all.filter(({ kind }) => !FOUNDATIONS.includes(kind.kind))
    await requireAll(foundations, (child) => this.#applyOne(child, manner))
    this.#requireServed(foundations, rest)
    if (this.#options.triesFirst)
      await requireAll(rest, async ({ kind, object }) => tryChild(object, this.#context(kind)))
    const first = rest.filter(({ object }) => this.#first.includes(describe(object)))
    const children = rest.filter((child) => !first.includes(child))
    await requireAll(first, (child) => this.#applyOne(child, manner))

    const failures: Failure[] = []
    const applyAll = async (group: Child[]): Promise<void> => {
      failures.push(...(await attemptAll(group, (child) => this.#applyOne(child, manner))))
    }
    for (const names of PREREQUISITES) {
      if (failures.length === 0) await applyAll(children.filter(({ kind }) => names.includes(kind.kind)))
    }
    // The adoption will write them all.
    if (foundAdoption(failures)) throw new ChildrenError(failures)
    const others = children.filter(({ kind }) => !PREREQUISITES.flat().includes(kind.kind))
    const hasPrerequisites = failures.length === 0
    await applyAll(others.filter(({ object }) => !isWorkload(object)))
    // Last, so that a pod finds its Service, NetworkPolicy and disruption budget in place.
    if (hasPrerequisites) await applyAll(others.filter(({ object }) => isWorkload(object)))
    if (failures.length > 0) throw new ChildrenError(failures)
  }

  /** Deletes what bears our mark and is no longer wanted. Call it only after a complete apply. */
  async prune(plan: Plan, warnings: Problem[]): Promise<void> {
    const idOf = (object: KubeObject): string => `${groupKind(object)}/${object.metadata.name}`
    const wanted = new Set([...plan.children.map(({ object }) => object), ...plan.kept].map(idOf))
    const marked = this.#kinds
      .filter((kind) => !this.#cache(kind).watcher.obstacle)
      .flatMap((kind) => this.#marked(kind).map((object) => ({ kind, object })))
    const unwanted = marked.filter(
      ({ object }) => !wanted.has(idOf(object)) && !this.#holds?.mounted.has(describe(object)),
    )
    const obsolete = unwanted.filter(({ object }) => !isStray(object))
    const strays = unwanted.filter(({ object }) => isStray(object)).map(({ object }) => describe(object))
    if (strays.length > 0) warnings.push(strayNotice(strays))
    // What `render` has chosen to keep, it knows of, and may drop later.
    const claimed = marked.filter(({ object }) => isStray(object) && wanted.has(idOf(object)))
    await requireAll(claimed, ({ kind, object }) =>
      this.#applyOne({ kind, object: nameOnly(kind, object) }, { onlyMarks: true }),
    )
    const left = obsolete.filter(({ object }) => isPrecious(object)).map(({ object }) => describe(object))
    if (left.length > 0)
      warnings.push({ message: `no longer needed, and left for you to delete: ${left.sort().join(', ')}` })
    await this.#deleteAll(obsolete)
  }

  /** Deletes the children that the garbage collector cannot. They are listed live, since one may be newer than the cache. */
  async deleteClusterScoped(): Promise<void> {
    const { client, owner, signal } = this.#options
    const reachable = this.#kinds.filter((kind) => !kind.namespaced && !(kind.optional && this.#isWithheld(kind)))
    for (const kind of reachable.reverse()) {
      const labelSelector = `${OWNER_UID_LABEL}=${owner.metadata.uid}`
      const { items = [] } = (await client.list(kind, { labelSelector, signal }).catch(ignoring(404))) ?? {}
      const byName = new Map(
        [...this.#marked(kind), ...items].map((object) => [object.metadata.name, { kind, object }]),
      )
      await this.#deleteAll([...byName.values()])
    }
  }

  /** What others have done to the children that we leave as it is, although it changes what they do. */
  tolerated(): Problem[] {
    const effects = this.live()
      .filter((child) => !isStray(child))
      .flatMap((child) =>
        foreignEffects(child, this.#adoptionLabels).map((text) => ({ message: `${describe(child)} ${text}` })),
      )
    return [...(this.#holds?.notice ? [this.#holds.notice] : []), ...effects]
  }

  #cache(kind: Kind): Cache {
    return this.#options.caches.children(kind)
  }

  #isWithheld(kind: Kind): boolean {
    return ['absent', 'forbidden'].includes(this.#cache(kind).watcher.obstacle?.cause ?? '')
  }

  #marked(kind: Kind): KubeObject[] {
    const { owner } = this.#options
    // Anyone can write our annotation on an object of their own, so it counts only within the owner's namespace.
    return this.#cache(kind)
      .store.indexed(ownerId(owner))
      .filter((child) => !kind.namespaced || child.metadata.namespace === owner.metadata.namespace)
      .filter((child) => !child.metadata.deletionTimestamp && !isCopy(child) && !rivalFor(child, owner))
  }

  /** A CRD's status wakes its owner, and so does a watch that finds its kind. */
  #requireServed(foundations: Child[], others: Child[]): void {
    const crds = foundations.map(({ object }) => object).filter((object) => isKind(CustomResourceDefinition, object))
    for (const crd of crds) {
      const live = this.#cache(CustomResourceDefinition).store.get(keyOf(crd.metadata)) ?? crd
      if (nameConflict(live)) throw new ChildrenError([{ child: crd, error: nameConflict(live) }])
      if (!isEstablished(live)) throw new NotYet(`${describe(crd)} is not established`)
    }
    for (const { kind } of others) {
      const { watcher } = this.#cache(kind)
      if (watcher.obstacle?.cause !== 'absent' || !kindDefinedIn(crds, kind)) continue
      watcher.recheck(6)
      throw new NotYet(watcher.obstacle.message)
    }
  }

  #context(kind: Kind): ApplyContext {
    const { client, owner, signal } = this.#options
    const { store, watcher } = this.#cache(kind)
    if (watcher.obstacle) throw new Error(watcher.obstacle.message)
    return { client, kind, store, owner, adoptionLabels: this.#adoptionLabels, signal }
  }

  async #applyOne({ kind, object }: Child, manner: Manner): Promise<void> {
    const applied = await applyChild(object, { ...this.#context(kind), ...manner })
    if (applied !== 'Unchanged') this.#options.onChange(applied, object)
  }

  async #deleteAll(children: Child[]): Promise<void> {
    const { client, signal, onChange } = this.#options
    const deletable = children.filter(({ object }) => !isPrecious(object))
    await requireAll(deletable, async ({ kind, object }) => {
      await client.delete(kind, object, { signal })
      this.#cache(kind).store.recordDelete(object)
      onChange('Deleted', object)
    })
  }
}

function foreignEffects(child: KubeObject, adoptionLabels?: StringMap): string[] {
  const added = heldHash(child) ? [] : foreignPodFields(child, inheritedEntries(child, adoptionLabels))
  return [
    added.length > 0 && `has additions to its pod spec, which stay: ${added.join(', ')}`,
    isAutoscaled(child) && 'has its replicas set by an autoscaler of its own. Scale it by hand once to end that',
    child.kind === 'Deployment' && dig(child, 'spec', 'paused') === true && 'is paused, so no change rolls out',
    dig(child, 'spec', 'type') === 'ExternalName' && 'has been made an ExternalName, and so sends nothing to its pods',
  ].filter((text) => text !== false)
}
