/** What happens to one resource in one instance, once it is that resource's turn there. */

import type { Attempt, Finding, Resource } from 'keelson'
import { digestOf, messageOf } from 'keelson/kube'
import { Api } from '../client/api.ts'
import { Refused, Unnameable } from '../client/client.ts'
import { listedFor, otherHolder, record } from './claims.ts'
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
  /** By part, a hash of what Grafana made of our last write, where a comparison alone would not know that to be right. */
  settled: Map<string, string>
}

export async function place<T extends Resource, Wanted, Note>(
  type: ContentType<T, Wanted, Note>,
  { wanted, hash, storedHash }: Order<Wanted>,
  context: PlacementContext<T>,
  attempt: Attempt<Placement<Note>>,
): Promise<Placement<Note>> {
  const { sentSecrets } = context.session
  const { uid = '' } = context.resource.metadata
  const placement: Placement<Note> = { warnings: [], settled: new Map(attempt.previous?.settled) }
  const secrets = { areCurrent: false }
  let overwrites = false
  const site = siteOf(context, attempt, placement, async (part) => {
    // Forgotten for the length of the write, since one that fails may yet have landed.
    if (part.sealed && !secrets.areCurrent) sentSecrets.set(uid, '')
    const write: typeof part.write = (found) => {
      overwrites ||= Array.isArray(found) ? found.length > 0 : found !== undefined
      return part.write(found)
    }
    const live = await converge({ ...part, write }, placement.settled, secrets.areCurrent)
    if (part.sealed) sentSecrets.set(uid, hash)
    return live
  })

  const identity = await type.identify(wanted, site)
  const listed = recognized(type, site)
  secrets.areCurrent = listed.includes(identity) && (sentSecrets.get(uid) ?? storedHash) === hash
  const obsolete = listed.filter((other) => other !== identity)
  await record(type, site, [...obsolete, identity], identity)
  // The old goes first, as it may contain a name that the new one needs. But it may be in use until the new one exists.
  const stuck = await removeAll(type, site, obsolete).then(
    () => record(type, site, [identity]),
    (cause: unknown) =>
      new Error(`${obsolete.join(', ')} is no longer wanted, and cannot be removed: ${messageOf(cause)}`, { cause }),
  )
  const note = await type.place(identity, wanted, site).catch(async (error: unknown) => {
    // Somebody's own object that Grafana has refused to overwrite has not become ours to delete.
    const isUntouched = overwrites && !site.api.wrote && error instanceof Refused && error.code < 500
    if (isUntouched && !listed.includes(identity)) await record(type, site, stuck ? obsolete : [])
    throw error
  })
  if (stuck) throw stuck
  return { ...placement, identity, note, wroteAt: site.api.wrote ? new Date() : attempt.previous?.wroteAt }
}

/** Takes the resource's content out of an instance, and then its entries. */
export async function withdraw<T extends Resource, Wanted, Note>(
  type: ContentType<T, Wanted, Note>,
  context: PlacementContext<T>,
  attempt: Attempt<Placement<Note>>,
): Promise<Placement<Note>> {
  const placement: Placement<Note> = { warnings: [], settled: new Map() }
  const site = siteOf(context, attempt, placement, (part) => converge(part, placement.settled, false))
  await removeAll(type, site, recognized(type, site))
  // No reconcile asks for this result once the entry has gone.
  for (const warning of placement.warnings.splice(0)) context.context.self.warn(warning)
  await record(type, site, [])
  context.session.sentSecrets.delete(context.resource.metadata.uid ?? '')
  return placement
}

function siteOf<T extends Resource>(
  context: PlacementContext<T>,
  attempt: Attempt<unknown>,
  { warnings }: Placement,
  converge: Site['converge'],
): Site<T> {
  const { signal, assertLeading, repeatNow } = attempt
  const api = new Api(context.session.client, attempt)
  const warn: Site['warn'] = (path, message, reason) => void warnings.push({ path, message, reason })
  return { ...context, api, signal, assertLeading, repeatNow, converge, warn }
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

/**
 * Grafana rewrites some of what it is given, and differently from version to version. So what it makes of a write is
 * remembered, and a form that `matches` does not know costs one write too many, not one at every resync.
 */
async function converge<Live>(
  part: Part<Live>,
  settled: Map<string, string>,
  secretsAreCurrent: boolean,
): Promise<Live | undefined> {
  const { name = '', sealed } = part
  const live = await part.read()
  if (live !== undefined && (secretsAreCurrent || !sealed)) {
    const known = settled.get(name)
    // Whoever saved a sealed object may have changed nothing but a secret.
    const isRight = known ? known === digestOf(live) || (!sealed && part.matches(live)) : part.matches(live)
    if (isRight && sealed) settled.set(name, digestOf(live))
    if (isRight) return live
  }
  settled.delete(name)
  await part.write(live)
  const result = live !== undefined || sealed ? await part.read() : undefined
  if (result !== undefined && (sealed || !part.matches(result))) settled.set(name, digestOf(result))
  return undefined
}
