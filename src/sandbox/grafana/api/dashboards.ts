import * as z from 'zod'
import { parseDuration } from '../../../kube/duration.ts'
import type { Database, Stamp } from '../database.ts'
import { anyObject, flag, type Routes, refuse, text } from './call.ts'
import { destination, folderUrl } from './folders.ts'
import { slugOf, uidOrNew } from './identity.ts'
import type { Share } from './sharing.ts'

export interface Dashboard extends Stamp {
  uid: string
  title: string
  tags: string[]
  /** Empty at the root. */
  folderUid: string
  /** Without `id`, `uid` and `version`. */
  model: Record<string, unknown>
  share?: Share
}

export const MIN_REFRESH_SECONDS = 5
const MAX_TAG_LENGTH = 50

const Save = z.object({ dashboard: anyObject, folderUid: text, overwrite: flag })

export const dashboardRoutes: Routes = {
  'POST /api/dashboards/db'(db, call) {
    const { dashboard: sent, folderUid, overwrite } = call.body(Save)
    const byId = typeof sent.id === 'number' && sent.id > 0 ? findById(db, sent.id) : undefined
    const uid = stringOf(sent.uid).trim() || (byId?.uid ?? '')
    const previous = db.dashboards.get(uid)
    if (byId && byId !== previous) refuse(400, 'the id and the uid belong to different dashboards')
    if (previous && !overwrite && sent.version !== previous.version)
      refuse(412, 'The dashboard has been changed by someone else', { status: 'version-mismatch' })

    const saved = saveDashboard(db, uid, sent, folderUid)
    const { id, version, title } = saved
    const url = dashboardUrl(saved)
    return { status: 'success', id, uid: saved.uid, version, slug: slugOf(title), url, folderUid: saved.folderUid }
  },
  'GET /api/dashboards/uid/:uid'(db, call) {
    const dashboard = findDashboard(db, call.param('uid'))
    const { id, uid, version, model } = dashboard
    return { meta: metaOf(db, dashboard), dashboard: { ...model, id, uid, version } }
  },
  'DELETE /api/dashboards/uid/:uid'(db, call) {
    const { uid, title } = findDashboard(db, call.param('uid'))
    db.dashboards.delete(uid)
    return { message: `Dashboard ${title} deleted`, title, uid }
  },
}

export function findDashboard(db: Database, uid: string): Dashboard {
  return db.dashboards.get(uid) ?? refuse(404, 'Dashboard not found')
}

export function saveDashboard(db: Database, wantedUid: string, sent: Dashboard['model'], folder: string): Dashboard {
  const { id: _id, uid: _uid, version: _version, ...fields } = sent
  const title = stringOf(fields.title).trim()
  if (!title) refuse(400, 'Dashboard title cannot be empty', { status: 'empty-name' })
  const tags = Array.isArray(fields.tags) ? fields.tags.map(stringOf) : []
  if (tags.some((tag) => tag.length > MAX_TAG_LENGTH))
    refuse(400, `dashboard tag too long, max ${MAX_TAG_LENGTH} characters`)
  const [uid, folderUid] = [uidOrNew(wantedUid), destination(db, folder)]
  if (db.isAtLeast('13.1') && !isAllowedRefresh(fields.refresh)) refuse(400, 'Dashboard refresh interval is too low')

  const model = { ...fields, title, ...(!isAllowedRefresh(fields.refresh) && { refresh: `${MIN_REFRESH_SECONDS}s` }) }
  const previous = db.dashboards.get(uid)
  const dashboard = { ...previous, ...db.stamp(previous), uid, title, tags, folderUid, model }
  db.dashboards.set(uid, dashboard)
  return dashboard
}

export function dashboardUrl({ uid, title }: Dashboard): string {
  return `/d/${uid}/${slugOf(title)}`
}

function findById(db: Database, id: number): Dashboard {
  const found = [...db.dashboards.values()].find((dashboard) => dashboard.id === id)
  return found ?? refuse(404, 'Dashboard not found', { status: 'not-found' })
}

function isAllowedRefresh(refresh: unknown): boolean {
  if (typeof refresh !== 'string' || /^(auto|[1-9]\d*[dwMy])?$/.test(refresh)) return true
  return (parseDuration(refresh) ?? 0) >= MIN_REFRESH_SECONDS * 1000
}

function metaOf(db: Database, dashboard: Dashboard): object {
  const { title, version, created, updated, folderUid } = dashboard
  const folder = db.folders.get(folderUid)
  return {
    type: 'db',
    slug: slugOf(title),
    url: dashboardUrl(dashboard),
    version,
    created,
    updated,
    isFolder: false,
    folderId: folder?.id ?? 0,
    folderUid,
    folderTitle: folder?.title ?? 'General',
    folderUrl: folder ? folderUrl(folder) : '',
    provisioned: false,
  }
}

function stringOf(value: unknown): string {
  return typeof value === 'string' ? value : ''
}
