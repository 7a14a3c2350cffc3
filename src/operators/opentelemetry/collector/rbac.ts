import type { RenderContext } from 'keelson'
import type { Grant } from 'keelson/advanced'
import { type KubeObject, make, ServiceAccount } from 'keelson/kube'
import { allocatorGrants, allocatorRoleNames } from '../allocator/rbac.ts'
import type { Collector } from '../api/collector.ts'
import { grantsOf } from '../config/discovery.ts'
import { receiverOf, scrapeConfigsOf } from '../config/prometheus.ts'
import { inferNeeds } from '../config/rules.ts'
import { ALLOCATOR_LABEL } from '../labels.ts'
import { dnsName } from '../names.ts'
import { rolesOf } from '../roles.ts'
import type { Settings } from '../settings.ts'
import { embeddedAllocator } from './embedded-allocator.ts'
import { childMetadata, collectorName } from './metadata.ts'

export function accountName(collector: Collector): string {
  return collector.spec.serviceAccount || collectorName(collector)
}

export function serviceAccount(collector: Collector): KubeObject | undefined {
  return collector.spec.serviceAccount ? undefined : make(ServiceAccount, childMetadata(collector), {})
}

/** With those of an embedded allocator, since the allocator's own admission would take us for its author. */
export function grantsFor(collector: Collector, settings: Settings): Grant[] {
  return [...ownGrants(collector), ...embeddedGrants(collector, settings)]
}

/** A sidecar runs as its pod's ServiceAccount, so it gets no more than the Go operator gives. */
function ownGrants(collector: Collector): Grant[] {
  const { metadata, spec } = collector
  const { prometheus: _, ...others } = spec.config.receivers
  const hasAllocator = spec.targetAllocator?.enabled || metadata.labels?.[ALLOCATOR_LABEL]
  const config = hasAllocator ? { ...spec.config, receivers: others } : spec.config
  const needs = inferNeeds(config, metadata.namespace ?? '', Boolean(spec.configFrom?.length))
  return grantsOf(accountName(collector), spec.mode === 'sidecar' ? needs.filter((need) => !need.optional) : needs)
}

function embeddedGrants(collector: Collector, settings: Settings): Grant[] {
  const embedded = embeddedAllocator(collector, settings)
  if (!embedded) return []
  const allocator = { ...embedded, metadata: { ...embedded.metadata, namespace: collector.metadata.namespace } }
  return allocatorGrants(allocator, scrapeConfigsOf(receiverOf(collector.spec.config)))
}

/** @param collector as its author has written it, without fragments */
export async function roles(collector: Collector, settings: Settings, context: RenderContext): Promise<KubeObject[]> {
  const { name, namespace = '' } = collector.metadata
  const names = {
    namespaced: collectorName(collector),
    clusterRole: dnsName`${name}-${namespace}-cluster-role`,
    clusterBinding: dnsName`${name}-${namespace}-collector`,
  }
  const options = { metadataFor: (child: string) => childMetadata(collector, child), context }
  return [
    ...(await rolesOf(collector, ownGrants(collector), names, options)),
    ...(await rolesOf(collector, embeddedGrants(collector, settings), allocatorRoleNames(collector), options)),
  ]
}
