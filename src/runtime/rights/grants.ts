/**
 * Keeps a resource from handing out rights that its author lacks.
 *
 * Only admission knows the author. It signs each grant that it has approved, in an annotation, and a pass makes a new
 * grant only with that signature, so a resource that got past the webhook gains nothing.
 */
import { createHmac, timingSafeEqual } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { Client } from '../../kube/client.ts'
import { canonicalJson } from '../../kube/json.ts'
import { ClusterRole, ClusterRoleBinding, make, SubjectAccessReview } from '../../kube/kinds.ts'
import { groupOf, isKind, type Kind, type KubeObject } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import { ownerId } from '../children/marks.ts'
import type { Authorship, Grant } from '../controller.ts'
import { InvalidInput } from '../problems.ts'

export const APPROVAL_ANNOTATION = 'keelson.dev/approved-grant'

export interface UserInfo {
  username?: string
  uid?: string
  groups?: string[]
  extra?: Record<string, string[]>
}

type Right = { verb: string; group: string; resource: string; namespace?: string } | { verb: string; path: string }

const EVERYTHING: Right = { verb: '*', group: '*', resource: '*' }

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
    return (
      key &&
      createHmac('sha256', key)
        .update(canonicalJson([ownerId(resource), approved]))
        .digest('base64url')
    )
  }

  isSigned(resource: KubeObject, approved: unknown): boolean {
    const expected = Buffer.from(this.signature(resource, approved) ?? '')
    const given = Buffer.from(resource.metadata.annotations?.[APPROVAL_ANNOTATION] ?? '')
    return expected.length > 0 && expected.length === given.length && timingSafeEqual(expected, given)
  }

  /** For admission. Throws InvalidInput unless the author and the account hold every right between them. */
  async checkAuthor(resource: KubeObject, grants: Grant[], author: UserInfo, signal: AbortSignal): Promise<void> {
    const unrestricted = await this.#holds(author, EVERYTHING, signal)
    for (const grant of grants) {
      const doubtful = rightsIn(grant.rules).filter((right) => !unrestricted || 'path' in right)
      const missing = await this.#lacking(
        accountOf(resource, grant),
        await this.#lacking(author, doubtful, signal),
        signal,
      )
      if (missing.length === 0) continue
      const message = `${author.username} may not give the service account ${grant.serviceAccount} rights that neither of them holds: ${listRights(missing)}`
      throw new InvalidInput('PrivilegeEscalation', { message })
    }
  }

  /** For admission. Throws InvalidInput unless the author could have written the children by hand. */
  async checkAuthorship(
    resource: KubeObject,
    { kinds, grants, dropped }: Authorship & { dropped: Kind[] },
    author: UserInfo,
    signal: AbortSignal,
  ): Promise<void> {
    const { namespace } = resource.metadata
    const rightsTo = (verb: string, some: Kind[]): Right[] =>
      [...new Set(some)].map((kind) => ({ verb, group: groupOf(kind), resource: kind.plural, namespace }))
    const writes = [...rightsTo('create', kinds), ...rightsTo('patch', kinds), ...rightsTo('delete', dropped)]
    const missing = await this.#lacking(author, writes, signal)
    if (missing.length > 0) {
      const message = `${author.username} may not write the children of this ${resource.kind} in ${namespace}: ${listRights(missing)}`
      throw new InvalidInput('PrivilegeEscalation', { message })
    }
    if (grants.length > 0) await this.checkAuthor(resource, grants, author, signal)
  }

  /** For a pass. Throws InvalidInput unless admission has made `checkAuthorship` for this very spec. */
  requireApprovedSpec(stored: Resource): void {
    if (this.isSigned(stored, stored.spec)) return
    throw new InvalidInput('PrivilegeEscalation', {
      message: `no admission webhook has checked that the author of this spec may write its children. ${HOW_TO_APPROVE}`,
    })
  }

  /** For a pass. Throws InvalidInput unless the grants are signed or give their accounts nothing new. */
  async checkStored(resource: KubeObject, grants: Grant[], children: KubeObject[], signal: AbortSignal): Promise<void> {
    for (const grant of this.isSigned(resource, grants) ? [] : grants) {
      const granted = new Set(rightsIn(grantedBy(children, grant.serviceAccount)).map(formatRight))
      const added = rightsIn(grant.rules).filter((right) => !granted.has(formatRight(right)))
      const missing = await this.#lacking(accountOf(resource, grant), added, signal)
      if (missing.length === 0) continue
      throw new InvalidInput('PrivilegeEscalation', {
        message:
          `the service account ${grant.serviceAccount} would gain rights, and no admission webhook has checked that the author holds them: ` +
          `${listRights(missing)}. ${HOW_TO_APPROVE}`,
      })
    }
  }

  /** For when we may not make the grant ourselves: what the user has yet to give the account, if anything. */
  async lackedByAccount(resource: KubeObject, grant: Grant, signal: AbortSignal): Promise<string | undefined> {
    return listRights(await this.#lacking(accountOf(resource, grant), rightsIn(grant.rules), signal)) || undefined
  }

  async #lacking(user: UserInfo, rights: Right[], signal: AbortSignal): Promise<Right[]> {
    // Past ten listeners, Node prints a warning into the log.
    setMaxListeners(0, signal)
    const held = await Promise.all(rights.map((right) => this.#holds(user, right, signal)))
    return rights.filter((_, index) => !held[index])
  }

  async #holds({ username, ...identity }: UserInfo, right: Right, signal: AbortSignal): Promise<boolean> {
    const spec = { user: username, ...identity, ...attributesOf(right) }
    const review = await this.#options.client.create(
      SubjectAccessReview,
      make(SubjectAccessReview, { name: '' }, { spec }),
      { signal },
    )
    return review.status?.allowed === true
  }
}

