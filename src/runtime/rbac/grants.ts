/**
 * Keeps a resource from handing out permissions that its author lacks.
 *
 * Only admission knows the author. It signs each grant that it has approved, in an annotation, and a reconcile makes a new
 * grant only with that signature, so a resource that got past the webhook gains nothing.
 */

import { createHmac, timingSafeEqual } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { Client } from '../../kube/client.ts'
import { canonicalJson } from '../../kube/json.ts'
import { make, SubjectAccessReview } from '../../kube/kinds.ts'
import { groupOf, type Kind, type KubeObject } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import { ownerId } from '../apply/metadata.ts'
import type { Authorship, Grant } from '../controller/controller.ts'
import { InvalidInput } from '../controller/problems.ts'
import {
  addedBy,
  attributesOf,
  grantedBy,
  listPermissions,
  type Permission,
  permissionsIn,
  rulesLike,
  scoped,
} from './permissions.ts'

export const APPROVAL_ANNOTATION = 'keelson.dev/approved-grant'

/** In that annotation, with a write of the operator's own: admission must not take it for an approval of what is optional. */
export const WITHHELD = 'withheld'

export interface UserInfo {
  username?: string
  uid?: string
  groups?: string[]
  extra?: Record<string, string[]>
}

const EVERYTHING: Permission = { verb: '*', group: '*', resource: '*' }

/** Each is a request to the API server. All of a collector's built-in components together need about a hundred. */
const MAX_REVIEWS = 200

const HOW_TO_APPROVE =
  "Edit or annotate the resource while Keelson's webhooks are up, or run Keelson with --trust-authors"

export interface GrantCheckerOptions {
  client: Client
  /** Undefined while the webhooks have never been set up. */
  signingKey(): Buffer | undefined
}

export class GrantChecker {
  readonly #options: GrantCheckerOptions

  constructor(options: GrantCheckerOptions) {
    this.#options = options
  }

  /** @param approved the grants, or for a controller with `writesForAuthor` the spec */
  signature(resource: KubeObject, approved: unknown): string | undefined {
    const key = this.#options.signingKey()
    // An earlier release signed grants that only the ServiceAccount had. Those stay where they exist, and are not made anew.
    const checked = Array.isArray(approved) ? ['held by the author'] : []
    return (
      key &&
      createHmac('sha256', key)
        .update(canonicalJson([ownerId(resource), approved, ...checked]))
        .digest('base64url')
    )
  }

  isSigned(resource: KubeObject, approved: unknown): boolean {
    return this.verifies(resource, approved, resource.metadata.annotations?.[APPROVAL_ANNOTATION] ?? '')
  }

  verifies(resource: KubeObject, approved: unknown, signature: string): boolean {
    const [expected, given] = [Buffer.from(this.signature(resource, approved) ?? ''), Buffer.from(signature)]
    return expected.length > 0 && expected.length === given.length && timingSafeEqual(expected, given)
  }

  /**
   * For admission. Throws InvalidInput unless the author has every permission that the grants add.
   *
   * @param approved those of the stored resource, if they are signed
   */
  async checkAuthor(
    resource: KubeObject,
    grants: Grant[],
    approved: Grant[],
    author: UserInfo,
    signal: AbortSignal,
  ): Promise<void> {
    const unrestricted = await this.#isAllowed(author, EVERYTHING, signal)
    for (const grant of grants) {
      const added = scoped(addedBy(grant.rules, rulesLike(grant, approved)), grant, resource)
      const doubtful = added.filter((permission) => !unrestricted || 'path' in permission)
      const missing = await this.#lacking(author, doubtful, signal)
      if (missing.length === 0) continue
      const message = `${author.username} may not give the ServiceAccount ${grant.serviceAccount} permissions that the author lacks: ${listPermissions(missing)}`
      throw new InvalidInput('PrivilegeEscalation', { message })
    }
  }

  /** Whether the ServiceAccounts can do without these grants, having been given as much by somebody else. */
  async areNeedless(resource: KubeObject, grants: Grant[], signal: AbortSignal): Promise<boolean> {
    const lacked = await Promise.all(grants.map((grant) => this.lackedByAccount(resource, grant, signal)))
    return lacked.every((permissions) => !permissions)
  }

  /** For admission. Throws InvalidInput unless the author could have written the children by hand. */
  async checkAuthorship(
    resource: KubeObject,
    { kinds, grants, uses = [], dropped, approved }: Authorship & { dropped: Kind[]; approved: Grant[] },
    author: UserInfo,
    signal: AbortSignal,
  ): Promise<void> {
    const { namespace } = resource.metadata
    const permissionsTo = (verb: string, some: Kind[]): Permission[] =>
      [...new Set(some)].map((kind) => ({ verb, group: groupOf(kind), resource: kind.plural, namespace }))
    const writes = [
      ...permissionsTo('create', kinds),
      ...permissionsTo('patch', kinds),
      ...permissionsTo('delete', dropped),
      ...permissionsIn(uses),
    ]
    const missing = await this.#lacking(author, writes, signal)
    if (missing.length > 0) {
      const message = `${author.username} may not write the children of this ${resource.kind} in ${namespace}: ${listPermissions(missing)}`
      throw new InvalidInput('PrivilegeEscalation', { message })
    }
    if (grants.length > 0) await this.checkAuthor(resource, grants, approved, author, signal)
  }

