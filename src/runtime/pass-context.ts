/** What a pass works with, and the contexts that it makes of that for a controller's hooks. */
import type { Client } from '../kube/client.ts'
import { digestOf } from '../kube/json.ts'
import { isKind, type Kind, type KubeObject, keyOf } from '../kube/objects.ts'
import { isObserved, type Resource } from './api/kind.ts'
import type { Caches } from './cache/caches.ts'
import type { Reader, Reads } from './cache/reads.ts'
import type { DiscoveredKinds } from './children/any-kind.ts'
import type { Children } from './children/children.ts'
import type { Computation } from './context.ts'
import type { Controller } from './controller.ts'
import type { EventRecorder } from './events.ts'
import type { Logger } from './log.ts'
import { InvalidInput, NotYet, type Problem } from './problems.ts'
import { collectInto, readContext, type World } from './render.ts'
import type { GrantChecker } from './rights/grants.ts'
import type { SyncContext } from './sync/context.ts'
import type { Effects } from './sync/effects.ts'
import { selfOf } from './sync/self.ts'

/** What all passes of a process share. */
export interface Services {
  client: Client
  caches: Caches
  events: Pick<EventRecorder, 'record'>
  /** Absent in a preview, where nothing outside Kubernetes is touched and computations run on the spot. */
  effects?: Effects
  /** Absent when authors are trusted. */
  grants?: GrantChecker
}

export interface PassOptions extends Services {
  controller: Controller
  discovered: DiscoveredKinds
  /** The fields of the status that the server has been seen to drop. */
  droppedFields: Set<string>
  reader: Reader
  term?: AbortSignal
  wakeAt(time: Date): void
  log: Logger
  signal: AbortSignal
}

/** What `sync` or `finalize` has come to. */
export interface SyncProgress {
  pending?: boolean
  error?: InvalidInput
  warnings: Problem[]
}

/** The cluster as the caches show it, with each read recorded. */
export function cachedWorld(owner: KubeObject, children: KubeObject[], now: Date, options: PassOptions): World {
  const { client, caches, discovered, effects, reader, signal, term } = options
  // An effect reads after its pass has ended, when only the term can still abort.
  const limits = term ? [signal, term] : [signal]
  const readsOf = async <T extends KubeObject>(kind: Kind<T>): Promise<Reads<T>> => {
    const { reads, watcher } = caches.reads(kind)
    // A change between an earlier read and the start of the watch would wake nobody.
    await watcher.settledBefore(...limits)
    // A watch that has been refused would pass for an empty result.
    if (watcher.obstacle && watcher.obstacle.cause !== 'absent') throw new Error(watcher.obstacle.message)
    return reads
  }
  return {
    now,
    purpose: effects ? 'pass' : 'preview',
    get: async (kind, name) => (await readsOf(kind)).get(reader, name),
    list: async (kind, query) => (await readsOf(kind)).list(reader, query),
    current: async (kind, name) => caches.children(kind).store.get(keyOf(name)) ?? client.get(kind, name, { signal }),
    obstacle: (kind) => caches.children(kind).watcher.obstacle,
    children,
    connection: client.connection,
    compute: effects && (async (computation) => computeBeside(computation, owner, effects, options)),
    discover: (type) => discovered.resolve(type, signal),
  }
}

/** Named for its input, so that a run on an input which no pass wants any more is cancelled. */
function computeBeside<R>(
  { doing, input, run }: Computation<R>,
  owner: KubeObject,
  effects: Effects,
  { controller, reader, term, wakeAt }: PassOptions,
): R {
  const id = digestOf([doing, input])
  const lane = { name: `computations of ${controller.for.kind}`, width: 2 }
  const standing = effects.request<R>(
    { id, lane, input: id, run: ({ signal }) => run(signal) },
    { owner: owner.metadata.uid ?? '', reader, priority: 'change', term, wakeAt },
  )
  if (standing.state === 'done') return standing.value
  if (standing.state === 'pending') throw new NotYet()
  // The computation has retries of its own, so the pass needs none.
  const { error } = standing
  throw error instanceof InvalidInput
    ? error
    : new InvalidInput('Unavailable', { message: `${doing} failed: ${error.message}` })
}

export function syncContext(
  stored: Resource,
  world: World,
  children: Children,
  progress: SyncProgress,
  options: PassOptions & { effects: Effects },
): SyncContext {
  const { controller, effects, reader, term, wakeAt } = options
  const { uid: owner = '', deletionTimestamp } = stored.metadata
  const priority = isObserved(stored) && !deletionTimestamp ? 'backlog' : 'change'
  return {
    ...readContext(controller, stored, world),
    now: world.now,
    self: selfOf(stored, controller, options),
    // Looked up at each call, since an effect asks long after its pass, and may have made a child itself.
    existing: (kind) => children.live().filter((child) => isKind(kind, child)),
    effect(effect) {
      const standing = effects.request(effect, { owner, reader, priority, term, wakeAt })
      progress.pending ||= standing.state === 'pending'
      return standing
    },
    hold() {
      progress.pending = true
    },
    publish: (channel, key, value) => channel.publish(key, value, reader),
    receive: (channel, key) => channel.receive(key, reader),
    fail(error) {
      progress.error ??= error
    },
    wakeAt,
    warn: collectInto(progress.warnings),
  }
}
