/** Which pods a resource may pick by label, and which workloads it may restart. */
import type { Findings } from 'keelson'
import type { MutationContext } from 'keelson/advanced'
import {
  compareText,
  type KubeObject,
  keyOf,
  matchesSelector,
  type ObjectMeta,
  selectorMistake,
  WORKLOAD_KINDS,
} from 'keelson/kube'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { Reach } from '../api/injection.ts'
import { type Annotations, annotationsOf } from './annotations.ts'
import { SKIPPED } from './draft.ts'
import type { Injecting, Injector } from './injector.ts'

/** On a namespace: the other namespaces whose resources may do so here. */
export const CONSENT_ANNOTATION = 'keelson.dev/injection-from'

const MAX_CONSENTS = 20

const RESTARTING: IPolicyRule[] = [
  { apiGroups: ['apps'], resources: WORKLOAD_KINDS.map(({ plural }) => plural), verbs: ['patch'] },
]

export function isAutomatic({ rollout }: Reach): boolean {
  return rollout?.strategy === 'Automatic'
}

/** A selector puts code into pods that have not asked for it, which takes the same permissions as a restart. */
export function rulesOfReach({ spec }: Injecting): IPolicyRule[] {
  return spec.selector || isAutomatic(spec) ? RESTARTING : []
}

export function checkReach({ selector }: Reach, { reject }: Findings): void {
  const mistake = selector && selectorMistake(selector)
  if (mistake) reject(['spec', 'selector'], mistake)
}

/** The namespace itself, then those that it has named. */
export function trustedBy({ name, annotations }: ObjectMeta): string[] {
  const named = annotations?.[CONSENT_ANNOTATION]?.match(/[^\s,]+/g) ?? []
  return [...new Set([name, ...named.slice(0, MAX_CONSENTS)])]
}

/** A pod's annotations as if it had those that this resource's selector stands for. Its own win. */
export function asSelected<T extends Injecting>(
  pod: Pick<ObjectMeta, 'annotations'>,
  namespace: ObjectMeta,
  resource: (KubeObject & { spec: Reach }) | undefined,
  injector: Injector<T>,
): Annotations {
  const { selector } = resource?.spec ?? {}
  if (!resource || !selector || injector.askedBy(annotationsOf(pod, {})).length > 0)
    return annotationsOf(pod, namespace)
  const annotations = { ...injector.selecting(selector, keyOf(resource.metadata)), ...pod.annotations }
  return annotationsOf({ annotations }, namespace)
}

/** Of several selectors that pick the pod, the first by `trustedBy` and then by name counts. */
export async function annotationsFor<T extends Injecting>(
  pod: ObjectMeta,
  injector: Injector<T>,
  context: MutationContext,
): Promise<Annotations> {
  const picks = (stored: T): boolean => {
    const selector = stored.spec?.selector
    if (!selector || selectorMistake(selector) || injector.isEligible?.(stored) === false) return false
    return matchesSelector(selector, pod.labels) && context.isApproved(stored)
  }
  const known = await Promise.all(
    trustedBy(context.namespace).map((name) => context.known(injector.controller.for, name)),
  )
  const [first, second] = known.flatMap((some) =>
    some.filter(picks).sort((a, b) => compareText(a.metadata.name, b.metadata.name)),
  )
  if (first && second)
    context.warn(
      `Skipped the ${injector.noun} ${keyOf(second.metadata)}: the selector of ${keyOf(first.metadata)} picks this pod first`,
      SKIPPED,
    )
  return asSelected(pod, context.namespace, first, injector)
}
