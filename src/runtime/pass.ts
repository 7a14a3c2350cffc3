import { ignoring } from '../kube/errors.ts'
import { sameJson } from '../kube/json.ts'
import { ClusterRole } from '../kube/kinds.ts'
import { describe, type Kind } from '../kube/objects.ts'
import { parseResource, type Resource } from './api/kind.ts'
import { formatTypes, storedTypes } from './children/any-kind.ts'
import { Children } from './children/children.ts'
import { isStale } from './children/failures.ts'
import { KINDS_ANNOTATION } from './children/marks.ts'
import type { Outcome } from './context.ts'
import { cachedWorld, type PassOptions, type SyncProgress, syncContext } from './pass-context.ts'
import { InvalidInput, NotYet, type Problem } from './problems.ts'
import {
  declared,
  type Plan,
  readContext,
  readResource,
  renderResource,
  validateResource,
  type World,
} from './render.ts'
import { newsOf, nextStatus } from './status.ts'
import { StoredResource } from './stored-resource.ts'
import type { SyncContext } from './sync/context.ts'

export const PASS_DEADLINE_MS = 120_000
const DEFAULT_FINALIZER = 'keelson.dev/cleanup'

const CHANGE_EVENTS: Record<string, string | undefined> = {
  Restored: 'was changed by someone else, and has been restored',
  Replaced: 'was deleted and made again, because an immutable field changed',
}

/**
 * One pass over one resource: render, apply, prune, sync, status. It may be killed between any two writes, so each step
 * works from the cluster's state alone.
 */
export class Pass {
  readonly #options: PassOptions
  readonly #stored: StoredResource
  readonly #children: Children
  readonly #warnings: Problem[] = []
  readonly #progress: SyncProgress = { warnings: this.#warnings }
  readonly #now = new Date()
  /** With its defaults. Absent if the spec does not fit its schema. */
  #resource?: Resource
  #synced?: unknown

