import { posix } from 'node:path'
import type { IContainer, IEnvVar, IVolume } from 'kubernetes-models/v1'
import type { Client } from '../../../kube/client.ts'
import { ConfigMap, type Pod, Secret } from '../../../kube/kinds.ts'
import type { StringMap } from '../../../kube/objects.ts'
import { decodeData } from '../../../kube/secrets.ts'
import { DEFAULT_VERSION, type GrafanaOptions } from '../grafana.ts'

const DATA_PATH = '/var/lib/grafana'
const INI_PATH = '/etc/grafana/grafana.ini'

/** Reads from the pod's namespace. Of an object that does not exist, the data is empty. */
type ReadData = (from: { secret?: string; configMap?: string }) => Promise<StringMap>

export function grafanaContainer(pod: Pod): IContainer | undefined {
  return pod.spec?.containers.find(({ name }) => name === 'grafana')
}

export function versionOf({ image = '' }: IContainer): string {
  return /:v?(\d+\.\d+\.\d+)[^/]*$/.exec(image)?.[1] ?? DEFAULT_VERSION
}

export function dataClaimOf(pod: Pod, container: IContainer): string | undefined {
  return mountOf(pod, container, DATA_PATH)?.volume.persistentVolumeClaim?.claimName
}

/** The account that Grafana would create at its first start. */
export async function adminOf(client: Client, pod: Pod, container: IContainer): Promise<GrafanaOptions> {
  const { namespace } = pod.metadata
  const read: ReadData = async ({ secret, configMap }) => {
    if (secret) return decodeData((await client.get(Secret, { namespace, name: secret }))?.data)
    return (configMap && (await client.get(ConfigMap, { namespace, name: configMap }))?.data) || {}
  }
  const [env, ini] = await Promise.all([environmentOf(container, read), iniOf(pod, container, read)])
  const setting = (key: string) => {
    const written = env[`GF_SECURITY_${key.toUpperCase()}`] || iniValue(ini, 'security', key)
    return written?.replace(/\$(?:__env)?\{(\w+)\}/g, (_, name) => env[name] ?? '') || undefined
  }
  return { user: setting('admin_user'), password: setting('admin_password') }
}

async function environmentOf({ envFrom = [], env = [] }: IContainer, read: ReadData): Promise<Partial<StringMap>> {
  const variables: Partial<StringMap> = {}
  for (const { prefix = '', secretRef, configMapRef } of envFrom) {
    const data = await read({ secret: secretRef?.name, configMap: configMapRef?.name })
    for (const [name, value] of Object.entries(data)) variables[prefix + name] = value
  }
  for (const variable of env) variables[variable.name] = (await resolve(variable, read)) ?? variables[variable.name]
  return variables
}

async function resolve({ value = '', valueFrom }: IEnvVar, read: ReadData): Promise<string | undefined> {
  if (!valueFrom) return value
  const { secretKeyRef, configMapKeyRef } = valueFrom
  const data = await read({ secret: secretKeyRef?.name, configMap: configMapKeyRef?.name })
  return data[(secretKeyRef ?? configMapKeyRef)?.key ?? '']
}

async function iniOf(pod: Pod, container: IContainer, read: ReadData): Promise<string> {
  const mount = mountOf(pod, container, INI_PATH)
  if (!mount) return ''
  const { secret, configMap } = mount.volume
  const data = await read({ secret: secret?.secretName, configMap: configMap?.name })
  const renamed = (secret ?? configMap)?.items?.find(({ path }) => path === mount.path)
  return data[renamed?.key ?? mount.path] ?? ''
}

/** The volume that holds one of the container's paths, and the path within it. */
function mountOf(pod: Pod, container: IContainer, path: string): { volume: IVolume; path: string } | undefined {
  const [innermost] = (container.volumeMounts ?? [])
    .map((mount) => ({ ...mount, rest: posix.relative(mount.mountPath, path) }))
    .filter(({ rest }) => !rest.startsWith('..'))
    .sort((a, b) => a.rest.length - b.rest.length)
  const volume = pod.spec?.volumes?.find(({ name }) => name === innermost?.name)
  return volume && innermost && { volume, path: posix.join(innermost.subPath ?? '', innermost.rest) }
}

/** For values of one line. */
function iniValue(ini: string, section: string, key: string): string | undefined {
  const lines = ini.split(/^\s*\[/m).find((part) => part.startsWith(`${section}]`)) ?? ''
  const value = new RegExp(`^[ \\t]*${key}[ \\t]*=(.*)`, 'm').exec(lines)?.[1]?.trim()
  if (value === undefined) return undefined
  const quoted = /^("""|`)(.*)\1/.exec(value)?.[2]
  return quoted ?? value.replace(/\s*[#;].*/, '').replace(/^(["'])(.*)\1$/, '$2')
}
