/** Pods that share no database are so many Grafanas behind one Service, and each has to be given the content. */
import { isIPv6 } from 'node:net'
import { compareText, type Deployment, type EndpointSlice, type ObjectOf, podCounts } from 'keelson/kube'
import type { GrafanaSpec } from '../api/grafana.ts'
import type { Access } from '../client/client.ts'
import { CONTAINER_NAME } from '../instance/pod.ts'
import { PATHS } from '../instance/server.ts'

/** A database that is named in a way that we cannot see, as by `envFrom`, only makes us compare more often than need be. */
export function haveOwnDatabases({ config }: GrafanaSpec, deployment?: ObjectOf<typeof Deployment>): boolean {
  if (!deployment || podCounts(deployment).desired < 2) return false
  const { containers = [], volumes = [] } = deployment.spec?.template.spec ?? {}
  const { env = [], volumeMounts = [] } = containers.find(({ name }) => name === CONTAINER_NAME) ?? {}
  const { type = 'sqlite3', url } = config?.database ?? {}
  const mount = volumeMounts.find(({ mountPath }) => mountPath === PATHS.data)
  const isOnClaim = volumes.some(({ name, persistentVolumeClaim }) => name === mount?.name && persistentVolumeClaim)
  const hasServer = url || type.trim() !== 'sqlite3' || env.some(({ name }) => /^GF_DATABASE_(URL|TYPE)$/.test(name))
  return !isOnClaim && !hasServer
}

/** For each ready pod, in an order that lasts. Its certificate is still checked for the Service's name. */
export function accessToEach(access: Access, slices: ObjectOf<typeof EndpointSlice>[]): Access[] {
  const { protocol, hostname, port } = new URL(access.url)
  // A pod with two address families is in two slices.
  const byPod = new Map(
    slices.flatMap(({ endpoints, ports }) =>
      (endpoints ?? [])
        .filter(({ conditions }) => conditions?.ready !== false)
        .map(({ addresses: [address = ''], targetRef }) => {
          const served = ports?.find(({ name }) => name === 'grafana')?.port ?? port
          return [targetRef?.uid ?? address, `${protocol}//${isIPv6(address) ? `[${address}]` : address}:${served}`]
        }),
    ),
  )
  return [...byPod.values()]
    .sort(compareText)
    .map((url) => ({ ...access, url, tls: { ...access.tls, servername: hostname } }))
}
