import { assumeKind, kindDefinedIn } from '../../kube/definitions.ts'
import { messageOf } from '../../kube/errors.ts'
import { plain } from '../../kube/json.ts'
import { describe, groupKind, isSameType, type KubeObject, keyOf } from '../../kube/objects.ts'
import { isForeign, type Resource } from '../api/kind.ts'
import type { Unavailability } from '../cache/watcher.ts'
import { policyOf, withoutApplyPolicy } from '../controller/child-policy.ts'
import type { Computation, RenderContext } from '../controller/context.ts'
import type { Controller } from '../controller/controller.ts'
import { InvalidInput, type Problem, ProblemError, warning } from '../controller/problems.ts'
import { declared, type WatchedKind } from '../controller/watched-kinds.ts'
import { normalize } from './normalize.ts'
import type { Plan } from './plan.ts'
import { Readings } from './readings.ts'
import { hookContext, lent, nameOf, readContext, type World } from './world.ts'

const COMPUTE_DEADLINE_MS = 120_000

/**
 * Calls `render`, and leaves out the children of optional kinds that the cluster lacks or forbids.
 *
 * @param problems collects what the hook reports, and the warnings about its children
 */
export async function renderResource(
  controller: Controller,
  resource: Resource,
  world: World,
  problems: Problem[],
): Promise<Plan> {
  const plan: Plan = { children: [], kept: [] }
  const readings = new Readings()
  const context = renderContext(controller, resource, world, { plan, readings, problems })
  const returned = ((await controller.render?.(resource, context)) ?? []).filter((object) => object !== undefined)
  plan.kept = returned.filter((object) => policyOf(object).apply === 'skip')
  const fields = isForeign(controller.for) ? returned.find((object) => isSameObject(object, resource)) : undefined
  if (fields) plan.fields = plain(fields)
  const objects = returned.filter((object) => object !== fields && !plan.kept.includes(object))
  const kinds = controller.ownsAnyKind ? await withOtherKinds(controller.owns, objects, world) : controller.owns
  const leftOut = new Map<string, string[]>()
  const rendered = new Set<string>()
  for (const object of objects) {
    const kind = declared(kinds, object, 'owns')
    const namespace = namespaceFor(object, kind, resource)
    const id = `${groupKind(object)}/${keyOf({ namespace, name: object.metadata.name })}`
    if (rendered.has(id))
      throw new InvalidInput('NameClash', { message: `two children would both be ${describe(object)}` })
    rendered.add(id)
    const unavailable = whyLeftOut(kind, world)
    if (unavailable) {
      leftOut.set(unavailable.message, [...(leftOut.get(unavailable.message) ?? []), describe(object)])
    } else {
      const { apply } = policyOf(object)
      const child = normalize(withoutApplyPolicy(object), namespace, problems)
      plan.children.push({ kind, apply, object: child, readings: readings.of(kind, child.metadata) })
    }
  }
  for (const [cause, names] of leftOut)
    problems.push(warning({ message: `${names.join(', ')} ${names.length > 1 ? 'are' : 'is'} left out: ${cause}` }))
  return plan
}

function isSameObject(object: KubeObject, resource: Resource): boolean {
  const { name, namespace = resource.metadata.namespace } = object.metadata
  return isSameType(object, resource) && keyOf({ name, namespace }) === keyOf(resource.metadata)
}

function namespaceFor(
  child: KubeObject,
  kind: WatchedKind,
  { metadata: { namespace: home } }: Resource,
): string | undefined {
  const { namespace = home } = child.metadata
  if (!kind.namespaced) return undefined
  if (home ? !namespace || namespace === home : namespace) return home ?? namespace
  const message = home
    ? `${describe(child)} names the namespace ${namespace}. Only a kind with scope Cluster has children outside its own`
    : `${describe(child)} needs a namespace, since its owner has none`
  throw new InvalidInput('InvalidChild', { message })
}

function renderContext(
  controller: Controller,
  resource: Resource,
  world: World,
  { plan, readings, problems }: { plan: Plan; readings: Readings; problems: Problem[] },
): RenderContext {
  const common = hookContext(controller, resource, world, problems)
  return {
    ...common,
    existing(kind) {
      for (const child of world.children) if (isSameType(kind, child)) readings.note(kind, child.metadata, child)
      return common.existing(kind)
    },
    compute: world.compute ?? computeNow,
    serves(kind, assumed = false) {
      if (world.source === 'files') return assumed
      const unavailable = world.unavailable(declared(controller.owns, kind, 'owns'))
      // Pod templates depend on the answer, so a guess would restart pods twice.
      if (unavailable?.cause === 'failing') throw new Error(unavailable.message)
      return unavailable?.cause !== 'absent'
    },
    assume: (value) => (world.source === 'files' ? value : undefined),
    async current(kind, name, namespace = resource.metadata.namespace) {
      if (whyLeftOut(declared(controller.owns, kind, 'owns'), world)) return undefined
      const key = nameOf(kind, name, namespace)
      const live = await world.current(kind, key)
      readings.note(kind, key, live)
      return live && lent(live, world)
    },
    getUncached: readContext(controller, resource, { ...world, get: world.getUncached ?? world.get }).get,
    generate: async (make, placeholder) => (world.source === 'reconcile' ? make() : placeholder),
    lock: async (key) => world.lock?.(key),
    record(fields, annotations) {
      plan.annotations = { ...plan.annotations, ...annotations }
      plan.recorded = { ...plan.recorded, ...fields }
    },
    async sift(sieve, key, { namespace = resource.metadata.namespace, selector = {} } = {}) {
      const { namespaced } = declared(controller.reads ?? [], sieve.kind, 'reads')
      return (await world.sift?.(sieve, key, { namespace: (namespaced && namespace) || undefined, selector })) ?? []
    },
    patch(object, patch) {
      plan.changes = [...(plan.changes ?? []), { object, patch }]
    },
    delete(object) {
      plan.changes = [...(plan.changes ?? []), { object }]
    },
    authorLacks: async (namespace) => world.authors?.authorLacks(namespace),
    isApproved: (stored) => world.authors?.isApproved(stored) ?? true,
    wakeAt(time) {
      if (!plan.wakeAt || time < plan.wakeAt) plan.wakeAt = time
    },
  }
}

function computeNow<R>({ doing, run }: Computation<R>): Promise<R> {
  return run(AbortSignal.timeout(COMPUTE_DEADLINE_MS)).catch((cause: unknown) => {
    throw cause instanceof ProblemError ? cause : new Error(`${doing} failed: ${messageOf(cause)}`, { cause })
  })
}

/** Why an optional kind is done without. A list that fails says nothing about that. */
function whyLeftOut(kind: WatchedKind, world: World): Unavailability | undefined {
  const unavailable = kind.optional ? world.unavailable(kind) : undefined
  return unavailable?.cause === 'failing' ? undefined : unavailable
}

async function withOtherKinds(
  owns: readonly WatchedKind[],
  objects: KubeObject[],
  world: World,
): Promise<WatchedKind[]> {
  const kinds = [...owns]
  for (const object of objects) {
    if (kinds.some((kind) => isSameType(kind, object))) continue
    const kind = kindDefinedIn(objects, object) ?? (await (world.discover ?? assumeKind)(object))
    if (!kind) throw new Error(`${describe(object)}: the cluster does not serve ${object.kind} (${object.apiVersion})`)
    kinds.push(kind)
  }
  return kinds
}
