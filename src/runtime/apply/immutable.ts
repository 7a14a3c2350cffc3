/** What can change only by replacing a child, and whether that is worth it. */
import type { ApiError } from '../../kube/errors.ts'
import { dig, digestOf, sameJson } from '../../kube/json.ts'
import { StatefulSet } from '../../kube/kinds.ts'
import { isKind, type KubeObject } from '../../kube/objects.ts'
import { isWorkload } from '../../kube/workloads.ts'
import { refusedFields } from './conflicts.ts'
import { containsValues } from './field-ownership.ts'

const IMMUTABLE_FIELDS: Record<string, string[]> = {
  Deployment: ['spec.selector'],
  DaemonSet: ['spec.selector'],
  StatefulSet: ['spec.selector', 'spec.serviceName', 'spec.podManagementPolicy', 'spec.volumeClaimTemplates'],
  Job: ['spec.selector', 'spec.template'],
  // Somebody may have set `immutable` on it.
  ConfigMap: ['data', 'binaryData'],
  Service: ['spec.clusterIP', 'spec.clusterIPs'],
  RoleBinding: ['roleRef'],
  ClusterRoleBinding: ['roleRef'],
}

/** On a workload: a hash of its immutable fields as we rendered them, which a policy webhook may have changed since. */
const RENDERED_ANNOTATION = 'keelson.dev/immutable-hash'

const fieldsOf = ({ kind }: KubeObject): string[] => IMMUTABLE_FIELDS[kind] ?? []
const fieldOf = (object: KubeObject, field: string): unknown => dig(object, ...field.split('.'))
const valuesOf = (object: KubeObject): unknown[] => fieldsOf(object).map((field) => fieldOf(object, field))
const hashOf = (workload: KubeObject): string => digestOf(valuesOf(workload)).slice(0, 32)

export function isRefusedAsImmutable(live: KubeObject, refusal: ApiError): boolean {
  // A StatefulSet's refusal names all of `spec`.
  const names = [...fieldsOf(live), ...(live.kind === StatefulSet.kind ? ['spec'] : [])]
  return refusedFields(refusal).some((field) => names.includes(field))
}

export function immutableChanges(before: KubeObject, after: KubeObject): string[] {
  return fieldsOf(before).filter((field) => !sameJson(fieldOf(before, field), fieldOf(after, field)))
}

/** The record is no part of a child's hash, so a workload that lacks it is not written for its sake. */
export function withRenderRecord<T extends KubeObject>(child: T): T {
  if (!isWorkload(child)) return child
  const annotations = { ...child.metadata.annotations, [RENDERED_ANNOTATION]: hashOf(child) }
  return { ...child, metadata: { ...child.metadata, annotations } }
}

/** Whether the record says that we render the workload's immutable fields as we did at our last write. */
export function isRenderedAsBefore(live: KubeObject, rendered: KubeObject): boolean {
  return live.metadata.annotations?.[RENDERED_ANNOTATION] === hashOf(rendered)
}

/** The workload with the live immutable fields, if we render those as we did before, so that the difference is another's. */
export function yieldingTo(live: KubeObject, desired: KubeObject): KubeObject | undefined {
  if (!isWorkload(desired) || immutableChanges(live, desired).length === 0) return undefined
  const isAsBefore = live.metadata.annotations?.[RENDERED_ANNOTATION]
    ? isRenderedAsBefore(live, desired)
    : containsValues(valuesOf(live), valuesOf(desired))
  const stated = fieldsOf(desired).filter((field) => fieldOf(desired, field) !== undefined)
  return isAsBefore ? withImmutablesOf(live, desired, stated) : undefined
}

export function withImmutablesOf<T extends KubeObject & { spec?: object }>(
  source: KubeObject,
  workload: T,
  fields = fieldsOf(workload),
): T {
  const taken = fields.map((field) => [field.replace('spec.', ''), fieldOf(source, field)])
  return { ...workload, spec: { ...workload.spec, ...Object.fromEntries(taken) } }
}

/** Whether a StatefulSet's successor can leave the pods running. It cannot give one another Service's name or another volume. */
export function canKeepPods(live: KubeObject, next: KubeObject): boolean {
  if (!isKind(StatefulSet, live) || !isKind(StatefulSet, next)) return false
  const [had, wants] = [live, next].map(({ spec }) => spec?.volumeClaimTemplates?.map(({ metadata }) => metadata?.name))
  return (
    (live.spec?.serviceName ?? '') === (next.spec?.serviceName ?? '') &&
    (wants ?? []).every((name) => had?.includes(name))
  )
}
