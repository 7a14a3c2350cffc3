/** Says what applying files would do, by running the reconciles that would follow on a client that changes nothing. */
import { setMaxListeners } from 'node:events'
import { setImmediate } from 'node:timers/promises'
import pLimit from 'p-limit'
import { aborted } from '../../kube/backoff.ts'
import type { Client } from '../../kube/client.ts'
import { listIfServed } from '../../kube/discovery.ts'
import { ApiError, hasCode } from '../../kube/errors.ts'
import { digestOf } from '../../kube/json.ts'
import { groupKind, inNamespace, isKind, type Kind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { parseSelector } from '../../kube/selector-text.ts'
import { matchesSelector } from '../../kube/selectors.ts'
import type { Resource } from '../../runtime/api/kind.ts'
import { DiscoveredKinds } from '../../runtime/apply/any-kind.ts'
import { Children } from '../../runtime/apply/children.ts'
import { isStale } from '../../runtime/apply/failures.ts'
import { ownerId, ownerOf } from '../../runtime/apply/metadata.ts'
import { type CacheScope, Caches } from '../../runtime/cache/caches.ts'
import { Clock } from '../../runtime/clock.ts'
import { type Controller, controllerFor, type Dependent } from '../../runtime/controller/controller.ts'
import { ifValid, type Problem } from '../../runtime/controller/problems.ts'
import type { Result } from '../../runtime/controller/result.ts'
import { createLogger } from '../../runtime/log.ts'
import { RECONCILE_DEADLINE_MS, Reconcile } from '../../runtime/reconcile/reconcile.ts'
import { editWarnings } from '../../runtime/render/edit-warnings.ts'
import { readResource } from '../../runtime/render/validate.ts'
import { DryRunClient } from './dry-run-client.ts'
import { type ApplyStyle, applyAsKubectl } from './kubectl-apply.ts'
import { contentOf, type Difference } from './overlay.ts'

export interface PreviewRequest extends ApplyStyle {
  objects: KubeObject[]
  /** Also takes every live resource of these namespaces through a reconcile. */
  everyResourceIn?: { namespace?: string }
  /** The part of the cluster that the operator looks after. */
  scope: CacheScope
}

export interface Prediction {
  differences: Difference[]
  /** The given objects that the server would not take. */
  refusals: Map<KubeObject, ApiError>
  /** How the last reconcile of each affected resource would end. */
  results: { resource: Resource; result: Result }[]
  /** What admission would say of the edits in the files, and no reconcile repeats. */
  edits: { resource: Resource; warnings: Problem[] }[]
  /** Those that would be left behind, with the resource that they depend on. */
  behind: { resource: Resource; dependent: Dependent }[]
  gaps: string[]
}

/** A reconcile that adopts children or makes CRDs needs another, and so does the owner of what changes. */
const MAX_RECONCILES = 6
const RECONCILES_AT_ONCE = 8

export async function preview(server: Client, controllers: Controller[], request: PreviewRequest): Promise<Prediction> {
  const namespaces = request.objects.map(({ metadata }) => metadata.namespace || request.namespace)
  const client = new DryRunClient(server, [
    ...new Set([...namespaces, request.everyResourceIn?.namespace ?? []].flat()),
  ])
  const caches = new Caches(client, createLogger('silent'), request.scope)
  try {
    return await new Preview(server, client, caches, controllers).run(request)
  } finally {
    await caches.stop()
  }
}

interface Subject {
  controller: Controller
  resource: Resource
  reconciles: number
  result?: Result
}

class Preview {
  readonly #server: Client
  readonly #client: DryRunClient
  readonly #caches: Caches
  readonly #controllers: Controller[]
  /** This and the next two go by the id with which children name their owner. */
  readonly #subjects = new Map<string, Subject>()
  readonly #due = new Set<string>()
  readonly #affected = new Set<string>()
  readonly #deleted: Subject[] = []
  /** Possible readers in other namespaces than the files', with what was due for each without the files. */
  #bystanders = new Map<string, string>()
  #filesApplied = false

  constructor(server: Client, client: DryRunClient, caches: Caches, controllers: Controller[]) {
    this.#server = server
    this.#client = client
    this.#caches = caches
    this.#controllers = controllers
    client.overlay.onChange((object, isGone) => this.#changed(object, isGone))
  }

  async run(request: PreviewRequest): Promise<Prediction> {
    // What these read is then known, so that a file enqueues them as it would in the cluster.
    for (const resource of await this.#possibleReaders(request)) this.#enlist(resource)
    await this.#settle()

    this.#bystanders = this.#bystandersOf(request)
    this.#filesApplied = true
    const refusals = await this.#applyFiles(request)
    const { everyResourceIn: everywhere } = request
    for (const { for: kind } of everywhere ? this.#controllers : []) {
      for (const resource of await this.#list(kind, everywhere)) this.#enlist(resource)
    }
    await this.#settle()
    const dueFor = this.#dueSoFar()
    for (const [id, due] of this.#bystanders) if (dueFor(id) === due) this.#affected.delete(id)

    const isAffected = (object?: KubeObject): boolean =>
      object !== undefined && [ownerId(object), ownerOf(object) ?? ''].some((id) => this.#affected.has(id))
    return {
      differences: this.#client.overlay.differences().filter(({ before, after }) => isAffected(after ?? before)),
      refusals,
      results: [...this.#subjects.values()].flatMap(({ resource, result }) =>
        result && isAffected(resource) ? [{ resource, result }] : [],
      ),
      edits: this.#edits(request),
      behind: this.#behind(),
      gaps: [...this.#client.gaps],
    }
  }

  #bystandersOf({ objects, namespace, everyResourceIn }: PreviewRequest): Map<string, string> {
    const own = new Set(objects.map(({ metadata }) => metadata.namespace || namespace))
    const others = [...this.#subjects].filter(([, { resource }]) => !own.has(resource.metadata.namespace ?? ''))
    const dueFor = this.#dueSoFar()
    return new Map(everyResourceIn ? [] : others.map(([id]) => [id, dueFor(id)]))
  }

  /** Gives a hash of what a resource's reconciles have written and reported by now. */
  #dueSoFar(): (id: string) => string {
    const written = new Map<string | undefined, (KubeObject | null)[]>()
    for (const { before, after } of this.#client.overlay.differences()) {
      const object = after ?? before
      for (const id of object ? [ownerId(object), ownerOf(object)] : [])
        written.set(id, (written.get(id) ?? []).concat(after ? contentOf(after) : null))
    }
    const reported = (id: string): unknown => this.#subjects.get(id)?.result?.problems.map(({ message }) => message)
    return (id) => digestOf([written.get(id) ?? [], reported(id) ?? null])
  }

  #behind(): Prediction['behind'] {
    return this.#client.overlay.differences().flatMap(({ before, after }) => {
      const controller = after && this.#affected.has(ownerId(after)) && controllerFor(after, this.#controllers)
      if (!controller) return []
      const behindOf = (stored?: KubeObject): Dependent[] =>
        ((stored && controller.dependents?.(stored as Resource)) ?? []).filter(({ isBehind }) => isBehind)
      const idOf = (dependent: Dependent): string => `${dependent.kind} ${keyOf(dependent)}`
      const known = new Set(behindOf(before).map(idOf))
      return behindOf(after)
        .filter((dependent) => !known.has(idOf(dependent)))
        .map((dependent) => ({ resource: after as Resource, dependent }))
    })
  }

  /** Only those in the files, since a parent speaks for the edits of its children. */
  #edits({ objects, namespace }: PreviewRequest): Prediction['edits'] {
    const given = new Set(objects.map((object) => ownerId(inNamespace(object, namespace))))
    return this.#client.overlay.differences().flatMap(({ before, after }) => {
      const controller = after && given.has(ownerId(after)) && controllerFor(after, this.#controllers)
      if (!controller || !before) return []
      const [resource, previous] = [after, before].map((object) => ifValid(() => readResource(controller, object)))
      return resource && previous ? [{ resource, warnings: editWarnings(controller, resource, previous) }] : []
    })
  }

  /** Only what is `cached` is read across namespaces as a rule. */
  async #possibleReaders({ objects, namespace }: PreviewRequest): Promise<Resource[]> {
    const placed = objects.map((object) => inNamespace(object, namespace))
    const given = new Set(placed.map(ownerId))
    const written = placed.flatMap((object) => {
      const { owns = [] } = controllerFor(object, this.#controllers) ?? {}
      // A child that is a resource may be read as well, as a dashboard is by the Grafana that needs its plugins.
      const nested = owns.filter((kind) => controllerFor(kind, this.#controllers))
      return [object, ...nested].map((type) => ({ ...object.metadata, type }))
    })
    const lists = this.#controllers.map(async ({ for: kind, reads = [], owns = [], ownsAnyKind }) => {
      // A resource looks at its own kind only to keep out of the others' way, and is not made from them.
      const sources = reads.filter((read) => groupKind(read) !== groupKind(kind))
      const inputs = written.flatMap(({ type, namespace, labels }) =>
        sources
          .filter((read) => groupKind(read) === groupKind(type))
          .filter(({ cachedBy }) => !cachedBy || matchesSelector(parseSelector(cachedBy), labels))
          .map((read) => ({ read, namespace })),
      )
      if (inputs.length === 0 || (owns.length === 0 && !ownsAnyKind)) return []
      return (await this.#list(kind)).filter(({ metadata }) =>
        inputs.some(
          ({ read, namespace }) => !read.namespaced || read.cachedBy !== undefined || namespace === metadata.namespace,
        ),
      )
    })
    return (await Promise.all(lists)).flat().filter((resource) => !given.has(ownerId(resource)))
  }

  async #applyFiles({ objects, ...style }: PreviewRequest): Promise<Prediction['refusals']> {
    const refusals: Prediction['refusals'] = new Map()
    const kinds = this.#controllers.map((controller) => controller.for)
    for (const object of objects) {
      try {
        const applied = await applyAsKubectl(object, { ...style, server: this.#server, client: this.#client, kinds })
        this.#affected.add(ownerId(applied))
        this.#enlist(applied)
      } catch (error) {
        if (!(error instanceof ApiError) || error.code === 401) throw error
        refusals.set(object, error)
      }
    }
    return refusals
  }

  async #list(kind: Kind<Resource>, where?: { namespace?: string }): Promise<Resource[]> {
    try {
      return (await listIfServed(this.#client, kind, where)) ?? []
    } catch (error) {
      if (!hasCode(error, 403)) throw error
      this.#client.gaps.add(`you may not list ${kind.plural}, so they are left out`)
      return []
    }
  }

  #enlist(object: KubeObject): Subject | undefined {
    const controller = controllerFor(object, this.#controllers)
    if (!controller) return
    const id = ownerId(object)
    if (!this.#subjects.has(id)) this.#subjects.set(id, { controller, resource: object as Resource, reconciles: 0 })
    this.#enqueue(id)
    return this.#subjects.get(id)
  }

  #enqueue(id: string): void {
    if (!this.#subjects.has(id)) return
    this.#due.add(id)
    if (this.#filesApplied) this.#affected.add(id)
  }

  #changed(object: KubeObject, isGone: boolean): void {
    const subject = this.#enlist(object)
    if (subject && isGone) this.#deleted.push(subject)
    this.#enqueue(ownerOf(object) ?? '')
  }

  async #settle(): Promise<void> {
    const limit = pLimit(RECONCILES_AT_ONCE)
    for (const subject of this.#subjects.values()) subject.reconciles = 0
    // Each turn of the event loop lets the caches hear of the writes so far.
    for (await setImmediate(); this.#due.size > 0; await setImmediate()) {
      const due = [...this.#due].flatMap((id) => this.#subjects.get(id) ?? [])
      // An owner goes first, or its child would be rendered from a spec that is about to change.
      const next = due.filter(({ resource }) => !this.#due.has(ownerOf(resource) ?? ''))
      await Promise.all((next.length > 0 ? next : due).map((subject) => limit(() => this.#reconcile(subject))))
      for (const subject of this.#deleted.splice(0)) await this.#collectGarbage(subject)
    }
  }

  async #reconcile(subject: Subject): Promise<void> {
    const { controller } = subject
    const id = ownerId(subject.resource)
    const [client, caches, signal] = [this.#client, this.#caches, AbortSignal.timeout(RECONCILE_DEADLINE_MS)]
    setMaxListeners(0, signal)
    await this.#fill(controller, signal)
    this.#due.delete(id)
    const stored = caches.resources(controller.for).store.get(keyOf(subject.resource.metadata))
    if (!stored) subject.result = undefined
    if (!stored || ++subject.reconciles > MAX_RECONCILES) return
    const enqueue = (): void => this.#enqueue(id)
    subject.result = await new Reconcile(stored, {
      client,
      caches,
      controller,
      clock: new Clock(),
      events: { record() {} },
      discovered: new DiscoveredKinds(client, caches, controller.owns, () => {}),
      droppedFields: new Set(),
      reader: { enqueue, releases: [] },
      wakeAt: (time) => time.getTime() <= Date.now() && enqueue(),
      log: createLogger('silent'),
      signal,
    })
      .converge()
      .catch((error: unknown) => {
        // Somebody else's resource, which is changing or whose namespace is being deleted, must not end the preview.
        if (!isStale(error) || (this.#affected.has(id) && !this.#bystanders.has(id))) throw error
        if (this.#affected.has(id))
          client.gaps.add(`${stored.kind} ${keyOf(stored.metadata)} is changing, so it may be left out`)
        return undefined
      })
  }

  async #fill({ for: kind, owns, reads = [] }: Controller, signal: AbortSignal): Promise<void> {
    const caches = this.#caches
    const needed = [caches.resources(kind), ...owns.map((owned) => caches.children(owned))]
    const watchers = [...needed, ...reads.map((read) => caches.reads(read))].map(({ watcher }) => watcher)
    await Promise.race([Promise.all(watchers.map(({ settled }) => settled)), aborted(signal)])
    if (signal.aborted) throw new Error(`the API server has given no answer for ${RECONCILE_DEADLINE_MS / 1000} s`)
  }

  /** What the resource's finalizer and the garbage collector would do between them. */
  async #collectGarbage({ controller, resource: owner }: Subject): Promise<void> {
    const [client, caches, signal] = [this.#client, this.#caches, AbortSignal.timeout(RECONCILE_DEADLINE_MS)]
    await this.#fill(controller, signal)
    const children = new Children({ client, caches, controller, owner, signal })
    for (const child of children.live()) {
      const kind = controller.owns.find((owned) => isKind(owned, child))
      if (kind && child.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid))
        await client.delete(kind, child)
    }
    await children.deleteClusterScoped()
  }
}
