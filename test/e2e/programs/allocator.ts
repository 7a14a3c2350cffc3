import { make, Role, RoleBinding } from '../../../src/kube/kinds.ts'

/** The Role and its binding with which an allocator finds its collector's pods. */
export function allowAllocator(ns, collector) {
  const name = `${collector}-targetallocator`
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name }
  return [
    make(Role, { name }, { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get', 'list', 'watch'] }] }),
    make(RoleBinding, { name }, { roleRef, subjects: [{ kind: 'ServiceAccount', namespace: ns.name, name }] }),
  ]
}
