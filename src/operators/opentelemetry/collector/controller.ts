import { type Controller, defineController, optional } from 'keelson'
import {
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  dig,
  HorizontalPodAutoscaler,
  HTTPRoute,
  Ingress,
  Namespace,
  NetworkPolicy,
  PodDisruptionBudget,
  PodMonitor,
  Route,
  Secret,
  Service,
  ServiceAccount,
  ServiceMonitor,
  WORKLOAD_KINDS,
} from 'keelson/kube'
import { neededGrants } from '../allocator/rbac.ts'
import { TargetAllocator } from '../api/allocator.ts'
import { Collector } from '../api/collector.ts'
import { GRANTABLE_RULES } from '../config/rules.ts'
import { identityLabels } from '../labels.ts'
import type { Settings } from '../settings.ts'
import { ALLOCATORS } from './allocator-link.ts'
import { collectorChildren } from './children.ts'
import { defaultSpec, withMinReplicas } from './defaults.ts'
import { embeddedAllocator } from './embedded-allocator.ts'
import { migrateSpec } from './migrations.ts'
import { grantsFor } from './rbac.ts'
import { collectorStatus } from './status.ts'
import { validateCollector } from './validation.ts'

export function collectorController(settings: Settings): Controller<Collector> {
  return defineController<Collector>({
    for: Collector,
    owns: [
      ...WORKLOAD_KINDS,
      ConfigMap,
      ServiceAccount,
      Service,
      HorizontalPodAutoscaler,
      PodDisruptionBudget,
      NetworkPolicy,
      Ingress,
      TargetAllocator,
      ...[ClusterRole, ClusterRoleBinding, Route, HTTPRoute, ServiceMonitor, PodMonitor].map(optional),
    ],
    reads: [Namespace, ALLOCATORS, Secret, ConfigMap],

    isUnmanaged: (stored) => dig(stored, 'spec', 'managementState') === 'unmanaged',
    defaults: defaultSpec,
    validate: (collector, findings) => validateCollector(collector, settings, findings),
    migrate(collector) {
      const [spec, version] = [withMinReplicas(collector), collector.status?.version]
      return version && spec.upgradeStrategy !== 'none' ? migrateSpec(spec, version) : spec
    },
    render: (collector, context) => collectorChildren(collector, settings, context),
    status: collectorStatus,

    // The Go operator's name, so that we also release the resources that it finalized.
    finalizer: 'opentelemetrycollector.opentelemetry.io/finalizer',
    rbac: {
      extra: [{ apiGroups: ['route.openshift.io'], resources: ['routes/custom-host'], verbs: ['create', 'update'] }],
      grantable: GRANTABLE_RULES,
      grants: grantsFor,
      needs(collector) {
        const embedded = embeddedAllocator(collector, settings)
        return embedded ? neededGrants(embedded) : []
      },
    },
    takeover: { adopts: identityLabels },
  })
}
