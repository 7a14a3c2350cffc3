/** What one reconcile was started by, read and wrote. It has names and versions, and never an object's content. */
import type { KubeClient } from '../../kube/client.ts'
import { compareVersions, type Kind, type KubeObject, keyOf, type ObjectName } from '../../kube/objects.ts'
import { formatSelector } from '../../kube/selectors.ts'
import { truncate } from '../api/conditions.ts'
import type { ScopedQuery } from '../cache/reads.ts'
import { bothSelectors, type WatchedKind } from '../controller/watched-kinds.ts'

export interface TracedRead {
  kind: Kind
  /** Absent for a list, and for an object in another namespace. */
  name?: string
  namespace?: string
  /** Set for a list, if only to empty text. */
  selector?: string
  /** How many objects there were. */
  found: number
  /** The highest among them. */
  version?: string
}

export interface TraceRecord {
  /** As in the log's `reconcileID`. */
  id: string
  /** The `now` that its hooks were given. */
  at: string
  ms: number
  generation?: number
  triggers: string[]
  reads: TracedRead[]
  writes: string[]
  /** The kinds in `owns` that the cluster did not serve. */
  absent: string[]
  /** How many reads and writes there were beyond those listed. */
  untold: number
  outcome: string
}

type Start = Pick<TraceRecord, 'id' | 'at' | 'generation' | 'triggers'>

const MAX_ENTRIES = 100

/** Whoever may read a resource learns from its trace no name in another namespace. */
export function nameFor(home: string | undefined, kind: string, object: ObjectName): string {
  if (home === undefined) return `${kind} ${keyOf(object)}`
  return (object.namespace ?? home) === home ? `${kind} ${object.name}` : `${kind} in another namespace`
}

export function highestVersion(objects: KubeObject[]): string | undefined {
  const versions = objects.map(({ metadata }) => metadata.resourceVersion)
  return versions.reduce((a, b) => (compareVersions(a, b) < 0 ? b : a), undefined)
}

export class Trace {
  readonly #home?: string
  readonly #start: Start
  readonly #startedAt = performance.now()
  readonly #reads = new Map<string, TracedRead>()
  readonly #earlier: TracedRead[]
  readonly #writes: string[] = []
  #untold = 0

  /** @param earlier the reads of the steps that this reconcile skips */
  constructor(home: string | undefined, start: Start, earlier: TracedRead[] = []) {
    this.#earlier = earlier
    this.#start = start
    this.#home = home
  }

  get reads(): TracedRead[] {
    return [...this.#earlier, ...this.#reads.values()]
  }

  got(kind: Kind, name: ObjectName, found: KubeObject | undefined): void {
    const isHidden = this.#home !== undefined && (name.namespace ?? this.#home) !== this.#home
    this.#read(kind, keyOf(name), isHidden ? {} : name, found ? [found] : [])
  }

  listed(kind: WatchedKind, { namespace, selector }: ScopedQuery, found: KubeObject[]): void {
    const isHidden = this.#home !== undefined && (namespace ?? this.#home) !== this.#home
    const text = bothSelectors(kind.cachedBy, formatSelector(selector))
    this.#read(kind, `${namespace}?${text}`, isHidden ? {} : { namespace, selector: text }, found)
  }

  /** The client, with each write that is no dry run noted. */
  noting(client: KubeClient): KubeClient {
    const note = async <R>(verb: string, kind: Kind, name: ObjectName, sent: Promise<R>, isDry = false): Promise<R> => {
      const text = `${verb} ${nameFor(this.#home, kind.kind, name)}`
      const index = isDry || this.#isFull(this.#writes.length) ? -1 : this.#writes.push(text) - 1
      return sent.catch((error: unknown) => {
        if (index >= 0) this.#writes[index] = `${text}, which failed`
        throw error
      })
    }
    return {
      connection: client.connection,
      discover: (...given) => client.discover(...given),
      get: (...given) => client.get(...given),
      list: (...given) => client.list(...given),
      latestVersion: (...given) => client.latestVersion(...given),
      watch: (...given) => client.watch(...given),
      create: (kind, object, how) =>
        note('created', kind, object.metadata, client.create(kind, object, how), how?.dryRun),
      update: (kind, object, how) =>
        note('updated', kind, object.metadata, client.update(kind, object, how), how?.dryRun),
      apply: (kind, object, how) =>
        note('applied', kind, object.metadata, client.apply(kind, object, how), how?.dryRun),
      patch(kind, name, patch, how) {
        const verb = how?.subresource ? `patched the ${how.subresource} of` : 'patched'
        return note(verb, kind, name, client.patch(kind, name, patch, how), how?.dryRun)
      },
      delete: (kind, object, how) => note('deleted', kind, object.metadata, client.delete(kind, object, how)),
    }
  }

  finish(outcome: string, absent: string[]): TraceRecord {
    const ms = Math.round(performance.now() - this.#startedAt)
    const noted = { reads: this.reads, writes: this.#writes, untold: this.#untold }
    return { ...this.#start, ms, ...noted, absent, outcome: truncate(outcome, 512) }
  }

  #read(
    { apiVersion, kind, plural, namespaced }: Kind,
    key: string,
    { name, namespace, selector }: Partial<TracedRead>,
    found: KubeObject[],
  ): void {
    const id = `${apiVersion} ${kind} ${key}`
    if (this.#reads.has(id) || this.#isFull(this.#reads.size)) return
    this.#reads.set(id, {
      kind: { apiVersion, kind, plural, namespaced },
      // Both come from a spec, and may be of any length.
      name: name && truncate(name, 256),
      selector: selector && truncate(selector, 1024),
      namespace,
      found: found.length,
      version: highestVersion(found),
    })
  }

  #isFull(count: number): boolean {
    if (count >= MAX_ENTRIES) this.#untold++
    return count >= MAX_ENTRIES
  }
}
