import type { ReadContext } from 'keelson'
import { EndpointSlice, Service } from 'keelson/kube'
import type { ProxySettings } from './proxy.ts'
import type { Ruler } from './ruler/ruler.ts'
import type { Stack } from './stack.ts'
import type { Storage } from './storage/storage.ts'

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
  // A token is exchanged with the cloud's own service, wherever the bucket is.
  const cloud = storage.endpoint && storage.mode === 'static' ? [] : [443]
  return {
    bucket: [...new Set([...cloud, ...(await portsOf(storage.endpoint?.href, ...proxies))])],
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
