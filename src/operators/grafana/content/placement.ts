/** What happens to one resource in one instance, once it is that resource's turn there. */

import type { Attempt, Finding, Resource } from 'keelson'
import { messageOf } from 'keelson/kube'
import { Api } from '../client/api.ts'
import { Refused, Unnameable } from '../client/client.ts'
import type { Session } from '../session/session.ts'
import { listedFor, otherHolder, record } from './claims.ts'
import { converge } from './converge.ts'
import type { ContentType, Part, Site } from './type.ts'

export type PlacementContext<T extends Resource> = Pick<Site<T>, 'resource' | 'instance' | 'session' | 'context'>

export interface Order<Wanted> {
  wanted: Wanted
  hash: string
  /** The hash that the status says every instance had, as the operator's memory of before a restart. */
  storedHash?: string
}

export interface Placement<Note = unknown> {
  /** Absent after a removal. */
  identity?: string
  note?: Note
  wroteAt?: Date
  warnings: Finding[]
  /** What Grafana has accepted and not stored. */
  ignored: string[]
  /** For `converge`, one for each pod that has a database of its own. */
  settled: Map<string, string>[]
  /** Set while the resource has asked to be tried again soon. */
  retryMs?: number
}

const FIRST_RETRY_MS = 500
const SLOWEST_RETRY_MS = 30_000

export async function place<T extends Resource, Wanted, Note>(
  type: ContentType<T, Wanted, Note>,
  order: Order<Wanted>,
  context: PlacementContext<T>,
  attempt: Attempt<Placement<Note>>,
): Promise<Placement<Note>> {
  const placement: Placement<Note> = { warnings: [], ignored: [], settled: [], wroteAt: attempt.previous?.wroteAt }
  const sites = sitesOf(context, attempt, placement)
  const [first] = sites
  const identity = await type.identify(order.wanted, first)
  const listed = recognized(type, first)
  const obsolete = listed.filter((other) => other !== identity)
  await record(type, first, [...obsolete, identity], identity)
  for (const [index, bare] of sites.entries()) {
    const settled = new Map(attempt.previous?.settled[index])
    placement.settled.push(settled)
    const writes = new Writes(bare, order, listed.includes(identity), settled)
    let removal: Promise<void> | undefined
    const site: Site<T> = {
      ...bare,
      obsolete,
      removeObsolete: () => (removal ??= removeAll(type, bare, obsolete).catch(stuckWith(obsolete))),
      converge: (part) => writes.converge(part),
    }
    const note = await type.place(identity, order.wanted, site).catch(async (error: unknown) => {
      // Somebody's own object that Grafana has refused to overwrite has not become ours to delete.
      const isUntouched = writes.overwrote && !site.api.wrote && error instanceof Refused && error.code < 500
      if (isUntouched && index === 0 && !listed.includes(identity)) await record(type, first, obsolete)
      throw error
    })
    placement.note ??= note
    placement.ignored.push(...writes.ignored)
    // What has not arrived whole replaces nothing.
    if (writes.ignored.length === 0) await site.removeObsolete()
    if (site.api.wrote) placement.wroteAt = new Date()
  }
  if (placement.ignored.length === 0) await record(type, first, [identity])
  return { ...placement, identity }
}

/** Takes the resource's content out of an instance, and then its entries. */
export async function withdraw<T extends Resource, Wanted, Note>(
  type: ContentType<T, Wanted, Note>,
  context: PlacementContext<T>,
  attempt: Attempt<Placement<Note>>,
): Promise<Placement<Note>> {
  const placement: Placement<Note> = { warnings: [], ignored: [], settled: [] }
  const sites = sitesOf(context, attempt, placement)
  const identities = recognized(type, sites[0])
  for (const site of sites) await removeAll(type, site, identities)
  // No reconcile asks for this result once the entry has gone.
  for (const warning of placement.warnings.splice(0)) context.context.self.warn(warning)
  await record(type, sites[0], [])
  for (const { session } of sites) session.sentSecrets.delete(context.resource.metadata.uid ?? '')
  return placement
}

/** The writes of one attempt to one database, and what is known of the secrets there. */
class Writes {
  /** Whether one has been aimed at an object that was there. */
  overwrote = false
  readonly ignored: string[] = []
  readonly #noteSent: (hash: string) => void
  readonly #hash: string
  readonly #secretsAreCurrent: boolean
  readonly #settled: Map<string, string>

  constructor({ session, resource }: Site, order: Order<unknown>, isListed: boolean, settled: Map<string, string>) {
    const { uid = '' } = resource.metadata
    this.#noteSent = (hash) => session.sentSecrets.set(uid, hash)
    this.#hash = order.hash
    this.#secretsAreCurrent = isListed && (session.sentSecrets.get(uid) ?? order.storedHash) === order.hash
    this.#settled = settled
  }

  async converge<Live>(part: Part<Live>): Promise<Live | undefined> {
    // Forgotten for the length of the write, since one that fails may yet have landed.
    if (part.sealed && !this.#secretsAreCurrent) this.#noteSent('')
    const write: typeof part.write = (found) => {
      this.overwrote ||= Array.isArray(found) ? found.length > 0 : found !== undefined
      return part.write(found)
    }
    const { unchanged, ignored } = await converge({ ...part, write }, this.#settled, this.#secretsAreCurrent)
    if (part.sealed) this.#noteSent(this.#hash)
    this.ignored.push(...ignored)
    return unchanged
  }
}

/** One for each database of the instance. */
function sitesOf<T extends Resource>(
  context: PlacementContext<T>,
  attempt: Attempt<Placement>,
  placement: Placement,
): [Site<T>, ...Site<T>[]] {
  const { signal, assertLeading, repeatNow, previous } = attempt
  const siteIn = (session: Session): Site<T> => ({
    ...context,
    session,
    api: new Api(session.client, attempt),
    signal,
    assertLeading,
    repeatNow,
    repeatSoon() {
      placement.retryMs = Math.min(2 * (previous?.retryMs ?? 0) || FIRST_RETRY_MS, SLOWEST_RETRY_MS)
    },
    obsolete: [],
    removeObsolete: async () => {},
    converge: async (part) => (await converge(part, new Map(), false)).unchanged,
    warn: (path, message, reason) => void placement.warnings.push({ path, message, reason }),
  })
  return [siteIn(context.session), ...context.session.peers.map(siteIn)]
}

function stuckWith(obsolete: string[]): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`${obsolete.join(', ')} is no longer wanted, and cannot be removed: ${messageOf(cause)}`, { cause })
  }
}

function recognized(type: ContentType, site: Site): string[] {
  const listed = listedFor(site, type.list)
  return [...new Set(type.recognize?.(listed, site) ?? listed)]
}

async function removeAll(type: ContentType, site: Site, identities: string[]): Promise<void> {
  for (const identity of identities) {
    // The Go operator let two resources have one uid.
    const other = otherHolder(site, type.list, identity)
    if (other && !site.context.self.sibling(other)?.metadata.deletionTimestamp) continue
    try {
      await type.remove(identity, site)
    } catch (error) {
      if (!(error instanceof Unnameable)) throw error
    }
  }
}
