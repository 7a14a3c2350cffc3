import type { IRoleRef, ISubject } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { ServiceAccount } from './kinds.ts'
import { groupOf, type Kind, type ObjectName } from './objects.ts'

/**
 * The content of a RoleBinding or ClusterRoleBinding that gives a role to one ServiceAccount.
 *
 * @example make(RoleBinding, { name }, binding(Role, name, { name, namespace: 'shop' }))
 */
export function binding(
  roleKind: Kind,
  role: string,
  account: ObjectName,
): { roleRef: IRoleRef; subjects: ISubject[] } {
  return {
    roleRef: { apiGroup: groupOf(roleKind), kind: roleKind.kind, name: role },
    subjects: [{ kind: ServiceAccount.kind, ...account }],
  }
}
