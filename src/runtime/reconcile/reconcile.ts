import { programOf } from '../../kube/connection.ts'
import { sameJson } from '../../kube/json.ts'
import { describe, type Kind, type KubeObject } from '../../kube/objects.ts'
import { isSelected, keyOfProgram, partial } from '../api/foreign.ts'
import { isForeign, parseResource, type Resource } from '../api/kind.ts'
import { formatTypes, storedTypes } from '../apply/any-kind.ts'
import { Children } from '../apply/children.ts'
import { ChildrenError, isStale } from '../apply/failures.ts'
import { KINDS_ANNOTATION } from '../apply/metadata.ts'
import {
  formatProblem,
  isBug,
  isFailure,
  isWarning,
  type Problem,
  ProblemError,
  pending,
  problemsOf,
} from '../controller/problems.ts'
import { type Result, resultOf } from '../controller/result.ts'
import type { SyncContext } from '../controller/sync-context.ts'
import { childProblems } from '../health/children.ts'
import { type Approval, approvalOf, withoutGrants } from '../rbac/approval.ts'
import { APPROVAL_ANNOTATION, unapproved, WITHHELD } from '../rbac/grants.ts'
import { requiredOf } from '../rbac/permissions.ts'
import type { Plan } from '../render/plan.ts'
import { renderResource } from '../render/render.ts'
import { readResource, validateResource } from '../render/validate.ts'
import { readContext, type World } from '../render/world.ts'
import { unblockRollouts } from '../statefulsets/rollout.ts'
import { Volumes } from '../statefulsets/volumes.ts'
import { noticeOf } from '../status/news.ts'
import { publishResult } from '../status/publish.ts'
import { StoredResource } from '../status/stored-resource.ts'
import { runSync } from '../sync/sync.ts'
import { Takeover } from '../takeover/takeover.ts'
import { hasUnseenEdit } from '../takeover/unseen-edit.ts'
import { UpgradeStep } from '../upgrades/step.ts'
import { cachedWorld } from './cached-world.ts'
import type { Outcome } from './convergence.ts'
import { Locks } from './locks.ts'
import { changeOthers } from './others.ts'
import { applyFields, markResource } from './own-fields.ts'
import { renewChildren } from './renewal.ts'
import { withoutRepeats } from './run-once.ts'
import type { ReconcileOptions } from './services.ts'

export const RECONCILE_DEADLINE_MS = 120_000
const DEFAULT_FINALIZER = 'keelson.dev/cleanup'

const UNMANAGED: Problem = { severity: 'suspended', reason: 'Unmanaged', message: 'unmanaged, so no child is changed' }

const CHANGE_EVENTS: Record<string, string | undefined> = {
  Restored: 'was changed by someone else, and has been restored',
  Replaced: 'was deleted and made again, because an immutable field changed',
}

/**
 * One reconcile of one resource: validate, render, take over and apply, prune, sync, health, status. It may be killed
 * between any two writes, so each step works from the cluster's state alone.
 */
export class Reconcile {
  /** What ended it early, unless a hook threw that as a problem. It is then tried again, even if it is stalled. */
  error?: unknown
  readonly #options: ReconcileOptions
  readonly #stored: StoredResource
  readonly #children: Children
  readonly #locks: Locks
  readonly #upgrade: UpgradeStep
  readonly #hasUnseenEdit: boolean
  readonly #problems: Problem[] = []
  readonly #now: Date
  /** With its defaults. Absent if the spec does not fit its schema. */
  #resource?: Resource
  #approval: Approval = { approved: [], withheld: [] }
  #takeover?: Takeover
  #volumes?: Volumes
  #synced?: unknown

