import type { KubeClient } from '../../kube/client.ts'
import type { Kind, KubeObject, ObjectName } from '../../kube/objects.ts'
import { formatSelector, type LabelSelector } from '../../kube/selectors.ts'

/**
 * Requests to the API server, for an effect. They bypass the caches, start no reconcile, and end with the attempt. Only the
 * leader's writes are sent. Kinds beyond `owns` and `reads` need `rbac.extra`.
 */
export interface EffectClient {
  get<T extends KubeObject>(kind: Kind<T>, name: ObjectName): Promise<T | undefined>
  /** Without a namespace, it looks in all. */
  list<T extends KubeObject>(kind: Kind<T>, query?: { namespace?: string; selector?: LabelSelector }): Promise<T[]>
  create<T extends KubeObject>(kind: Kind<T>, object: T): Promise<T>
  /** On the server's side, under the program's name. */
  apply<T extends KubeObject>(kind: Kind<T>, object: T): Promise<T>
  /** A merge patch. */
  patch<T extends KubeObject>(kind: Kind<T>, name: ObjectName, patch: object, subresource?: string): Promise<T>
  /** One that is gone already is no error. */
  delete(kind: Kind, object: KubeObject): Promise<void>
}

export function effectClient(client: KubeClient, signal: AbortSignal): EffectClient {
  return {
    get: (kind, name) => client.get(kind, name, { signal }),
    list: async (kind, { namespace, selector = {} } = {}) =>
      (await client.list(kind, { namespace, labelSelector: formatSelector(selector), signal })).items,
    create: (kind, object) => client.create(kind, object, { signal }),
    apply: (kind, object) => client.apply(kind, object, { signal }),
    patch: (kind, name, patch, subresource) => client.patch(kind, name, patch, { subresource, signal }),
    delete: (kind, object) => client.delete(kind, object, { signal }),
  }
}
