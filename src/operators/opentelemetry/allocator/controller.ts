import { type Controller, defineController, optional } from 'keelson'
import {
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  Deployment,
  dig,
  NetworkPolicy,
  PodDisruptionBudget,
  Role,
  RoleBinding,
  Secret,
  Service,
  ServiceAccount,
  ServiceMonitor,
} from 'keelson/kube'
import { TargetAllocator } from '../api/allocator.ts'
import type { Settings } from '../settings.ts'
import { renewedSecrets } from './certificates.ts'
import { allocatorChildren } from './children.ts'
import { COLLECTORS } from './collector.ts'
import { ownLabels } from './metadata.ts'
import { API_ENDPOINTS } from './policies.ts'
import { ALLOCATOR_RULES, ownGrants } from './rbac.ts'
import { allocatorStatus } from './status.ts'
import { validateAllocator } from './validation.ts'

export function allocatorController(settings: Settings): Controller<TargetAllocator> {
  return defineController<TargetAllocator>({
    for: TargetAllocator,
    owns: [
      Deployment,
      ConfigMap,
      Secret,
      ServiceAccount,
      Service,
      PodDisruptionBudget,
      NetworkPolicy,
      ...[ServiceMonitor, ClusterRole, ClusterRoleBinding, Role, RoleBinding].map(optional),
    ],
    reads: [COLLECTORS, API_ENDPOINTS, Secret, ConfigMap],

    isUnmanaged: (stored) => dig(stored, 'spec', 'managementState') === 'unmanaged',
    validate: validateAllocator,
    render: (allocator, context) => allocatorChildren(allocator, settings, context),
    renew: (stored, context) => renewedSecrets(stored, settings, context),
    status: allocatorStatus,

    rbac: { extra: ALLOCATOR_RULES.namespaced, grantable: ALLOCATOR_RULES.cluster, grants: ownGrants },
    takeover: { adopts: ownLabels },
  })
}
