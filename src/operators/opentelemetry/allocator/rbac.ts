import { type RenderContext, withPolicy } from 'keelson'
import type { Grant } from 'keelson/advanced'
import { type KubeObject, make, matchesSelector, ServiceAccount } from 'keelson/kube'
import type { TargetAllocator } from '../api/allocator.ts'
import {
  DISCOVERY_RULES,
  discoveryNeeds,
  grantsOf,
  NAMESPACED_DISCOVERY_RULES,
  type Need,
  needsIn,
  PODS,
  READ,
  rule,
} from '../config/discovery.ts'
import { MANAGED_BY } from '../labels.ts'
import { dnsName } from '../names.ts'
import { namedAccount } from '../pods.ts'
import { type RoleNames, rolesOf } from '../roles.ts'
import { type Allocator, allocatorName, childMetadata } from './metadata.ts'

/** It watches all four kinds, whichever it selects. A monitor's CA may be in a ConfigMap. */
const MONITOR_RULES = [
  rule('monitoring.coreos.com', 'servicemonitors podmonitors probes scrapeconfigs', READ),
  rule('', 'configmaps', 'get'),
]
const SECRETS = rule('', 'secrets', READ)
/** In a Role, this gives the namespace itself. */
const OWN_NAMESPACE = rule('', 'namespaces', 'get')

/** What the operator has in order to grant it. */
export const ALLOCATOR_RULES = {
  namespaced: [...MONITOR_RULES, ...NAMESPACED_DISCOVERY_RULES, SECRETS, OWN_NAMESPACE],
  cluster: [...MONITOR_RULES, ...DISCOVERY_RULES],
}

export function accountName(allocator: TargetAllocator): string {
  return allocator.spec?.serviceAccount || allocatorName(allocator)
}

/** Users who bind its permissions themselves often make the ServiceAccount beforehand. It is then taken over. */
export function serviceAccount(allocator: Allocator, context: RenderContext): KubeObject | undefined {
  if (allocator.spec.serviceAccount) return namedAccount(allocator.spec.serviceAccount, context)
  return withPolicy(make(ServiceAccount, childMetadata(allocator), {}), { adopt: true })
}

/** @param jobs the scrape configs that it gets */
export function allocatorGrants(allocator: TargetAllocator, jobs: unknown[]): Grant[] {
  const { namespace = '' } = allocator.metadata
  const collectorPods = needsIn([namespace], namespace, [PODS])
  const needs = [...collectorPods, ...monitorNeeds(allocator, namespace), ...discoveryNeeds(jobs, namespace)]
  return grantsOf(accountName(allocator), needs)
}

function monitorNeeds({ spec }: TargetAllocator, namespace: string): Need[] {
  const { enabled, allowNamespaces = [], secretNamespaces = [] } = spec?.prometheusCR ?? {}
  if (!enabled) return []
  const discovery = allowNamespaces.length > 0 ? [...NAMESPACED_DISCOVERY_RULES, OWN_NAMESPACE] : DISCOVERY_RULES
  return [
    ...needsIn(allowNamespaces, namespace, [...MONITOR_RULES, ...discovery]),
    ...needsIn(secretNamespaces.length > 0 ? secretNamespaces : [namespace], namespace, [SECRETS]),
  ]
}

/** An embedded one has these labels, and gets its roles from its collector. */
export function ownGrants(allocator: TargetAllocator): Grant[] {
  if (matchesSelector({ matchLabels: MANAGED_BY }, allocator.metadata.labels)) return []
  return allocatorGrants(allocator, allocator.spec?.scrapeConfigs ?? [])
}

export function allocatorRoleNames(owner: KubeObject): RoleNames {
  const { name, namespace = '' } = owner.metadata
  const cluster = dnsName`${name}-${namespace}-targetallocator`
  return { namespaced: allocatorName(owner), clusterRole: cluster, clusterBinding: cluster }
}

export function roles(resource: TargetAllocator, allocator: Allocator, context: RenderContext): Promise<KubeObject[]> {
  const metadataFor = (name: string) => childMetadata(allocator, name)
  return rolesOf(resource, ownGrants(resource), allocatorRoleNames(resource), { metadataFor, context })
}