  constructor(stored: Resource, options: PassOptions) {
    const { controller, client, caches, events, log, signal } = options
    const kind = controller.for
    this.#options = options
    this.#stored = new StoredResource(stored, { client, kind, store: caches.resources(kind).store, signal })
    this.#children = new Children({
      client,
      caches,
      kinds: controller.owns,
      triesFirst: controller.triesFirst,
      owner: stored,
      signal,
      onChange(change, child) {
        log.info({ child: describe(child), change }, 'changed a child')
        const text = CHANGE_EVENTS[change]
        if (text) events.record(stored, { type: 'Normal', reason: change, message: `${describe(child)} ${text}` })
      },
    })
  }

  /** Rejects if the pass should be tried again, and resolves to the bad input that ended it, if any did. */
  async run(): Promise<InvalidInput | undefined> {
    const outcome = await this.converge()
    if (!outcome) return
    await this.#report(outcome)
    if (outcome.error && !(outcome.error instanceof InvalidInput)) throw outcome.error
    return outcome.error
  }

  /** All but the status. Resolves to undefined when there is nothing to report. */
  async converge(): Promise<Outcome | undefined> {
    const { controller, signal } = this.#options
    const stored = this.#stored.latest
    const deleting = stored.metadata.deletionTimestamp !== undefined
    if (!deleting && controller.isUnmanaged?.(stored)) return

    let error: Error | undefined
    try {
      await (deleting ? this.#finalize() : this.#reconcile())
      if (this.#progress.error) throw this.#progress.error
      if (deleting || this.#progress.pending) return
    } catch (thrown) {
      if (thrown instanceof NotYet) return
      if (isStale(thrown) || signal.aborted) throw thrown
      error = thrown instanceof Error ? thrown : new Error(String(thrown))
    }
    const warnings = [...this.#warnings, ...this.#children.tolerated()]
    return { children: this.#children.live(), warnings, error, synced: this.#synced }
  }

  async #reconcile(): Promise<void> {
    const { controller } = this.#options
    this.#resource = readResource(controller, this.#stored.latest)
    await this.#patchOthers(this.#resource)
    const resource = await this.#admit(this.#resource)

    await this.#watchStoredKinds()
    const world = this.#world()
    const plan = await renderResource(controller, resource, world, this.#warnings)
    await this.#prepare(plan)
    if (await this.#children.apply(plan, controller.takeover?.adopts?.(resource))) {
      this.#options.wakeAt(this.#now)
      throw new NotYet('children have been adopted, which the next render will see')
    }
    if (plan.suspended) throw plan.suspended
    await this.#prune(plan, world)

    const context = controller.sync && this.#syncContext()
    this.#synced = context && (await controller.sync?.(resource, context))
  }

  async #finalize(): Promise<void> {
    const { controller, events } = this.#options
    if (controller.takeover?.finalizer) await this.#stored.removeFinalizer(controller.takeover?.finalizer)
    if (!this.#stored.hasFinalizer(this.#finalizer)) return
    const context = this.#syncContext()
    if (context) await controller.finalize?.(this.#stored.latest, context)
    if (this.#progress.error || this.#progress.pending) return
    for (const notice of newsOf({ warnings: this.#warnings }, undefined)) events.record(this.#stored.latest, notice)
    await this.#watchStoredKinds()
    if (!this.#stored.hasFinalizer('orphan')) await this.#children.deleteClusterScoped()
    await this.#stored.removeFinalizer(this.#finalizer)
  }

  async #report(outcome: Outcome): Promise<void> {
    const { controller, events, log, droppedFields } = this.#options
    const previous = this.#stored.latest.status
    const resource = this.#resource
    const stated = resource
      ? await controller.status?.(
          { ...resource, status: previous },
          outcome,
          readContext(controller, resource, this.#world()),
        )
      : {
          ...previous,
          ...(outcome.error && controller.takeover?.statusOfUnreadable?.(outcome.error)),
          conditions: undefined,
        }
    const status = nextStatus(controller, this.#stored.latest, stated ?? {}, outcome, this.#now)
    if (!(await this.#stored.writeStatus(status, droppedFields))) return
    for (const notice of newsOf(outcome, previous, controller.takeover?.failureEvent)) {
      log.warn({ reason: notice.reason, problem: notice.message }, 'resource needs attention')
      events.record(this.#stored.latest, notice)
    }
  }

  /** Checks the resource as admission would have, and gives it back brought up to date. */
  async #admit(resource: Resource): Promise<Resource> {
    const { controller } = this.#options
    validateResource(controller, resource, { now: this.#now, warnings: this.#warnings })
    await this.#checkGrant(resource)
    if (!(await this.#migrate())) return resource
    this.#warnings.length = 0
    return this.#admit(readResource(controller, this.#stored.latest))
  }

  /** Comes before any write to the resource, which admission would take for the approval of its writer: us. */
  async #checkGrant(resource: Resource): Promise<void> {
    const { controller, caches, grants, signal } = this.#options
    if (controller.rights?.writesForAuthor) grants?.requireApprovedSpec(this.#stored.latest)
    const wanted = controller.rights?.grants?.(resource) ?? []
    if (wanted.length > 0 && !caches.children(ClusterRole).watcher.obstacle)
      await grants?.checkStored(this.#stored.latest, wanted, this.#children.live(), signal)
  }

  async #migrate(): Promise<boolean> {
    const { controller, events } = this.#options
    if (!controller.migrate) return false
    const given = parseResource(controller.for, this.#stored.latest)
    const spec = controller.migrate(given)
    if (sameJson(spec, given.spec)) return false
    await this.#stored.replaceSpec(spec, controller.admission?.annotates?.({ ...given, spec }))
    events.record(given, { type: 'Normal', reason: 'Migrated', message: 'The spec was brought up to date' })
    return true
  }

  async #patchOthers(resource: Resource): Promise<void> {
    const { controller, client, log, signal } = this.#options
    const patches = await controller.patches?.for(resource, readContext(controller, resource, this.#world()))
    for (const { object, patch } of patches ?? []) {
      const kind = declared(controller.patches?.kinds ?? [], object, 'patches')
      // The version keeps the patch off a successor of the same name.
      const guarded = { ...patch, metadata: { ...patch.metadata, resourceVersion: object.metadata.resourceVersion } }
      if (await client.patch(kind, object.metadata, guarded, { signal }).catch(ignoring(404)))
        log.info({ object: describe(object) }, 'patched an object')
    }
  }

  /** Stores what has to be there before any child is, so that no crash leaves a child that nobody will look for. */
  async #prepare({ children, recorded, wakeAt }: Plan): Promise<void> {
    const { controller } = this.#options
    const kinds = [...new Set(children.map(({ kind }) => kind))]
    if (controller.ownsAnyKind) {
      // In an annotation, since another operator's CRD would drop a new field of the status.
      await this.#stored.annotate(KINDS_ANNOTATION, formatTypes([...storedTypes(this.#stored.latest), ...kinds]))
      await this.#watchKinds(kinds)
    }
    if (controller.finalize || kinds.some((kind) => !kind.namespaced)) await this.#stored.addFinalizer(this.#finalizer)
    if (wakeAt) this.#options.wakeAt(wakeAt)
    if (recorded) await this.#stored.record(recorded)
  }

  async #prune(plan: Plan, seen: World): Promise<void> {
    // What an effect has made in the meantime is unknown to this render.
    const known = new Set(seen.children.map(({ metadata }) => metadata.uid))
    plan.kept.push(...this.#children.live().filter(({ metadata }) => !known.has(metadata.uid)))
    await this.#children.prune(plan, this.#warnings)
    if (!this.#options.controller.ownsAnyKind) return
    const kinds = [...plan.children.map(({ kind }) => kind), ...this.#children.kindsInUse()]
    await this.#stored.annotate(KINDS_ANNOTATION, formatTypes(kinds))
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

  get #finalizer(): string {
    return this.#options.controller.finalizer ?? DEFAULT_FINALIZER
  }

  #world(): World {
    return cachedWorld(this.#stored.latest, this.#children.live(), this.#now, this.#options)
  }

  #syncContext(): SyncContext | undefined {
    const { effects } = this.#options
    return (
      effects &&
      syncContext(this.#stored.latest, this.#world(), this.#children, this.#progress, { ...this.#options, effects })
    )
  }
}
