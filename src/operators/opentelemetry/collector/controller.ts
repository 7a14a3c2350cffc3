import { type Controller, defineController, optional } from 'keelson'
import {
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  ControllerRevision,
  dig,
  HorizontalPodAutoscaler,
  HTTPRoute,
  Ingress,
  NetworkPolicy,
  PodDisruptionBudget,
  PodMonitor,
  Role,
  RoleBinding,
  Route,
  Service,
  ServiceAccount,
  ServiceMonitor,
  WORKLOAD_KINDS,
} from 'keelson/kube'
import { ALLOCATOR_RULES } from '../allocator/rbac.ts'
import { TargetAllocator } from '../api/allocator.ts'
import { Collector } from '../api/collector.ts'
import { GRANTABLE_RULES } from '../config/rules.ts'
import { convergenceReads, injectedWorkloads, RESTARTS } from '../convergence/converge.ts'
import { rulesOfReach } from '../injection/reach.ts'
import { identityLabels } from '../labels.ts'
import type { Settings } from '../settings.ts'
import { ALLOCATORS } from './allocator-link.ts'
import { collectorChildren } from './children.ts'
import { defaultSpec, withMinReplicas } from './defaults.ts'
import { upToDate } from './migrations.ts'
import { grantsFor } from './rbac.ts'
import { collectorStatus } from './status.ts'
import { validateCollector } from './validation.ts'

export function collectorController(settings: Settings): Controller<Collector> {
  const controller: Controller<Collector> = defineController<Collector>({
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
      ...[ClusterRole, ClusterRoleBinding, Role, RoleBinding, ControllerRevision].map(optional),
      ...[Route, HTTPRoute, ServiceMonitor, PodMonitor].map(optional),
    ],
    reads: [ALLOCATORS, ...convergenceReads(Collector)],

    isUnmanaged: (stored) => dig(stored, 'spec', 'managementState') === 'unmanaged',
    defaults: defaultSpec,
    validate: (collector, findings) => validateCollector(collector, settings, findings),
    migrate: (collector) => upToDate({ ...collector, spec: withMinReplicas(collector) }),
    render: (collector, context) => collectorChildren(collector, controller, settings, context),
    status: collectorStatus,

    // The Go operator's name, so that we also release the resources that it finalized.
    finalizer: 'opentelemetrycollector.opentelemetry.io/finalizer',
    rbac: {
      extra: [
        { apiGroups: ['route.openshift.io'], resources: ['routes/custom-host'], verbs: ['create', 'update'] },
        ...ALLOCATOR_RULES.namespaced,
      ],
      grantable: [...GRANTABLE_RULES, ...ALLOCATOR_RULES.cluster],
      grants: (collector) => grantsFor(collector, settings),
      actsForAuthor: rulesOfReach,
    },
    patches: RESTARTS,
    dependents: injectedWorkloads,
    takeover: { adopts: identityLabels },
  })
  return controller
}
