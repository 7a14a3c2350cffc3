import { type KubeObject, keyOf, sameJson } from 'keelson/kube'
import type { Entry, ListName } from '../session/ledger.ts'
import type { ContentType, Site } from './type.ts'

export function isOf({ metadata }: KubeObject, { namespace, name }: Entry): boolean {
  return metadata.namespace === namespace && metadata.name === name
}

/** The identities that the ledger has for the resource. */
export function listedFor({ resource, session }: Site, list: ListName): string[] {
  return session.ledger.entriesOf(list, resource.metadata).map(({ identity }) => identity)
}

/** Another resource that has this identity in the ledger. The entry of one that has gone counts for nothing. */
export function otherHolder({ resource, session, context }: Site, list: ListName, identity: string): Entry | undefined {
  return session.ledger
    .entriesFor(list, identity)
    .find((entry) => !isOf(resource, entry) && context.self.sibling(entry))
}

/**
 * Leaves the resource with an entry for each of these identities and no others.
 *
 * @param claimed throws, and changes nothing, if another resource was first to claim this one
 */
export async function record(
  { list, single }: ContentType,
  site: Site,
  identities: string[],
  claimed?: string,
): Promise<void> {
  const { resource, session, context, signal } = site
  const { namespace = '', name } = resource.metadata
  const contests = (entry: Entry): boolean => claimed !== undefined && (single === true || entry.identity === claimed)
  const isLeftOver = (entry: Entry): boolean =>
    isOf(resource, entry) ? !identities.includes(entry.identity) : contests(entry) && !context.self.sibling(entry)
  signal.throwIfAborted()
  const edit = (entries: Entry[]): Entry[] => {
    const kept = entries.filter((entry) => !isLeftOver(entry))
    const first = kept.find(contests)
    if (first && !isOf(resource, first)) {
      const prize = single ? 'the instance takes only one, and' : `${claimed} is taken:`
      throw new Error(`${prize} it belongs to the ${resource.kind} ${keyOf(first)}`)
    }
    const missing = identities.filter(
      (identity) => !kept.some((entry) => isOf(resource, entry) && entry.identity === identity),
    )
    return [...kept, ...missing.map((identity) => ({ namespace, name, identity }))]
  }
  // The edit looks at no other entries than these, so they tell whether it would change anything.
  const { ledger } = session
  const rivals = claimed === undefined ? [] : single ? ledger.entries(list) : ledger.entriesFor(list, claimed)
  const concerned = [...rivals, ...ledger.entriesOf(list, resource.metadata).filter((entry) => !contests(entry))]
  if (!sameJson(edit(concerned), concerned)) await ledger.change(list, edit)
}
