import { digestOf } from '../../kube/json.ts'
import { groupKind, type Kind, type KubeObject, keyOf } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import { type Reads, serverSource } from '../cache/reads.ts'
import type { Computation } from '../controller/context.ts'
import { ProblemError, pending } from '../controller/problems.ts'
import type { WatchedKind } from '../controller/watched-kinds.ts'
import { borrow } from '../memory/residency.ts'
import { readResource } from '../render/validate.ts'
import type { World } from '../render/world.ts'
import type { Effects } from '../sync/effects.ts'
import { effectOwner } from '../sync/effects.ts'
import type { ReconcileOptions } from './services.ts'

/** The cluster as the caches show it, with each read recorded. */
export function cachedWorld(owner: Resource, children: KubeObject[], now: Date, options: ReconcileOptions): World {
  const { client, caches, controller, authors, convergence, discovered, effects, reader, signal, term, trace } = options
  // An effect reads after its reconcile has ended, when only the term can still abort.
  const limits = term ? [signal, term] : [signal]
  const readsOf = async <T extends KubeObject>(kind: Kind<T> & WatchedKind): Promise<Reads<T> | undefined> => {
    const { reads, watcher } = caches.reads(kind)
    // A change between an earlier read and the start of the watch would enqueue nothing.
    await watcher.settledBefore(...limits)
    const { cause = 'absent', message } = watcher.unavailable ?? {}
    if (cause === 'absent') return reads
    // A watch that has been refused would pass for an empty result.
    if (cause === 'failing' || !kind.optional) throw new Error(message)
    reads.untilListed(reader)
    return undefined
  }
  const absent = new Set<string>()
  return {
    now,
    source: 'reconcile',
    async get(kind, name) {
      const found = await (await readsOf(kind))?.get(reader, name)
      trace?.got(kind, name, found)
      return found
    },
    async getUncached(kind, name) {
      // The cached read is what has a later change enqueue the resource.
      await (await readsOf(kind))?.get(reader, name)
      const found = await serverSource(client, kind, caches.scope, { signal }).get(name)
      trace?.got(kind, name, found)
      return found
    },
    async list(kind, query) {
      const found = (await (await readsOf(kind))?.list(reader, query)) ?? []
      trace?.listed(kind, query, found)
      return found
    },
    async current(kind, name) {
      const cached = caches.children(kind).store.get(keyOf(name))
      if (cached) return reader.loan ? borrow(cached, reader.loan, signal) : cached
      const id = `${groupKind(kind)}/${keyOf(name)}`
      if (absent.has(id)) return undefined
      const found = await client.get(kind, name, { signal })
      trace?.got(kind, name, found)
      // No watch tells when an object that is not ours changes.
      if (found) convergence?.end()
      else absent.add(id)
      return found
    },
    unavailable: (kind) => caches.children(kind).watcher.unavailable,
    children,
    lend: convergence && ((child) => convergence.lend(child)),
    connection: client.connection,
    log: options.log,
    compute: effects && (async (computation) => computeInBackground(computation, owner, effects, options)),
    sift: (sieve, key, query) => caches.sieves.sift(sieve, key, query, reader, signal),
    authors: authors && {
      authorLacks(namespace) {
        const rules = controller.rbac?.actsForAuthor?.(readResource(controller, owner)) ?? []
        return authors.lacks(owner, rules, namespace, signal)
      },
      // A hook has its own resource as parsed, and the signature is of what is stored.
      lackedByAuthorOf: (resource, rules, namespace) =>
        authors.lacks(resource.metadata.uid === owner.metadata.uid ? owner : resource, rules, namespace, signal),
      isApproved: (stored) => authors.of(stored) !== undefined,
    },
    discover: (type) => discovered.resolve(type, signal),
  }
}

/** Named for its input, so that a run on an input which no reconcile wants any more is cancelled. */
function computeInBackground<R>(
  { doing, input, run }: Computation<R>,
  owner: KubeObject,
  effects: Effects,
  { controller, reader, term, wakeAt }: ReconcileOptions,
): R {
  const id = digestOf([doing, input])
  const lane = { name: `computations of ${controller.for.kind}`, width: 2 }
  const effect = effects.request<R>(
    { id, lane, input: id, run: ({ signal }) => run(signal) },
    { owner: effectOwner(owner), reader, priority: 'change', term, wakeAt },
  )
  if (effect.state === 'done') return effect.value
  if (effect.state === 'pending') throw pending('Computing', `${doing} is under way`)
  const { error: cause } = effect
  if (cause instanceof ProblemError) throw cause
  throw new ProblemError({
    severity: 'retrying',
    reason: 'Unavailable',
    message: `${doing} failed: ${cause.message}`,
    cause,
  })
}
