import type { Database } from '../database.ts'
import { pageOf, type Routes, refuse } from './call.ts'
import { dashboardUrl } from './dashboards.ts'
import { folderUrl, ROOT_UID } from './folders.ts'
import { slugOf, sortedBy } from './identity.ts'

const MAX_LIMIT = 5000

interface Entry {
  type: 'dash-folder' | 'dash-db'
  id: number
  uid: string
  title: string
  url: string
  tags: string[]
  folderUid: string
}

export const searchRoutes: Routes = {
  'GET /api/search'(db, { query }) {
    if (Number(query.get('limit')) > MAX_LIMIT)
      refuse(422, `Limit is above maximum allowed (${MAX_LIMIT}), use paging parameter to access hits beyond limit`)
    const admits = (parameter: string, value: string) =>
      !query.get(parameter) || query.getAll(parameter).includes(value)
    const words = (query.get('query') ?? '').toLowerCase()
    const hits = entries(db).filter(
      ({ type, uid, title, tags, folderUid }) =>
        admits('type', type) &&
        admits('dashboardUIDs', uid) &&
        admits('folderUIDs', folderUid || ROOT_UID) &&
        query.getAll('tag').every((tag) => tags.includes(tag)) &&
        title.toLowerCase().includes(words),
    )
    return pageOf(hits, query, 'limit', 1000).items.map((entry) => view(db, entry))
  },
}

function entries(db: Database): Entry[] {
  const folders = sortedBy(db.folders.values(), ({ title }) => title)
  const dashboards = sortedBy(db.dashboards.values(), ({ title }) => title)
  return [
    ...folders.map((f): Entry => ({ ...f, type: 'dash-folder', url: folderUrl(f), tags: [], folderUid: f.parentUid })),
    ...dashboards.map((d): Entry => ({ ...d, type: 'dash-db', url: dashboardUrl(d) })),
  ]
}

function view(db: Database, { id, uid, title, url, type, tags, folderUid }: Entry): object {
  const folder = db.folders.get(folderUid)
  const place = folder && { folderId: folder.id, folderUid, folderTitle: folder.title, folderUrl: folderUrl(folder) }
  return { id, uid, title, uri: `db/${slugOf(title)}`, url, slug: '', type, tags, isStarred: false, ...place }
}
