import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { binding } from '../kube/bindings.ts'
import { ClusterRole, ClusterRoleBinding, make, Role, RoleBinding, ServiceAccount } from '../kube/kinds.ts'
import type { KubeObject, ObjectName } from '../kube/objects.ts'
import type { Controller } from '../runtime/controller/controller.ts'
import { type RoleRules, rulesFor } from '../runtime/rbac/rules.ts'
import type { Installation } from '../runtime/scope.ts'
import type { Placement } from './plan.ts'

/** The rules of the ClusterRole, of the Role in each listed namespace, and of the Role in the operator's own. */
export function rulesByRole(controllers: Controller[], installation: Installation): RoleRules {
  const { cluster, watched, home } = rulesFor(controllers, installation)
  return installation.namespaces ? { cluster, watched, home } : { cluster: [...cluster, ...watched], watched: [], home }
}

/** The operator's ServiceAccount, with the RBAC rules that these controllers need. */
export function accountAndRoles(controllers: Controller[], placement: Placement): KubeObject[] {
  const { name, namespace, namespaces = [] } = placement
  const { cluster, watched, home } = rulesByRole(controllers, placement)
  const grant = (where: ObjectName, rules: IPolicyRule[]): KubeObject[] => {
    const [role, roleBinding] = where.namespace ? [Role, RoleBinding] : [ClusterRole, ClusterRoleBinding]
    return [make(role, where, { rules }), make(roleBinding, where, binding(role, where.name, { name, namespace }))]
  }
  return [
    make(ServiceAccount, { name, namespace }, {}),
    ...grant({ name }, cluster),
    ...namespaces.flatMap((watchedNamespace) => grant({ name, namespace: watchedNamespace }, watched)),
    // The operator's own namespace may be a watched one too, and no installation's name has a colon.
    ...grant({ name: `${name}:home`, namespace }, home),
  ]
}
