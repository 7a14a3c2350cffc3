/** The step of a reconcile that keeps a child with the policy `once` from being written a second time. */
import { digestOf } from '../../kube/json.ts'
import { Job } from '../../kube/kinds.ts'
import { isKind, type KubeObject } from '../../kube/objects.ts'
import type { Children } from '../apply/children.ts'
import { policyOf } from '../controller/child-policy.ts'
import { jobHealth } from '../health/jobs.ts'
import type { Plan } from '../render/plan.ts'

/** On the resource: a short hash for each rendered child that has done its work. */
const DONE_ANNOTATION = 'keelson.dev/made-once'

/** A Job counts only once it has succeeded, so deleting one that has failed is the way to try again. */
export function withoutRepeats(plan: Plan, owner: KubeObject, children: Children): Plan {
  const once = plan.children.filter(({ object }) => policyOf(object).once)
  const recorded = owner.metadata.annotations?.[DONE_ANNOTATION]?.split(' ')
  if (once.length === 0 && !recorded) return plan
  const hashOf = (child: KubeObject): string => digestOf(children.idOf(child)).slice(0, 12)
  const wanted = new Set(once.map(({ object }) => hashOf(object)))
  const live = children.live().filter((child) => wanted.has(hashOf(child)))
  const finished = live.filter((child) => !isKind(Job, child) || !jobHealth(child).problem)
  const done = new Set([...(recorded ?? []).filter((hash) => wanted.has(hash)), ...finished.map(hashOf)])
  const made = new Set([...done, ...live.map(hashOf)])
  return {
    ...plan,
    children: plan.children.filter(({ object }) => !made.has(hashOf(object))),
    kept: [...plan.kept, ...live],
    annotations: { ...plan.annotations, [DONE_ANNOTATION]: [...done].sort().join(' ') },
  }
}
