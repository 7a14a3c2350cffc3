import type { Client, JsonPatchOperation } from '../kube/client.ts'
import { ignoring } from '../kube/errors.ts'
import { dig, digestOf, sameJson } from '../kube/json.ts'
import { ClusterRole } from '../kube/kinds.ts'
import { describe, isKind, type Kind, type KubeObject, keyOf, type TypeName } from '../kube/objects.ts'
import { isObserved, parseResource, type Resource } from './api/kind.ts'
import type { Caches } from './cache/caches.ts'
import type { Reader, Reads } from './cache/reads.ts'
import { trim } from './cache/store.ts'
import { type DiscoveredKinds, formatTypes, storedTypes } from './children/any-kind.ts'
import { Children, isStale } from './children/children.ts'
import { KINDS_ANNOTATION } from './children/marks.ts'
import type { Computation, Controller, Outcome } from './controller.ts'
import type { EventRecorder } from './events.ts'
import type { GrantChecker } from './grants.ts'
import type { Logger } from './log.ts'
import { InvalidInput, NotYet, type Problem } from './problems.ts'
import {
  collectInto,
  declared,
  type KindObstacle,
  type Plan,
  readContext,
  readResource,
  renderResource,
  validateResource,
  type World,
} from './render.ts'
import { isFutile, newsOf, nextStatus, statusPatch } from './status.ts'
import type { SyncContext } from './sync/context.ts'
import type { Effects } from './sync/effects.ts'
import { selfOf } from './sync/self.ts'

/** What all passes of a process share. */
export interface Services {
  client: Client
  caches: Caches
  events: EventRecorder
  effects: Effects
  /** Absent when authors are trusted. */
  grants?: GrantChecker
}

export interface PassOptions extends Services {
  controller: Controller
  discovered: DiscoveredKinds
  /** The fields of the status that the server has been seen to drop, as it does with another operator's CRD. */
  droppedFields: Set<string>
  reader: Reader
  term?: AbortSignal
  wakeAt(time: Date): void
  log: Logger
  signal: AbortSignal
}

const DEFAULT_FINALIZER = 'keelson.dev/cleanup'

