/** The step of a reconcile that keeps its children from granting what no author has approved. */
import { ClusterRole, ClusterRoleBinding, Role, RoleBinding } from '../../kube/kinds.ts'
import { isKind, type Kind, type KubeObject } from '../../kube/objects.ts'
import { formatSelector } from '../../kube/selectors.ts'
import type { Resource } from '../api/kind.ts'
import type { Children } from '../apply/children.ts'
import { containsValues } from '../apply/field-ownership.ts'
import { otherOwnerOf } from '../apply/metadata.ts'
import type { Grant } from '../controller/controller.ts'
import { InvalidInput, type Problem, warning } from '../controller/problems.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'
import type { Child, Plan } from '../render/plan.ts'
import { narrowed, possibleGrants, requiredOf, rolesFor, rulesLike } from './permissions.ts'

const CLUSTER_WIDE: Kind[] = [ClusterRole, ClusterRoleBinding]
const GRANTING: Kind[] = [...CLUSTER_WIDE, Role, RoleBinding]

export interface Approval {
  approved: Grant[]
  /** These must not be made. They are optional, or the ServiceAccount has them from elsewhere and the author has not. */
  withheld: Grant[]
}

/** Throws InvalidInput unless the resource can be carried out. */
export async function approvalOf(
  resource: Resource,
  stored: Resource,
  { children, warnings }: { children: Children; warnings: Problem[] },
  options: ReconcileOptions,
): Promise<Approval> {
  const { controller, caches, grants, signal } = options
  if (controller.rbac?.writesForAuthor) grants?.requireApprovedSpec(stored)
  const wanted = possibleGrants(controller.rbac?.grants?.(resource) ?? [], caches)
  if (!grants || wanted.length === 0 || grants.isSigned(stored, wanted)) return { approved: wanted, withheld: [] }
  const withheldOf = async (some: Grant[]): Promise<Grant[]> => {
    const existing = (): Promise<KubeObject[]> => existingRoles(resource, stored, some, children, options)
    return some.length === 0 || (await grants.mayGrant(stored, some, existing, signal)) ? [] : some
  }
  const optional = wanted.filter((grant) => grant.optional)
  const withheld = [
    ...(await withheldOf(requiredOf(wanted))),
    ...(await withheldOf(optional).catch((error: unknown) => {
      if (!(error instanceof InvalidInput)) throw error
      warnings.push(...error.problems.map((problem) => warning({ ...problem, reason: 'PermissionsWithheld' })))
      return optional
    })),
  ]
  return { approved: wanted.filter((grant) => !withheld.includes(grant)), withheld }
}

/** With those of the operator that we replace, which made only cluster-wide ones. */
async function existingRoles(
  resource: Resource,
  stored: Resource,
  grants: Grant[],
  children: Children,
  { controller, client, signal }: ReconcileOptions,
): Promise<KubeObject[]> {
  const own = children
    .stored()
    .map(({ object }) => object)
    .filter((object) => GRANTING.some((kind) => isKind(kind, object)))
  const matchLabels = controller.takeover?.adopts?.(resource)
  const hasAll = CLUSTER_WIDE.every((kind) => own.some((object) => isKind(kind, object)))
  if (hasAll || !matchLabels || grants.every(({ namespaced }) => namespaced)) return own
  const query = { labelSelector: formatSelector({ matchLabels }), signal }
  const adoptable = await Promise.all(CLUSTER_WIDE.map((kind) => client.list(kind, query)))
  return [...own, ...adoptable.flatMap(({ items }) => items).filter((item) => !otherOwnerOf(item, stored, matchLabels))]
}

/**
 * Nothing that is withheld is granted anew. What was approved earlier stays only as far as it is still rendered, so an edit
 * that withholds one permission still revokes another.
 */
export function withoutGrants(plan: Plan, { approved, withheld }: Approval, live: KubeObject[]): Plan {
  if (withheld.length === 0) return plan
  const limited = [false, true].flatMap((namespaced) =>
    plan.children.flatMap((child) => limitedPair(child, namespaced, plan, approved, live)),
  )
  // A controller may have roles of a kind that no grant speaks of.
  const kinds = withheld.flatMap(({ namespaced }) => Object.values(rolesFor(namespaced)))
  const isLimited = ({ object }: Child): boolean => kinds.some((kind) => isKind<KubeObject>(kind, object))
  return { ...plan, children: [...plan.children.filter((child) => !isLimited(child)), ...limited.filter(isLimited)] }
}

/** If the child is a binding: it and its role, as far as they may be written. */
function limitedPair(child: Child, namespaced: boolean, plan: Plan, approved: Grant[], live: KubeObject[]): Child[] {
  const kinds = rolesFor(namespaced)
  if (!isKind(kinds.binding, child.object)) return []
  const twinOf = <T extends KubeObject>(kind: Kind<T>, name: string): T | undefined =>
    live.filter((object) => isKind(kind, object)).find(({ metadata }) => metadata.name === name)
  const { metadata, roleRef, subjects = [] } = child.object
  const role = plan.children.find(({ object }) => isKind(kinds.role, object) && object.metadata.name === roleRef.name)
  const isBound = containsValues(twinOf(kinds.binding, metadata.name), { roleRef, subjects })
  if (!role || !isKind(kinds.role, role.object)) return isBound ? [child] : []
  const [only, ...others] = subjects
  const allowed = [
    ...((isBound && twinOf(kinds.role, roleRef.name)?.rules) || []),
    ...(only && others.length === 0 ? rulesLike({ serviceAccount: only.name, namespaced }, approved) : []),
  ]
  const rules = narrowed(allowed, role.object.rules ?? [])
  return allowed.length > 0 ? [{ ...role, object: { ...role.object, rules } as KubeObject }, child] : []
}
