import { randomUUID } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { aborted } from '../../kube/backoff.ts'
import { programOf } from '../../kube/connection.ts'
import { messageOf } from '../../kube/errors.ts'
import { sameJson } from '../../kube/json.ts'
import { groupKind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { isForeign, isObserved, type Resource } from '../api/kind.ts'
import { DiscoveredKinds } from '../apply/any-kind.ts'
import { isStale } from '../apply/failures.ts'
import { ownerOf } from '../apply/metadata.ts'
import type { Cache } from '../cache/caches.ts'
import type { Reader, Urgency } from '../cache/reads.ts'
import type { Change, Store } from '../cache/store.ts'
import type { Controller } from '../controller/controller.ts'
import type { Result } from '../controller/result.ts'
import { namespaceOf } from '../fair-line.ts'
import type { Logger } from '../log.ts'
import { unlessLeftOut } from '../memory/abridged.ts'
import type { LoopMeter, Meter, ReconcileEnding } from '../metrics/meter.ts'
import { secondsSince, WorkQueue } from '../queue.ts'
import type { EventRecorder } from '../status/events.ts'
import { renameChildren } from '../takeover/renaming.ts'
import { Trace } from '../trace/trace.ts'
import type { Traces } from '../trace/traces.ts'
import { Triggers } from '../trace/triggers.ts'
import { borrowFor, learnFrom } from './borrowing.ts'
import { differsInStatusOnly, intentOf, needsRepair, type Outcome } from './convergence.ts'
import { Dependencies } from './dependencies.ts'
import { failureOf, outcomeOf, throwIfRetried } from './endings.ts'
import { RECONCILE_DEADLINE_MS, Reconcile } from './reconcile.ts'
import type { Services } from './services.ts'

/** How long changes that need no repair, such as pods turning ready, are gathered into one reconcile and one status write. */
const COALESCE_MS = 300

export interface LoopOptions extends Services {
  events: EventRecorder
  workers: number
  log: Logger
  meter?: Meter
  traces: Traces
}

/** Runs one controller: turns changes in the caches into keys, and keys into reconciles. */
export class ControlLoop {
  readonly #controller: Controller
  readonly #options: LoopOptions
  readonly #resources: Cache<Resource>
  readonly #ownerPrefix: string
  readonly #children: Store<KubeObject>[] = []
  readonly #queue: WorkQueue
  readonly #meter?: LoopMeter
  readonly #discovered: DiscoveredKinds
  readonly #settled: Promise<unknown>
  readonly #droppedFields = new Set<string>()
  readonly #last = new Map<string, Dependencies>()
  readonly #running = new Set<AbortController>()
  readonly #triggers = new Triggers()
  #term?: AbortSignal

  constructor(controller: Controller, options: LoopOptions) {
    const { client, caches, workers } = options
    this.#controller = controller
    this.#options = options
    this.#ownerPrefix = `${groupKind(controller.for)}/`
    this.#meter = options.meter?.loop(controller, () => ({
      queue: this.#queue,
      resources: this.#resources.store,
      workers,
    }))
    this.#queue = new WorkQueue({ workers, meter: this.#meter, process: (key) => this.#process(key) })
    options.clock.onAdvance((ms) => this.#queue.advance(ms))
    this.#resources = caches.resources(controller.for)
    this.#resources.store.subscribe((change) => this.#resourceChanged(change))

    const owned = controller.owns.map((kind) => caches.children(kind))
    for (const cache of owned) this.#follow(cache)
    this.#discovered = new DiscoveredKinds(client, caches, controller.owns, (cache) => this.#follow(cache))
    // The other kinds in `reads` store nothing, so their watches can wait until a resource reads one.
    const read = (controller.reads ?? []).flatMap((kind) => (kind.cachedBy === undefined ? [] : caches.reads(kind)))
    this.#settled = Promise.all([this.#resources, ...owned, ...read].map(({ watcher }) => watcher.settled))
  }

  /** Runs reconciles, once the caches have synced, until `term` aborts. They are then cancelled and waited for, and so are their effects. */
  async run(term: AbortSignal): Promise<void> {
    await Promise.race([this.#settled, aborted(term)])
    await renameChildren(this.#controller, { ...this.#options, discovered: this.#discovered, signal: term })
    if (term.aborted) return
    this.#announce()
    this.#term = term
    const cancel = (): void => {
      for (const running of this.#running) running.abort()
    }
    term.addEventListener('abort', cancel, { once: true })
    await this.#queue.runUntil(term)
    for (const last of this.#last.values()) last.release()
    this.#last.clear()
    this.#enqueueAll('a new leader')
  }

  #announce(): void {
    const { kind } = this.#controller.for
    const { unavailable } = this.#resources.watcher
    const hint =
      unavailable?.cause === 'absent' && !isForeign(this.#controller.for)
        ? `${programOf(this.#options.client)} crds | kubectl apply -f -`
        : undefined
    if (unavailable)
      this.#options.log.warn(
        { controller: kind, cause: unavailable.message, hint },
        'controller is waiting for its kind',
      )
    else
      this.#options.log.info(
        { controller: kind, resources: this.#resources.store.values().length },
        'controller started',
      )
  }

  #follow({ store, watcher }: Cache): void {
    this.#children.push(store)
    store.subscribe((change) => this.#childChanged(change))
    watcher.onStateChange(() => this.#enqueueAll(`the watch of ${watcher.kind.plural} started or stopped`))
  }

  #enqueue(key: string, urgency: Urgency): void {
    if (urgency === 'now') this.#queue.add(key)
    else this.#queue.addAfter(key, Math.max(COALESCE_MS, urgency === 'coalesced' ? 0 : urgency))
  }

  /** The next reconcile takes every step. */
  #unsettle(key: string): void {
    this.#last.get(key)?.convergence.end()
  }

  #enqueueAll(trigger: string): void {
    for (const key of this.#resources.store.values().map(({ metadata }) => keyOf(metadata))) {
      this.#unsettle(key)
      this.#triggers.note(key, trigger)
      this.#queue.add(key, 'backlog')
    }
  }

  #resourceChanged({ previous, current, source }: Change<Resource>): void {
    const resource = current ?? previous
    if (!resource) return
    const key = keyOf(resource.metadata)
    if (!current) {
      this.#queue.resetBackoff(key)
      this.#options.traces.forget(resource)
    }
    if (previous && current && unlessLeftOut(() => sameJson(intentOf(previous), intentOf(current)))) {
      // During a reconcile this is the echo of our own status write, which can overtake the answer to it.
      const isEcho = source === 'write' || this.#queue.isRunning(key)
      // Another's kind may have no generation, and any of its fields may matter.
      if (isEcho && !isForeign(this.#controller.for)) return
      this.#unsettle(key)
      this.#triggers.note(key, 'the resource changed')
      this.#queue.addAfter(key, COALESCE_MS)
      return
    }
    this.#unsettle(key)
    this.#triggers.note(
      key,
      previous ? 'the resource changed' : source === 'list' ? 'the operator started' : 'the resource was created',
    )
    // This includes the answer to our status write, which can be the first and only news of somebody's edit.
    const { deletionTimestamp } = resource.metadata
    const seenBefore = source === 'list' && !previous && !deletionTimestamp && unlessLeftOut(() => isObserved(resource))
    this.#queue.add(key, seenBefore ? 'backlog' : 'change')
  }

  #childChanged({ previous, current, source }: Change<KubeObject>): void {
    const childOf = this.#ownersOf(previous, current)
    if (childOf.size === 0) return
    const isOurs = source === 'write'
    const disturbed = !isOurs && needsRepair(previous, current)
    const isProgress = !isOurs && !disturbed && differsInStatusOnly(previous, current)
    for (const [key, child] of childOf) {
      if (!isProgress) this.#unsettle(key)
      if (isOurs) continue
      this.#triggers.note(key, child, !current ? 'was deleted' : disturbed ? 'was edited' : 'changed')
      this.#enqueue(key, disturbed ? 'now' : 'coalesced')
    }
  }

  /** By the key of each of this controller's resources that one of these versions names as its owner. */
  #ownersOf(...versions: (KubeObject | undefined)[]): Map<string, KubeObject> {
    const childOf = new Map<string, KubeObject>()
    for (const child of versions) {
      const owner = child && unlessLeftOut(() => ownerOf(child))
      if (child && owner?.startsWith(this.#ownerPrefix)) childOf.set(owner.slice(this.#ownerPrefix.length), child)
    }
    return childOf
  }

  async #process(key: string): Promise<void> {
    const stored = this.#resources.store.peek(key)
    const earlier = this.#last.get(key)
    const outcome = stored && earlier?.convergence.outcomeAt(this.#options.clock.now())
    const own = this.#dependenciesOf(key, earlier, outcome)
    const { reader } = own
    const letGo = reader.loan?.hold()
    const triggers = this.#triggers.take(key)
    this.#last.delete(key)
    try {
      if (!stored || this.#term?.aborted) return
      this.#last.set(key, own)
      if (outcome) own.takeOverReads(earlier)
      await this.#reconcile(key, stored, own, triggers, outcome)
    } catch (error) {
      // The retry is moments away, and will want the effects that this reconcile did not get as far as asking for.
      if (isStale(error)) own.takeOverReads(earlier)
      if (learnFrom(error, reader)) this.#queue.add(key)
      else if (!reader.loan?.isWaiting) throw error
    } finally {
      // Released only now, so that what both reconciles read stays cached.
      earlier?.release()
      letGo?.()
    }
  }

  /** Made apart from the reconcile, since they last until the next one and must keep no object alive. */
  #dependenciesOf(key: string, earlier?: Dependencies, outcome?: Outcome): Dependencies {
    const observe: Reader['enqueue'] = (urgency, trigger) => {
      this.#triggers.note(key, trigger)
      this.#enqueue(key, urgency)
    }
    const enqueue: Reader['enqueue'] = (urgency, trigger) => {
      this.#unsettle(key)
      observe(urgency, trigger)
    }
    const loan = this.#options.caches.memory?.lend(namespaceOf(key), this.#ownerPrefix + key, () =>
      enqueue('now', 'memory that it had waited for'),
    )
    return new Dependencies({ enqueue, observe, loan }, earlier, outcome !== undefined)
  }

  /** @param outcome of the steps before the health step, if that still stands */
  async #reconcile(
    key: string,
    stored: Resource,
    { reader, observer, convergence }: Dependencies,
    triggers: string[],
    outcome?: Outcome,
  ): Promise<void> {
    const controller = this.#controller
    const { client, clock, traces } = this.#options
    const { namespace, name, generation } = stored.metadata
    const id = randomUUID().slice(0, 8)
    const trace = new Trace(namespace, { id, at: clock.now().toISOString(), generation, triggers }, outcome?.reads)
    const log = this.#options.log.child({
      controller: controller.for.kind,
      namespace,
      name,
      reconcileID: id,
    })
    const startedAt = performance.now()
    let ending: ReconcileEnding = 'done'
    const wakeAt = (time: Date): void => {
      ending = 'scheduled'
      this.#queue.addAfter(key, time.getTime() - clock.now().getTime())
    }
    if (convergence.dueAt) wakeAt(convergence.dueAt)
    const running = new AbortController()
    setMaxListeners(0, running.signal)
    const deadline = setTimeout(() => running.abort(), RECONCILE_DEADLINE_MS)
    this.#running.add(running)
    const { signal } = running
    let reconcile: Reconcile | undefined
    let result: Result | undefined
    try {
      const { loan } = reader
      const stores = { resources: this.#resources.store, children: this.#children }
      const whole = loan ? await borrowFor(stored, { ...stores, reader, loan, signal }) : stored
      reconcile = new Reconcile(whole, {
        ...this.#options,
        client: trace.noting(client),
        trace,
        controller,
        discovered: this.#discovered,
        droppedFields: this.#droppedFields,
        reader,
        term: this.#term,
        wakeAt(time) {
          convergence.endBy(time)
          wakeAt(time)
        },
        observing: { reader: observer, wakeAt },
        convergence,
        log,
        signal,
      })
      result = await reconcile.run(outcome)
      throwIfRetried(reconcile.error, result)
      if (result?.failure) ending = 'terminal'
      log.debug('reconcile finished')
    } catch (error) {
      ending = isStale(error) || this.#term?.aborted ? 'stale' : failureOf(error, signal)
      const message = ending === 'overdue' ? `timed out after ${RECONCILE_DEADLINE_MS / 1000} s` : messageOf(error)
      // What a hook has reported, and what is stalled, has been logged once with its Event.
      const isTold = result && (reconcile?.error === undefined || result.state === 'stalled')
      if (ending === 'stale') log.debug({ error: message }, 'reconcile was interrupted')
      else log[isTold ? 'debug' : 'error']({ error: message }, 'reconcile failed; retrying')
      throw error
    } finally {
      clearTimeout(deadline)
      this.#running.delete(running)
      this.#meter?.reconciled(ending, secondsSince(startedAt))
      if (this.#resources.store.peek(key)?.metadata.uid === stored.metadata.uid)
        traces.add(stored, trace.finish(outcomeOf(ending, result), this.#absentKinds()))
    }
  }

  #absentKinds(): string[] {
    const { caches } = this.#options
    return this.#controller.owns
      .filter((kind) => caches.children(kind).watcher.unavailable?.cause === 'absent')
      .map(groupKind)
  }
}
