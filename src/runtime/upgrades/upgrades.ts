import { groupKind, isSameType, type Kind, type KubeObject } from '../../kube/objects.ts'
import { WORKLOAD_KINDS } from '../../kube/workloads.ts'
import { isCustomKind, type Resource } from '../api/kind.ts'
import { ownerId, ownerOf } from '../apply/metadata.ts'
import type { Caches } from '../cache/caches.ts'
import type { Reader } from '../cache/reads.ts'
import type { Controller } from '../controller/controller.ts'
import { verdictOf } from '../health/verdict.ts'
import { unlessLeftOut } from '../memory/abridged.ts'

/**
 * On a child that an upgrade has changed, until its owner is ready again: the owner's generation. It is written with the
 * change, so a restart neither forgets who is rolling nor gets past one that has failed.
 */
export const UPGRADING_ANNOTATION = 'keelson.dev/upgrading'

export const DEFAULT_CONCURRENT_UPGRADES = 3

export type Turn = 'go' | 'wait' | 'stopped'

/** Whether a change of such a child can restart pods. */
export function hasPods(kind: Kind): boolean {
  return isCustomKind(kind) || WORKLOAD_KINDS.some((workload) => isSameType(workload, kind))
}

/** Lets a few resources at a time roll their pods for a new operator, and none while one of those is stalled. */
export class Upgrades {
  /** Resolves once it is known who is rolling. */
  readonly settled: Promise<unknown>
  readonly #limit: number
  readonly #resourceOf: (id: string) => Resource | undefined
  /** By a marked child's UID, or by the reader of a reconcile that has yet to write one: the owner. */
  readonly #rolling = new Map<string | Reader, string>()
  readonly #waiting = new Map<Reader, Turn>()

  constructor(controllers: Controller[], caches: Caches, limit: number) {
    const owners = controllers.filter(({ owns }) => owns.some(hasPods))
    const resources = new Map(owners.map(({ for: kind }) => [groupKind(kind), caches.resources(kind)]))
    const children = new Set(owners.flatMap(({ owns }) => owns.filter(hasPods).map((kind) => caches.children(kind))))
    this.#limit = limit
    this.#resourceOf = (id) => {
      const [type = '', key = ''] = id.split(/\/(.*)/)
      return resources.get(type)?.store.peek(key)
    }
    this.settled = Promise.all([...resources.values(), ...children].map(({ watcher }) => watcher.settled))
    for (const { store } of children) store.subscribe(({ previous, current }) => this.#childChanged(previous, current))
    for (const { store } of resources.values()) store.subscribe(() => this.#wake())
  }

  /** The reader is enqueued when the answer changes. A turn lasts as long as the reader, or a marked child. */
  request(resource: Resource, reader: Reader, hasTurn = false): Turn {
    const turn = hasTurn ? 'go' : this.#state().turn
    if (turn === 'go') this.#rolling.set(reader, ownerId(resource))
    else this.#waiting.set(reader, turn)
    reader.releases.push(() => {
      this.#rolling.delete(reader)
      this.#waiting.delete(reader)
      this.#wake()
    })
    return turn
  }

  #childChanged(previous: KubeObject | undefined, current: KubeObject | undefined): void {
    const uid = (current ?? previous)?.metadata.uid ?? ''
    const owner = unlessLeftOut(() => current?.metadata.annotations?.[UPGRADING_ANNOTATION] && ownerOf(current))
    if (owner) this.#rolling.set(uid, owner)
    else if (this.#rolling.delete(uid)) this.#wake()
  }

  #state(): { turn: Turn; free: number } {
    const owners = [...new Set(this.#rolling.values())].flatMap((id) => this.#resourceOf(id) ?? [])
    const states = owners
      .map((owner) => unlessLeftOut(() => verdictOf(owner).state))
      .filter((state) => state !== 'suspended')
    const free = this.#limit - states.length
    return states.includes('stalled') ? { turn: 'stopped', free: 0 } : { turn: free > 0 ? 'go' : 'wait', free }
  }

  #wake(): void {
    if (this.#waiting.size === 0) return
    let { turn, free } = this.#state()
    for (const [reader, told] of this.#waiting) {
      const due = turn === 'go' && free-- <= 0 ? 'wait' : turn
      if (due === told) continue
      this.#waiting.set(reader, due)
      reader.enqueue('coalesced', 'the progress of an upgrade')
    }
  }
}
