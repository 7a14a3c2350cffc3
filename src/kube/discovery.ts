import { type Client, groupVersionPath, type ListOptions, type RequestOptions } from './client.ts'
import { hasCode, ignoring } from './errors.ts'
import type { Kind, KubeObject } from './objects.ts'

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[]
}

/**
 * The kind as the cluster serves it now, or undefined if it does not. Only that group version is asked, so a broken
 * aggregated API fails no other kind, and nothing is remembered that could go stale.
 */
export async function discoverKind(
  client: Client,
  type: { apiVersion: string; kind: string },
  { signal }: RequestOptions = {},
): Promise<Kind | undefined> {
  const list = await client.transport
    .json<ResourceList>({ method: 'GET', path: groupVersionPath(type), signal })
    .catch(ignoring(404))
  const found = list?.resources.find(({ name, kind }) => kind === type.kind && !name.includes('/'))
  return found && { apiVersion: type.apiVersion, kind: type.kind, plural: found.name, namespaced: found.namespaced }
}

/** Undefined if the cluster does not serve the kind. Authorization comes before routing, so that can also be a 403. */
export async function listIfServed<T extends KubeObject>(
  client: Client,
  kind: Kind<T>,
  options?: ListOptions,
): Promise<T[] | undefined> {
  try {
    return (await client.list(kind, options)).items
  } catch (error) {
    if (hasCode(error, 404) || (hasCode(error, 403) && !(await discoverKind(client, kind)))) return undefined
    throw error
  }
}
