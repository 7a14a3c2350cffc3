import { randomUUID } from 'node:crypto'
import { messageOf } from '../../kube/errors.ts'
import { plain, sameJson } from '../../kube/json.ts'
import { type Kind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { isSelected } from '../api/foreign.ts'
import { isForeign, type Resource } from '../api/kind.ts'
import { withoutRuntimeKeys } from '../apply/metadata.ts'
import { type ReadSource, serverSource, storeSource } from '../cache/reads.ts'
import { trim } from '../cache/store.ts'
import { type Controller, hasWebhooks } from '../controller/controller.ts'
import { formatProblem, InvalidInput, isFailure, isWarning, type Problem } from '../controller/problems.ts'
import type { WatchedKind } from '../controller/watched-kinds.ts'
import { isAbridged, wholeOf } from '../memory/residency.ts'
import type { UserInfo } from '../rbac/grants.ts'
import { readResource, validateResource } from '../render/validate.ts'
import type { World } from '../render/world.ts'
import { headerSafe, patchBetween } from './answers.ts'
import { approve, reviewLabels, reviewPermissions } from './authorization.ts'
import { newDenials, tryRender } from './denials.ts'
import { admissionPath } from './paths.ts'
import { type AdmissionServices, annotated, type Review, readIfValid } from './review.ts'
import type { Route } from './server.ts'

interface AdmissionRequest {
  userInfo: UserInfo
  /** Null on DELETE. */
  object: Resource | null
  oldObject: Resource | null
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
      const deadline = new AbortController()
      const timer = setTimeout(
        () => deadline.abort(new Error(`it could not be checked within ${DEADLINE_MS / 1000} s`)),
        DEADLINE_MS,
      )
      const review = {
        object,
        previous: oldObject ?? undefined,
        author: userInfo,
        specChanged,
        warnings,
        signal: deadline.signal,
      }
      const verdict = await decide(review).then(
        (mutated) => ({ allowed: true, ...(mutated && patchBetween(object, plain(mutated))) }),
        (error: unknown) => {
          const code = error instanceof InvalidInput ? 403 : 500
          return { allowed: false, status: { code, message: messageOf(error) } }
        },
      )
      clearTimeout(timer)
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
  if (!resource || !isSelected(controller.for, object)) return undefined
  const defaulted =
    specChanged && hasWebhooks(controller)
      ? annotated({ ...object, spec: resource.spec }, controller.admission?.annotates?.(resource))
      : object

  return approve(controller, resource, { ...review, object: defaulted }, services)
}

/** The server turns `generateName` into a name only after mutation, and both defaults and signatures need one. */
function named(object: Resource): Resource {
  const { name, generateName } = object.metadata
  if (name || !generateName) return object
  return { ...object, metadata: { ...object.metadata, name: generateName.slice(0, 58) + randomUUID().slice(0, 5) } }
}

async function validate(controller: Controller, review: Review, services: AdmissionServices): Promise<undefined> {
  const { object, previous, warnings, signal } = review
  await reviewLabels(controller, review, services)
  if (!isEdited(controller, review) || controller.admission?.validates === false) return
  const resource = readResource(controller, trim(object))
  const world = liveWorld(services, signal)
  const earlier = previous && readIfValid(controller, previous)
  validateResource(controller, resource, { warnings, now: world.now, previous: earlier })
  await reviewPermissions(controller, resource, review, services)

  const trial = { ...services, world, signal }
  const problems = await tryRender(controller, resource, trial)
  const denials = await newDenials(controller, problems, earlier, trial)
  if (denials[0]) throw new InvalidInput(denials[0].reason, denials)
  // What else stops a render may be mended later, such as a Secret that is applied next, so it only warns.
  warnings.push(...problems.filter((problem) => isWarning(problem) || isFailure(problem)))
}

/** What matters in another's kind may be anywhere in it, as a ConfigMap's `data` or a label is. */
function isEdited({ for: kind }: Controller, { object, previous, specChanged }: Review): boolean {
  if (!isForeign(kind)) return specChanged
  const contentOf = (one: Resource): unknown => {
    const { labels = {}, annotations = {} } = withoutRuntimeKeys(one.metadata)
    return { ...one, metadata: { labels, annotations }, status: undefined }
  }
  // The webhook is also called for the update that takes an object out of the selector.
  return isSelected(kind, object) && (!previous || !sameJson(contentOf(object), contentOf(previous)))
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
