/** The operator that some controllers replace. */
export interface Predecessor {
  /** Of the operator that replaces it. */
  name: string
  /** The names that its Lease may have, in any namespace. */
  leases: string[]
  /** The names of its webhook configurations, as its own manifests and charts give them. */
  webhookConfigurations?: string[]
}

/** How our identity starts when we hold a predecessor's Lease. */
export const OUR_HOLDER = 'keelson_'

export function isOurHolder(identity = ''): boolean {
  return identity.startsWith(OUR_HOLDER)
}
