import { InvalidInput, type ReadContext, type StatedCondition } from 'keelson'
import { GrafanaFolder } from '../../api/dashboards.ts'
import { path } from '../../client/client.ts'
import { LostRace } from '../../http/errors.ts'
import type { ListName } from '../../session/ledger.ts'
import { isOf, listedFor, otherHolder } from '../claims.ts'
import { defineContent } from '../controller.ts'
import type { Site } from '../type.ts'
import { deleteIfEmpty, noteDeparture, type Remainder, vacate, vacateLeft } from './empty-folders.ts'
import {
  ABANDONED,
  awaitedFolder,
  chooseFolder,
  FOLDERS,
  type Folder,
  type FolderChoice,
  findFolder,
  folderByTitle,
  folderDependency,
  folderUid,
  inFolder,
  ownUid,
  withTitle,
} from './folder-choice.ts'
import { type Permission, parsePermissions, placePermissions } from './folder-permissions.ts'

interface WantedFolder {
  uid: string
  /** Without a uid in its spec, a folder may stand for one of the same title. */
  mayAdopt: boolean
  title: string
  folder: FolderChoice
  permissions?: Permission[]
}

export const folder = defineContent({
  for: GrafanaFolder,
  condition: 'FolderSynchronized',
  list: 'folders',
  reads: [FOLDERS],

  validate: ({ spec }) => void parsePermissions(spec.permissions),

  async declare(resource, context) {
    const { spec, metadata } = resource
    await refuseCycle(resource, context)
    const wanted: WantedFolder = {
      uid: ownUid(resource),
      mayAdopt: spec.uid === undefined,
      title: spec.title?.trim() || metadata.name,
      folder: await chooseFolder(spec.parentFolderRef, spec.parentFolderUID, ['spec', 'parentFolderRef'], context),
      permissions: parsePermissions(spec.permissions),
    }
    return { wanted }
  },

  awaits: ({ spec }, context) => awaitedFolder(spec.parentFolderRef, context),

  dependsOn: folderDependency,

  async identify(wanted, site) {
    if (!wanted.mayAdopt) return wanted.uid
    for (const uid of new Set([wanted.uid, ...listedFor(site, 'folders')])) {
      if (await findFolder(uid, site)) return uid
    }
    return (await adoptable(wanted, site))?.uid ?? wanted.uid
  },

  async place(uid, wanted, site) {
    const { api } = site
    const { title, permissions } = wanted
    const parentUid = folderUid(wanted.folder, site)
    const isMisplaced = (live: Folder): boolean => (live.parentUid ?? '') !== parentUid
    const mustMove = (live: Folder): boolean => uid === wanted.uid && isMisplaced(live)
    let left: string | undefined
    const found = await site.converge<Folder>({
      read: () => findFolder(uid, site),
      matches: (live) => live.title === title && !mustMove(live),
      essentials: (live) => ({ title: live.title === title, 'parent folder': !mustMove(live) }),
      async write(live) {
        if (!live) return create(uid, wanted, site)
        if (live.title !== title) await api.write('PUT', path`/api/folders/${uid}`, { title, overwrite: true })
        if (!mustMove(live)) return
        left = live.parentUid
        await noteDeparture(left, site)
        await inFolder(wanted.folder, site, () => api.write('POST', path`/api/folders/${uid}/move`, { parentUid }))
      },
    })
    await vacateLeft(site, left)
    if (found && isMisplaced(found))
      site.warn([], `the folder ${uid} was adopted, and so is not moved to the declared parent`)
    if (permissions) await placePermissions(uid, permissions, site)
  },

  async remove(uid, site) {
    await vacateLeft(site)
    if (uid !== ownUid(site.resource)) return
    const remainder = await deleteIfEmpty(uid, site)
    if (!remainder) return
    const strangers = undeclared(uid, remainder, site)
    if (strangers.length > 0) {
      const message = `the folder ${uid} is left in Grafana ${site.instance.stored.metadata.name}, since it contains what no resource declares: ${strangers.join(', ')}`
      return site.warn([], message, 'FolderNotEmpty')
    }
    await site.session.ledger.change('folders', (entries) =>
      entries.map((entry) => (isOf(site.resource, entry) ? { ...entry, name: ABANDONED + entry.name } : entry)),
    )
    // The last of its content may have left just before the entry said so.
    await vacate(uid, site)
  },

  status: (resource, { synced }) => ({
    conditions: { FolderUIDMismatch: synced?.placed.length ? uidCondition(resource, synced.placed) : undefined },
  }),
})

async function adoptable({ title, folder: parent }: WantedFolder, site: Site): Promise<Folder | undefined> {
  const found = await inFolder(parent, site, (parentUid) => folderByTitle(site, title, parentUid))
  return found && !otherHolder(site, 'folders', found.uid) ? found : undefined
}

function create(uid: string, wanted: WantedFolder, site: Site): Promise<void> {
  const { title, mayAdopt } = wanted
  return withTitle(site, title, async () => {
    if (mayAdopt && (await adoptable(wanted, site)))
      throw new LostRace(`a folder titled ${title} has just appeared, and will be adopted`)
    await inFolder(wanted.folder, site, (parentUid) =>
      site.api.write('POST', '/api/folders', { uid, title, parentUid: parentUid || undefined }),
    )
  })
}

function undeclared(uid: string, { hasOther, ...content }: Remainder, { session: { ledger } }: Site): string[] {
  const unlisted = (list: ListName, noun: string, uids: string[]): string[] =>
    uids
      .filter((item) => !ledger.entries(list).some(({ identity }) => identity === item))
      .map((item) => `${noun} ${item}`)
  const hasDeclaredRules = ledger.entries('alertRuleGroups').some(({ identity }) => identity.startsWith(`${uid}/`))
  return [
    ...unlisted('dashboards', 'dashboard', content.dashboards),
    ...unlisted('folders', 'folder', content.folders),
    ...unlisted('libraryPanels', 'library panel', content.libraryPanels),
    ...(hasOther && !hasDeclaredRules ? ['alert rules or other content'] : []),
  ]
}

async function refuseCycle(resource: GrafanaFolder, context: ReadContext): Promise<void> {
  const { metadata, spec } = resource
  if (spec.parentFolderUID === ownUid(resource))
    throw new InvalidInput('CyclicParent', { path: ['spec', 'parentFolderUID'], message: "is the folder's own uid" })
  const chain = [metadata.name]
  for (
    let parent = spec.parentFolderRef;
    parent;
    parent = (await context.get(GrafanaFolder, parent))?.spec?.parentFolderRef
  ) {
    if (chain.includes(parent))
      throw new InvalidInput('CyclicParent', {
        path: ['spec', 'parentFolderRef'],
        message: `leads in a circle: ${[...chain, parent].join(' -> ')}`,
      })
    chain.push(parent)
  }
}

function uidCondition(resource: GrafanaFolder, placed: { instance: string; identity?: string }[]): StatedCondition {
  const adopted = placed
    .filter(({ identity }) => identity !== ownUid(resource))
    .map(({ instance, identity }) => `${identity} in ${instance}`)
  return adopted.length > 0
    ? {
        status: 'True',
        reason: 'FolderUIDInferred',
        message: `stands for a folder of the same title, which it will never move or delete: ${adopted.join(', ')}`,
      }
    : { status: 'False', reason: 'ConsistentUID', message: `the uid is ${ownUid(resource)} in every instance` }
}
