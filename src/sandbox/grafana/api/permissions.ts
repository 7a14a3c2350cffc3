import * as z from 'zod'
import { integer, orZero, type Routes, refuse, text, withoutEmpty } from './call.ts'
import { type Folder, findFolder, folderUrl, lineage } from './folders.ts'
import { sortedBy } from './identity.ts'

const LEVELS: Record<number, string> = { 1: 'View', 2: 'Edit', 4: 'Admin' }

/** An absent role is none, and an empty one is read as Viewer. */
const role = z.preprocess((given) => (given === '' ? 'Viewer' : given), text)

/** There is no directory of users and teams here, so any id will do. */
const Permission = z.object({ userId: integer, teamId: integer, role, permission: integer })
export type Permission = z.output<typeof Permission>

export const permissionRoutes: Routes = {
  'GET /api/folders/:uid/permissions'(db, call) {
    const folder = findFolder(db, call.param('uid'))
    return lineage(db, folder).flatMap((holder) =>
      sortedBy(holder.permissions, granteeOf).map((entry) => view(entry, holder, holder !== folder)),
    )
  },
  'POST /api/folders/:uid/permissions'(db, call) {
    const folder = findFolder(db, call.param('uid'))
    const { items } = call.body(z.object({ items: orZero(z.array(Permission), []) }))
    for (const { userId, teamId, role } of items) {
      if ([userId, teamId, role].filter(Boolean).length !== 1)
        refuse(400, 'a permission is for exactly one user, team or role')
      if (!['', 'Viewer', 'Editor', 'Admin'].includes(role)) refuse(400, `invalid role ${role}`)
    }
    const lastOfEach = new Map(items.map((item) => [granteeOf(item), item]))
    folder.permissions = [...lastOfEach.values()].filter(({ permission }) => LEVELS[permission])
    return { message: 'Folder permissions updated' }
  },
}

function granteeOf({ role, teamId, userId }: Permission): string {
  return `${role}/${teamId}/${userId}`
}

function view({ role, ...entry }: Permission, folder: Folder, inherited: boolean): object {
  const { id, uid, title, created, updated } = folder
  return {
    ...entry,
    ...withoutEmpty({ role }),
    permissionName: LEVELS[entry.permission],
    folderId: id,
    folderUid: folder.parentUid,
    uid,
    title,
    url: folderUrl(folder),
    isFolder: true,
    inherited,
    created,
    updated,
  }
}
