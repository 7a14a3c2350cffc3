import { groupOf, HTTPRoute, Ingress, type KubeObject, make, type ObjectMeta, Route } from 'keelson/kube'
import type { IHTTPIngressPath } from 'kubernetes-models/networking.k8s.io/v1'
import type { Collector } from '../api/collector.ts'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { dnsName } from '../names.ts'
import { childMetadata } from './metadata.ts'
import { type CollectorPort, exposedPorts } from './ports.ts'
import { serviceName } from './services.ts'

export function routablePorts(spec: CollectorSpec): CollectorPort[] {
  return exposedPorts(spec, 'receivers')
}

/** A gRPC client cannot put a prefix before its paths. */
export function httpPorts(spec: CollectorSpec): CollectorPort[] {
  return routablePorts(spec).filter(({ appProtocol }) => appProtocol !== 'grpc' && appProtocol !== 'h2c')
}

function ingressMetadata(collector: Collector, name: string): ObjectMeta {
  return { ...childMetadata(collector, name), annotations: collector.spec.ingress?.annotations }
}

export function ingress(collector: Collector): KubeObject | undefined {
  const { type, ruleType, hostname, tls, ingressClassName } = collector.spec.ingress ?? {}
  const ports = type === 'ingress' ? routablePorts(collector.spec) : []
  if (ports.length === 0) return undefined
  const pathTo = (port: string, path: string): IHTTPIngressPath => ({
    path,
    pathType: 'Prefix',
    backend: { service: { name: serviceName(collector, 'base'), port: { name: port } } },
  })
  const rules =
    ruleType === 'subdomain'
      ? ports.map(({ name }) => ({ host: `${name}.${hostname}`, http: { paths: [pathTo(name, '/')] } }))
      : [{ host: hostname || undefined, http: { paths: ports.map(({ name }) => pathTo(name, `/${name}`)) } }]
  return make(Ingress, ingressMetadata(collector, dnsName`${collector.metadata.name}-ingress`), {
    spec: { ingressClassName, tls, rules },
  })
}

export function openShiftRoutes(collector: Collector): KubeObject[] {
  const { type, hostname, route } = collector.spec.ingress ?? {}
  if (type !== 'route') return []
  return routablePorts(collector.spec).map(({ name }) =>
    make(Route, ingressMetadata(collector, dnsName`${name}-${collector.metadata.name}-route`), {
      spec: {
        host: hostname ? `${name}.${hostname}` : undefined,
        to: { kind: 'Service', name: serviceName(collector, 'base') },
        port: { targetPort: name },
        wildcardPolicy: 'None',
        tls: route?.termination === 'insecure' ? undefined : { termination: route?.termination },
      },
    }),
  )
}

export function httpRoutes(collector: Collector): KubeObject[] {
  const { metadata, spec } = collector
  if (!spec.httpRoute?.enabled || !spec.httpRoute.gateway) return []
  const { gateway, gatewayNamespace, hostnames } = spec.httpRoute
  const parent = {
    group: groupOf(HTTPRoute),
    kind: 'Gateway',
    name: gateway,
    namespace: gatewayNamespace || metadata.namespace,
  }
  return httpPorts(spec).map(({ name, port }) => {
    const rule = {
      matches: [{ path: { type: 'PathPrefix', value: `/${name}` } }],
      filters: [{ type: 'URLRewrite', urlRewrite: { path: { type: 'ReplacePrefixMatch', replacePrefixMatch: '/' } } }],
      backendRefs: [{ name: serviceName(collector, 'base'), port }],
    }
    const routeMetadata = {
      ...childMetadata(collector, dnsName`${metadata.name}-${name}-httproute`),
      annotations: undefined,
    }
    return make(HTTPRoute, routeMetadata, { spec: { parentRefs: [parent], hostnames, rules: [rule] } })
  })
}
