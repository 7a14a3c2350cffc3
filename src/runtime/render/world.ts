import type { Connection } from '../../kube/connection.ts'
import type { Kind, KubeObject, ObjectName, TypeName } from '../../kube/objects.ts'
import { isKind } from '../../kube/objects.ts'
import type { ScopedQuery } from '../cache/reads.ts'
import type { Sieve } from '../cache/sieves.ts'
import type { Unavailability } from '../cache/watcher.ts'
import type { HookContext, Log, ReadContext, RenderContext } from '../controller/context.ts'
import type { Controller } from '../controller/controller.ts'
import { type Findings, type Problem, warning } from '../controller/problems.ts'
import { declared, type WatchedKind } from '../controller/watched-kinds.ts'
import { frozen } from './frozen.ts'

/** What a hook sees: the caches in a reconcile, the API server at admission, files on the command line. */
export interface World {
  now: Date
  /** Only a `reconcile` stores what it renders, if only in a preview. `files` has no cluster, and a `replay` has a record of one. */
  source: 'reconcile' | 'admission' | 'files' | 'replay'
  get<T extends KubeObject>(kind: Kind<T> & WatchedKind, name: ObjectName): Promise<T | undefined>
  /** Without this, `get` has no cache before it. */
  getUncached?: World['get']
  list<T extends KubeObject>(kind: Kind<T> & WatchedKind, query: ScopedQuery): Promise<T[]>
  current<T extends KubeObject>(kind: Kind<T>, name: ObjectName): Promise<T | undefined>
  /** Why children of this kind cannot be made at present, or undefined if they can. */
  unavailable(kind: Kind): Unavailability | undefined
  children: KubeObject[]
  /** What a hook gets of one of those, or of what `current` has found. Without this, the object itself. */
  lend?<T extends KubeObject>(child: T): T
  connection?: Connection
  /** Without this, what a hook logs is dropped. */
  log?: Log
  /** Without this, a computation runs on the spot. */
  compute?: RenderContext['compute']
  /** Without this, nothing is written, and so nobody has to wait. */
  lock?: RenderContext['lock']
  /** Without this, every sieve is empty. */
  sift?<V>(sieve: Sieve<V>, key: string, query: ScopedQuery): Promise<V[]>
  /** Without this, authors are trusted. */
  authors?: Pick<RenderContext, 'authorLacks' | 'isApproved' | 'lackedByAuthorOf'>
  /** Without this, a kind outside `owns` is taken on trust. */
  discover?(type: TypeName): Promise<Kind | undefined>
}

const SILENT: Log = { debug() {}, info() {}, warn() {}, error() {} }

export function readContext(controller: Controller, { metadata }: KubeObject, world: World): ReadContext {
  const readable = <C extends KubeObject>(kind: Kind<C>): Kind<C> =>
    declared(controller.reads ?? [], kind, 'reads') as Kind<C>
  return {
    get: async (kind, name, namespace = metadata.namespace) =>
      frozen(await world.get(readable(kind), nameOf(kind, name, namespace))),
    async list(kind, { namespace = metadata.namespace, selector = {} } = {}) {
      const query = { namespace: (kind.namespaced && namespace) || undefined, selector }
      return (await world.list(readable(kind), query)).map(frozen)
    },
  }
}

export function lent<T extends KubeObject>(child: T, world: World): T {
  return frozen(world.lend?.(child) ?? child)
}

export function nameOf(kind: Kind, name: string, namespace: string | undefined): ObjectName {
  if (kind.namespaced && !namespace)
    throw new Error(`name the namespace of the ${kind.kind} ${name}: the resource has none`)
  return { name, namespace: kind.namespaced ? namespace : undefined }
}

/** @param problems collects what the hook reports */
export function hookContext(
  controller: Controller,
  resource: KubeObject,
  world: World,
  problems: Problem[],
): Omit<HookContext, 'wakeAt'> {
  return {
    ...readContext(controller, resource, world),
    now: world.now,
    connection: world.connection,
    existing: <C extends KubeObject>(kind: Kind<C>) =>
      world.children.filter((child): child is C => isKind(kind, child)).map((child) => lent(child, world)),
    log: world.log ?? SILENT,
    report: (problem) => void problems.push(problem),
    warn: warnInto(problems),
    lackedByAuthorOf: async (...question) => world.authors?.lackedByAuthorOf(...question),
  }
}

export function warnInto(problems: Problem[]): Findings['warn'] {
  return (path, message, reason) => void problems.push(warning({ path, message, reason }))
}
