import { fileWorld } from '../inspect/file-world.ts'
import type { KubeObject } from '../kube/objects.ts'
import { convert, type Resource } from '../runtime/api/kind.ts'
import type { Controller } from '../runtime/controller/controller.ts'
import { isBug, isWarning, type Problem, problemsOf } from '../runtime/controller/problems.ts'
import { resultOf, type State } from '../runtime/controller/result.ts'
import { renderResource } from '../runtime/render/render.ts'
import { readResource, validateResource } from '../runtime/render/validate.ts'
import { readContext, type World } from '../runtime/render/world.ts'
import { nextStatus } from '../runtime/status/status.ts'
import { type Progress, syncOffline } from './offline-sync.ts'
import { controllerOf, controllersOf, placed } from './operators.ts'
import type { RenderOptions } from './render.ts'

/** What `reconcileOffline` takes beside the resource. */
export interface ReconcileOfflineOptions extends RenderOptions {
  /** By an effect's id: its result, or the Error with which it fails. Any other effect is really run, once. */
  effects?: Record<string, unknown>
}

/** What `reconcileOffline` gives. */
export interface Reconciled<T extends Resource = Resource> {
  /** For a resource that is being deleted, `current` means that the deletion would finish. */
  state: State
  problems: Problem[]
  children: KubeObject[]
  /** As it would be stored. */
  status: NonNullable<T['status']>
  /** Those that were started, in order. */
  effects: { id: string; input: unknown }[]
  /** Those that effects have recorded. */
  events: { type: 'Normal' | 'Warning'; reason: string; message: string }[]
  /** The earliest time that a hook has asked for. */
  wakeAt?: Date
}

/**
 * Takes a resource through every hook with no cluster, and as if its children all worked. With a `deletionTimestamp`, that
 * is `finalize` and `status`.
 *
 * @example
 * const { state, status } = await reconcileOffline(resource, { operators: [greeter], effects: { announce: new Error('down') } })
 */
export async function reconcileOffline<T extends Resource>(
  given: T,
  options: ReconcileOfflineOptions,
): Promise<Reconciled<T>> {
  const controllers = controllersOf(options)
  const controller = controllerOf(given, controllers)
  const stored = convert(controller.for, placed(given, controllers), controller.for.apiVersion)
  const inputs = (options.inputs ?? []).map((input) => placed(input, controllers))
  const world = fileWorld(stored, inputs, options.now ?? new Date())
  const progress: Progress = { resource: stored, children: [], problems: [], events: [], effects: [] }
  let resource = stored
  let synced: unknown
  try {
    resource = readResource(controller, stored)
    synced = await callHooks(resource, progress, { controller, world, results: options.effects ?? {} })
  } catch (error) {
    if (isBug(error)) throw error
    progress.problems.push(...problemsOf(error))
  }
  const { resource: latest, ...outcome } = progress
  const result = resultOf(outcome.problems, [], outcome.children, synced)
  const context = readContext(controller, stored, world)
  const stated = (await controller.status?.({ ...resource, status: latest.status }, result, context)) ?? {}
  const status = nextStatus(latest, stated, result, world.now) as NonNullable<T['status']>
  return { ...outcome, state: result.state, status }
}

async function callHooks(
  resource: Resource,
  progress: Progress,
  setting: { controller: Controller; world: World; results: Record<string, unknown> },
): Promise<unknown> {
  const { controller, world } = setting
  if (resource.metadata.deletionTimestamp)
    return syncOffline((context) => controller.finalize?.(resource, context), progress, setting)
  validateResource(controller, resource, { now: world.now, warnings: progress.problems })
  const { fields, children, recorded, wakeAt } = await renderResource(controller, resource, world, progress.problems)
  progress.children = [...(fields ? [fields] : []), ...children.map(({ object }) => object)]
  progress.resource = { ...progress.resource, status: { ...resource.status, ...recorded } }
  progress.wakeAt = wakeAt
  if (!progress.problems.every(isWarning)) return undefined
  return syncOffline((context) => controller.sync?.(resource, context), progress, setting)
}
