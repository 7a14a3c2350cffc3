import { type Controller, cached, defineController, optional } from 'keelson'
import {
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  Deployment,
  dig,
  EndpointSlice,
  HorizontalPodAutoscaler,
  Ingress,
  Namespace,
  NetworkPolicy,
  Node,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  PrometheusRule,
  Role,
  RoleBinding,
  Route,
  Secret,
  Service,
  ServiceAccount,
  ServiceMonitor,
  StatefulSet,
} from 'keelson/kube'
import { LOKI_PODS } from '../api/access.ts'
import { LokiStack } from '../api/lokistack.ts'
import { ClusterApiServer, ClusterDns, ClusterProxy, CredentialsRequest } from '../api/openshift.ts'
import { RulerConfig } from '../api/ruler-config.ts'
import type { Settings } from '../settings.ts'
import { stackChildren } from './children.ts'
import { stackGauges } from './gauges.ts'
import { DISCOVERY_RULES, GATEWAY_RULES, openShiftGrants, RULER_RULES } from './openshift.ts'
import { RULE_KINDS } from './ruler/files.ts'
import { withLeavingIngesters } from './scale-down/children.ts'
import { syncLeavingIngester } from './scale-down/sync.ts'
import { Stack } from './stack.ts'
import { stackStatus } from './status.ts'
import { CLAIM_KINDS } from './storage/claim.ts'
import { renewedCertificates } from './tls/certificates.ts'
import { validateStack } from './validation.ts'
import { reportZones, zonePatches } from './zones.ts'

export function stackController(settings: Settings): Controller<LokiStack> {
  const stackOf = (resource: LokiStack): Stack => new Stack(resource, settings)
  return defineController({
    for: LokiStack,
    owns: [
      ...[ConfigMap, Secret, ServiceAccount, Service, Deployment, StatefulSet],
      ...[PodDisruptionBudget, HorizontalPodAutoscaler, NetworkPolicy, Ingress, Role, RoleBinding],
      ...[ClusterRole, ClusterRoleBinding, Route, ServiceMonitor, PrometheusRule, CredentialsRequest].map(optional),
    ],
    reads: [
      ...[Secret, ConfigMap, Service, EndpointSlice, Namespace, Node, ClusterDns, ClusterProxy, ClusterApiServer],
      ...CLAIM_KINDS,
      PersistentVolumeClaim,
      LOKI_PODS,
      ...[...RULE_KINDS, RulerConfig].map((kind) => cached(kind)),
    ],

    isUnmanaged: (stored) => dig(stored, 'spec', 'managementState') === 'Unmanaged',
    validate: (resource, findings) => validateStack(stackOf(resource), findings),
    async render(resource, context) {
      const stack = stackOf(resource)
      return withLeavingIngesters(stack, await stackChildren(stack, context), context)
    },
    renew: (stored, context) => renewedCertificates(stored, settings, context),
    async sync(resource, context) {
      await reportZones(stackOf(resource), context)
      await syncLeavingIngester(stackOf(resource), context)
    },
    status: (resource, result, context) => stackStatus(stackOf(resource), result, context),

    admission: { validates: settings.config.gates.lokiStackWebhook },
    rbac: {
      extra: DISCOVERY_RULES,
      grantable: [...GATEWAY_RULES, ...RULER_RULES],
      grants: (resource) => openShiftGrants(stackOf(resource)),
    },
    patches: { kinds: [Pod], for: (resource, context) => zonePatches(stackOf(resource), context) },
    takeover: { adopts: (resource) => stackOf(resource).labels() },
    gauges: stackGauges(stackOf),
  })
}
