import { type Connection, programOf } from './connection.ts'
import { ignoring } from './errors.ts'
import type { ApiRequest } from './exchange.ts'
import { parseAnswer } from './field-sets.ts'
import type { TypeName } from './objects.ts'
import { groupOf, type Kind, type KubeObject, type ObjectName } from './objects.ts'
import { TooLong, Transport, type TransportHooks } from './transport.ts'
import { type EventStream, streamEvents } from './watch-stream.ts'

const PAGE_SIZE = 500
/** The server pages by count alone, and 500 objects can be 750 MiB. A longer page is dropped, and asked for in smaller ones. */
const PAGE_BYTES = 8 * 2 ** 20

export interface RequestOptions {
  signal?: AbortSignal
}

export interface WriteOptions extends RequestOptions {
  subresource?: string
  dryRun?: boolean
  /** Default: the program's name. */
  fieldManager?: string
  /** Has the server refuse a field that it does not know, as kubectl does. */
  strict?: boolean
  /** Whether an apply takes over conflicting fields. Default true. */
  force?: boolean
}

export interface DeleteOptions extends RequestOptions {
  gracePeriodSeconds?: number
  /** Leaves what the object owns in place. */
  orphan?: boolean
  /** Deletes it only at the version given, and answers 409 otherwise. */
  ifUnchanged?: boolean
}

export interface ListOptions extends RequestOptions {
  /** Absent means every namespace. */
  namespace?: string
  labelSelector?: string
  fieldSelector?: string
  /** Asks the server to leave out everything but `metadata`. */
  metadataOnly?: boolean
  /** Objects for which this is false count as absent. They are dropped page by page, so a long list is never in memory whole. */
  keep?(object: KubeObject): boolean
  /** What a list contains in place of each object that it keeps. This too is done page by page. */
  transform?(object: KubeObject): KubeObject
}

export interface ObjectList<T> {
  items: T[]
  resourceVersion: string
}

export interface JsonPatchOperation {
  op: string
  path: string
  value?: unknown
}

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[]
}

interface Page<T> {
  items: T[] | null
  metadata: { resourceVersion: string; continue?: string }
}

export function groupVersionPath(kind: { apiVersion: string }): string {
  return `/${groupOf(kind) ? 'apis' : 'api'}/${encodeURI(kind.apiVersion)}`
}

export function collectionPath(kind: Kind, namespace?: string): string {
  const scope = kind.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : ''
  return `${groupVersionPath(kind)}${scope}/${kind.plural}`
}

function objectPath(kind: Kind, { namespace, name }: ObjectName, subresource?: string): string {
  // Names come from users' resources. These three would address the collection or its parent instead of an object.
  if (['', '.', '..'].includes(name)) throw new Error(`"${name}" is not the name of a ${kind.kind}`)
  return `${collectionPath(kind, namespace)}/${encodeURIComponent(name)}${subresource ? `/${subresource}` : ''}`
}

function metadataAccept(as: 'PartialObjectMetadata' | 'PartialObjectMetadataList'): string {
  return `application/json;as=${as};g=meta.k8s.io;v=v1,application/json`
}

/**
 * All that a reconcile can ask of a cluster. A preview implements it without a `Client` to inherit from, so a method that is
 * added here does not compile until the preview says what it does.
 */
export type KubeClient = Pick<
  Client,
  | 'connection'
  | 'discover'
  | 'get'
  | 'list'
  | 'latestVersion'
  | 'watch'
  | 'create'
  | 'update'
  | 'apply'
  | 'patch'
  | 'delete'
>

/** Typed requests to the API server. Objects are plain wire JSON. */
export class Client {
  readonly connection: Connection
  readonly transport: Transport

  constructor(connection: Connection, hooks?: TransportHooks) {
    this.connection = connection
    this.transport = new Transport(connection, hooks)
  }

  /**
   * The kind as the cluster serves it now, or undefined if it does not. Only that group version is asked, so a broken
   * aggregated API fails no other kind, and nothing is remembered that could go stale.
   */
  async discover(type: TypeName, { signal }: RequestOptions = {}): Promise<Kind | undefined> {
    const list = await this.transport
      .json<ResourceList>({ method: 'GET', path: groupVersionPath(type), signal })
      .catch(ignoring(404))
    const found = list?.resources.find(({ name, kind }) => kind === type.kind && !name.includes('/'))
    return found && { apiVersion: type.apiVersion, kind: type.kind, plural: found.name, namespaced: found.namespaced }
  }

  /** Resolves to undefined when the object does not exist. */
  get<T extends KubeObject>(kind: Kind<T>, name: ObjectName, { signal }: RequestOptions = {}): Promise<T | undefined> {
    return this.transport.json<T>({ method: 'GET', path: objectPath(kind, name), signal }).catch(ignoring(404))
  }

  /** One consistent snapshot, read in pages. */
  async list<T extends KubeObject>(kind: Kind<T>, options: ListOptions = {}): Promise<ObjectList<T>> {
    const read = async (): Promise<ObjectList<T>> => {
      const list: ObjectList<T> = { items: [], resourceVersion: '' }
      for await (const { items, resourceVersion } of this.#pages(kind, options)) {
        list.items.push(...items)
        list.resourceVersion = resourceVersion
      }
      return list
    }
    // The snapshot can expire between two pages.
    return (await read().catch(ignoring(410))) ?? read()
  }

