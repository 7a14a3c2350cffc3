import { isIPv6 } from 'node:net'
import { describe, dig, Ingress, isKind, type KubeObject, type ObjectOf, Route } from 'keelson/kube'
import type { GrafanaSpec } from '../api/grafana.ts'
import type { Settings } from '../settings.ts'
import type { Blueprint } from './blueprint.ts'
import { configuredIngresses } from './ingress.ts'
import { httpPort, scheme } from './server.ts'

export type AdminUrl = { url: string } | { waitingFor: string }

/** @param children as they are in the cluster */
export function adminUrlOf(blueprint: Blueprint, children: KubeObject[], { clusterDomain }: Settings): AdminUrl {
  const { spec, names, owner } = blueprint
  if (spec.external) return { url: spec.external.url }
  const ingresses = spec.client?.preferIngress ? configuredIngresses(spec) : []
  const [preferred] = ingresses
  if (!preferred) {
    const host = [names.service, owner.metadata.namespace, 'svc', clusterDomain].filter(Boolean).join('.')
    return { url: `${scheme(spec)}://${host}:${httpPort(spec)}` }
  }
  const [live] = ingresses.flatMap(({ kind }) => children.filter((child) => isKind(kind, child)))
  if (!live) return { waitingFor: `the ${preferred.kind.kind} ${names[preferred.field]} to exist` }
  if (isKind(Ingress, live)) return ingressUrl(live)
  return live.kind === Route.kind ? routeUrl(live) : httpRouteUrl(live, spec)
}

function isOneHost(host: string | undefined): host is string {
  return !!host && !host.startsWith('*')
}

function ingressUrl(ingress: ObjectOf<typeof Ingress>): AdminUrl {
  const balancers = ingress.status?.loadBalancer?.ingress ?? []
  const candidates = [
    ...(ingress.spec?.rules ?? []).map(({ host }) => host),
    ...balancers.map(({ hostname }) => hostname),
    ...balancers.map(({ ip }) => ip),
  ]
  const host = candidates.find(isOneHost)
  if (!host || balancers.length === 0) return { waitingFor: `the ${describe(ingress)} to get a load balancer` }
  const spellings = [host, host.replace(/^[^.]+/, '*')]
  const isSecure = ingress.spec?.tls?.some(({ hosts = [] }) => hosts.some((name) => spellings.includes(name)))
  return { url: `${isSecure ? 'https' : 'http'}://${isIPv6(host) ? `[${host}]` : host}` }
}

function routeUrl(route: KubeObject): AdminUrl {
  // With a subdomain, only the router knows the host.
  const admitted = dig(route, 'status', 'ingress') as { host?: string }[] | undefined
  const host = dig(route, 'spec', 'host') || admitted?.[0]?.host
  return host ? { url: `https://${host}` } : { waitingFor: `the ${describe(route)} to get a host` }
}

/** Whether there is TLS is the Gateway's business, so the password goes in the clear only where the spec points to that. */
function httpRouteUrl(route: KubeObject, { httpRoute, config }: GrafanaSpec): AdminUrl {
  const host = httpRoute?.spec?.hostnames?.find(isOneHost)
  if (!host) return { waitingFor: `the ${describe(route)} to be given a hostname without a wildcard` }
  const rootUrl = config?.server?.root_url?.trim() ?? ''
  if (/^https?:/.test(rootUrl) && URL.canParse(rootUrl) && new URL(rootUrl).hostname === host)
    return { url: new URL(rootUrl).origin }
  const { port, sectionName } = httpRoute?.spec?.parentRefs?.[0] ?? {}
  const protocol = port === 80 || sectionName === 'http' ? 'http' : 'https'
  return { url: new URL(`${protocol}://${host}${port ? `:${port}` : ''}`).origin }
}
