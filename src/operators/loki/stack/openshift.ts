/** The RBAC objects, ServiceAccounts and CAs that a stack needs of OpenShift. */

import type { RenderContext } from 'keelson'
import type { Grant } from 'keelson/advanced'
import {
  binding,
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  type KubeObject,
  make,
  Role,
  RoleBinding,
  ServiceAccount,
} from 'keelson/kube'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { type Component, GATEWAY, RULER } from './components.ts'
import type { Stack } from './stack.ts'

export const GATEWAY_RULES: IPolicyRule[] = [
  { apiGroups: ['authentication.k8s.io'], resources: ['tokenreviews'], verbs: ['create'] },
  { apiGroups: ['authorization.k8s.io'], resources: ['subjectaccessreviews'], verbs: ['create'] },
]

/** Releases of OpenShift have asked for each of these before they accept an alert. */
export const RULER_RULES: IPolicyRule[] = [
  { apiGroups: ['monitoring.coreos.com'], resources: ['alertmanagers'], verbs: ['patch'] },
  { nonResourceURLs: ['/api/v2/alerts'], verbs: ['create'] },
  { apiGroups: ['monitoring.coreos.com'], resources: ['alertmanagers/api'], verbs: ['create'] },
]

export const DISCOVERY_RULES: IPolicyRule[] = [
  { apiGroups: [''], resources: ['pods', 'services', 'endpoints'], verbs: ['get', 'list', 'watch'] },
  { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: ['get', 'list', 'watch'] },
]

export function openShiftGrants(stack: Stack): Grant[] {
  if (!stack.hasOpenShiftTenants) return []
  const gateway = { serviceAccount: stack.child(GATEWAY), rules: GATEWAY_RULES }
  return stack.runs(RULER) ? [gateway, { serviceAccount: stack.child(RULER), rules: RULER_RULES }] : [gateway]
}

/** What the gateway and the ruler need of the platform. */
export async function openShiftChildren(stack: Stack, context: RenderContext): Promise<KubeObject[]> {
  const labels = stack.labels(GATEWAY)
  const platformCa = (component: Component): KubeObject =>
    make(
      ConfigMap,
      {
        name: stack.child(component, 'ca-bundle'),
        labels,
        annotations: { 'service.beta.openshift.io/inject-cabundle': 'true' },
      },
      {},
    )
  const authorizers = await Promise.all(openShiftGrants(stack).map((grant) => authorizer(stack, grant, context)))
  return [
    ...authorizers.flat(),
    ...(stack.usesOpenShift && stack.tenants ? [platformCa(GATEWAY)] : []),
    ...(stack.usesOpenShift ? metricsDiscovery(stack) : []),
    ...(stack.hasOpenShiftTenants && stack.runs(RULER)
      ? [
          platformCa(RULER),
          make(ServiceAccount, { name: stack.child(RULER), labels }, { automountServiceAccountToken: true }),
        ]
      : []),
  ]
}

async function authorizer(
  stack: Stack,
  { serviceAccount, rules }: Grant,
  context: RenderContext,
): Promise<KubeObject[]> {
  const name = await authorizerName(stack, `${serviceAccount}-authorizer`, context)
  const metadata = { name, labels: stack.labels(GATEWAY) }
  return [
    make(ClusterRole, metadata, { rules }),
    make(
      ClusterRoleBinding,
      metadata,
      binding(ClusterRole, name, { name: serviceAccount, namespace: stack.namespace }),
    ),
  ]
}

/** The usual name has no namespace in it, so the second stack of one name in a cluster takes a longer one, and keeps it. */
async function authorizerName({ namespace }: Stack, usual: string, context: RenderContext): Promise<string> {
  const longer = `${usual}.${namespace}`
  const ours = context.existing(ClusterRole).find(({ metadata }) => metadata.name === usual || metadata.name === longer)
  if (ours) return ours.metadata.name
  const binding = await context.current(ClusterRoleBinding, usual)
  return binding?.subjects?.some((subject) => subject.namespace !== namespace) ? longer : usual
}

function metricsDiscovery(stack: Stack): KubeObject[] {
  const metadata = { name: stack.child('metrics-discovery'), labels: stack.labels(GATEWAY) }
  return [
    make(Role, metadata, { rules: DISCOVERY_RULES }),
    make(
      RoleBinding,
      metadata,
      binding(Role, metadata.name, { name: 'prometheus-k8s', namespace: 'openshift-monitoring' }),
    ),
  ]
}
