import { randomBytes } from 'node:crypto'
import { InvalidInput, type RenderContext } from 'keelson'
import type { Grant } from 'keelson/advanced'
import {
  binding,
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  decodeData,
  dig,
  type KubeObject,
  make,
  parseYaml,
  Role,
  RoleBinding,
  Secret,
  ServiceAccount,
  type StringMap,
} from 'keelson/kube'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { CLUSTER, ClusterDns } from '../../api/openshift.ts'
import { type Component, GATEWAY, PORTS, RULER } from '../components.ts'
import type { Stack } from '../stack.ts'

export const TENANTS_FILE = 'tenants.yaml'

/** The two spellings of a log's namespace, by which the gateway decides who may see it. */
export const NAMESPACE_LABELS = ['kubernetes_namespace_name', 'k8s_namespace_name']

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

export function openShiftTenantNames({ tenants }: Stack): string[] {
  return tenants?.mode === 'openshift-network' ? ['network'] : ['application', 'infrastructure', 'audit']
}

/** The entries of `tenants.yaml`. Each keeps its cookie secret, or every signed-in user would be signed out. */
export async function openShiftTenants(stack: Stack, context: RenderContext): Promise<object[]> {
  const host = `${stack.name}-${stack.namespace}.apps.${await baseDomain(context)}`
  const earlier = tenantsIn(decodeData((await context.current(Secret, stack.child(GATEWAY)))?.data)[TENANTS_FILE])
  const entries = openShiftTenantNames(stack).map(async (name) => {
    const kept = dig(
      earlier.find((tenant) => dig(tenant, 'name') === name),
      'openshift',
      'cookieSecret',
    )
    const cookieSecret = kept ?? (await context.generate(() => randomBytes(16).toString('hex'), '<generated>'))
    return {
      name,
      id: name,
      openshift: {
        serviceAccount: stack.child(GATEWAY),
        redirectURL: `https://${host}/openshift/${name}/callback`,
        cookieSecret,
      },
      opa: { url: `http://localhost:${PORTS.opa}/v1/data/lokistack/allow`, withAccessToken: true },
    }
  })
  return Promise.all(entries)
}

function tenantsIn(file = ''): unknown[] {
  try {
    return [...(dig(parseYaml(file), 'tenants') as unknown[])]
  } catch {
    return []
  }
}

async function baseDomain(context: RenderContext): Promise<string> {
  const domain = (await context.get(ClusterDns, CLUSTER))?.spec?.baseDomain
  if (typeof domain === 'string' && domain) return domain
  if (context.purpose === 'offline') return 'base-domain.invalid'
  const message =
    'needs OpenShift, and this cluster has no DNS object with a base domain. Elsewhere, use mode static, dynamic or passthrough'
  throw new InvalidInput('MissingGatewayOpenShiftBaseDomain', { path: ['spec', 'tenants', 'mode'], message })
}

/** Lets OpenShift's OAuth server send users back to the gateway's Route. */
export function redirectAnnotations(stack: Stack): StringMap {
  const reference = JSON.stringify({
    kind: 'OAuthRedirectReference',
    apiVersion: 'v1',
    reference: { kind: 'Route', name: stack.name },
  })
  return Object.fromEntries(
    openShiftTenantNames(stack).map((tenant) => [
      `serviceaccounts.openshift.io/oauth-redirectreference.${tenant}`,
      reference,
    ]),
  )
}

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
