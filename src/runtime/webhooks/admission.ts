import { randomUUID } from 'node:crypto'
import type { Client } from '../../kube/client.ts'
import { ignoring, messageOf } from '../../kube/errors.ts'
import { plain, sameJson } from '../../kube/json.ts'
import { ClusterRole } from '../../kube/kinds.ts'
import { isSameType, type Kind, type KubeObject, keyOf, type StringMap } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import type { Caches } from '../cache/caches.ts'
import { type ReadSource, serverSource, storeSource } from '../cache/reads.ts'
import { trim } from '../cache/store.ts'
import type { Controller, Grant } from '../controller/controller.ts'
import type { Problem } from '../controller/problems.ts'
import { formatProblem, InvalidInput, ifValid, isFailure, isWarning, warning } from '../controller/problems.ts'
import type { WatchedKind } from '../controller/watched-kinds.ts'
import { isAbridged, wholeOf } from '../memory/residency.ts'
import { APPROVAL_ANNOTATION, type GrantChecker, type UserInfo } from '../rbac/grants.ts'
import { readResource, validateResource } from '../render/validate.ts'
import type { World } from '../render/world.ts'
import { headerSafe, patchBetween } from './answers.ts'
import { newDenials, tryRender } from './denials.ts'
import { admissionPath } from './paths.ts'
import type { Route } from './server.ts'

interface AdmissionRequest {
  userInfo: UserInfo
  /** Null on DELETE. */
  object: Resource | null
  oldObject: Resource | null
}

interface Review {
  object: Resource
  previous?: Resource
  author: UserInfo
  /** False for an update of metadata alone, which is always admitted, so that an invalid resource can still be deleted. */
  specChanged: boolean
  warnings: Problem[]
  signal: AbortSignal
}

export interface AdmissionServices {
  client: Client
  caches: Caches
  grants?: GrantChecker
  /** All that run, since a child may be a resource of another. */
  controllers: Controller[]
}

/** Just short of the API server's 10 s, so that the user gets our reason and not its timeout. */
const DEADLINE_MS = 9000

/** A controller's defaults and checks as admission webhooks. They have no side effects, so a dry run needs no care. */
export function admissionRoutes(controller: Controller, services: AdmissionServices): [string, Route][] {
  return [
    [admissionPath('mutate', controller.for), admissionRoute((review) => mutate(controller, review, services))],
    [admissionPath('validate', controller.for), admissionRoute((review) => validate(controller, review, services))],
  ]
}

/** `decide` refuses by throwing InvalidInput, and mutates by returning the changed object. */
function admissionRoute(decide: (review: Review) => Promise<Resource | undefined>): Route {
  return {
    reviews: 'AdmissionReview',
    async answer({ object, oldObject, userInfo }: AdmissionRequest) {
      if (!object) return { allowed: true }
      const warnings: Problem[] = []
      const specChanged = !oldObject || !sameJson(object.spec, oldObject.spec)
      const review = {
        object,
        previous: oldObject ?? undefined,
        author: userInfo,
        specChanged,
        warnings,
        signal: AbortSignal.timeout(DEADLINE_MS),
      }
      const verdict = await decide(review).then(
        (mutated) => ({ allowed: true, ...(mutated && patchBetween(object, plain(mutated))) }),
        (error: unknown) => {
          const code = error instanceof InvalidInput ? 403 : 500
          return { allowed: false, status: { code, message: messageOf(error) } }
        },
      )
      return { ...verdict, warnings: warnings.map(formatProblem).map(headerSafe) }
    },
  }
}

