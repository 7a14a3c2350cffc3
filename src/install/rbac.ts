import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { binding } from '../kube/bindings.ts'
import { ClusterRole, ClusterRoleBinding, make, Role, RoleBinding } from '../kube/kinds.ts'
import { groupOf, isSameType, type KubeObject, type ObjectName } from '../kube/objects.ts'
import { type Controller, ofOwnKinds } from '../runtime/controller/controller.ts'
import { type RoleRules, rulesFor } from '../runtime/rbac/rules.ts'
import type { Installation } from '../runtime/scope.ts'
import type { Placement } from './plan.ts'

/** The rules of the ClusterRole, of the Role in each listed namespace, and of the Role in the operator's own. */
export function rulesByRole(controllers: Controller[], installation: Installation): RoleRules {
  const { cluster, watched, home } = rulesFor(controllers, installation)
  return installation.namespaces ? { cluster, watched, home } : { cluster: [...cluster, ...watched], watched: [], home }
}

/** The RBAC rules that these controllers need, bound to the operator's ServiceAccount. */
export function roles(controllers: Controller[], placement: Placement): KubeObject[] {
  const { name, namespace, serviceAccount = name, namespaces = [] } = placement
  const { cluster, watched, home } = rulesByRole(controllers, placement)
  const grant = (where: ObjectName, rules: IPolicyRule[]): KubeObject[] => {
    const [role, roleBinding] = where.namespace ? [Role, RoleBinding] : [ClusterRole, ClusterRoleBinding]
    return [
      make(role, where, { rules }),
      make(roleBinding, where, binding(role, where.name, { name: serviceAccount, namespace })),
    ]
  }
  return [
    ...grant({ name }, cluster),
    ...namespaces.flatMap((watchedNamespace) => grant({ name, namespace: watchedNamespace }, watched)),
    // The operator's own namespace may be a watched one too, and no installation's name has a colon.
    ...grant({ name: `${name}:home`, namespace }, home),
  ]
}

/** For a namespace's `admin` and `edit`. Not for `view`, which may not see credentials, and a spec can contain some. */
export function aggregatedRole(controllers: Controller[], installation: string): KubeObject[] {
  const labels = Object.fromEntries(
    ['admin', 'edit'].map((role) => [`rbac.authorization.k8s.io/aggregate-to-${role}`, 'true']),
  )
  const rules = usersRules(controllers)
  return rules.length > 0 ? [make(ClusterRole, { name: `${installation}:edit`, labels }, { rules })] : []
}

export function usersRules(controllers: Controller[]): IPolicyRule[] {
  const verbs = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete', 'deletecollection']
  return ofOwnKinds(controllers)
    .filter((controller) => controller.for.namespaced && !grantsFurther(controller, controllers))
    .map(({ for: kind }) => ({
      apiGroups: [groupOf(kind)],
      resources: kind.scale ? [kind.plural, `${kind.plural}/scale`] : [kind.plural],
      verbs,
    }))
}

/** Whether a resource can lead to roles, or to objects outside its namespace, with no check of its author. */
function grantsFurther({ owns, ownsAnyKind, rbac }: Controller, controllers: Controller[]): boolean {
  if (ownsAnyKind) return true
  if (rbac?.grants ?? rbac?.writesForAuthor) return false
  const isPowerful = (kind: Controller['owns'][number]): boolean =>
    !kind.namespaced ||
    isSameType(kind, RoleBinding) ||
    controllers.some((other) => isSameType(other.for, kind) && other.ownsAnyKind)
  return owns.some(isPowerful)
}
