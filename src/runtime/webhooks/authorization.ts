/** The part of admission that checks an author's permissions. Mutation signs what passes, and validation refuses the rest. */
import { ignoring } from '../../kube/errors.ts'
import { sameJson } from '../../kube/json.ts'
import { isSameType, type Kind } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import { ownerOf } from '../apply/metadata.ts'
import { trim } from '../cache/store.ts'
import type { Controller, Grant } from '../controller/controller.ts'
import { InvalidInput, ifValid, warning } from '../controller/problems.ts'
import { APPROVAL_ANNOTATION, type GrantChecker, WITHHELD } from '../rbac/grants.ts'
import { possibleGrants, requiredOf } from '../rbac/permissions.ts'
import { readResource } from '../render/validate.ts'
import { type AdmissionServices, annotated, type Review, readIfValid } from './review.ts'

type Checking = AdmissionServices & { grants: GrantChecker }

/** The object under review, with the annotations that say what its author may do. */
export async function approve(
  controller: Controller,
  resource: Resource,
  review: Review,
  { grants, ...services }: AdmissionServices,
): Promise<Resource> {
  if (!grants) return review.object
  const checking = { ...services, grants }
  const object = controller.rbac?.writesForAuthor
    ? await approveSpec(controller, review, checking)
    : await approveGrants(controller, resource, review, checking)
  if (controller.rbac?.recordsAuthor)
    return annotated(object, services.authors?.note(object, review.previous, review.author))
  const rules = controller.rbac?.actsForAuthor?.(resource) ?? []
  if (rules.length === 0) return object
  return annotated(object, await services.authors?.admit(object, review.previous, rules, review))
}

/** Labels reach the children too, though they are not signed. */
export async function reviewLabels(
  controller: Controller,
  review: Review,
  { grants, ...services }: AdmissionServices,
): Promise<void> {
  const isRelabelled = !review.specChanged && !sameJson(review.object.metadata.labels, review.previous?.metadata.labels)
  if (isRelabelled && controller.rbac?.writesForAuthor && grants)
    await checkAuthorship(controller, review, { ...services, grants })
}

/** Throws InvalidInput for what had to be approved and is not, and warns of what the user has to grant. */
export async function reviewPermissions(
  controller: Controller,
  resource: Resource,
  review: Review,
  { grants, ...services }: AdmissionServices,
): Promise<void> {
  if (!grants) return
  const { object, author, signal, warnings } = review
  const checking = { ...services, grants }
  if (controller.rbac?.writesForAuthor && !grants.isSigned(object, object.spec))
    await checkAuthorship(controller, review, checking)
  const wanted = controller.rbac?.grants?.(resource) ?? []
  const possible = possibleGrants(wanted, services.caches)
  const signed = signedOf(object, possible, grants)
  const required = requiredOf(possible)
  if (signed.length === 0 && !(await grants.areNeedless(object, required, signal)))
    await grants.checkAuthor(object, required, approvedGrants(controller, review, checking), author, signal)

  const ungranted = wanted.filter((grant) => !signed.includes(grant) && !required.includes(grant))
  for (const grant of [...ungranted, ...(controller.rbac?.needs?.(resource) ?? [])]) {
    const lacked = await grants.lackedByAccount(object, grant, signal).catch(ignoring(403))
    const message = `the ServiceAccount ${grant.serviceAccount} needs permissions that you have to give it: ${lacked}`
    if (lacked) warnings.push(warning({ message }))
  }
}

async function approveGrants(
  controller: Controller,
  resource: Resource,
  review: Review,
  checking: Checking,
): Promise<Resource> {
  const { object, previous, specChanged, author, signal } = review
  const { grants, caches } = checking
  const wanted = possibleGrants(controller.rbac?.grants?.(resource) ?? [], caches)
  if (wanted.length === 0) return object
  const approvalOf = (one?: Resource): string => one?.metadata.annotations?.[APPROVAL_ANNOTATION] ?? ''
  const approving = (text: string): Resource =>
    text === approvalOf(object) ? object : annotated(object, { [APPROVAL_ANNOTATION]: text })
  // The operator's own write of a finalizer approves nothing.
  const isFinalizing = !sameJson(object.metadata.finalizers, previous?.metadata.finalizers)
  if (previous && !specChanged && (isFinalizing || grants.isSigned(previous, wanted)))
    return approving(approvalOf(previous))

  const required = requiredOf(wanted)
  const mayHaveAll = required.length < wanted.length && approvalOf(object) !== WITHHELD && !ownerOf(object)
  const approved = approvedGrants(controller, review, checking)
  for (const some of [mayHaveAll ? wanted : [], required].filter(({ length }) => length > 0)) {
    try {
      await grants.checkAuthor(object, some, approved, author, signal)
      return approving(grants.signature(object, some) ?? '')
    } catch (error) {
      if (specChanged && !(error instanceof InvalidInput)) throw error
    }
  }
  // Left unsigned, it is granted nothing. An approval that was copied from an earlier resource or spec must not stay.
  return approving('')
}

/** All of the grants, or those that are required, or none. */
function signedOf(stored: Resource, wanted: Grant[], grants: GrantChecker): Grant[] {
  return [wanted, requiredOf(wanted)].find((some) => grants.isSigned(stored, some)) ?? []
}

/** Those of the resource as it is stored, if admission has signed them. An author answers only for what an edit adds. */
function approvedGrants(controller: Controller, { previous }: Review, { grants, caches }: Checking): Grant[] {
  const resource = previous && readIfValid(controller, trim(previous))
  if (!resource) return []
  const { grants: grantsOf, writesForAuthor } = controller.rbac ?? {}
  const earlier = ifValid(() => writesForAuthor?.(resource).grants ?? grantsOf?.(resource)) ?? []
  if (writesForAuthor) return grants.isSigned(previous, previous.spec) ? earlier : []
  return signedOf(previous, possibleGrants(earlier, caches), grants)
}

/** Signs a spec whose author could have written its children. Any other is left for validation to refuse. */
async function approveSpec(controller: Controller, review: Review, checking: Checking): Promise<Resource> {
  const { object } = review
  const { grants } = checking
  if (!review.specChanged && grants.isSigned(object, object.spec)) return object
  const approval = await checkAuthorship(controller, review, checking).then(
    () => grants.signature(object, object.spec),
    (error: unknown) => {
      if (review.specChanged && !(error instanceof InvalidInput)) throw error
    },
  )
  // An approval that was copied from an earlier resource must not stay.
  return approval || review.specChanged ? annotated(object, { [APPROVAL_ANNOTATION]: approval ?? '' }) : object
}

async function checkAuthorship(controller: Controller, review: Review, checking: Checking): Promise<void> {
  const { object, previous, author, signal } = review
  const authorshipOf = (resource: Resource) =>
    controller.rbac?.writesForAuthor?.(readResource(controller, trim(resource)))
  const authorship = authorshipOf(object)
  if (!authorship) return
  const earlier = (previous && ifValid(() => authorshipOf(previous))?.kinds) ?? []
  const count = (kind: Kind, kinds: Kind[]): number => kinds.filter((other) => isSameType(other, kind)).length
  const dropped = earlier.filter((kind) => count(kind, earlier) > count(kind, authorship.kinds))
  const approved = approvedGrants(controller, review, checking)
  await checking.grants.checkAuthorship(object, { ...authorship, dropped, approved }, author, signal)
}