function accountOf({ metadata: { namespace } }: KubeObject, { serviceAccount }: Grant): UserInfo {
  return {
    username: `system:serviceaccount:${namespace}:${serviceAccount}`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'],
  }
}

/** The rules that this resource's live children give the account already. */
function grantedBy(children: KubeObject[], serviceAccount: string): IPolicyRule[] {
  const bound = children
    .filter((child) => isKind(ClusterRoleBinding, child))
    .filter(({ subjects }) => subjects?.some(({ name }) => name === serviceAccount))
    .map(({ roleRef }) => roleRef.name)
  return children
    .filter((child) => isKind(ClusterRole, child))
    .flatMap(({ metadata, rules }) => (bound.includes(metadata.name) && rules) || [])
}

function rightsIn(rules: IPolicyRule[]): Right[] {
  const rights = rules.flatMap(({ apiGroups = [], resources = [], nonResourceURLs = [], verbs }): Right[] => [
    ...apiGroups.flatMap((group) => resources.flatMap((resource) => verbs.map((verb) => ({ verb, group, resource })))),
    ...nonResourceURLs.flatMap((path) => verbs.map((verb) => ({ verb, path }))),
  ])
  return [...new Map(rights.map((right) => [formatRight(right), right])).values()]
}

function attributesOf(right: Right): object {
  if ('path' in right) return { nonResourceAttributes: right }
  const [resource, ...subresource] = right.resource.split('/')
  return { resourceAttributes: { ...right, resource, subresource: subresource.join('/') } }
}

function resourceName(right: Right): string {
  return 'path' in right ? right.path : [right.resource, right.group].filter(Boolean).join('.')
}

function formatRight(right: Right): string {
  return `${right.verb} ${resourceName(right)}`
}

/** Such as `pods (get, list), nodes/stats (get)`. */
function listRights(rights: Right[]): string {
  const verbsOn = (name: string): string[] =>
    rights.filter((right) => resourceName(right) === name).map(({ verb }) => verb)
  return [...new Set(rights.map(resourceName))].map((name) => `${name} (${verbsOn(name).join(', ')})`).join(', ')
}