  /** For a list that is too long to keep in memory. It throws if the snapshot expires before the last page. */
  async *pages<T extends KubeObject>(kind: Kind<T>, options: ListOptions = {}): AsyncGenerator<T[]> {
    for await (const { items } of this.#pages(kind, options)) yield items
  }

  /** A version to watch from, without the cost of a list. */
  async latestVersion(kind: Kind, options: ListOptions = {}): Promise<string> {
    return parseAnswer<Page<unknown>>(await this.#page(kind, { ...options, metadataOnly: true }, 1)).metadata
      .resourceVersion
  }

  /** One connection's worth of changes after `version`. `listAndWatch` is the watch that lasts. */
  async watch<T extends KubeObject>(
    kind: Kind<T>,
    version: string | undefined,
    { namespace, labelSelector, fieldSelector, metadataOnly, signal, silenceMs }: ListOptions & { silenceMs?: number },
  ): Promise<EventStream<T>> {
    const timeoutSeconds = 300 + Math.floor(Math.random() * 300)
    const resume = { watch: true, resourceVersion: version, allowWatchBookmarks: true, timeoutSeconds }
    const response = await this.transport.stream({
      method: 'GET',
      path: collectionPath(kind, namespace),
      query: { ...resume, labelSelector, fieldSelector },
      accept: metadataOnly ? metadataAccept('PartialObjectMetadata') : undefined,
      signal,
      silenceMs,
    })
    return streamEvents(response)
  }

  create<T extends KubeObject>(kind: Kind<T>, object: T, options: WriteOptions = {}): Promise<T> {
    return this.#write({ method: 'POST', path: collectionPath(kind, object.metadata.namespace), body: object }, options)
  }

  /** Replaces the whole object. */
  update<T extends KubeObject>(kind: Kind<T>, object: T, options: WriteOptions = {}): Promise<T> {
    return this.#write({ method: 'PUT', path: objectPath(kind, object.metadata), body: object }, options)
  }

  /** Server-side apply. */
  apply<T extends KubeObject>(kind: Kind<T>, object: T, options: WriteOptions = {}): Promise<T> {
    const path = objectPath(kind, object.metadata, options.subresource)
    const contentType = 'application/apply-patch+yaml'
    return this.#write(
      { method: 'PATCH', path, query: { force: options.force ?? true }, contentType, body: object },
      options,
    )
  }

  /** A list is sent as a JSON Patch and an object as a merge patch. */
  patch<T extends KubeObject>(
    kind: Kind<T>,
    name: ObjectName,
    patch: JsonPatchOperation[] | object,
    options: WriteOptions = {},
  ): Promise<T> {
    const contentType = Array.isArray(patch) ? 'application/json-patch+json' : 'application/merge-patch+json'
    return this.#write(
      { method: 'PATCH', path: objectPath(kind, name, options.subresource), contentType, body: patch },
      options,
    )
  }

  /** Deletes the object with this UID and no successor of the same name. One that is already gone is no error. */
  async delete(
    kind: Kind,
    { metadata }: KubeObject,
    { signal, gracePeriodSeconds, orphan, ifUnchanged }: DeleteOptions = {},
  ): Promise<void> {
    const propagationPolicy = orphan ? 'Orphan' : 'Background'
    const preconditions = { uid: metadata.uid, resourceVersion: ifUnchanged ? metadata.resourceVersion : undefined }
    const body = { preconditions, propagationPolicy, gracePeriodSeconds }
    await this.transport
      .json({ method: 'DELETE', path: objectPath(kind, metadata), body, signal })
      .catch(ifUnchanged ? ignoring(404) : ignoring(404, 409))
  }

  close(): Promise<void> {
    return this.transport.close()
  }

  async *#pages<T extends KubeObject>(kind: Kind<T>, options: ListOptions): AsyncGenerator<ObjectList<T>> {
    const { keep = () => true, transform = (object) => object } = options
    let token: string | undefined
    for (let limit = PAGE_SIZE; token !== ''; ) {
      const text = await this.#page(kind, options, limit, token).catch((error: unknown) => {
        if (!(error instanceof TooLong)) throw error
      })
      if (text === undefined) {
        limit = Math.ceil(limit / 12)
        continue
      }
      if (text.length < PAGE_BYTES / 4) limit = Math.min(2 * limit, PAGE_SIZE)
      const { items, metadata } = parseAnswer<Page<T>>(text)
      // Items of built-in lists come without their type.
      const typed = (items ?? []).map((item) => ({ ...item, apiVersion: kind.apiVersion, kind: kind.kind }))
      token = metadata.continue ?? ''
      yield { items: typed.filter(keep).map((item) => transform(item) as T), resourceVersion: metadata.resourceVersion }
    }
  }

  #page(kind: Kind, options: ListOptions, limit: number, token?: string): Promise<string> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, signal } = options
    return this.transport.text({
      maxBytes: limit > 1 ? PAGE_BYTES : undefined,
      method: 'GET',
      path: collectionPath(kind, namespace),
      query: { labelSelector, fieldSelector, limit, continue: token },
      accept: metadataOnly ? metadataAccept('PartialObjectMetadataList') : undefined,
      signal,
    })
  }

  #write<T>(request: ApiRequest, options: WriteOptions): Promise<T> {
    const { signal, dryRun, fieldManager = programOf(this), strict } = options
    const checks = { dryRun: dryRun ? 'All' : undefined, fieldValidation: strict ? 'Strict' : undefined }
    const query = { ...request.query, fieldManager, ...checks }
    return this.transport.json({ ...request, query, signal })
  }
}
