/** What becomes of a folder that is left empty. */

import { dig, sameJson } from 'keelson/kube'
import { path, unless } from '../../client/client.ts'
import type { Entry } from '../../session/ledger.ts'
import type { Site } from '../type.ts'
import { ABANDONED, declaredFolderUid, type Folder, findFolder, type Hit, uidForTitle } from './folder-choice.ts'

export interface Remainder {
  dashboards: string[]
  folders: string[]
  libraryPanels: string[]
  /** Alert rules, or what the search does not show yet. */
  hasOther: boolean
}

/** Deletes a folder unless it contains something, and otherwise says what. Its parent may be left empty in turn. */
export async function deleteIfEmpty(uid: string, site: Site): Promise<Remainder | undefined> {
  const { api, session } = site
  const { folder, remainder } = await session.locks.exclusive(`folder ${uid}`, async () => {
    const folder = await findFolder(uid, site)
    const remainder = folder && (await contentOf(uid, site))
    if (!folder || remainder) return { remainder }
    session.knownFolders.clear()
    // Without forceDeleteRules, Grafana itself refuses if there are rules.
    const deleted = await api.delete(path`/api/folders/${uid}`).then(() => true, unless(400))
    return deleted ? { folder } : { remainder: { dashboards: [], folders: [], libraryPanels: [], hasOther: true } }
  })
  await vacate(folder?.parentUid, site)
  return remainder
}

async function contentOf(uid: string, { api }: Site): Promise<Remainder | undefined> {
  const hits = await api.list<Hit>(path`/api/search?folderUIDs=${uid}`)
  const subfolders = await api.list<Folder>(path`/api/folders?parentUid=${uid}`)
  const elements = dig(
    await api.find(path`/api/library-elements?folderFilterUIDs=${uid}&perPage=100`),
    'result',
    'elements',
  )
  const remainder = {
    dashboards: hits.filter(({ type }) => type !== 'dash-folder').map((hit) => hit.uid),
    // A Grafana without nested folders ignores the parent, and lists them all.
    folders: subfolders.filter(({ parentUid }) => parentUid === uid).map((folder) => folder.uid),
    libraryPanels: (Array.isArray(elements) ? elements : [])
      .filter((element) => dig(element, 'folderUid') === uid)
      .map((element) => String(dig(element, 'uid'))),
  }
  if (Object.values(remainder).some((uids) => uids.length > 0)) return { ...remainder, hasOther: false }
  const counts = await api.find<Record<string, number>>(path`/api/folders/${uid}/counts`)
  return Object.values(counts ?? {}).some((count) => count > 0) ? { ...remainder, hasOther: true } : undefined
}

/** For content that is gone already. An earlier attempt may have got no further than that. */
export function vacateDeclared(
  spec: { folder?: string; folderUID?: string; folderRef?: string },
  site: Site,
): Promise<void> {
  const { namespace = '' } = site.resource.metadata
  return vacate(declaredFolderUid(spec, site) || uidForTitle(spec.folder?.trim() || namespace), site)
}

/** Call it when something has left a folder. One that was there only for its content goes with the last of it. */
export async function vacate(uid: string | undefined, site: Site): Promise<void> {
  if (!uid || !goesWhenEmpty(uid, site) || (await deleteIfEmpty(uid, site))) return
  await site.session.ledger.change('folders', (all) =>
    all.filter(({ name, identity }) => identity !== uid || !name.startsWith(ABANDONED)),
  )
}

function goesWhenEmpty(uid: string, { session }: Site): boolean {
  const entries = session.ledger.entries('folders').filter(({ identity }) => identity === uid)
  return entries.length > 0
    ? entries.every(({ name }) => name.startsWith(ABANDONED))
    : /^keelson-[\da-f]{24}$/.test(uid)
}

/** Call it before a move. Afterwards Grafana no longer tells which folder was left, and this attempt may not live on. */
export async function noteDeparture(uid: string | undefined, site: Site): Promise<void> {
  if (!uid || !goesWhenEmpty(uid, site)) return
  const entry = { ...departureOf(site), identity: uid }
  await site.session.ledger.change('folders', (all) =>
    all.some((other) => sameJson(other, entry)) ? all : [...all, entry],
  )
}

/** Vacates the folders that earlier attempts have noted, and the one that this attempt has left, if any. */
export async function vacateLeft(site: Site, left?: string): Promise<void> {
  const { ledger } = site.session
  const { namespace, name } = departureOf(site)
  const isNoted = (entry: Entry): boolean => entry.namespace === namespace && entry.name === name
  const noted = ledger.entries('folders').filter(isNoted)
  for (const uid of new Set([left, ...noted.map(({ identity }) => identity)])) await vacate(uid, site)
  if (noted.length > 0) await ledger.change('folders', (all) => all.filter((entry) => !isNoted(entry)))
}

/** The second dash tells it from the entry of an abandoned GrafanaFolder. */
function departureOf({ resource: { kind, metadata } }: Site): Omit<Entry, 'identity'> {
  return { namespace: metadata.namespace ?? '', name: `${ABANDONED}-${kind}.${metadata.name}` }
}
