/** How content finds its folder in an instance. */

import { InvalidInput, type ReadContext } from 'keelson'
import { isObserved, viewed } from 'keelson/advanced'
import { describe, type Path, sha256 } from 'keelson/kube'
import { GrafanaFolder } from '../../api/dashboards.ts'
import { path, unless } from '../../client/client.ts'
import type { Entry } from '../../session/ledger.ts'
import { selects } from '../selected-instances.ts'
import { NO_SUCH_FOLDER } from '../status.ts'
import type { Instance, Site } from '../type.ts'

export const FOLDERS = viewed(GrafanaFolder, (folder) => [
  folder.metadata.generation,
  folder.status?.lastResync,
  isUntried(folder),
])

export interface Folder {
  uid: string
  title: string
  parentUid?: string
}

/** A folder as a resource names it. With none of these it is the root. */
export interface FolderChoice {
  uid?: string
  /** Of a top-level folder, which is made if need be. */
  title?: string
  /** A GrafanaFolder, whose real uid may differ from one instance to the next. `synced` makes its content follow it. */
  resource?: { namespace?: string; name: string; synced?: string }
}

export interface Hit {
  uid: string
  title: string
  type: 'dash-db' | 'dash-folder'
  folderUid?: string
}

/** Long enough for a burst of dashboards to share one lookup. */
const KNOWN_FOR_MS = 5000
/** No resource's name starts with this. It marks the entry of a folder that is to go once its declared content has. */
export const ABANDONED = '-'

export async function chooseFolder(
  ref: string | undefined,
  uid: string | undefined,
  at: Path,
  context: ReadContext,
): Promise<FolderChoice> {
  if (!ref) return { uid }
  const folder = await context.get(GrafanaFolder, ref)
  if (!folder)
    throw new InvalidInput(NO_SUCH_FOLDER, {
      path: at,
      message: `there is no GrafanaFolder named ${ref} in this namespace`,
      subject: { kind: GrafanaFolder.kind, name: ref },
      next: 'Create that folder, or name another',
    })
  const { namespace, name } = folder.metadata
  return { uid: ownUid(folder), resource: { namespace, name, synced: folder.status?.lastResync } }
}

/** What is applied together with its folder may have its turn first, and on a busy cluster by more than a moment. */
export async function awaitedFolder(
  ref: string | undefined,
  context: ReadContext,
): Promise<(instance: Instance) => string | undefined> {
  const folder = ref ? await context.get(GrafanaFolder, ref) : undefined
  const isComing = folder && isUntried(folder) && !folder.spec?.suspend && !folder.metadata.deletionTimestamp
  return ({ stored }) => (isComing && selects(folder, stored) ? describe(folder) : undefined)
}

function isUntried(folder: GrafanaFolder): boolean {
  return !isObserved(folder) || folder.status?.NoMatchingInstances === true
}

export function ownUid({ spec, metadata }: GrafanaFolder): string {
  return spec?.uid ?? metadata.uid ?? ''
}

/** The uid in this instance, or the empty text for the root. For a folder that is named by title, use `inFolder`. */
function uidIn({ uid, resource }: FolderChoice, entries: Entry[]): string {
  const named = (name: string): Entry | undefined =>
    entries.findLast((entry) => entry.namespace === resource?.namespace && entry.name === name)
  return (resource && (named(resource.name) ?? named(ABANDONED + resource.name)))?.identity ?? uid ?? ''
}

export function folderDependency({ folder }: { folder: FolderChoice }, instance: Instance): string {
  return uidIn(folder, instance.entries('folders'))
}

export function folderUid(choice: FolderChoice, { session }: Site): string {
  return uidIn(choice, session.ledger.entries('folders'))
}

export function sameTitle(a = '', b = ''): boolean {
  return a.trim().toLowerCase() === b.trim().toLowerCase()
}

/** To anybody but an admin, Grafana answers 403 for a folder that does not exist. */
export function findFolder(uid: string, { api }: Site): Promise<Folder | undefined> {
  return api.get<Folder>(path`/api/folders/${uid}`).catch(unless(403, 404))
}

export async function folderByTitle({ api }: Site, title: string, parentUid = ''): Promise<Folder | undefined> {
  const siblings = await api.list<Folder>(parentUid ? path`/api/folders?parentUid=${parentUid}` : '/api/folders')
  return siblings.find((folder) => folder.title === title) ?? siblings.find((folder) => sameTitle(folder.title, title))
}

/** Keeps two resources from each making a folder of one title. */
export function withTitle<R>({ session }: Site, title: string, work: () => Promise<R>): Promise<R> {
  return session.locks.exclusive(`title ${title.trim().toLowerCase()}`, work)
}

/** Deleting a folder takes its content with it, so nothing may be written into one while it is being found empty. */
export async function inFolder<R>(choice: FolderChoice, site: Site, write: (uid: string) => Promise<R>): Promise<R> {
  const uid = choice.title === undefined ? folderUid(choice, site) : await titledFolder(choice.title, site)
  try {
    return await site.session.locks.shared(`folder ${uid}`, () => write(uid))
  } catch (error) {
    if (!uid || (await findFolder(uid, site).catch(() => 'unknown'))) throw error
    site.session.knownFolders.clear()
    const hint = choice.resource
      ? `. See whether the GrafanaFolder ${choice.resource.name} is ready and selects this instance`
      : ''
    throw new Error(`there is no folder with the uid ${uid}${hint}`, { cause: error })
  }
}

/** A folder that we make for a title has a uid that says so. One that somebody else made is then never taken for ours. */
export function uidForTitle(title: string): string {
  return `keelson-${sha256(title.trim().toLowerCase()).slice(0, 24)}`
}

async function titledFolder(title: string, site: Site): Promise<string> {
  if (sameTitle(title, 'General')) return ''
  const { api, session } = site
  const ours = uidForTitle(title)
  return withTitle(site, title, async () => {
    const known = session.knownFolders.get(ours)
    if (known && known.until > Date.now()) return known.uid
    const found = (await folderByTitle(site, title)) ?? (await findFolder(ours, site))
    if (!found) await api.write('POST', '/api/folders', { uid: ours, title })
    else if (!sameTitle(found.title, title))
      await api.write('PUT', path`/api/folders/${ours}`, { title, overwrite: true })
    session.knownFolders.set(ours, { uid: found?.uid ?? ours, until: Date.now() + KNOWN_FOR_MS })
    return found?.uid ?? ours
  })
}

/** The uid that a spec names by folderRef or folderUID, without a read: the resource may be on its way out. */
export function declaredFolderUid(
  { folderRef, folderUID }: { folderUID?: string; folderRef?: string },
  site: Site,
): string {
  const resource = folderRef ? { namespace: site.resource.metadata.namespace, name: folderRef } : undefined
  return folderUid({ uid: folderUID, resource }, site)
}