  /** For a reconcile. Throws InvalidInput unless admission has made `checkAuthorship` for this very spec. */
  requireApprovedSpec(stored: Resource): void {
    if (this.isSigned(stored, stored.spec)) return
    throw new InvalidInput('PrivilegeEscalation', {
      message: `no admission webhook has checked that the author of this spec may write its children. ${HOW_TO_APPROVE}`,
    })
  }

  /**
   * For a reconcile. Resolves to whether the grants may be made: they are signed, or add nothing to `existing`. If the
   * ServiceAccount has the rest from elsewhere they may not, since ours would outlast that. Otherwise it throws InvalidInput.
   *
   * @param existing the resource's roles and their bindings
   */
  async mayGrant(
    resource: KubeObject,
    grants: Grant[],
    existing: () => Promise<KubeObject[]>,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (this.isSigned(resource, grants)) return true
    const objects = await existing()
    let addsNothing = true
    for (const grant of grants) {
      const added = scoped(
        addedBy(grant.rules, grantedBy(objects, grant, resource.metadata.namespace)),
        grant,
        resource,
      )
      addsNothing &&= added.length === 0
      const missing = await this.#lacking(accountOf(resource, grant), added, signal)
      if (missing.length === 0) continue
      throw unapproved(
        `the ServiceAccount ${grant.serviceAccount} would gain permissions`,
        `them: ${listPermissions(missing)}`,
      )
    }
    return addsNothing
  }

  /** For when we may not make the grant ourselves: what the user has yet to give the ServiceAccount, if anything. */
  lackedByAccount(resource: KubeObject, grant: Grant, signal: AbortSignal): Promise<string | undefined> {
    const namespace = grant.namespaced ? resource.metadata.namespace : undefined
    return this.lackedBy(accountOf(resource, grant), grant.rules, namespace, signal)
  }

  /** @param namespace undefined for all of them */
  async lackedBy(
    user: UserInfo,
    rules: IPolicyRule[],
    namespace: string | undefined,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const permissions = permissionsIn(rules).map((permission) => ({ ...permission, namespace }))
    return listPermissions(await this.#lacking(user, permissions, signal)) || undefined
  }

  /** Past `MAX_REVIEWS`, a permission counts as lacking, unless the user has its verb on everything. */
  async #lacking(user: UserInfo, permissions: Permission[], signal: AbortSignal): Promise<Permission[]> {
    // Past ten listeners, Node prints a warning into the log.
    setMaxListeners(0, signal)
    const refused = async (some: Permission[]): Promise<Permission[]> => {
      const allowed = await Promise.all(some.map((permission) => this.#isAllowed(user, permission, signal)))
      return some.filter((_, index) => !allowed[index])
    }
    if (permissions.length <= MAX_REVIEWS) return refused(permissions)
    const verbs = [...new Set(permissions.map(({ verb }) => verb))]
    const limited = (await refused(verbs.map((verb) => ({ ...EVERYTHING, verb })))).map(({ verb }) => verb)
    const doubtful = permissions.filter((permission) => 'path' in permission || limited.includes(permission.verb))
    const missing = await refused(doubtful.slice(0, MAX_REVIEWS))
    if (missing.length > 0 || doubtful.length <= MAX_REVIEWS) return missing
    throw new InvalidInput('PrivilegeEscalation', {
      message: `it needs ${permissions.length} permissions, and at most ${MAX_REVIEWS} are checked one by one. Split it into several resources`,
    })
  }

  async #isAllowed({ username, ...identity }: UserInfo, permission: Permission, signal: AbortSignal): Promise<boolean> {
    const spec = { user: username, ...identity, ...attributesOf(permission) }
    const review = await this.#options.client.create(
      SubjectAccessReview,
      make(SubjectAccessReview, { name: '' }, { spec }),
      { signal },
    )
    return review.status?.allowed === true
  }
}

export function unapproved(consequence: string, what: string): InvalidInput {
  const message = `${consequence}, and no admission webhook has checked that the author has ${what}. ${HOW_TO_APPROVE}`
  return new InvalidInput('PrivilegeEscalation', { message })
}

function accountOf({ metadata: { namespace } }: KubeObject, { serviceAccount }: Grant): UserInfo {
  return {
    username: `system:serviceaccount:${namespace}:${serviceAccount}`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'],
  }
}
