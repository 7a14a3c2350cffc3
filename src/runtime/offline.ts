import { type Path, plain } from '../kube/json.ts'
import type { Kind, KubeObject } from '../kube/objects.ts'
import { describe, isKind, keyOf } from '../kube/objects.ts'
import { withEncodedData } from '../kube/secrets.ts'
import { checkShape, unknownField } from '../kube/shapes.ts'
import { type CustomKind, convert, olderVersion, parseResource, type Resource } from './api/kind.ts'
import { parseField } from './api/parse.ts'
import { matchesQuery } from './cache/reads.ts'
import { trim } from './cache/store.ts'
import { mark } from './children/marks.ts'
import { type Controller, controllerFor } from './controller.ts'
import { formatProblem, InvalidInput, type Problem } from './problems.ts'
import { readResource, renderResource, type ScopedQuery, validateResource, type World } from './render.ts'

export interface OfflineResult {
  children: KubeObject[]
  warnings: Problem[]
  /** When there are any, there are no children. */
  mistakes: Problem[]
  /** What was asked for by name and is not among the given objects, such as `Secret shop/bucket`. */
  lacking?: string[]
}

/**
 * Takes a resource through what the API server, admission and a pass would do to it, with no cluster.
 *
 * @param others the objects that `render` can read
 */
export async function renderOffline(
  controller: Controller,
  object: KubeObject,
  others: KubeObject[] = [],
  now = new Date(),
): Promise<OfflineResult> {
  const warnings: Problem[] = []
  const mistakes = [...checkEnvelope(object)]
  const lacking: string[] = []
  // The later checks rely on the metadata's types.
  if (mistakes.some(({ path }) => path?.[0] === 'metadata')) return { children: [], warnings, mistakes }
  try {
    const older = olderVersion(controller.for, object.apiVersion)
    const { deprecationWarning } = older ?? controller.for
    if (deprecationWarning) warnings.push({ path: ['apiVersion'], message: deprecationWarning })
    const { spec } = object as Resource
    const given = { ...trim(object), spec: older ? parseField(older.spec, spec, ['spec']) : spec }
    const resource = readResource(controller, convert(controller.for, given, controller.for.apiVersion))
    validateResource(controller, resource, { now, warnings })
    if (mistakes.length > 0) return { children: [], warnings, mistakes }
    const { children } = await renderResource(controller, resource, fileWorld(others, now, lacking), warnings)
    return { children: children.map((child) => child.object), warnings, mistakes, lacking }
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error
    return { children: [], warnings, mistakes: [...mistakes, ...error.problems], lacking }
  }
}

/** Adds the children of those children that are resources themselves, and what their controllers have to say. */
export async function withDescendants(
  owner: KubeObject,
  result: OfflineResult,
  controllers: Controller[],
  others: KubeObject[],
): Promise<OfflineResult> {
  const all = structuredClone({ ...result, lacking: result.lacking ?? [] })
  const visible = [...others, ...result.children]
  for (const child of result.children) {
    const controller = controllerFor(child, controllers)
    if (!controller) continue
    const own = await renderOffline(controller, mark(child, owner), visible)
    const { children, warnings, mistakes, lacking = [] } = await withDescendants(child, own, controllers, visible)
    const named = (problem: Problem): Problem => ({ message: `${describe(child)}: ${formatProblem(problem)}` })
    all.children.push(...children)
    all.lacking.push(...lacking)
    all.warnings.push(...warnings.map(named))
    all.mistakes.push(...mistakes.map(named))
  }
  return all.mistakes.length > 0 ? { ...all, children: [] } : all
}

/**
 * A resource in its kind's current version, with no default added that this version would not add by itself.
 *
 * @throws InvalidInput
 */
export function migrateOffline(kind: CustomKind, object: KubeObject): KubeObject {
  const older = olderVersion(kind, object.apiVersion)
  if (!older) return object
  const { status: _, ...resource } = trim(object as Resource)
  parseField(older.spec, resource.spec, ['spec'])
  const current = convert(kind, resource, kind.apiVersion)
  parseResource(kind, current)
  return current
}

/**
 * What takes a resource's place: its successors if its kind has any, else its current version.
 *
 * @param objects all that is being migrated
 * @throws InvalidInput
 */
export function successorsOffline(
  kind: CustomKind,
  object: KubeObject,
  objects: KubeObject[],
): { successors: KubeObject[]; warnings: Problem[] } {
  const warnings: Problem[] = []
  const current = migrateOffline(kind, object)
  if (!kind.successors) return { successors: [current], warnings }
  const warn = (path: Path, message: string): void => void warnings.push({ path, message })
  return { successors: plain(kind.successors(parseResource(kind, trim(current)), { objects, warn })), warnings }
}

function fileWorld(objects: KubeObject[], now: Date, lacking: string[]): World {
  const list = async <T extends KubeObject>(kind: Kind<T>, query: ScopedQuery): Promise<T[]> =>
    objects
      .filter((object) => isKind(kind, object) && matchesQuery(query, object))
      .map((object) => withEncodedData(object) as T)
  const current: World['current'] = async (kind, { name, namespace }) =>
    (await list(kind, { namespace, selector: {} })).findLast((object) => object.metadata.name === name)
  const get: World['get'] = async (kind, name) => {
    const found = await current(kind, name)
    // The others are facts of the cluster, or resources that merely may be there.
    if (!found && kind.namespaced && kind.cachedBy === undefined) lacking.push(`${kind.kind} ${keyOf(name)}`)
    return found
  }
  return { now, purpose: 'offline', get, list, current, obstacle: () => undefined, children: [] }
}

const TOP_LEVEL_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status']
const OBJECT_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/
const LABEL_VALUE = /^(?=.{0,63}$)([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/

/** The checks that the API server makes on every custom resource. */
function* checkEnvelope(object: KubeObject): Generator<Problem> {
  for (const field of Object.keys(object)) {
    if (!TOP_LEVEL_FIELDS.includes(field)) yield { path: [field], message: unknownField(field, TOP_LEVEL_FIELDS) }
  }
  yield* checkShape('ObjectMeta', object.metadata, ['metadata'])
  if (!OBJECT_NAME.test(object.metadata.name)) {
    yield {
      path: ['metadata', 'name'],
      message: 'must be at most 253 lower-case letters, digits, dashes and dots, with a letter or digit at each end',
    }
  }
  for (const [key, value] of Object.entries(object.metadata.labels ?? {})) {
    if (typeof value !== 'string' || LABEL_VALUE.test(value)) continue
    yield {
      path: ['metadata', 'labels', key],
      message: 'must be at most 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end',
    }
  }
}
