import * as z from 'zod'
import type { Database, Stamp, User } from '../database.ts'
import { flag, integer, pageOf, type Routes, refuse, text, withoutEmpty } from './call.ts'
import { ORG_ID, slugOf, sortedBy, uidOrNew } from './identity.ts'
import { dashboardsUsing } from './library-panels.ts'
import type { Permission } from './permissions.ts'

export interface Folder extends Stamp {
  uid: string
  title: string
  description: string
  /** Empty at the root. */
  parentUid: string
  permissions: Permission[]
}

export const ROOT_UID = 'general'
const MAX_LEVELS = 5

const NewFolder = z.object({ uid: text, title: text, description: text, parentUid: text })
const FolderUpdate = z.object({ title: text, description: text, version: integer, overwrite: flag })

export const folderRoutes: Routes = {
  'GET /api/folders'(db, { query }) {
    const parent = query.get('parentUid') ?? ''
    if (parent) findFolder(db, parent)
    const children = sortedBy(childrenOf(db, parent), ({ title }) => title)
    const { items } = pageOf(children, query, 'limit', 1000)
    return items.map(({ id, uid, title, parentUid }) => withoutEmpty({ id, uid, title, parentUid }))
  },
  'POST /api/folders'(db, call) {
    const fields = call.body(NewFolder)
    if (db.folders.has(fields.uid)) refuse(409, 'a folder with the same uid already exists')
    return view(db, saveFolder(db, fields, call.user))
  },
  'GET /api/folders/:uid'(db, call) {
    // Permissions are checked first, and only an admin's cover a folder that does not exist.
    if (call.user.role !== 'Admin' && !db.folders.has(call.param('uid'))) refuse(403, 'Access denied')
    return view(db, findFolder(db, call.param('uid')))
  },
  'PUT /api/folders/:uid'(db, call) {
    const folder = findFolder(db, call.param('uid'))
    const { version, overwrite, ...fields } = call.body(FolderUpdate)
    if (!overwrite && version !== folder.version)
      refuse(412, 'the folder has been changed by someone else', { status: 'version-mismatch' })
    return view(db, saveFolder(db, { ...folder, ...withoutEmpty(fields) }, call.user))
  },
  'POST /api/folders/:uid/move'(db, call) {
    const { parentUid } = call.body(z.object({ parentUid: text }))
    return view(db, saveFolder(db, { ...findFolder(db, call.param('uid')), parentUid }, call.user))
  },
  'GET /api/folders/:uid/counts'(db, call) {
    const { folders, dashboards, panels, rules } = contentsOf(db, findFolder(db, call.param('uid')))
    const names = db.isAtLeast('12')
      ? ['folders', 'dashboards', 'library_elements', 'alertrules']
      : ['folder', 'dashboard', 'librarypanel', 'alertrule']
    return Object.fromEntries([folders, dashboards, panels, rules].map(({ length }, index) => [names[index], length]))
  },
  'DELETE /api/folders/:uid'(db, call) {
    const folder = findFolder(db, call.param('uid'))
    deleteFolder(db, folder, { forceRules: call.query.get('forceDeleteRules') === 'true' })
    return { message: 'Folder deleted', id: folder.id, title: folder.title }
  },
}

export function findFolder(db: Database, uid: string): Folder {
  return db.folders.get(uid) ?? refuse(404, 'folder not found', { status: 'not-found' })
}

/** The uid to store for the folder that a client wants something saved in. */
export function destination(db: Database, uid: string): string {
  if (!uid || uid === ROOT_UID) return ''
  return db.folders.has(uid) ? uid : refuse(400, 'folder not found')
}

export function saveFolder(db: Database, fields: z.output<typeof NewFolder>, user: User): Folder {
  const { parentUid, description } = fields
  const [uid, title] = [uidOrNew(fields.uid.trim()), fields.title.trim()]
  if (!title) refuse(400, 'folder title cannot be empty')
  if (uid === ROOT_UID || (!parentUid && title.toLowerCase() === ROOT_UID))
    refuse(400, 'the root folder has that name or uid')
  const above = parentUid ? lineage(db, findFolder(db, parentUid)) : []
  if (above.some((ancestor) => ancestor.uid === uid)) refuse(400, 'circular reference detected')
  if (above.length + heightOf(db, uid) > MAX_LEVELS) refuse(400, 'maximum nested folder depth reached')

  const previous = db.folders.get(uid)
  const permissions = previous?.permissions ?? initialPermissions(user, parentUid)
  const folder = { ...previous, ...db.stamp(previous), uid, title, description, parentUid, permissions }
  db.folders.set(uid, folder)
  return folder
}

function deleteFolder(db: Database, folder: Folder, { forceRules = false } = {}): void {
  const { folders, dashboards, panels, rules } = contentsOf(db, folder)
  if (panels.some(({ uid }) => dashboardsUsing(db, uid).length > 0))
    refuse(403, 'Folder could not be deleted because it contains library elements in use')
  if (rules.length > 0 && !forceRules) refuse(400, 'Folder cannot be deleted: folder contains alert rules')
  for (const { uid } of [folder, ...folders]) db.folders.delete(uid)
  for (const { uid } of dashboards) db.dashboards.delete(uid)
  for (const { uid } of panels) db.libraryPanels.delete(uid)
  for (const { uid } of rules) db.rules.delete(uid)
}

/** At any depth. */
export function contentsOf(db: Database, folder: Folder) {
  const below = (uid: string): Folder[] => childrenOf(db, uid).flatMap((child) => [child, ...below(child.uid)])
  const folders = below(folder.uid)
  const uids = new Set([folder, ...folders].map(({ uid }) => uid))
  return {
    folders,
    dashboards: [...db.dashboards.values()].filter(({ folderUid }) => uids.has(folderUid)),
    panels: [...db.libraryPanels.values()].filter(({ folderUid }) => uids.has(folderUid)),
    rules: [...db.rules.values()].filter(({ folderUID }) => uids.has(folderUID)),
  }
}

/** From the top down to the folder itself. */
export function lineage(db: Database, folder: Folder): Folder[] {
  const parent = db.folders.get(folder.parentUid)
  return [...(parent ? lineage(db, parent) : []), folder]
}

export function folderUrl({ uid, title }: Folder): string {
  return `/dashboards/f/${uid}/${slugOf(title)}`
}

function childrenOf(db: Database, uid: string): Folder[] {
  return [...db.folders.values()].filter(({ parentUid }) => parentUid === uid)
}

function heightOf(db: Database, uid: string): number {
  return 1 + Math.max(0, ...childrenOf(db, uid).map((child) => heightOf(db, child.uid)))
}

function initialPermissions(creator: User, parentUid: string): Permission[] {
  const admin: Permission = { userId: creator.id, teamId: 0, role: '', permission: 4 }
  if (parentUid) return [admin]
  return [
    admin,
    { ...admin, userId: 0, role: 'Editor', permission: 2 },
    { ...admin, userId: 0, role: 'Viewer', permission: 1 },
  ]
}

function view(db: Database, folder: Folder): object {
  const summary = (shown: Folder) => {
    const { id, uid, title, version, created, updated, parentUid } = shown
    const rights = { hasAcl: false, canSave: true, canEdit: true, canAdmin: true, canDelete: true }
    const url = folderUrl(shown)
    return { id, uid, orgId: ORG_ID, title, url, ...rights, created, updated, version, ...withoutEmpty({ parentUid }) }
  }
  return { ...summary(folder), ...withoutEmpty({ parents: lineage(db, folder).slice(0, -1).map(summary) }) }
}
