import type { Connection } from '../kube/connection.ts'
import { assumeKind, kindDefinedIn } from '../kube/definitions.ts'
import { messageOf } from '../kube/errors.ts'
import {
  describe,
  groupKind,
  isKind,
  isSameType,
  type Kind,
  type KubeObject,
  type ObjectName,
  type TypeName,
} from '../kube/objects.ts'
import type { LabelSelector } from '../kube/selectors.ts'
import { parseResource, type Resource } from './api/kind.ts'
import { withoutMarks } from './children/marks.ts'
import { normalize } from './children/normalize.ts'
import type { Computation, ReadContext, RenderContext } from './context.ts'
import type { Controller } from './controller.ts'
import { type Findings, InvalidInput, type NotYet, type Problem } from './problems.ts'
import type { OwnedKind, ReadKind } from './watched-kinds.ts'

/** What `render` sees: the caches in a pass, the API server at admission, files on the command line. */
export interface World {
  now: Date
  purpose: RenderContext['purpose']
  get<T extends KubeObject>(kind: Kind<T> & ReadKind, name: ObjectName): Promise<T | undefined>
  list<T extends KubeObject>(kind: Kind<T> & ReadKind, query: ScopedQuery): Promise<T[]>
  current<T extends KubeObject>(kind: Kind<T>, name: ObjectName): Promise<T | undefined>
  /** Why children of this kind cannot be made at present, or undefined if they can. */
  obstacle(kind: Kind): KindObstacle | undefined
  children: KubeObject[]
  connection?: Connection
  /** Without this, a computation runs on the spot. */
  compute?: RenderContext['compute']
  /** Without this, a kind outside `owns` is taken on trust. */
  discover?(type: TypeName): Promise<Kind | undefined>
}

const COMPUTE_DEADLINE_MS = 120_000

export interface ScopedQuery {
  /** Absent means every namespace. */
  namespace?: string
  selector: LabelSelector
}

export interface KindObstacle {
  cause: 'absent' | 'forbidden' | 'failing'
  message: string
}

export interface Child {
  kind: OwnedKind
  object: KubeObject
}

export interface Plan {
  children: Child[]
  /** Existing children that stay although they are not rendered. */
  kept: KubeObject[]
  /** As `describe` names them, the children that have to be stored before any other is written. */
  first?: string[]
  /** Status fields to store before any child. */
  recorded?: object
  wakeAt?: Date
  /** Set when the children are only the part that does not depend on a bad or missing input. */
  suspended?: InvalidInput | NotYet
}

/**
 * Parses a stored resource and applies the controller's defaults.
 *
 * @example const { spec } = readResource(greetings, live)
 */
export function readResource<T extends Resource>(controller: Controller<T>, stored: KubeObject): T {
  const resource = parseResource(controller.for, { ...stored, metadata: withoutMarks(stored.metadata) })
  return controller.defaults ? { ...resource, spec: controller.defaults(resource) } : resource
}

/**
 * Throws one InvalidInput for all that the controller rejects, and adds the rest to `warnings`.
 *
 * @example validateResource(greetings, readResource(greetings, child))
 */
export function validateResource<T extends Resource>(
  controller: Controller<T>,
  resource: T,
  { now = new Date(), previous, warnings = [] }: { now?: Date; previous?: T; warnings?: Problem[] } = {},
): void {
  const mistakes: Problem[] = []
  controller.validate?.(resource, { now, previous, reject: collectInto(mistakes), warn: collectInto(warnings) })
  if (mistakes.length > 0) throw new InvalidInput(mistakes[0]?.reason ?? 'InvalidSpec', mistakes)
}

export function collectInto(problems: Problem[]): Findings['warn'] {
  return (path, message, reason) => problems.push({ path, message, reason })
}

export function readContext(controller: Controller, { metadata }: Resource, world: World): ReadContext {
  const readable = <C extends KubeObject>(kind: Kind<C>): Kind<C> =>
    declared(controller.reads ?? [], kind, 'reads') as Kind<C>
  return {
    get: (kind, name, namespace = metadata.namespace) =>
      world.get(readable(kind), { name, namespace: kind.namespaced ? namespace : undefined }),
    list: (kind, { namespace = metadata.namespace, selector = {} } = {}) =>
      world.list(readable(kind), { namespace: (kind.namespaced && namespace) || undefined, selector }),
  }
}

function isPass({ purpose }: World): boolean {
  return purpose === 'pass' || purpose === 'preview'
}

