import { renderOffline } from '../src/inspect/offline.ts'
import { isKind, type KubeObject } from '../src/kube/objects.ts'
import { formatProblem } from '../src/runtime/controller/problems.ts'
import { declared } from '../src/runtime/controller/watched-kinds.ts'
import type { Child } from '../src/runtime/render/plan.ts'
import { CONTROLLERS } from './rig.ts'
import { secretsOf, type Workload } from './workloads.ts'

/** Keelson's children, by the resource's name. The floor writes these, and a peer owes as many of each kind. */
export async function childrenOf(workload: Workload, resources: KubeObject[]): Promise<Map<string, Child[]>> {
  const rendered = new Map<string, Child[]>()
  for (const resource of resources) {
    const controller = CONTROLLERS.find((candidate) => isKind(candidate.for, resource))
    if (!controller) throw new Error(`no controller serves ${resource.kind}`)
    const { children, mistakes } = await renderOffline(controller, resource, secretsOf(workload, [resource]))
    if (mistakes.length > 0) throw new Error(mistakes.map(formatProblem).join('; '))
    rendered.set(
      resource.metadata.name,
      children.map((object) => ({ kind: declared(controller.owns, object, 'owns'), object })),
    )
  }
  return rendered
}
