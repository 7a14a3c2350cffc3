import { randomUUID } from 'node:crypto'
import { EventEmitter, on } from 'node:events'
import { sameJson } from '../../kube/json.ts'
import { groupKind, type Kind, type KubeObject, keyOf, type ObjectName } from '../../kube/objects.ts'
import type { StreamEvent } from '../../kube/watch-stream.ts'

/** What would become of one object. */
export interface Difference {
  /** Absent for an object that would be created. */
  before?: KubeObject
  /** Absent for an object that would be deleted. */
  after?: KubeObject
}

/** Above any version that a server gives, so that caches take what is written here for news. */
const FIRST_VERSION = 10n ** 20n

/** The writes of a preview, which lie over the cluster's objects and never reach it. */
export class Overlay {
  readonly #differences = new Map<string, Difference>()
  readonly #log: StreamEvent<KubeObject>[] = []
  readonly #emitter = new EventEmitter().setMaxListeners(0)

  get version(): string {
    return String(FIRST_VERSION + BigInt(this.#log.length))
  }

  differences(kind?: Kind): Difference[] {
    const prefix = kind ? `${groupKind(kind)}/` : ''
    return [...this.#differences].flatMap(([id, difference]) => (id.startsWith(prefix) ? [difference] : []))
  }

  find(kind: Kind, name: ObjectName): Difference | undefined {
    return this.#differences.get(idOf(kind, name))
  }

  /** Calls `listener` for each write that changes more than the record of who wrote what. */
  onChange(listener: (object: KubeObject, isGone: boolean) => void): void {
    this.#emitter.on('changed', listener)
  }

  /** @param live the object as the cluster has it, which counts only at the first write */
  put<T extends KubeObject>(kind: Kind<T>, object: T, live: T | undefined): T {
    const { before, after: previous } = this.find(kind, object.metadata) ?? { before: live, after: live }
    const resourceVersion = String(BigInt(this.version) + 1n)
    const uid = previous?.metadata.uid ?? randomUUID()
    const after = { ...object, metadata: { ...object.metadata, uid, resourceVersion } }
    this.#differences.set(idOf(kind, object.metadata), { before, after })
    this.#announce({ type: 'MODIFIED', object: after }, !previous || !sameJson(contentOf(previous), contentOf(after)))
    return after
  }

  remove(kind: Kind, live: KubeObject): void {
    const { before } = this.find(kind, live.metadata) ?? { before: live }
    const resourceVersion = String(BigInt(this.version) + 1n)
    this.#differences.set(idOf(kind, live.metadata), { before })
    this.#announce({ type: 'DELETED', object: { ...live, metadata: { ...live.metadata, resourceVersion } } }, true)
  }

  /** Every write after `version`, those to come included. */
  async *events(version: string, signal?: AbortSignal): AsyncGenerator<StreamEvent<KubeObject>> {
    const later = on(this.#emitter, 'written', { signal })
    yield* this.#log.slice(Number(BigInt(version) - FIRST_VERSION))
    for await (const [event] of later) yield event
  }

  #announce(event: StreamEvent<KubeObject>, isChange: boolean): void {
    this.#log.push(event)
    this.#emitter.emit('written', event)
    if (isChange) this.#emitter.emit('changed', event.object, event.type === 'DELETED')
  }
}

function idOf(kind: Kind, name: ObjectName): string {
  return `${groupKind(kind)}/${keyOf(name)}`
}

/** Without what the server keeps for itself. */
export function contentOf(object: KubeObject): KubeObject {
  const { status: _, metadata, ...content } = object as KubeObject & { status?: unknown }
  const { name, namespace, labels, annotations, ownerReferences } = metadata
  const { apiVersion, kind, ...rest } = content
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations, ownerReferences }, ...rest }
}
