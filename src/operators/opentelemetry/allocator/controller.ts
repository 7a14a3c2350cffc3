import { type Controller, defineController, optional } from 'keelson'
import {
  ConfigMap,
  Deployment,
  dig,
  NetworkPolicy,
  PodDisruptionBudget,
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
import { neededGrants } from './rbac.ts'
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
      optional(ServiceMonitor),
    ],
    reads: [COLLECTORS, API_ENDPOINTS, Secret, ConfigMap],

    isUnmanaged: (stored) => dig(stored, 'spec', 'managementState') === 'unmanaged',
    validate: validateAllocator,
    render: (allocator, context) => allocatorChildren(allocator, settings, context),
    renew: (stored, context) => renewedSecrets(stored, settings, context),
    status: allocatorStatus,

    rbac: { needs: neededGrants },
    takeover: { adopts: ownLabels },
  })
}