const NO_ANNOTATIONS = { op: 'add', path: '/metadata/annotations', value: {} }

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
  readonly #children: Children
  readonly #warnings: Problem[] = []
  readonly #now = new Date()
  /** The resource as the server last gave it to us. */
  #stored: Resource
  /** What `sync` or `finalize` has come to. */
  readonly #sync: { pending?: boolean; error?: InvalidInput; result?: unknown } = {}

  constructor(stored: Resource, options: PassOptions) {
    const { controller, client, caches, events, log, signal } = options
    this.#options = options
    this.#stored = stored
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
    const { controller, signal } = this.#options
    const deleting = this.#stored.metadata.deletionTimestamp !== undefined
    if (!deleting && controller.isUnmanaged?.(this.#stored)) return

    let resource: Resource | undefined
    let error: Error | undefined
    try {
      if (deleting) return await this.#finalize().then(() => undefined)
      resource = readResource(controller, this.#stored)
      await this.#patchOthers(resource)
      await this.#converge(resource)
      if (this.#sync.error) throw this.#sync.error
      if (this.#sync.pending) return
    } catch (thrown) {
      if (thrown instanceof NotYet) return
      if (isStale(thrown) || signal.aborted) throw thrown
      error = thrown instanceof Error ? thrown : new Error(String(thrown))
    }
    const warnings = [...this.#warnings, ...this.#children.tolerated()]
    await this.#report(resource, { children: this.#children.live(), warnings, error, synced: this.#sync.result })
    if (error && !(error instanceof InvalidInput)) throw error
    return error
  }

  async #converge(resource: Resource): Promise<void> {
    const { controller } = this.#options
    validateResource(controller, resource, this.#warnings, { now: this.#now })
    await this.#checkGrant(resource)
    if (await this.#migrate()) return this.#converge(this.#reread())

    await this.#watchStoredKinds()
    const world = this.#world()
    const plan = await renderResource(controller, resource, world, this.#warnings)
    if (controller.ownsAnyKind) await this.#takeOnKinds(plan)
    if (controller.finalize || plan.children.some(({ kind }) => !kind.namespaced)) await this.#setFinalizer(true)
    if (plan.wakeAt) this.#options.wakeAt(plan.wakeAt)
    await this.#record(plan)
    if (await this.#children.apply(plan, controller.adopts?.(resource))) {
      this.#options.wakeAt(this.#now)
      throw new NotYet('children have been adopted, which the next render will see')
    }
    if (plan.suspended) throw plan.suspended
    // What an effect has made in the meantime is unknown to this render.
    const known = new Set(world.children.map(({ metadata }) => metadata.uid))
    plan.kept.push(...this.#children.live().filter(({ metadata }) => !known.has(metadata.uid)))
    await this.#children.prune(plan, this.#warnings)
    if (controller.ownsAnyKind)
      await this.#storeKinds([...plan.children.map(({ kind }) => kind), ...this.#children.kindsInUse()])
    this.#sync.result = await controller.sync?.(resource, this.#syncContext())
  }

  async #watchKinds(kinds: Kind[]): Promise<void> {
    const { discovered, signal } = this.#options
    await Promise.all(kinds.map((kind) => discovered.watch(kind, signal)))
    for (const kind of kinds) this.#children.include(kind)
  }

  async #watchStoredKinds(): Promise<void> {
    const { controller, discovered, signal } = this.#options
    if (!controller.ownsAnyKind) return
    const kinds = await Promise.all(storedTypes(this.#stored).map((type) => discovered.resolve(type, signal)))
    await this.#watchKinds(kinds.filter((kind) => kind !== undefined))
  }

  /** A kind is stored before its first child is written, so that no crash leaves a child that nobody will look for. */
  async #takeOnKinds({ children }: Plan): Promise<void> {
    const kinds = [...new Set(children.map(({ kind }) => kind))]
    await this.#storeKinds([...storedTypes(this.#stored), ...kinds])
    await this.#watchKinds(kinds)
  }

  /** In an annotation, since another operator's CRD would drop a new field of the status. */
  async #storeKinds(types: TypeName[]): Promise<void> {
    const { annotations, resourceVersion } = this.#stored.metadata
    const text = formatTypes(types)
    if (text === (annotations?.[KINDS_ANNOTATION] ?? '')) return
    await this.#patch({ metadata: { resourceVersion, annotations: { [KINDS_ANNOTATION]: text } } })
  }

  /** Named for its input, so that a run on an input which no pass wants any more is cancelled. */
  async #compute<R>({ doing, input, run }: Computation<R>): Promise<R> {
    const { controller, effects, reader, term, wakeAt } = this.#options
    const id = digestOf([doing, input])
    const lane = { name: `computations of ${controller.for.kind}`, width: 2 }
    const standing = effects.request<R>(
      { id, lane, input: id, run: ({ signal }) => run(signal) },
      { owner: this.#stored.metadata.uid ?? '', reader, priority: 'change', term, wakeAt },
    )
    if (standing.state === 'done') return standing.value
    if (standing.state === 'pending') throw new NotYet()
    // The computation has retries of its own, so the pass needs none.
    const { error } = standing
    throw error instanceof InvalidInput
      ? error
      : new InvalidInput('Unavailable', { message: `${doing} failed: ${error.message}` })
  }

  #syncContext(): SyncContext {
    const { controller, effects, reader, term, wakeAt } = this.#options
    const { uid: owner = '', deletionTimestamp } = this.#stored.metadata
    const priority = isObserved(this.#stored) && !deletionTimestamp ? 'backlog' : 'change'
    const sync = this.#sync
    return {
      ...readContext(controller, this.#stored, this.#world()),
      now: this.#now,
      self: selfOf(this.#stored, controller, this.#options),
      existing: (kind) => this.#children.live().filter((child) => isKind(kind, child)),
      effect(effect) {
        const standing = effects.request(effect, { owner, reader, priority, term, wakeAt })
        sync.pending ||= standing.state === 'pending'
        return standing
      },
      hold() {
        sync.pending = true
      },
      publish: (channel, key, value) => channel.publish(key, value, reader),
      receive: (channel, key) => channel.receive(key, reader),
      fail(error) {
        sync.error ??= error
      },
      wakeAt,
      warn: collectInto(this.#warnings),
    }
  }

  /** Guarded by version, so that what is recorded was worked out from the latest spec and the latest record. */
  async #record({ recorded }: Plan): Promise<void> {
    const status = { ...this.#stored.status, ...recorded }
    if (!recorded || sameJson(status, this.#stored.status)) return
    await this.#patch([this.#versionGuard(), { op: 'add', path: '/status', value: status }], 'status')
  }

  async #patchOthers(resource: Resource): Promise<void> {
    const { controller, client, log, signal } = this.#options
    const patches = await controller.patchOthers?.(resource, readContext(controller, resource, this.#world()))
    for (const { object, patch } of patches ?? []) {
      const kind = declared(controller.patches ?? [], object, 'patches')
      // The version keeps the patch off a successor of the same name.
      const guarded = { ...patch, metadata: { ...patch.metadata, resourceVersion: object.metadata.resourceVersion } }
      if (await client.patch(kind, object.metadata, guarded, { signal }).catch(ignoring(404)))
        log.info({ object: describe(object) }, 'patched an object')
    }
  }

  /** Comes before any write to the resource, which admission would take for the approval of its writer: us. */
  async #checkGrant(resource: Resource): Promise<void> {
    const { controller, grants, signal } = this.#options
    const wanted = controller.grants?.(resource) ?? []
    if (wanted.length > 0 && !this.#obstacle(ClusterRole))
      await grants?.checkStored(this.#stored, wanted, this.#children.live(), signal)
  }

  async #migrate(): Promise<boolean> {
    const { controller, events } = this.#options
    if (!controller.migrate) return false
    const given = parseResource(controller.for, this.#stored)
    const spec = controller.migrate(given)
    if (sameJson(spec, given.spec)) return false
    const annotations = Object.entries(controller.annotates?.({ ...given, spec }) ?? {}).map(([key, value]) => ({
      op: 'add',
      path: `/metadata/annotations/${key.replaceAll('/', '~1')}`,
      value,
    }))
    const room = given.metadata.annotations || annotations.length === 0 ? [] : [NO_ANNOTATIONS]
    await this.#patch([this.#versionGuard(), { op: 'add', path: '/spec', value: spec }, ...room, ...annotations])
    events.record(this.#stored, { type: 'Normal', reason: 'Migrated', message: 'The spec was brought up to date' })
    return true
  }

  #reread(): Resource {
    this.#warnings.length = 0
    return readResource(this.#options.controller, this.#stored)
  }

  async #finalize(): Promise<void> {
    const { controller, events } = this.#options
    const { finalizers = [] } = this.#stored.metadata
    if (controller.formerFinalizer) await this.#setFinalizer(false, controller.formerFinalizer).catch(ignoring(404))
    if (!finalizers.includes(this.#finalizer)) return
    await controller.finalize?.(this.#stored, this.#syncContext())
    if (this.#sync.error) throw this.#sync.error
    if (this.#sync.pending) return
    for (const notice of newsOf({ warnings: this.#warnings }, undefined)) events.record(this.#stored, notice)
    await this.#watchStoredKinds()
    if (!finalizers.includes('orphan')) await this.#children.deleteClusterScoped()
    await this.#setFinalizer(false).catch(ignoring(404))
  }

  get #finalizer(): string {
    return this.#options.controller.finalizer ?? DEFAULT_FINALIZER
  }

  async #setFinalizer(wanted: boolean, finalizer = this.#finalizer): Promise<void> {
    const { finalizers = [] } = this.#stored.metadata
    if (finalizers.includes(finalizer) === wanted) return
    const value = wanted ? [...finalizers, finalizer] : finalizers.filter((name) => name !== finalizer)
    await this.#patch([this.#versionGuard(), { op: 'add', path: '/metadata/finalizers', value }])
  }

  async #report(resource: Resource | undefined, outcome: Outcome): Promise<void> {
    const { controller, events, log, droppedFields } = this.#options
    const previous = this.#stored.status
    const stated = resource
      ? await controller.status?.(
          { ...resource, status: previous },
          outcome,
          readContext(controller, resource, this.#world()),
        )
      : { ...previous, ...(outcome.error && controller.statusOfUnreadable?.(outcome.error)), conditions: undefined }
    const status = nextStatus(controller, this.#stored, stated ?? {}, outcome, this.#now)
    const changes = statusPatch(previous ?? {}, status)
    if (previous && changes.every((change) => isFutile(change, previous, droppedFields))) return
    // Guarded by UID and not by version: a newer spec makes this status old, which observedGeneration shows, but not wrong.
    const sameResource = { op: 'test', path: '/metadata/uid', value: this.#stored.metadata.uid }
    const operations = previous
      ? [sameResource, ...changes]
      : [this.#versionGuard(), { op: 'add', path: '/status', value: status }]
    await this.#patch(operations, 'status').catch(ignoring(404))
    for (const field of Object.keys(status)) {
      if (this.#stored.status !== previous && dig(this.#stored, 'status', field) === undefined) droppedFields.add(field)
    }
    for (const notice of newsOf(outcome, previous, controller.failureEvent)) {
      log.warn({ reason: notice.reason, problem: notice.message }, 'resource needs attention')
      events.record(this.#stored, notice)
    }
  }

  /** Stating the version, where a `test` would compare it, makes a stale write a 409. */
  #versionGuard(): JsonPatchOperation {
    return { op: 'replace', path: '/metadata/resourceVersion', value: this.#stored.metadata.resourceVersion }
  }

  async #patch(patch: JsonPatchOperation[] | object, subresource?: string): Promise<void> {
    const { client, caches, controller, signal } = this.#options
    const { store } = caches.resources(controller.for)
    this.#stored = trim(await client.patch(controller.for, this.#stored.metadata, patch, { subresource, signal }))
    store.recordWrite(this.#stored)
  }

  #obstacle(kind: Kind): KindObstacle | undefined {
    return this.#options.caches.children(kind).watcher.obstacle
  }

  #world(): World {
    const { client, caches, discovered, reader, signal } = this.#options
    // A watch that has been refused would pass for an empty result.
    const readsOf = <T extends KubeObject>(kind: Kind<T>): Reads<T> => {
      const { reads, watcher } = caches.reads(kind)
      if (watcher.obstacle && watcher.obstacle.cause !== 'absent') throw new Error(watcher.obstacle.message)
      return reads
    }
    return {
      now: this.#now,
      purpose: 'pass',
      get: async (kind, name) => readsOf(kind).get(reader, name),
      list: async (kind, query) => readsOf(kind).list(reader, query),
      current: async (kind, name) => caches.children(kind).store.get(keyOf(name)) ?? client.get(kind, name, { signal }),
      obstacle: (kind) => this.#obstacle(kind),
      children: this.#children.live(),
      connection: client.connection,
      compute: (computation) => this.#compute(computation),
      discover: (type) => discovered.resolve(type, signal),
    }
  }
}
