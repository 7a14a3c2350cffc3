import type { Kind, KubeObject } from '../kube/objects.ts'
import { describe, groupKind } from '../kube/objects.ts'
import { parseResource, type Resource } from './api/kind.ts'
import { withoutMarks } from './children/marks.ts'
import { normalize } from './children/normalize.ts'
import type { Controller, ListQuery, OwnedKind, RenderContext } from './controller.ts'
import { InvalidInput, type Problem } from './problems.ts'

/** What `render` sees: the caches in a pass, the API server at admission, files on the command line. */
export interface World {
  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): Promise<T | undefined>
  list<T extends KubeObject>(kind: Kind<T>, query: ListQuery): Promise<T[]>
  /** Why children of this kind cannot be made at present, or undefined if they can. */
  obstacle(kind: Kind): KindObstacle | undefined
  children: KubeObject[]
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
}

/** Parses a stored resource and applies the controller's defaults. */
export function readResource<T extends Resource>(controller: Controller<T>, stored: KubeObject): T {
  const resource = parseResource(controller.for, { ...stored, metadata: withoutMarks(stored.metadata) })
  return controller.defaults ? { ...resource, spec: controller.defaults(resource) } : resource
}

/** Throws one InvalidInput for all that the controller rejects, and adds the rest to `warnings`. */
export function validateResource<T extends Resource>(
  controller: Controller<T>,
  resource: T,
  warnings: Problem[],
  previous?: T,
): void {
  const mistakes: Problem[] = []
  controller.validate?.(
    resource,
    {
      reject: (path, message) => mistakes.push({ path, message }),
      warn: (path, message) => warnings.push({ path, message }),
    },
    previous,
  )
  if (mistakes.length > 0) throw new InvalidInput('InvalidSpec', mistakes)
}

/** Calls `render`, and leaves out the children of optional kinds that the cluster lacks or forbids. */
export async function renderResource<T extends Resource>(
  controller: Controller<T>,
  resource: T,
  world: World,
  warnings: Problem[],
): Promise<Plan> {
  const plan: Plan = { children: [], kept: [] }
  const scope = (kind: Kind, namespace = resource.metadata.namespace): string | undefined => {
    declared(controller.reads ?? [], kind, 'reads')
    return kind.namespaced ? namespace : undefined
  }
  const context: RenderContext = {
    get: (kind, name, namespace) => world.get(kind, name, scope(kind, namespace)),
    list: (kind, query = {}) => world.list(kind, { ...query, namespace: scope(kind, query.namespace) }),
    serves: (kind) => world.obstacle(declared(controller.owns, kind, 'owns'))?.cause !== 'absent',
    existing: <C extends KubeObject>(kind: Kind<C>) =>
      world.children.filter((child): child is C => groupKind(child) === groupKind(kind)),
    keep: (child) => plan.kept.push(child),
    warn: (path, message) => warnings.push({ path, message }),
  }
  const rendered = new Set<string>()
  for (const object of await controller.render(resource, context)) {
    if (!object) continue
    const kind = declared(controller.owns, object, 'owns')
    if (rendered.has(describe(object)))
      throw new InvalidInput('NameClash', { message: `two children would both be ${describe(object)}` })
    rendered.add(describe(object))
    const obstacle = world.obstacle(kind)
    if (kind.optional && obstacle && obstacle.cause !== 'failing') {
      warnings.push({ message: `${describe(object)} is left out: ${obstacle.message}` })
    } else {
      plan.children.push({
        kind,
        object: normalize(object, kind.namespaced ? resource.metadata.namespace : undefined, warnings),
      })
    }
  }
  return plan
}

function declared<K extends Kind>(kinds: readonly K[], type: { apiVersion: string; kind: string }, list: string): K {
  const found = kinds.find(({ apiVersion, kind }) => apiVersion === type.apiVersion && kind === type.kind)
  if (!found) throw new Error(`the controller uses ${type.kind} (${type.apiVersion}) without naming it in "${list}"`)
  return found
}
