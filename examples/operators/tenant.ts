// A cluster-scoped kind, whose children are in many namespaces.
import { defineController, defineKind, int32, object, READY_COLUMNS, withPolicy, z } from 'keelson'
import { make, Namespace, ResourceQuota, RoleBinding } from 'keelson/kube'

export const Tenant = defineKind({
  apiVersion: 'example.com/v1',
  kind: 'Tenant',
  plural: 'tenants',
  scope: 'Cluster',
  description: "A team's namespaces, each with a quota.",
  spec: object({
    stages: z
      .array(z.string())
      .describe('Each gets the namespace TENANT-STAGE. Removing one deletes all that is in it.'),
    group: z.string().describe('Its members may look at the namespaces.'),
    maxPods: int32.min(0).default(50),
  }),
  status: {},
  columns: READY_COLUMNS,
})

const RBAC = 'rbac.authorization.k8s.io'

export const tenants = defineController({
  for: Tenant,
  owns: [Namespace, ResourceQuota, RoleBinding],
  // Kubernetes lets us bind a role only if we have its permissions, or this one.
  rbac: { extra: [{ apiGroups: [RBAC], resources: ['clusterroles'], resourceNames: ['view'], verbs: ['bind'] }] },

  render: ({ metadata, spec }) =>
    spec.stages.flatMap((stage) => {
      const namespace = `${metadata.name}-${stage}`
      const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: 'view' }
      const subjects = [{ apiGroup: RBAC, kind: 'Group', name: spec.group }]
      return [
        // Without this policy, a Namespace is never deleted.
        withPolicy(make(Namespace, { name: namespace }, {}), { disposable: true }),
        make(ResourceQuota, { name: 'tenant', namespace }, { spec: { hard: { pods: String(spec.maxPods) } } }),
        make(RoleBinding, { name: 'tenant', namespace }, { roleRef, subjects }),
      ]
    }),
})
