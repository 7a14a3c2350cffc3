import type { JsonPatchOperation, KubeClient, WriteOptions } from '../../kube/client.ts'
import { ignoring } from '../../kube/errors.ts'
import { dig, sameJson } from '../../kube/json.ts'
import type { Kind, KubeObject, StringMap } from '../../kube/objects.ts'
import type { CommonStatus, Resource } from '../api/kind.ts'
import { MIGRATION_MANAGER } from '../apply/field-ownership.ts'
import { type Store, trim } from '../cache/store.ts'
import { isFutile, statusPatch } from './status.ts'

export interface ResourceAccess {
  client: KubeClient
  kind: Kind<Resource>
  store: Store<Resource>
  signal: AbortSignal
}

const NO_ANNOTATIONS = { op: 'add', path: '/metadata/annotations', value: {} }

/** All that a reconcile writes to its own resource. Each write is skipped if it would change nothing. */
export class StoredResource {
  readonly #access: ResourceAccess
  #latest: Resource

  constructor(stored: Resource, access: ResourceAccess) {
    this.#latest = stored
    this.#access = access
  }

  /** The resource as the server last gave it to us. */
  get latest(): Resource {
    return this.#latest
  }

  hasFinalizer(name: string): boolean {
    return this.#latest.metadata.finalizers?.includes(name) ?? false
  }

  async addFinalizer(name: string): Promise<void> {
    if (!this.hasFinalizer(name)) await this.#setFinalizers([...(this.#latest.metadata.finalizers ?? []), name])
  }

  async removeFinalizer(name: string): Promise<void> {
    const others = this.#latest.metadata.finalizers?.filter((other) => other !== name) ?? []
    if (this.hasFinalizer(name)) await this.#setFinalizers(others).catch(ignoring(404))
  }

  /** `null` removes it. */
  async annotate(key: string, text: string | null): Promise<void> {
    const { annotations, resourceVersion } = this.#latest.metadata
    if (text === (annotations?.[key] ?? '')) return
    await this.#patch({ metadata: { resourceVersion, annotations: { [key]: text } } })
  }

  async apply(fields: KubeObject, fieldManager: string): Promise<void> {
    const { client, kind, signal } = this.#access
    // The UID keeps the apply from reviving an object that was deleted in the meantime.
    const guarded = { ...fields, metadata: { ...fields.metadata, uid: this.#latest.metadata.uid } } as Resource
    await this.#write(() => client.apply(kind, guarded, { fieldManager, signal }))
  }

  async replaceSpec(spec: unknown, annotations: StringMap = {}): Promise<void> {
    const added = Object.entries(annotations).map(([key, value]) => ({
      op: 'add',
      path: `/metadata/annotations/${key.replaceAll('/', '~1')}`,
      value,
    }))
    const room = this.#latest.metadata.annotations || added.length === 0 ? [] : [NO_ANNOTATIONS]
    await this.#patch([this.#versionGuard(), { op: 'add', path: '/spec', value: spec }, ...room, ...added], {
      fieldManager: MIGRATION_MANAGER,
    })
  }

  /** Guarded by version, so that what is recorded was worked out from the latest spec and the latest record. */
  async record(fields: object): Promise<void> {
    if (sameJson({ ...this.#latest.status, ...fields }, this.#latest.status)) return
    // To a parent, a status with no conditions at all is one whose CRD cannot contain any.
    const status = { conditions: [], ...this.#latest.status, ...fields }
    await this.#patch([this.#versionGuard(), { op: 'add', path: '/status', value: status }], { subresource: 'status' })
  }

  /**
   * @param droppedFields those that the server has been seen to drop, as it does with another operator's CRD
   * @returns whether the status had changed
   */
  async writeStatus(status: CommonStatus, droppedFields: Set<string>): Promise<boolean> {
    const previous = this.#latest.status
    const changes = statusPatch(previous ?? {}, status)
    if (previous && changes.every((change) => isFutile(change, previous, droppedFields))) return false
    // Guarded by UID and not by version: a newer spec makes this status old, which observedGeneration shows, but not wrong.
    const sameResource = { op: 'test', path: '/metadata/uid', value: this.#latest.metadata.uid }
    const operations = previous
      ? [sameResource, ...changes]
      : [this.#versionGuard(), { op: 'add', path: '/status', value: status }]
    await this.#patch(operations, { subresource: 'status' }).catch(ignoring(404))
    for (const field of Object.keys(status)) {
      if (this.#latest.status !== previous && dig(this.#latest, 'status', field) === undefined) droppedFields.add(field)
    }
    return true
  }

  #setFinalizers(value: string[]): Promise<void> {
    return this.#patch([this.#versionGuard(), { op: 'add', path: '/metadata/finalizers', value }])
  }

  /** Stating the version, where a `test` would compare it, makes a stale write a 409. */
  #versionGuard(): JsonPatchOperation {
    return { op: 'replace', path: '/metadata/resourceVersion', value: this.#latest.metadata.resourceVersion }
  }

  #patch(patch: JsonPatchOperation[] | object, options?: WriteOptions): Promise<void> {
    const { client, kind, signal } = this.#access
    return this.#write(() => client.patch(kind, this.#latest.metadata, patch, { ...options, signal }))
  }

  async #write(send: () => Promise<Resource>): Promise<void> {
    const { store, signal } = this.#access
    this.#latest = trim(await store.window.pass(this.#latest, signal, send))
    store.recordWrite(this.#latest)
  }
}
