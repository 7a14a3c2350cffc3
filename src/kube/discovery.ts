import type { KubeClient, ListOptions } from './client.ts'
import { hasCode } from './errors.ts'
import type { Kind, KubeObject } from './objects.ts'

/** Undefined if the cluster does not serve the kind. Authorization comes before routing, so that can also be a 403. */
export async function listIfServed<T extends KubeObject>(
  client: KubeClient,
  kind: Kind<T>,
  options?: ListOptions,
): Promise<T[] | undefined> {
  try {
    return (await client.list(kind, options)).items
  } catch (error) {
    if (hasCode(error, 404) || (hasCode(error, 403) && !(await client.discover(kind)))) return undefined
    throw error
  }
}
