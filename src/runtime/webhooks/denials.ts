/** What admission learns from a trial of `render`. */
import { describe, keyOf } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import type { Caches } from '../cache/caches.ts'
import { type Controller, controllerFor } from '../controller/controller.ts'
import { formatProblem, ifValid, type Problem, problemsOf } from '../controller/problems.ts'
import { wholeOf } from '../memory/residency.ts'
import { renderResource } from '../render/render.ts'
import { readResource } from '../render/validate.ts'
import type { World } from '../render/world.ts'

export interface Trial {
  world: World
  caches: Caches
  controllers: Controller[]
  signal: AbortSignal
}

/** The problems of a render, and those for which admission would deny a child that is a resource itself. */
export async function tryRender(controller: Controller, resource: Resource, trial: Trial): Promise<Problem[]> {
  const problems: Problem[] = []
  const plan = await renderResource(controller, resource, trial.world, problems).catch((error: unknown) => {
    problems.push(...problemsOf(error))
  })
  for (const { object } of plan?.children ?? []) {
    const ofChild = controllerFor(object, trial.controllers)
    if (!ofChild || ofChild.admission?.validates === false) continue
    const cached = trial.caches.resources(ofChild.for).store.get(keyOf(object.metadata))
    const live = cached && (await wholeOf(cached, trial.signal))
    // An apply keeps the annotations that others have set, and the status.
    const annotations = { ...live?.metadata.annotations, ...object.metadata.annotations }
    const applied = { ...object, metadata: { ...object.metadata, annotations }, status: live?.status }
    const child = ifValid(() => readResource(ofChild, applied))
    for (const problem of child ? await tryRender(ofChild, child, trial) : []) {
      if (problem.denies)
        problems.push({ ...problem, path: undefined, message: `${describe(object)}: ${formatProblem(problem)}` })
    }
  }
  return problems
}

/** An update answers only for what it adds, so a resource that a changed Secret has stalled can still be edited. */
export async function newDenials(
  controller: Controller,
  problems: Problem[],
  previous: Resource | undefined,
  trial: Trial,
): Promise<Problem[]> {
  const denials = problems.filter(({ denies }) => denies)
  if (!previous || denials.length === 0) return denials
  const earlier = (await tryRender(controller, previous, trial)).map(formatProblem)
  return denials.filter((denial) => !earlier.includes(formatProblem(denial)))
}
