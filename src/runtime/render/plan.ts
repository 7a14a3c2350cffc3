import type { KubeObject, StringMap } from '../../kube/objects.ts'
import type { ChildPolicy } from '../controller/child-policy.ts'
import type { WatchedKind } from '../controller/watched-kinds.ts'

export interface Child {
  kind: WatchedKind
  object: KubeObject
  apply?: ChildPolicy['apply']
  /** Each version of this child that `render` has read, with undefined for a miss. It is written over no other content. */
  readings?: (KubeObject | undefined)[]
  /** Set by the takeover step. It readies the existing object for our write, which then does not ask whose it is. */
  takeOver?(): Promise<KubeObject>
  /** Set for a StatefulSet with volumes. It gives what can be applied over the live object at present. */
  fit?(object: KubeObject, live: KubeObject): Promise<KubeObject>
}

/** What `render` has asked for. */
export interface Plan {
  children: Child[]
  /** Live children that are neither written nor pruned. */
  kept: KubeObject[]
  /** For a `foreign` resource itself. */
  fields?: KubeObject
  /** Status fields to store before any child. */
  recorded?: object
  /** For the resource itself, likewise. */
  annotations?: StringMap
  wakeAt?: Date
  /** To objects that are not children. One with no patch is a deletion. */
  changes?: Change[]
}

export interface Change {
  object: KubeObject
  patch?: { metadata?: object }
}
