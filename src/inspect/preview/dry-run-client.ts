import { randomUUID } from 'node:crypto'
import { applyPatch, type Operation } from 'rfc6902'
import type {
  JsonPatchOperation,
  KubeClient,
  ListOptions,
  ObjectList,
  RequestOptions,
  WriteOptions,
} from '../../kube/client.ts'
import type { Connection } from '../../kube/connection.ts'
import { ESTABLISHED, kindDefinedIn } from '../../kube/definitions.ts'
import { ApiError, hasCode } from '../../kube/errors.ts'
import { sameJson } from '../../kube/json.ts'
import { CustomResourceDefinition } from '../../kube/kinds.ts'
import { mergePatched } from '../../kube/merge-patch.ts'
import { isKind, type Kind, type KubeObject, type ObjectName, type TypeName } from '../../kube/objects.ts'
import { parseSelector } from '../../kube/selector-text.ts'
import type { EventStream } from '../../kube/watch-stream.ts'
import { ONLY_IF_ABSENT } from '../../runtime/apply/context.ts'
import { matchesQuery } from '../../runtime/cache/reads.ts'
import { appliedLocally } from './local-apply.ts'
import { Overlay } from './overlay.ts'

const MAX_CONFLICTS = 5

/** The authorizer's words, as opposed to those of a quota or a policy, which the operator would hear too. */
const LACKS_PERMISSION = /is forbidden: [Uu]ser "/

/**
 * A client that changes nothing. The server tries each write in a dry run, the result goes into an overlay, and reads
 * and watches show the cluster through that. So reconciles run on it as they are.
 */
export class DryRunClient implements KubeClient {
  readonly connection: Connection
  readonly overlay = new Overlay()
  /** What the user's permissions have kept the preview from seeing or trying. */
  readonly gaps = new Set<string>()
  readonly #server: KubeClient
  readonly #namespaces: string[]

  /** @param namespaces where to look if the user may not look everywhere */
  constructor(server: KubeClient, namespaces: string[]) {
    this.connection = server.connection
    this.#server = server
    this.#namespaces = namespaces
  }

  discover(type: TypeName, options?: RequestOptions): Promise<Kind | undefined> {
    return this.#server.discover(type, options)
  }

  async get<T extends KubeObject>(kind: Kind<T>, name: ObjectName, options?: RequestOptions): Promise<T | undefined> {
    const written = this.overlay.find(kind, name)
    return written ? (written.after as T | undefined) : this.#server.get(kind, name, options)
  }

  async list<T extends KubeObject>(kind: Kind<T>, options: ListOptions = {}): Promise<ObjectList<T>> {
    const live = this.newKind(kind) ? [] : await this.#listLive(kind, options)
    const written = this.overlay.differences(kind).flatMap(({ after }) => (after as T | undefined) ?? [])
    const items = [
      ...live.filter(({ metadata }) => !this.overlay.find(kind, metadata)),
      ...written.filter((object) => isSelected(object, options)),
    ]
    return { items, resourceVersion: this.overlay.version }
  }

  async latestVersion(): Promise<string> {
    return this.overlay.version
  }

  async watch<T extends KubeObject>(
    kind: Kind<T>,
    version: string | undefined,
    options: ListOptions,
  ): Promise<EventStream<T>> {
    const events = this.overlay.events(version ?? this.overlay.version, options.signal)
    return async (handle) => {
      for await (const { type, object } of events) {
        if (isKind(kind, object)) handle({ type: isSelected(object, options) ? type : 'DELETED', object })
      }
    }
  }

