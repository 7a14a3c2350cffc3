/**
 * Lets a controller act in the name of whoever wrote a resource's spec.
 *
 * Only admission knows that person, and records them in an annotation. It is signed together with the spec and its
 * generation, so it fits no other spec, and not the same one a second time. A controller with `rbac.recordsAuthor` says
 * itself what is signed.
 */
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { digestOf, sameJson } from '../../kube/json.ts'
import { keyOf, type StringMap } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import { ownerId, ownerOf } from '../apply/metadata.ts'
import type { Caches } from '../cache/caches.ts'
import { type Controller, controllerFor } from '../controller/controller.ts'
import { InvalidInput } from '../controller/problems.ts'
import { wholeOf } from '../memory/residency.ts'
import type { GrantChecker, UserInfo } from './grants.ts'

/**
 * Where admission records a resource's author. Its signature is the runtime's to check.
 *
 * @example const hasMetAdmission = resource.metadata.annotations?.[AUTHOR_ANNOTATION] !== undefined
 */
export const AUTHOR_ANNOTATION = 'keelson.dev/author'

const UNKNOWN =
  'no admission webhook has checked the author of this spec. To become its author, change the spec or ' +
  `annotate the resource with ${AUTHOR_ANNOTATION}=me`

/** A thousand resources that ask about one author cost one review in this time. */
const REMEMBER_MS = 2000

export class Authors {
  readonly #checker: GrantChecker
  readonly #controllers: Controller[]
  readonly #caches: Caches
  readonly #answers = new Map<string, string | undefined>()

  constructor(checker: GrantChecker, controllers: Controller[], caches: Caches) {
    this.#checker = checker
    this.#controllers = controllers
    this.#caches = caches
  }

  of(stored: Resource): UserInfo | undefined {
    const [, signature = '', author] = /^(\S+) (.*)$/.exec(recordOf(stored)) ?? []
    const isSigned = author !== undefined && this.#checker.verifies(stored, this.#signed(stored, author), signature)
    return isSigned ? JSON.parse(author) : undefined
  }

  /** Why the rules must not be used for this resource, if they must not. With no namespace, the record is enough. */
  async lacks(
    stored: Resource,
    rules: IPolicyRule[],
    namespace: string | undefined,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const author = this.of(stored)
    if (!author) return UNKNOWN
    const lacked = namespace && (await this.#lackedBy(author, rules, namespace, signal))
    if (lacked) return `its author, ${author.username}, lacks permissions in ${namespace}: ${lacked}`
    // The author of a child is as a rule the operator, which may do far more than whoever wrote the owner.
    if (!ownerOf(stored) || !this.#partOf(stored)) return undefined
    const owner = await this.#ownerOf(stored, signal)
    if (!owner) return `its owner, ${ownerOf(stored)}, is not known`
    const ownersLack = await this.lacks(owner, rules, namespace, signal)
    return ownersLack && `it belongs to the ${owner.kind} ${owner.metadata.name}, and ${ownersLack}`
  }

  async #ownerOf(child: Resource, signal: AbortSignal): Promise<Resource | undefined> {
    const reference = child.metadata.ownerReferences?.find(({ controller }) => controller)
    const controller = reference && controllerFor(reference, this.#controllers)
    if (!controller) return undefined
    const key = keyOf({ namespace: child.metadata.namespace, name: reference.name })
    const found = this.#caches.resources(controller.for).store.peek(key)
    const owner = found && (await wholeOf(found, signal))
    // One step is enough for our kinds, and keeps references that a user has written from leading in a circle.
    return owner && ownerId(owner) === ownerOf(child) && !ownerOf(owner) ? owner : undefined
  }

  async #lackedBy(...question: Parameters<GrantChecker['lackedBy']>): Promise<string | undefined> {
    const key = digestOf(question.slice(0, -1))
    if (this.#answers.has(key)) return this.#answers.get(key)
    const answer = await this.#checker.lackedBy(...question)
    this.#answers.set(key, answer)
    setTimeout(() => this.#answers.delete(key), REMEMBER_MS).unref()
    return answer
  }

  /** For admission, where the controller has `recordsAuthor`: the annotation to store. It refuses nobody. */
  note(resource: Resource, previous: Resource | undefined, author: UserInfo): StringMap {
    const isSame = previous && sameJson(this.#partOf(resource), this.#partOf(previous))
    if (!isSame || !['', recordOf(previous)].includes(recordOf(resource))) return this.#record(resource, author)
    return recordOf(previous) ? { [AUTHOR_ANNOTATION]: recordOf(previous) } : {}
  }

  /** For the operator's own change of a spec, which keeps its author. */
  carriedOver(stored: Resource, spec: unknown): StringMap {
    const author = this.of(stored)
    if (!author)
      throw new InvalidInput('PrivilegeEscalation', { message: `the spec has to be migrated, and ${UNKNOWN}` })
    return this.#record(asStored({ ...stored, spec }, stored), author)
  }

  /** For admission: the annotation to store. Throws InvalidInput unless the author has the rules in the namespace. */
  async admit(
    given: Resource,
    previous: Resource | undefined,
    rules: IPolicyRule[],
    { author, signal }: { author: UserInfo; signal: AbortSignal },
  ): Promise<StringMap> {
    const resource = asStored(given, previous)
    const isSameSpec = previous && resource.metadata.generation === previous.metadata.generation
    if (isSameSpec && ['', recordOf(previous)].includes(recordOf(resource)))
      return { [AUTHOR_ANNOTATION]: recordOf(previous) }
    if (previous && this.of(resource)) return {}
    const { namespace = '' } = resource.metadata
    const lacked = await this.#checker.lackedBy(author, rules, namespace, signal)
    if (!lacked) return this.#record(resource, author)
    const message = `this spec has Keelson act for ${author.username}, who lacks permissions in ${namespace}: ${lacked}`
    throw new InvalidInput('PrivilegeEscalation', { message })
  }

  #record(resource: Resource, author: UserInfo): StringMap {
    const text = JSON.stringify(author)
    return { [AUTHOR_ANNOTATION]: `${this.#checker.signature(resource, this.#signed(resource, text))} ${text}` }
  }

  #signed(resource: Resource, author: string): object {
    return { author, ...(this.#partOf(resource) ?? { generation: resource.metadata.generation, spec: resource.spec }) }
  }

  #partOf(resource: Resource): object | undefined {
    const partOf = controllerFor(resource, this.#controllers)?.rbac?.recordsAuthor
    return partOf && { part: partOf(resource), owner: ownerOf(resource) }
  }
}

function recordOf({ metadata }: Resource): string {
  return metadata.annotations?.[AUTHOR_ANNOTATION] ?? ''
}

/** The server counts the generation only after admission. */
function asStored(resource: Resource, previous: Resource | undefined): Resource {
  const generation = (previous?.metadata.generation ?? 0) + Number(!sameJson(resource.spec, previous?.spec))
  return { ...resource, metadata: { ...resource.metadata, generation } }
}
