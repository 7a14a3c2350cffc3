import { timingSafeEqual } from 'node:crypto'
import { digestOf } from '../../kube/json.ts'
import type { KubeObject } from '../../kube/objects.ts'
import type { TraceRecord } from './trace.ts'

const PER_RESOURCE = 5
const MAX_BYTES = 4 * 2 ** 20

/** As text, which takes a third of the memory. */
interface Kept {
  json: string
  hasWritten: boolean
}

/** The last reconciles of each resource. When they take too much memory, those of the longest idle resources go. */
export class Traces {
  /** By UID, the one that was last reconciled at the end. */
  readonly #kept = new Map<string, Kept[]>()
  readonly #maxBytes: number
  #bytes = 0

  constructor(maxBytes = MAX_BYTES) {
    this.#maxBytes = maxBytes
  }

  add({ metadata: { uid = '' } }: KubeObject, record: TraceRecord): void {
    const kept = this.#take(uid)
    // Reconciles that change nothing must not push out the one that did.
    const idle = kept.findIndex(({ hasWritten }) => !hasWritten)
    if (kept.length === PER_RESOURCE) kept.splice(Math.max(idle, 0), 1)
    kept.push({ json: JSON.stringify(record), hasWritten: record.writes.length > 0 })
    this.#kept.set(uid, kept)
    this.#bytes += sizeOf(kept)
    for (const oldest of this.#kept.keys()) {
      if (this.#bytes <= this.#maxBytes) break
      this.#take(oldest)
    }
  }

  /** The oldest first. */
  of({ metadata: { uid = '' } }: KubeObject): TraceRecord[] {
    return (this.#kept.get(uid) ?? []).map(({ json }) => JSON.parse(json))
  }

  forget({ metadata: { uid = '' } }: KubeObject): void {
    this.#take(uid)
  }

  #take(uid: string): Kept[] {
    const kept = this.#kept.get(uid) ?? []
    this.#kept.delete(uid)
    this.#bytes -= sizeOf(kept)
    return kept
  }
}

function sizeOf(kept: Kept[]): number {
  return kept.reduce((sum, { json }) => sum + json.length, 0)
}

/**
 * Shows that the caller has read the resource as it is now. The API server's proxy does not say who is calling, and a
 * user's own credentials must not be sent to the operator.
 */
export function proofOfReading(resource: KubeObject): string {
  const { metadata, ...content } = resource
  return digestOf([metadata.uid, metadata.resourceVersion, metadata.creationTimestamp, content])
}

export function isProof(given: string, resource: KubeObject): boolean {
  return timingSafeEqual(Buffer.from(digestOf(given)), Buffer.from(digestOf(proofOfReading(resource))))
}
