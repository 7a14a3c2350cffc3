/**
 * Lets a controller act in the name of whoever wrote a resource's spec.
 *
 * Only admission knows that person, and records them in an annotation. It is signed together with the spec and its
 * generation, so it fits no other spec, and not the same one a second time.
 */
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { sameJson } from '../../kube/json.ts'
import type { StringMap } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import { InvalidInput } from '../controller/problems.ts'
import type { GrantChecker, UserInfo } from './grants.ts'

export const AUTHOR_ANNOTATION = 'keelson.dev/author'

const UNKNOWN =
  'no admission webhook has checked the author of this spec. To become its author, change the spec or ' +
  `annotate the resource with ${AUTHOR_ANNOTATION}=me`

export class Authors {
  readonly #checker: GrantChecker

  constructor(checker: GrantChecker) {
    this.#checker = checker
  }

  of(stored: Resource): UserInfo | undefined {
    const [, signature = '', author] = /^(\S+) (.*)$/.exec(recordOf(stored)) ?? []
    const isSigned = author !== undefined && this.#checker.verifies(stored, signed(stored, author), signature)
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
    const lacked = namespace && (await this.#checker.lackedBy(author, rules, namespace, signal))
    return lacked ? `its author, ${author.username}, lacks permissions in ${namespace}: ${lacked}` : undefined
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
    return { [AUTHOR_ANNOTATION]: `${this.#checker.signature(resource, signed(resource, text))} ${text}` }
  }
}

function recordOf({ metadata }: Resource): string {
  return metadata.annotations?.[AUTHOR_ANNOTATION] ?? ''
}

function signed({ metadata: { generation }, spec }: Resource, author: string): object {
  return { author, generation, spec }
}

/** The server counts the generation only after admission. */
function asStored(resource: Resource, previous: Resource | undefined): Resource {
  const generation = (previous?.metadata.generation ?? 0) + Number(!sameJson(resource.spec, previous?.spec))
  return { ...resource, metadata: { ...resource.metadata, generation } }
}