  constructor(stored: Resource, options: ReconcileOptions) {
    const { controller, client, caches, events, log, signal } = options
    const kind = controller.for
    this.#options = options
    this.#now = options.clock.now()
    this.#locks = new Locks(controller)
    this.#stored = new StoredResource(stored, { client, kind, store: caches.resources(kind).store, signal })
    this.#children = new Children({
      client,
      caches,
      controller,
      owner: stored,
      signal,
      isPreview: !options.evidence,
      onChange(change, child) {
        log.info({ child: describe(child), change }, 'changed a child')
        const text = CHANGE_EVENTS[change]
        if (text) events.record(stored, { type: 'Normal', reason: change, message: `${describe(child)} ${text}` })
      },
    })
    this.#upgrade = new UpgradeStep(stored, this.#children, options)
    this.#hasUnseenEdit =
      Boolean(controller.takeover?.adopts) && hasUnseenEdit(stored, options.predecessorStoppedAt?.())
  }

  /**
   * Resolves to undefined when there is no result yet, or no resource any more.
   *
   * @param outcome an earlier reconcile's, with which this one starts at the health step
   */
  async run(outcome?: Outcome): Promise<Result | undefined> {
    const result = await (outcome ? this.#resume(outcome) : this.converge())
    if (!result) return undefined
    this.#upgrade.noteResult(result)
    const { latest } = this.#stored
    const context = readContext(this.#options.controller, latest, cachedWorld(latest, [], this.#now, this.#observing))
    return publishResult(result, {
      ...this.#options,
      stored: this.#stored,
      resource: this.#resource,
      context,
      now: this.#now,
    })
  }

  /** All but the status. */
  async converge(): Promise<Result | undefined> {
    const { latest } = this.#stored
    const isDeleted =
      latest.metadata.deletionTimestamp !== undefined || !isSelected(this.#options.controller.for, latest)
    await this.#attempt(() => (isDeleted ? this.#finalize() : this.#reconcile())).finally(() => this.#locks.release())
    const isHeldUp = this.#problems.some((problem) => isFailure(problem) || problem.severity === 'waiting')
    if (!isDeleted && (isHeldUp || this.#upgrade.waiting))
      await this.#attempt(() => renewChildren(this.#stored.latest, this.#children, this.#world(), this.#options))
    const isPending = this.#problems.some(({ severity }) => severity === 'pending')
    if (isPending ? !this.#problems.some(isFailure) : isDeleted && !this.#isBlocked) return undefined

    const children = this.#children.live()
    // Hand edits are what an unmanaged resource is for.
    const takeover = this.#takeover ?? (this.#resource && this.#takeoverOf(this.#resource))
    const own = [...this.#problems, ...(takeover?.warnings() ?? [])]
    const { convergence, trace } = this.#options
    const hasProgress = children.some(({ metadata }) => metadata.generation !== undefined)
    if (hasProgress && !isDeleted && this.#stored.latest === latest && this.#isAtRest)
      convergence?.keep({ warnings: own, synced: this.#synced, reads: trace?.reads ?? [] })
    return resultOf(own, isDeleted ? [] : await this.#health(children, own), children, this.#synced)
  }

  async #resume({ warnings, synced }: Outcome): Promise<Result> {
    this.#resource = readResource(this.#options.controller, this.#stored.latest)
    const children = this.#children.live()
    return resultOf(warnings, await this.#health(children, warnings), children, synced)
  }

  /** Whether no step waits for anything. An upgrade and a growing volume go by the children's status. */
  get #isAtRest(): boolean {
    const { stage = 'over' } = this.#options.reader.upgrade ?? {}
    return !this.#isBlocked && stage === 'over' && !this.#volumes?.problems.length
  }

  get #observing(): ReconcileOptions {
    return { ...this.#options, ...this.#options.observing }
  }

  async #attempt(step: () => Promise<void>): Promise<void> {
    try {
      await step()
    } catch (error) {
      if (isStale(error) || this.#options.signal.aborted) throw error
      if (!(error instanceof ProblemError) || error instanceof ChildrenError) this.error ??= error
      if (isBug(error)) this.#options.log.error({ stack: error.stack }, 'a hook has thrown')
      // `renew` can fail in the very way that `render` has.
      const known = new Set(this.#problems.map(formatProblem))
      this.#problems.push(...problemsOf(error).filter((problem) => !known.has(formatProblem(problem))))
    }
  }

  /** A rollout that has begun goes on, whatever has become of this reconcile, unless the resource is to be left alone. */
  async #health(children: KubeObject[], own: Problem[]): Promise<Problem[]> {
    const { latest } = this.#stored
    const isSuspended = own.some(({ severity }) => severity === 'suspended')
    const options = this.#observing
    const rollouts = isSuspended ? [] : await unblockRollouts(latest, children, options)
    return [...(await childProblems(latest, children, own, options)), ...rollouts, ...(this.#volumes?.problems ?? [])]
  }

  async #reconcile(): Promise<void> {
    const { controller } = this.#options
    if (controller.isUnmanaged?.(this.#stored.latest)) throw new ProblemError(UNMANAGED)
    this.#resource = readResource(controller, this.#stored.latest)
    const reading = readContext(controller, this.#resource, this.#world())
    await changeOthers(await controller.patches?.for?.(this.#resource, reading), this.#options)
    const resource = await this.#validate(this.#resource)

    await this.#watchStoredKinds()
    const world = this.#world()
    const rendered = await renderResource(controller, resource, world, this.#problems)
    const approved = withoutGrants(rendered, this.#approval, world.children)
    const plan = withoutRepeats(approved, this.#stored.latest, this.#children)
    await this.#prepare(plan)

    this.#takeover = this.#takeoverOf(resource)
    const volumes = new Volumes(world, this.#options)
    this.#volumes = volumes
    const children = plan.children.map((child) => volumes.resizing(child))
    if (await this.#takeover.apply(children, (all) => this.#upgrade.admit(all))) {
      this.#options.wakeAt(this.#now)
      throw pending('Adopted', 'children have been adopted, which the next render will see')
    }
    if (this.#isForeign) {
      const bare = this.#leavesTraces(plan) ? partial<KubeObject>(resource, {}) : undefined
      await applyFields(this.#stored, plan.fields ?? bare, this.#options)
    }
    await changeOthers(plan.changes, this.#options)
    if (this.#isBlocked) return
    if (this.#upgrade.waiting) this.#problems.push(this.#upgrade.waiting)
    else await this.#prune(plan, world, this.#takeover)

    if (controller.sync) this.#synced = await this.#sync((context) => controller.sync?.(resource, context))
  }

  async #finalize(): Promise<void> {
    const { controller, events } = this.#options
    if (controller.takeover?.finalizer) await this.#stored.removeFinalizer(controller.takeover.finalizer)
    const isOwed = this.#stored.hasFinalizer(this.#finalizer)
    const isUnselected = !this.#stored.latest.metadata.deletionTimestamp
    if (!isOwed && !isUnselected) return
    if (isOwed) await this.#sync((context) => controller.finalize?.(this.#stored.latest, context))
    if (this.#isBlocked) return
    await this.#watchStoredKinds()
    // The resource stays, so the garbage collector will delete nothing.
    if (isUnselected) this.#problems.push(...(await this.#children.prune([])))
    // The status is about to go, so a warning is an Event alone.
    for (const problem of this.#problems) events.record(this.#stored.latest, noticeOf(problem))
    if (isOwed) await this.#children.deleteClusterScoped()
    await this.#stored.removeFinalizer(this.#finalizer)
    if (isUnselected) await applyFields(this.#stored, undefined, this.#options)
  }

  /** Checks the resource as admission would have, and gives it back brought up to date. */
  async #validate(resource: Resource): Promise<Resource> {
    const { controller } = this.#options
    validateResource(controller, resource, { now: this.#now, warnings: this.#problems })
    // Before any write to the resource, which admission would take for the approval of its writer: us.
    const step = { children: this.#children, warnings: this.#problems }
    this.#approval = await approvalOf(resource, this.#stored.latest, step, this.#options)
    if (!(await this.#migrate())) return resource
    this.#problems.length = 0
    return this.#validate(readResource(controller, this.#stored.latest))
  }

  async #migrate(): Promise<boolean> {
    const { controller, events, authors } = this.#options
    if (!controller.migrate) return false
    const given = parseResource(controller.for, this.#stored.latest)
    const spec = controller.migrate(given)
    if (sameJson(spec, given.spec)) return false
    const { withheld } = this.#approval
    if (requiredOf(withheld).length > 0)
      throw unapproved('the spec has to be migrated', 'the permissions that it needs')
    const migrated = readResource(controller, { ...given, spec } as Resource)
    await this.#stored.replaceSpec(spec, {
      ...controller.admission?.annotates?.({ ...given, spec }),
      ...(withheld.length > 0 && { [APPROVAL_ANNOTATION]: WITHHELD }),
      ...(controller.rbac?.actsForAuthor?.(migrated).length &&
        authors?.carriedOver(this.#stored.latest, migrated.spec)),
    })
    events.record(given, { type: 'Normal', reason: 'Migrated', message: 'The spec was brought up to date' })
    return true
  }

  /** Stores what has to be there before any child is, so that no crash leaves a child that nobody will look for. */
  async #prepare(plan: Plan): Promise<void> {
    const { children, recorded, annotations = {}, wakeAt } = plan
    const { controller } = this.#options
    if (this.#isForeign && this.#leavesTraces(plan)) await markResource(this.#stored, this.#options)
    const kinds = [...new Set(children.map(({ kind }) => kind))]
    if (controller.ownsAnyKind) {
      // In an annotation, since another operator's CRD would drop a new field of the status.
      await this.#stored.annotate(KINDS_ANNOTATION, formatTypes([...storedTypes(this.#stored.latest), ...kinds]))
      await this.#watchKinds(kinds)
    }
    if (controller.finalize || kinds.some((kind) => !kind.namespaced)) await this.#stored.addFinalizer(this.#finalizer)
    if (wakeAt) this.#options.wakeAt(wakeAt)
    // Admission would take this write for our approval of the grants that are withheld.
    if (this.#approval.withheld.length === 0)
      for (const [key, text] of Object.entries(annotations)) await this.#stored.annotate(key, text)
    if (recorded && !this.#isForeign) await this.#stored.record(recorded)
  }

  async #prune(plan: Plan, seen: World, takeover: Takeover): Promise<void> {
    // What an effect has made in the meantime is unknown to this render.
    const known = new Set(seen.children.map(({ metadata }) => metadata.uid))
    const newer = this.#children.live().filter(({ metadata }) => !known.has(metadata.uid))
    const wanted = [...plan.children.map(({ object }) => object), ...plan.kept, ...newer]
    const { objects: spared, warnings } = await takeover.spared(wanted)
    this.#problems.push(...warnings, ...(await this.#children.prune([...wanted, ...spared])))
    if (!this.#options.controller.ownsAnyKind) return
    const kinds = [...plan.children.map(({ kind }) => kind), ...this.#children.kindsInUse()]
    await this.#stored.annotate(KINDS_ANNOTATION, formatTypes(kinds))
  }

  /** A preview has no effects, and so skips the hook. */
  async #sync<R>(hook: (context: SyncContext) => R | Promise<R>): Promise<R | undefined> {
    const { effects } = this.#options
    const step = {
      stored: this.#stored.latest,
      world: this.#world(),
      children: this.#children,
      problems: this.#problems,
    }
    return effects && runSync({ ...this.#options, ...step, effects }, hook)
  }

  async #watchStoredKinds(): Promise<void> {
    const { controller, discovered, signal } = this.#options
    if (!controller.ownsAnyKind) return
    const kinds = await Promise.all(storedTypes(this.#stored.latest).map((type) => discovered.resolve(type, signal)))
    await this.#watchKinds(kinds.filter((kind) => kind !== undefined))
  }

  async #watchKinds(kinds: Kind[]): Promise<void> {
    const { discovered, signal } = this.#options
    await Promise.all(kinds.map((kind) => discovered.watch(kind, signal)))
    for (const kind of kinds) this.#children.include(kind)
  }

  #takeoverOf(resource: Resource): Takeover {
    const labels = this.#options.controller.takeover?.adopts?.(resource)
    return new Takeover(this.#children, this.#stored.latest, labels, this.#hasUnseenEdit)
  }

  get #isBlocked(): boolean {
    return !this.#problems.every(isWarning)
  }

  get #isForeign(): boolean {
    return isForeign(this.#options.controller.for)
  }

  /** Whether there will be more to undo than fields. */
  #leavesTraces({ children }: Plan): boolean {
    return children.length + this.#children.live().length > 0 || this.#options.controller.finalize !== undefined
  }

  get #finalizer(): string {
    const { controller, client } = this.#options
    return controller.finalizer ?? (this.#isForeign ? keyOfProgram(programOf(client)) : DEFAULT_FINALIZER)
  }

  #world(): World {
    const world = cachedWorld(this.#stored.latest, this.#children.live(), this.#now, this.#options)
    return { ...world, lock: (key) => this.#locks.acquire(key, this.#options.signal) }
  }
}
