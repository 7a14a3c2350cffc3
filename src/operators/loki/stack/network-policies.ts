import type { ReadContext } from 'keelson'
import { EndpointSlice, type KubeObject, type LabelSelector, make, NetworkPolicy, Service } from 'keelson/kube'
import type {
  INetworkPolicyEgressRule,
  INetworkPolicyPeer,
  INetworkPolicyPort,
  INetworkPolicySpec,
} from 'kubernetes-models/networking.k8s.io/v1'
import {
  COMPONENT_LABEL,
  type Component,
  DISTRIBUTOR,
  GATEWAY,
  labelOf,
  PORTS,
  QUERY_FRONTEND,
  RULER,
} from './components.ts'
import type { ProxySettings } from './proxy.ts'
import { PLATFORM_MONITORING, type Ruler, USER_MONITORING } from './ruler/ruler.ts'
import type { Stack } from './stack.ts'
import type { Storage } from './storage/storage.ts'

const API_SERVER_PORT = 6443
const PLATFORM_ALERTMANAGER_PORT = 9095

export interface EgressPorts {
  bucket: number[]
  ruler: number[]
  gateway: number[]
}

export async function readEgressPorts(
  stack: Stack,
  { storage, proxy, ruler }: { storage: Storage; proxy: ProxySettings; ruler?: Ruler },
  context: ReadContext,
): Promise<EgressPorts> {
  const portsOf = async (...addresses: (string | undefined)[]): Promise<number[]> => {
    const urls = addresses.flatMap((address) => (address && URL.canParse(address) ? [new URL(address)] : []))
    return [...new Set((await Promise.all(urls.map((url) => reachedPorts(url, stack.namespace, context)))).flat())]
  }
  // Go takes a proxy without a scheme for an http one.
  const proxies = [proxy.httpProxy, proxy.httpsProxy].map((url) =>
    !url || url.includes('://') ? url : `http://${url}`,
  )
  const { authentication = [], authorization } = stack.tenants ?? {}
  return {
    bucket: [...new Set([...(storage.endpoint ? [] : [443]), ...(await portsOf(storage.endpoint?.href, ...proxies))])],
    ruler: await portsOf(...(ruler?.destinations ?? [])),
    gateway: await portsOf(...authentication.map(({ oidc }) => oidc?.issuerURL), authorization?.opa?.url),
  }
}

/** A policy sees a connection after a Service has translated it, so for a Service it is the pods' port that counts. */
async function reachedPorts(
  { hostname, port: stated, protocol }: URL,
  ownNamespace: string,
  context: ReadContext,
): Promise<number[]> {
  const port = Number(stated) || (protocol === 'http:' ? 80 : 443)
  const [, name, namespace = ownNamespace] =
    /^([a-z][-a-z\d]*)(?:\.([-a-z\d]+)(?:\.svc(?:\..*)?)?)?$/.exec(hostname) ?? []
  const entry = name
    ? (await context.get(Service, name, namespace))?.spec?.ports?.find((candidate) => candidate.port === port)
    : undefined
  if (!name || typeof entry?.targetPort !== 'string') return [Number(entry?.targetPort) || port]
  const slices = await context.list(EndpointSlice, {
    namespace,
    selector: { matchLabels: { 'kubernetes.io/service-name': name } },
  })
  const resolved = slices
    .flatMap(({ ports = [] }) => ports ?? [])
    .flatMap((other) => ((other.name ?? '') === (entry.name ?? '') && other.port ? [other.port] : []))
  return resolved.length > 0 ? resolved : [port]
}

