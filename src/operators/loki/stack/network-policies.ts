import { type KubeObject, type LabelSelector, make, NetworkPolicy } from 'keelson/kube'
import type {
  INetworkPolicyEgressRule,
  INetworkPolicyIngressRule,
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
import type { EgressPorts } from './egress-ports.ts'
import { PLATFORM_MONITORING, USER_MONITORING } from './ruler/openshift.ts'
import type { Stack } from './stack.ts'

const API_SERVER_PORT = 6443
const PLATFORM_ALERTMANAGER_PORT = 9095

/** Admits only the stack's namespace and `allowFrom` to Loki's own ports. The gateway and all egress stay open. */
export function namespacePolicies(stack: Stack): KubeObject[] {
  const scraped = stack.usesOpenShift && stack.gates.serviceMonitors
  const ingress = [
    { from: [{ podSelector: {} }] },
    ...(scraped ? [{ from: [peer(PLATFORM_MONITORING, 'prometheus')], ports: tcp(PORTS.http) }] : []),
    ...allowedClients(stack),
  ]
  return [policy(stack, 'loki-allow-namespace', { podSelector: lokiPods(stack), ingress })]
}

/** Those of a component that has just been turned off too. */
export function lokiPods(stack: Stack): LabelSelector {
  const matchExpressions = [{ key: COMPONENT_LABEL, operator: 'NotIn', values: [labelOf(GATEWAY)] }]
  return { matchLabels: stack.labels(), matchExpressions }
}

/** A rule with no peer would admit everybody. */
function allowedClients({ spec }: Stack): INetworkPolicyIngressRule[] {
  const from = spec.networkPolicies?.allowFrom ?? []
  return from.length > 0 ? [{ from, ports: tcp(PORTS.http) }] : []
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
      ingress: [{ from: [{ podSelector: loki }], ports: between }, ...allowedClients(stack)],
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
