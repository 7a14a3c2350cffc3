import type { Client } from '../../../kube/client.ts'
import { ignoring } from '../../../kube/errors.ts'
import { HTTPRoute, Ingress, Route } from '../../../kube/kinds.ts'
import type { Kind, KubeObject, ObjectName, ObjectOf } from '../../../kube/objects.ts'

interface RouteFields {
  spec?: { host?: string; to?: { name?: string } }
  status?: { ingress?: { host?: string }[] }
}

interface HttpRouteFields {
  spec?: { hostnames?: string[]; rules?: { backendRefs?: Partial<ObjectName>[] }[] }
}

/** The Services to which the cluster's Ingresses, Routes and HTTPRoutes send a host, under any path. */
export async function servicesBehind(client: Client, host: string): Promise<ObjectName[]> {
  const isHost = (name?: string) => name === host || name === host.replace(/^[^.]+/, '*')
  const follow = async <T extends KubeObject>(kind: Kind<T>, backends: (object: T) => Partial<ObjectName>[]) => {
    const { items = [] } = (await client.list(kind).catch(ignoring(404))) ?? {}
    return items.flatMap((object) =>
      backends(object).map(({ name = '', namespace = object.metadata.namespace }) => ({ name, namespace })),
    )
  }
  const found = await Promise.all([
    follow(Ingress, (ingress) => ingressBackends(ingress, isHost)),
    follow(Route, (route) => {
      const { spec = {}, status = {} } = route as RouteFields
      return [spec, ...(status.ingress ?? [])].some((entry) => isHost(entry.host)) ? [{ name: spec.to?.name }] : []
    }),
    follow(HTTPRoute, (route) => {
      const { hostnames = [], rules = [] } = (route as HttpRouteFields).spec ?? {}
      return hostnames.some(isHost) ? rules.flatMap(({ backendRefs = [] }) => backendRefs) : []
    }),
  ])
  return found.flat()
}

function ingressBackends({ spec = {}, status }: ObjectOf<typeof Ingress>, isHost: (name?: string) => boolean) {
  const isBalancer = status?.loadBalancer?.ingress?.some(({ hostname, ip }) => isHost(hostname) || isHost(ip))
  const rules = (spec.rules ?? []).filter(({ host }) => (host ? isHost(host) : isBalancer))
  if (rules.length === 0 && !isBalancer) return []
  const backends = rules.flatMap(({ http }) => http?.paths ?? []).map(({ backend }) => backend)
  return [...backends, spec.defaultBackend].map((backend) => ({ name: backend?.service?.name }))
}
