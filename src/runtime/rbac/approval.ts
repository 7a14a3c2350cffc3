/** The step of a reconcile that keeps its children from granting what no author has approved. */
import { ClusterRole, ClusterRoleBinding } from '../../kube/kinds.ts'
import { isKind, type Kind, type KubeObject } from '../../kube/objects.ts'
import { formatSelector } from '../../kube/selectors.ts'
import type { Resource } from '../api/kind.ts'
import type { Children } from '../apply/children.ts'
import { containsValues } from '../apply/field-ownership.ts'
import { otherOwnerOf } from '../apply/metadata.ts'
import type { Grant } from '../controller/controller.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'
import type { Plan } from '../render/plan.ts'
import { narrowed } from './grants.ts'

const GRANTING: Kind[] = [ClusterRole, ClusterRoleBinding]

const isGranting = (object: KubeObject): boolean => GRANTING.some((kind) => isKind(kind, object))

/**
 * Throws InvalidInput unless the resource can be carried out. Resolves to the grants that must not be made, because the
 * ServiceAccount has its permissions from elsewhere and the author has not.
 */
export async function withheldGrants(
  resource: Resource,
  stored: Resource,
  children: Children,
  { controller, client, grants, signal }: ReconcileOptions,
): Promise<Grant[]> {
  if (controller.rbac?.writesForAuthor) grants?.requireApprovedSpec(stored)
  const wanted = controller.rbac?.grants?.(resource) ?? []
  if (!grants || wanted.length === 0 || !children.isAvailable(ClusterRole)) return []
  const existing = async (): Promise<KubeObject[]> => {
    const own = children
      .stored()
      .map(({ object }) => object)
      .filter(isGranting)
    const matchLabels = controller.takeover?.adopts?.(resource)
    if (GRANTING.every((kind) => own.some((object) => isKind(kind, object))) || !matchLabels) return own
    const query = { labelSelector: formatSelector({ matchLabels }), signal }
    const adoptable = await Promise.all(GRANTING.map((kind) => client.list(kind, query)))
    return [
      ...own,
      ...adoptable.flatMap(({ items }) => items).filter((item) => !otherOwnerOf(item, stored, matchLabels)),
    ]
  }
  return (await grants.mayGrant(stored, wanted, existing, signal)) ? [] : wanted
}

/**
 * Nothing new is granted. What was approved earlier stays only as far as it is still rendered, so an edit that withholds
 * one permission still revokes another.
 */
export function withoutGrants(plan: Plan, withheld: Grant[], live: KubeObject[]): Plan {
  if (withheld.length === 0) return plan
  const twinOf = <T extends KubeObject>(kind: Kind<T>, name: string): T | undefined =>
    live.filter((object) => isKind(kind, object)).find(({ metadata }) => metadata.name === name)
  const bindings = plan.children
    .map(({ object }) => object)
    .filter((object) => isKind(ClusterRoleBinding, object))
    .filter(({ metadata, roleRef, subjects }) =>
      containsValues(twinOf(ClusterRoleBinding, metadata.name), { roleRef, subjects }),
    )
  const children = plan.children.flatMap((child) => {
    const { object } = child
    if (isKind(ClusterRoleBinding, object)) return bindings.includes(object) ? child : []
    if (!isKind(ClusterRole, object)) return child
    const granted = twinOf(ClusterRole, object.metadata.name)
    if (!granted || !bindings.some(({ roleRef }) => roleRef.name === object.metadata.name)) return []
    return { ...child, object: { ...object, rules: narrowed(granted.rules ?? [], object.rules ?? []) } }
  })
  return { ...plan, children }
}