async function mutate(
  controller: Controller,
  review: Review,
  services: AdmissionServices,
): Promise<Resource | undefined> {
  const { specChanged } = review
  const object = named(review.object)
  // What does not parse is left as it is, for validation to refuse.
  const resource =
    object.metadata.deletionTimestamp || !object.metadata.name ? undefined : readIfValid(controller, object)
  if (!resource) return undefined
  const defaulted = specChanged
    ? annotated({ ...object, spec: resource.spec }, controller.admission?.annotates?.(resource))
    : object

  const { grants } = services
  if (grants && controller.rbac?.writesForAuthor)
    return approveSpec(controller, { ...review, object: defaulted }, grants)
  const wanted = controller.rbac?.grants?.(resource) ?? []
  if (!grants || wanted.length === 0 || !canGrant(services)) return defaulted
  const isSigned = grants.isSigned(object, wanted)
  if (!specChanged && isSigned && review.previous && grants.isSigned(review.previous, wanted)) return defaulted
  try {
    await grants.checkAuthor(wanted, approvedGrants(controller, review, grants), review.author, review.signal)
  } catch (error) {
    // Left unsigned, it is granted nothing. Validation refuses it, unless it needs no grant.
    if (specChanged && !(error instanceof InvalidInput)) throw error
    // An approval that was copied from an earlier resource or spec must not stay.
    return isSigned ? annotated(defaulted, { [APPROVAL_ANNOTATION]: '' }) : defaulted
  }
  const signature = grants.signature(object, wanted) ?? ''
  return annotated(defaulted, { [APPROVAL_ANNOTATION]: signature })
}

/** Those of the resource as it is stored, if admission has signed them. An author answers only for what an edit adds. */
function approvedGrants(controller: Controller, { previous }: Review, grants: GrantChecker): Grant[] {
  const resource = previous && readIfValid(controller, trim(previous))
  if (!resource) return []
  const { grants: grantsOf, writesForAuthor } = controller.rbac ?? {}
  const earlier = ifValid(() => writesForAuthor?.(resource).grants ?? grantsOf?.(resource)) ?? []
  return grants.isSigned(previous, writesForAuthor ? previous.spec : earlier) ? earlier : []
}

/** Signs a spec whose author could have written its children. Any other is left for validation to refuse. */
async function approveSpec(controller: Controller, review: Review, grants: GrantChecker): Promise<Resource> {
  const { object } = review
  if (!review.specChanged && grants.isSigned(object, object.spec)) return object
  const approval = await checkAuthorship(controller, review, grants).then(
    () => grants.signature(object, object.spec),
    (error: unknown) => {
      if (review.specChanged && !(error instanceof InvalidInput)) throw error
    },
  )
  // An approval that was copied from an earlier resource must not stay.
  return approval || review.specChanged ? annotated(object, { [APPROVAL_ANNOTATION]: approval ?? '' }) : object
}

async function checkAuthorship(controller: Controller, review: Review, grants: GrantChecker): Promise<void> {
  const { object, previous, author, signal } = review
  const authorshipOf = (resource: Resource) =>
    controller.rbac?.writesForAuthor?.(readResource(controller, trim(resource)))
  const authorship = authorshipOf(object)
  if (!authorship) return
  const earlier = (previous && ifValid(() => authorshipOf(previous))?.kinds) ?? []
  const count = (kind: Kind, kinds: Kind[]): number => kinds.filter((other) => isSameType(other, kind)).length
  const dropped = earlier.filter((kind) => count(kind, earlier) > count(kind, authorship.kinds))
  const approved = approvedGrants(controller, review, grants)
  await grants.checkAuthorship(object, { ...authorship, dropped, approved }, author, signal)
}

function annotated(object: Resource, added?: StringMap): Resource {
  if (!added) return object
  return { ...object, metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...added } } }
}

/** The server turns `generateName` into a name only after mutation, and both defaults and signatures need one. */
function named(object: Resource): Resource {
  const { name, generateName } = object.metadata
  if (name || !generateName) return object
  return { ...object, metadata: { ...object.metadata, name: generateName.slice(0, 58) + randomUUID().slice(0, 5) } }
}

