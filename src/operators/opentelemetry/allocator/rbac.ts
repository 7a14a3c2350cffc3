import type { RenderContext } from 'keelson'
import { withPolicy } from 'keelson'
import type { Grant } from 'keelson/advanced'
import { type KubeObject, make, ServiceAccount } from 'keelson/kube'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { TargetAllocator } from '../api/allocator.ts'
import { namedAccount } from '../pods.ts'
import { type Allocator, allocatorName, childMetadata } from './metadata.ts'

const READ = ['get', 'list', 'watch']

/** What it takes to find monitors and their targets. */
const DISCOVERY_RULES: IPolicyRule[] = [
  { apiGroups: ['monitoring.coreos.com'], resources: ['servicemonitors', 'podmonitors'], verbs: READ },
  { apiGroups: [''], resources: ['namespaces', 'nodes', 'pods', 'services', 'endpoints'], verbs: READ },
  { apiGroups: [''], resources: ['configmaps'], verbs: ['get'] },
  { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: READ },
  { apiGroups: ['networking.k8s.io'], resources: ['ingresses'], verbs: READ },
]

export function accountName(allocator: TargetAllocator): string {
  return allocator.spec?.serviceAccount || allocatorName(allocator)
}

/** Users have to bind its permissions themselves, and so often make the ServiceAccount beforehand. It is then taken over. */
export function serviceAccount(allocator: Allocator, context: RenderContext): KubeObject | undefined {
  if (allocator.spec.serviceAccount) return namedAccount(allocator.spec.serviceAccount, context)
  return withPolicy(make(ServiceAccount, childMetadata(allocator), {}), { adopt: true })
}

/** Keelson grants an allocator nothing. One that watches only some namespaces can do without cluster-wide permissions. */
export function neededGrants(allocator: TargetAllocator): Grant[] {
  const { enabled, allowNamespaces } = allocator.spec?.prometheusCR ?? {}
  return enabled && !allowNamespaces?.length ? [{ serviceAccount: accountName(allocator), rules: DISCOVERY_RULES }] : []
}