  /** A reconcile creates only to have an object validated. */
  create<T extends KubeObject>(kind: Kind<T>, object: T, options: WriteOptions = {}): Promise<T> {
    return this.tried(kind, this.#server.create(kind, object, { ...options, dryRun: true }), () => object)
  }

  update<T extends KubeObject>(kind: Kind<T>, object: T, options: WriteOptions = {}): Promise<T> {
    return this.tried(kind, this.#server.update(kind, object, { ...options, dryRun: true }), () => object)
  }

  async apply<T extends KubeObject>(kind: Kind<T>, object: T, options: WriteOptions = {}): Promise<T> {
    const { uid: _, resourceVersion, ...metadata } = object.metadata
    const desired = { ...object, metadata }
    const current = await this.get(kind, metadata, options)
    if (current && resourceVersion === ONLY_IF_ABSENT) throw new ApiError(409, { message: 'it exists already' })
    const result = await this.#applied(kind, desired, current, { ...options, dryRun: true })
    return options.dryRun ? result : this.put(kind, result, current)
  }

  async patch<T extends KubeObject>(
    kind: Kind<T>,
    name: ObjectName,
    patch: JsonPatchOperation[] | object,
    options?: WriteOptions,
  ): Promise<T> {
    const current = await this.get(kind, name, options)
    if (!current) throw new ApiError(404, { message: `${kind.kind} ${name.name} is not found` })
    const patched = Array.isArray(patch) ? structuredClone(current) : mergePatched(current, patch)
    if (Array.isArray(patch)) applyPatch(patched, patch as Operation[])
    return this.put(kind, patched, current)
  }

  async delete(kind: Kind, { metadata }: KubeObject, options?: RequestOptions): Promise<void> {
    const current = await this.get(kind, metadata, options)
    if (current) this.overlay.remove(kind, current)
  }

  /** Takes an object as written. A CRD is established at once. */
  put<T extends KubeObject>(kind: Kind<T>, object: T, current: T | undefined): T {
    const isCrd = isKind<KubeObject>(CustomResourceDefinition, object as KubeObject)
    const isNewSpec = !sameJson(Reflect.get(object, 'spec'), current && Reflect.get(current, 'spec'))
    const generation = (current?.metadata.generation ?? 0) + Number(isNewSpec)
    const metadata = { ...object.metadata, generation }
    return this.overlay.put(kind, { ...object, metadata, ...(isCrd && { status: ESTABLISHED }) }, current)
  }

  /** The kind, if it would be served only after this preview's writes. */
  newKind(type: TypeName): Kind | undefined {
    const crds = this.overlay.differences(CustomResourceDefinition)
    const isServed = crds.some(({ before }) => before && kindDefinedIn([before], type))
    const written = crds.flatMap(({ after }) => after ?? [])
    return isServed ? undefined : kindDefinedIn(written, type)
  }

  /** The server's answer, or else our own where it cannot say: in a namespace or of a kind that is yet to come. */
  async tried<T>(kind: Kind, dryRun: Promise<T>, untried: () => T): Promise<T> {
    try {
      return await dryRun
    } catch (error) {
      if (hasCode(error, 403) && LACKS_PERMISSION.test(error.message))
        this.gaps.add(
          `you may not write ${kind.plural}, so they are unchecked, and a difference may be only a default of the server's`,
        )
      else if (!hasCode(error, 404)) throw error
      return untried()
    }
  }

  async #applied<T extends KubeObject>(
    kind: Kind<T>,
    desired: T,
    current: T | undefined,
    options: WriteOptions,
  ): Promise<T> {
    const untried = (): T => (current ? appliedLocally(current, desired) : desired)
    const { before } = this.overlay.find(kind, desired.metadata) ?? {}
    if (!before) return this.tried(kind, this.#server.apply(kind, desired, options), untried)
    if (current && current.metadata.uid === before.metadata.uid) return this.#replaced(kind, untried(), options)
    // The object that this one replaces is still there, so it is tried under another name.
    const standIn = withMetadata(desired, { name: `preview-${randomUUID().slice(0, 8)}` })
    const made = await this.tried(kind, this.#server.apply(kind, standIn, options), untried)
    return withMetadata(made, { name: desired.metadata.name })
  }

  /** An update has to name the latest version, which a busy object's status keeps moving. */
  async #replaced<T extends KubeObject>(kind: Kind<T>, object: T, options: WriteOptions): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const { resourceVersion } = (await this.#server.get(kind, object.metadata, options))?.metadata ?? {}
      try {
        return await this.update(kind, withMetadata(object, { resourceVersion }), options)
      } catch (error) {
        if (!hasCode(error, 409) || attempt === MAX_CONFLICTS) throw error
      }
    }
  }

  async #listLive<T extends KubeObject>(kind: Kind<T>, options: ListOptions): Promise<T[]> {
    try {
      return (await this.#server.list(kind, options)).items
    } catch (error) {
      if (!hasCode(error, 403)) throw error
      const namespaces = kind.namespaced && !options.namespace ? this.#namespaces : []
      if (namespaces.length === 0) throw error
      this.gaps.add(`you may not look in every namespace, so only ${namespaces.join(', ')} counts`)
      const lists = await Promise.all(namespaces.map((namespace) => this.#server.list(kind, { ...options, namespace })))
      return lists.flatMap(({ items }) => items)
    }
  }
}

function withMetadata<T extends KubeObject>(object: T, fields: Partial<KubeObject['metadata']>): T {
  return { ...object, metadata: { ...object.metadata, ...fields } }
}

function isSelected(object: KubeObject, { namespace, labelSelector }: ListOptions): boolean {
  const selector = labelSelector ? parseSelector(labelSelector) : {}
  return matchesQuery({ namespace: object.metadata.namespace && namespace, selector }, object)
}
