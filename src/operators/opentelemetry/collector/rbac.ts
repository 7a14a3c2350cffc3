import type { Grant } from 'keelson/advanced'
import { binding, ClusterRole, ClusterRoleBinding, type KubeObject, make, ServiceAccount } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import { inferRules } from '../config/rules.ts'
import { dnsName } from '../names.ts'
import { childMetadata, collectorName } from './metadata.ts'

export function accountName(collector: Collector): string {
  return collector.spec.serviceAccount || collectorName(collector)
}

export function serviceAccount(collector: Collector): KubeObject | undefined {
  return collector.spec.serviceAccount ? undefined : make(ServiceAccount, childMetadata(collector), {})
}

export function grantsFor(collector: Collector): Grant[] {
  const rules = inferRules(collector.spec.config)
  return rules.length > 0 ? [{ serviceAccount: accountName(collector), rules }] : []
}

export function clusterRoleAndBinding(collector: Collector): KubeObject[] {
  const [grant] = grantsFor(collector)
  if (!grant) return []
  const { name, namespace = '' } = collector.metadata
  const role = dnsName`${name}-${namespace}-cluster-role`
  return [
    make(ClusterRole, childMetadata(collector, role), { rules: grant.rules }),
    make(
      ClusterRoleBinding,
      childMetadata(collector, dnsName`${name}-${namespace}-collector`),
      binding(ClusterRole, role, { name: grant.serviceAccount, namespace }),
    ),
  ]
}