function computeNow<R>({ doing, run }: Computation<R>): Promise<R> {
  return run(AbortSignal.timeout(COMPUTE_DEADLINE_MS)).catch((cause: unknown) => {
    throw cause instanceof InvalidInput ? cause : new Error(`${doing} failed: ${messageOf(cause)}`, { cause })
  })
}

/** Why an optional kind is done without. A list that fails says nothing about that. */
function withholding(kind: OwnedKind, world: World): KindObstacle | undefined {
  const obstacle = kind.optional ? world.obstacle(kind) : undefined
  return obstacle?.cause === 'failing' ? undefined : obstacle
}

function renderContext(
  controller: Controller,
  resource: Resource,
  world: World,
  plan: Plan,
  warnings: Problem[],
): RenderContext {
  return {
    ...readContext(controller, resource, world),
    now: world.now,
    purpose: world.purpose,
    connection: world.connection,
    compute: world.compute ?? computeNow,
    serves(kind) {
      if (world.purpose === 'offline') return false
      const obstacle = world.obstacle(declared(controller.owns, kind, 'owns'))
      // Pod templates depend on the answer, so a guess would restart pods twice.
      if (obstacle?.cause === 'failing') throw new Error(obstacle.message)
      return obstacle?.cause !== 'absent'
    },
    existing: <C extends KubeObject>(kind: Kind<C>) =>
      world.children.filter((child): child is C => isKind(kind, child)),
    async current(kind, name) {
      if (withholding(declared(controller.owns, kind, 'owns'), world)) return undefined
      return world.current(kind, { name, namespace: kind.namespaced ? resource.metadata.namespace : undefined })
    },
    generate: async (make, placeholder) => (isPass(world) ? make() : placeholder),
    storeFirst(kind, name) {
      plan.first = [...(plan.first ?? []), describe({ ...kind, metadata: { name } })]
    },
    keep: (child) => plan.kept.push(child),
    record(fields) {
      plan.recorded = { ...plan.recorded, ...fields }
    },
    suspend(reason) {
      plan.suspended = reason
    },
    wakeAt(time) {
      if (!plan.wakeAt || time < plan.wakeAt) plan.wakeAt = time
    },
    warn: collectInto(warnings),
  }
}

/** Calls `render`, and leaves out the children of optional kinds that the cluster lacks or forbids. */
export async function renderResource(
  controller: Controller,
  resource: Resource,
  world: World,
  warnings: Problem[],
): Promise<Plan> {
  const plan: Plan = { children: [], kept: [] }
  const context = renderContext(controller, resource, world, plan, warnings)
  const leftOut = new Map<string, string[]>()
  const rendered = new Set<string>()
  const objects = ((await controller.render?.(resource, context)) ?? []).filter((object) => object !== undefined)
  const kinds = controller.ownsAnyKind ? await withOtherKinds(controller.owns, objects, world) : controller.owns
  for (const object of objects) {
    const kind = declared(kinds, object, 'owns')
    const id = `${groupKind(object)}/${object.metadata.name}`
    if (rendered.has(id))
      throw new InvalidInput('NameClash', { message: `two children would both be ${describe(object)}` })
    rendered.add(id)
    const obstacle = withholding(kind, world)
    if (obstacle) {
      leftOut.set(obstacle.message, [...(leftOut.get(obstacle.message) ?? []), describe(object)])
    } else {
      plan.children.push({
        kind,
        object: normalize(object, kind.namespaced ? resource.metadata.namespace : undefined, warnings),
      })
    }
  }
  for (const [cause, names] of leftOut)
    warnings.push({ message: `${names.join(', ')} ${names.length > 1 ? 'are' : 'is'} left out: ${cause}` })
  // Only a pass has a use for a part of the children.
  if (plan.suspended && !isPass(world)) throw plan.suspended
  return plan
}

async function withOtherKinds(owns: readonly OwnedKind[], objects: KubeObject[], world: World): Promise<OwnedKind[]> {
  const kinds = [...owns]
  for (const object of objects) {
    if (kinds.some((kind) => isSameType(kind, object))) continue
    const kind = kindDefinedIn(objects, object) ?? (await (world.discover ?? assumeKind)(object))
    if (!kind) throw new Error(`${describe(object)}: the cluster does not serve ${object.kind} (${object.apiVersion})`)
    kinds.push(kind)
  }
  return kinds
}

export function declared<K extends Kind>(
  kinds: readonly K[],
  type: { apiVersion: string; kind: string },
  list: string,
): K {
  const found = kinds.find(({ apiVersion, kind }) => apiVersion === type.apiVersion && kind === type.kind)
  if (!found) throw new Error(`the controller uses ${type.kind} (${type.apiVersion}) without naming it in "${list}"`)
  return found
}