async function validate(controller: Controller, review: Review, services: AdmissionServices): Promise<undefined> {
  const { object, previous, warnings, signal } = review
  // Labels reach the children too, though they are not signed.
  const isRelabelled = !review.specChanged && !sameJson(object.metadata.labels, previous?.metadata.labels)
  if (isRelabelled && controller.rbac?.writesForAuthor && services.grants)
    await checkAuthorship(controller, review, services.grants)
  if (!review.specChanged || controller.admission?.validates === false) return
  const resource = readResource(controller, trim(object))
  const world = liveWorld(services, signal)
  const earlier = previous && readIfValid(controller, previous)
  validateResource(controller, resource, { warnings, now: world.now, previous: earlier })
  if (controller.rbac?.writesForAuthor && services.grants && !services.grants.isSigned(object, object.spec))
    await checkAuthorship(controller, review, services.grants)
  await reviewGrants(controller, controller.rbac?.grants?.(resource) ?? [], review, services)
  await warnOfLacking(controller.rbac?.needs?.(resource) ?? [], review, services)

  const trial = { ...services, world, signal }
  const problems = await tryRender(controller, resource, trial)
  const denials = await newDenials(controller, problems, earlier, trial)
  if (denials[0]) throw new InvalidInput(denials[0].reason, denials)
  // What else stops a render may be mended later, such as a Secret that is applied next, so it only warns.
  warnings.push(...problems.filter((problem) => isWarning(problem) || isFailure(problem)))
}

async function reviewGrants(
  controller: Controller,
  wanted: Grant[],
  review: Review,
  services: AdmissionServices,
): Promise<void> {
  const { object, author, signal } = review
  const { grants } = services
  if (!grants || wanted.length === 0) return
  if (!canGrant(services)) return warnOfLacking(wanted, review, services)
  if (grants.isSigned(object, wanted) || (await grants.areNeedless(object, wanted, signal))) return
  await grants.checkAuthor(wanted, approvedGrants(controller, review, grants), author, signal)
}

async function warnOfLacking(
  wanted: Grant[],
  { object, warnings, signal }: Review,
  { grants }: AdmissionServices,
): Promise<void> {
  for (const grant of wanted) {
    const lacked = await grants?.lackedByAccount(object, grant, signal).catch(ignoring(403))
    if (lacked)
      warnings.push(
        warning({
          message: `the ServiceAccount ${grant.serviceAccount} needs permissions that you have to give it: ${lacked}`,
        }),
      )
  }
}

function readIfValid(controller: Controller, object: Resource): Resource | undefined {
  return ifValid(() => readResource(controller, object))
}

/** Where we may not manage ClusterRoles, nothing is granted and so nothing needs approval. */
function canGrant({ caches }: AdmissionServices): boolean {
  return caches.children(ClusterRole).watcher.unavailable?.cause !== 'forbidden'
}

function liveWorld({ client, caches }: AdmissionServices, signal: AbortSignal): World {
  const storeOf = async <T extends KubeObject>(kind: Kind<T> & WatchedKind): Promise<ReadSource<T> | undefined> => {
    const cache = kind.cachedBy === undefined ? undefined : caches.cached<T>(kind)
    await cache?.watcher.settledBefore(signal)
    return cache && !cache.watcher.unavailable ? storeSource(cache.store) : undefined
  }
  return {
    now: new Date(),
    source: 'admission',
    async get(kind, name) {
      const store = await storeOf(kind)
      if (!store)
        return (await caches.remembered(kind, name)) ?? serverSource(client, kind, caches.scope, { signal }).get(name)
      const cached = await store.get(name)
      return cached && wholeOf(cached, signal)
    },
    async list(kind, query) {
      const cached = await (await storeOf(kind))?.list(query)
      return cached && !cached.some(isAbridged)
        ? cached
        : serverSource(client, kind, caches.scope, { signal }).list(query)
    },
    // The cache alone, since a review that reads every absent child would slow each create for the sake of a warning.
    async current(kind, name) {
      const cached = caches.children(kind).store.get(keyOf(name))
      return cached && wholeOf(cached, signal)
    },
    unavailable: (kind) => caches.children(kind).watcher.unavailable,
    children: [],
  }
}
