import { type Path, plain } from '../kube/json.ts'
import { rounded } from '../kube/large-integers.ts'
import type { KubeObject } from '../kube/objects.ts'
import { describe } from '../kube/objects.ts'
import { LABEL_VALUE } from '../kube/selectors.ts'
import { checkShape, unknownField } from '../kube/shapes.ts'
import { isSelected } from '../runtime/api/foreign.ts'
import { type CustomKind, convert, isForeign, olderVersion, parseResource, type Resource } from '../runtime/api/kind.ts'
import { parseField } from '../runtime/api/parse.ts'
import { withOwner } from '../runtime/apply/metadata.ts'
import { trim } from '../runtime/cache/store.ts'
import { type Controller, controllerFor } from '../runtime/controller/controller.ts'
import type { Problem } from '../runtime/controller/problems.ts'
import {
  type Finding,
  formatProblem,
  isFailure,
  isWarning,
  ProblemError,
  warning,
} from '../runtime/controller/problems.ts'
import { renderResource } from '../runtime/render/render.ts'
import { readResource, validateResource } from '../runtime/render/validate.ts'
import { fileWorld } from './file-world.ts'

export interface OfflineResult {
  children: KubeObject[]
  warnings: Finding[]
  /** When there are any, there are no children. */
  mistakes: Finding[]
  /** What was asked for by name and is not among the given objects, such as `Secret shop/bucket`. */
  lacking?: string[]
}

/**
 * Takes a resource through what the API server, admission and a reconcile would do to it, with no cluster.
 *
 * @param others the objects that `render` can read
 */
export async function renderOffline(
  controller: Controller,
  object: KubeObject,
  others: KubeObject[] = [],
  now = new Date(),
): Promise<OfflineResult> {
  const problems: Problem[] = []
  if (!isSelected(controller.for, object)) return { children: [], warnings: [], mistakes: [] }
  const mistakes = isForeign(controller.for) ? [] : [...checkEnvelope(rounded(object))]
  const lacking: string[] = []
  // The later checks rely on the metadata's types.
  if (mistakes.some(({ path }) => path?.[0] === 'metadata')) return { children: [], warnings: problems, mistakes }
  try {
    const older = olderVersion(controller.for, object.apiVersion)
    const { deprecationWarning } = older ?? controller.for
    if (deprecationWarning) problems.push(warning({ path: ['apiVersion'], message: deprecationWarning }))
    const { spec } = object as Resource
    const metadata = {
      ...trim(object).metadata,
      namespace: controller.for.namespaced ? object.metadata.namespace : undefined,
    }
    const given = { ...trim(object), metadata, spec: older ? parseField(older.spec, spec, ['spec']) : spec }
    const current = convert(controller.for, given, controller.for.apiVersion)
    // A large integer would pass for text, which the API server would not let it.
    if (rounded(current) !== current) parseResource(controller.for, rounded(current))
    const resource = readResource(controller, current)
    const world = fileWorld({ ...object, metadata }, others, now, lacking)
    validateResource(controller, resource, { now: world.now, warnings: problems })
    if (mistakes.length > 0) return { children: [], warnings: problems, mistakes }
    const { children, fields } = await renderResource(controller, resource, world, problems)
    // Only a reconcile has a use for a part of the children.
    if (problems.some(isFailure)) throw new ProblemError(problems.filter(isFailure))
    const objects = [...(fields ? [fields] : []), ...children.map((child) => child.object)]
    return { children: objects, warnings: problems.filter(isWarning), mistakes, lacking }
  } catch (error) {
    if (!(error instanceof ProblemError)) throw error
    return { children: [], warnings: problems.filter(isWarning), mistakes: [...mistakes, ...error.problems], lacking }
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
    // What a foreign kind's controller returns is only a part of such an object.
    if (!controller || isForeign(controller.for)) continue
    const own = await renderOffline(controller, withOwner(child, owner), visible)
    const { children, warnings, mistakes, lacking = [] } = await withDescendants(child, own, controllers, visible)
    const named = (problem: Finding): Finding => ({ message: `${describe(child)}: ${formatProblem(problem)}` })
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
): { successors: KubeObject[]; warnings: Finding[] } {
  const warnings: Finding[] = []
  const current = migrateOffline(kind, object)
  if (!kind.successors) return { successors: [current], warnings }
  const warn = (path: Path, message: string): void => void warnings.push({ path, message })
  return { successors: plain(kind.successors(parseResource(kind, trim(current)), { objects, warn })), warnings }
}

const TOP_LEVEL_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status']
const OBJECT_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/

/** The checks that the API server makes on every custom resource. */
function* checkEnvelope(object: KubeObject): Generator<Finding> {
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
