import type { Kind, KubeObject, ObjectMeta, OwnerReference } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import type { WatchedKind } from './watched-kinds.ts'

/**
 * What a mutation may read, by default in the object's namespace. A miss in a cache is confirmed with the API server,
 * since one `kubectl apply` often brings both a resource and the pod that names it.
 */
export interface Lookups {
  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): Promise<T | undefined>
  /** Such as the Deployment behind a pod's ReplicaSet. The answer is kept for some seconds, since every replica asks. */
  ownersOfOwner(kind: Kind, owner: OwnerReference): Promise<OwnerReference[]>
  /** For `cached` kinds only. */
  list<T extends KubeObject>(kind: Kind<T>, matches?: (object: T) => boolean): Promise<T[]>
  /** For `cached` kinds only. No miss is confirmed, so it suits what is asked about every object. */
  known<T extends KubeObject>(kind: Kind<T>, namespace: string): Promise<T[]>
  /** Whether admission has checked a resource, as it is stored, for `rbac.actsForAuthor`. */
  isApproved(stored: Resource): boolean
  /** Such as `1.34`. The server is asked once. */
  kubernetesVersion(): Promise<string>
}

/** What `mutate` is given. */
export interface MutationContext extends Lookups {
  /** The metadata of the object's namespace. */
  namespace: ObjectMeta
  /** Goes to whoever creates the object, and into an Event, since that is often a controller. */
  warn(message: string, reason: string): void
}

/**
 * Changes objects of a namespaced kind that is not ours, such as pods, as they are created. It fails open: whatever
 * goes wrong, the object is admitted.
 */
export interface Mutation<T extends KubeObject = KubeObject> {
  kind: Kind<T>
  /** A `cached` kind is read from its cache, and any other from the API server. */
  reads: readonly WatchedKind[]
  /** Must not modify its argument, and must change nothing when given its own result. The object may lack a name. */
  mutate(object: T, context: MutationContext): Promise<T>
  /** For one scan at start, which reports the objects that were created while the webhook was away. */
  missed?: {
    fieldSelector?: string
    /** Names what an object may lack, going by metadata alone. Only then is it fetched and shown to `mutate`. */
    suspect(metadata: ObjectMeta, namespace: ObjectMeta): string | undefined
  }
}