/** Denies everything, and then allows each path that the stack needs. */
export function networkPolicies(stack: Stack, egress: EgressPorts): KubeObject[] {
  const pods = (...components: Component[]): LabelSelector => ({
    matchLabels: stack.labels(),
    matchExpressions: [{ key: COMPONENT_LABEL, operator: 'In', values: components.map(labelOf) }],
  })
  const loki = pods(...stack.lokiComponents)
  const fronts = pods(DISTRIBUTOR, QUERY_FRONTEND, RULER)
  const between = tcp(PORTS.http, PORTS.healthChecks, PORTS.grpc, PORTS.gossip)
  const dns = dnsEgress(stack.usesOpenShift)
  const scrapes = (...ports: number[]): Pick<INetworkPolicySpec, 'ingress'> => ({
    ingress: [{ from: [peer(PLATFORM_MONITORING, 'prometheus')], ports: tcp(...ports) }],
  })
  const scraped = stack.usesOpenShift && stack.gates.serviceMonitors
  const toAlertmanagers = stack.hasOpenShiftTenants ? [PLATFORM_MONITORING, USER_MONITORING] : []

  const policies: Record<string, INetworkPolicySpec | false> = {
    'default-deny': { podSelector: { matchLabels: stack.labels() }, ingress: [], egress: [] },
    'loki-allow': {
      podSelector: loki,
      ingress: [{ from: [{ podSelector: loki }], ports: between }],
      egress: [dns, { to: [{ podSelector: loki }], ports: between }],
    },
    'loki-allow-bucket-egress': {
      podSelector: pods(...stack.lokiComponents.filter(({ usesObjectStore }) => usesObjectStore)),
      egress: anywhere(egress.bucket),
    },
    'loki-allow-gateway-ingress': stack.runs(GATEWAY) && {
      podSelector: fronts,
      ingress: [{ from: [{ podSelector: pods(GATEWAY) }], ports: tcp(PORTS.http) }],
    },
    'gateway-allow': stack.runs(GATEWAY) && {
      podSelector: pods(GATEWAY),
      ingress: [{ ports: tcp(PORTS.gateway) }],
      egress: [
        dns,
        { to: [{ podSelector: fronts }], ports: tcp(PORTS.http) },
        ...anywhere([API_SERVER_PORT, ...egress.gateway]),
      ],
    },
    'ruler-allow-alert-egress': stack.runs(RULER) && {
      podSelector: pods(RULER),
      egress: [
        ...toAlertmanagers.map((namespace) => ({
          to: [peer(namespace, 'alertmanager')],
          ports: tcp(PLATFORM_ALERTMANAGER_PORT),
        })),
        ...anywhere(egress.ruler),
      ],
    },
    'loki-allow-metrics': scraped && { podSelector: loki, ...scrapes(PORTS.http) },
    'gateway-allow-metrics': scraped &&
      stack.runs(GATEWAY) && { podSelector: pods(GATEWAY), ...scrapes(PORTS.gatewayMetrics, PORTS.opaMetrics) },
    'loki-allow-query-frontend': stack.tenants?.mode === 'openshift-network' && {
      podSelector: pods(QUERY_FRONTEND),
      ingress: [{ ports: tcp(PORTS.http) }],
    },
  }
  return Object.entries(policies).flatMap(([suffix, spec]) => (spec ? [policy(stack, suffix, spec)] : []))
}

function policy(stack: Stack, suffix: string, { podSelector, ingress, egress }: INetworkPolicySpec): KubeObject {
  const policyTypes = [...(ingress ? ['Ingress' as const] : []), ...(egress ? ['Egress' as const] : [])]
  const spec = {
    podSelector,
    policyTypes,
    ingress: ingress?.length ? ingress : undefined,
    egress: egress?.length ? egress : undefined,
  }
  return make(NetworkPolicy, { name: stack.child(suffix), labels: stack.labels() }, { spec })
}

function tcp(...ports: number[]): INetworkPolicyPort[] {
  return ports.map((port) => ({ port, protocol: 'TCP' }))
}

/** A rule with no port would allow every port. */
function anywhere(ports: number[]): INetworkPolicyEgressRule[] {
  return ports.length > 0 ? [{ ports: tcp(...ports) }] : []
}

function inNamespace(name: string): INetworkPolicyPeer {
  return { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } }
}

function peer(namespace: string, application: string): INetworkPolicyPeer {
  return { ...inNamespace(namespace), podSelector: { matchLabels: { 'app.kubernetes.io/name': application } } }
}

function dnsEgress(onOpenShift: boolean): INetworkPolicyEgressRule {
  const port = onOpenShift ? 5353 : 53
  const to: INetworkPolicyPeer = onOpenShift
    ? {
        ...inNamespace('openshift-dns'),
        podSelector: { matchLabels: { 'dns.operator.openshift.io/daemonset-dns': 'default' } },
      }
    : {
        ...inNamespace('kube-system'),
        podSelector: { matchExpressions: [{ key: 'k8s-app', operator: 'In', values: ['kube-dns', 'coredns'] }] },
      }
  return { to: [to], ports: [...tcp(port), { port, protocol: 'UDP' }] }
}
