import { cached, type ReadContext } from 'keelson'
import { EndpointSlice, type KubeObject, make, NetworkPolicy, PodDisruptionBudget } from 'keelson/kube'
import type { INetworkPolicyEgressRule } from 'kubernetes-models/networking.k8s.io/v1'
import { dnsName } from '../names.ts'
import { type Allocator, childMetadata, ownLabels, selectorLabels } from './metadata.ts'
import { containerPorts } from './ports.ts'

const API_SERVICE = { matchLabels: { 'kubernetes.io/service-name': 'kubernetes' } }
const USUAL_API_PORTS = [443, 6443, 8443]

export const API_ENDPOINTS = cached(EndpointSlice, API_SERVICE)

/** Under least-weighted the replicas do not agree on who scrapes what, so one cannot stand in for another. */
export function disruptionBudget(allocator: Allocator): KubeObject | undefined {
  const { allocationStrategy, podDisruptionBudget = { maxUnavailable: 1 } } = allocator.spec
  if (allocationStrategy === 'least-weighted') return undefined
  return make(PodDisruptionBudget, childMetadata(allocator), {
    spec: { ...podDisruptionBudget, selector: { matchLabels: selectorLabels(allocator) } },
  })
}

export async function networkPolicy(allocator: Allocator, context: ReadContext): Promise<KubeObject | undefined> {
  if (!allocator.spec.networkPolicy?.enabled) return undefined
  const ports = containerPorts(allocator.spec).map(({ containerPort, protocol }) => ({ port: containerPort, protocol }))
  const name = dnsName`${allocator.metadata.name}-targetallocator-networkpolicy`
  return make(NetworkPolicy, childMetadata(allocator, name), {
    spec: {
      podSelector: { matchLabels: ownLabels(allocator) },
      policyTypes: ['Ingress', 'Egress'],
      ingress: [{ ports }],
      egress: [await toApiServer(context)],
    },
  })
}

/**
 * It names no address. Some network plugins see the Service's and others the server's, and Cilium matches neither by
 * an IP block.
 */
async function toApiServer(context: ReadContext): Promise<INetworkPolicyEgressRule> {
  const slices = await context.list(EndpointSlice, { namespace: 'default', selector: API_SERVICE })
  const published = slices
    .flatMap((slice) => slice.ports ?? [])
    .flatMap(({ name, port }) => (name === 'https' && port ? [port] : []))
  return { ports: [...new Set([...USUAL_API_PORTS, ...published])].map((port) => ({ port, protocol: 'TCP' })) }
}
