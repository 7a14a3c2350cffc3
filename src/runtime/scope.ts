/** The part of a cluster that one installation looks after. */
export interface Scope {
  /** Absent means all. */
  namespaces?: string[]
  /** Of the resources to reconcile, as `kubectl --selector` takes it. What they read and own needs no label. */
  labelSelector?: string
}

export const DEFAULT_INSTALLATION = 'keelson'

/** One Deployment of the operator. Several may share a cluster, each with a scope of its own. */
export interface Installation extends Scope {
  /** Of its Lease, and the start of those of its webhook configurations. */
  name: string
}

export function covers({ namespaces }: Scope, namespace: string | undefined): boolean {
  return !namespaces || namespace === undefined || namespaces.includes(namespace)
}
