import { randomBytes } from 'node:crypto'
import * as z from 'zod'
import type { Database } from '../database.ts'
import { type Call, flag, orZero, type Routes, refuse, text } from './call.ts'
import { findDashboard } from './dashboards.ts'
import { now, uidOrNew } from './identity.ts'

const audience = z.enum(['', 'public', 'email'])
const NewShare = z.object({
  uid: text,
  accessToken: text,
  isEnabled: flag,
  annotationsEnabled: flag,
  timeSelectionEnabled: flag,
  share: orZero(audience, ''),
})
const ShareChange = z.object({
  isEnabled: z.boolean().nullish(),
  annotationsEnabled: z.boolean().nullish(),
  timeSelectionEnabled: z.boolean().nullish(),
  share: orZero(audience, ''),
})

export interface Share extends z.output<typeof NewShare> {
  dashboardUid: string
  createdAt: string
  updatedAt: string
}

const UUID = /^([0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$/i

export const sharingRoutes: Routes = {
  'GET /api/dashboards/uid/:dashboard/public-dashboards': (db, call) =>
    db.dashboards.get(call.param('dashboard'))?.share ?? fail(404, 'notFound', 'Public dashboard not found'),
  'POST /api/dashboards/uid/:dashboard/public-dashboards'(db, call) {
    const fields = call.body(NewShare)
    const dashboard = findDashboard(db, call.param('dashboard'))
    if (dashboard.share) fail(400, 'dashboardIsPublic', 'Dashboard is already public')
    const [uid, accessToken] = [uidOrNew(fields.uid), fields.accessToken || randomBytes(16).toString('hex')]
    if (!UUID.test(accessToken)) fail(400, 'invalidAccessToken', 'Invalid access token')
    if ([...db.dashboards.values()].some(({ share }) => share?.uid === uid || share?.accessToken === accessToken))
      fail(400, 'uidExists', 'Another public dashboard has this uid or access token')
    const times = { createdAt: now(), updatedAt: now() }
    const share = fields.share || 'public'
    dashboard.share = { ...fields, ...times, uid, accessToken, share, dashboardUid: dashboard.uid }
    return dashboard.share
  },
  'PATCH /api/dashboards/uid/:dashboard/public-dashboards/:uid'(db, call) {
    const given = Object.entries(call.body(ShareChange)).filter(([, value]) => value === false || value)
    return Object.assign(findShare(db, call), Object.fromEntries(given), { updatedAt: now() })
  },
  'DELETE /api/dashboards/uid/:dashboard/public-dashboards/:uid'(db, call) {
    findDashboard(db, findShare(db, call).dashboardUid).share = undefined
    return { message: 'Public dashboard deleted' }
  },
}

function findShare(db: Database, call: Call): Share {
  const { share } = findDashboard(db, call.param('dashboard'))
  return share?.uid === call.param('uid') ? share : fail(404, 'notFound', 'Public dashboard not found')
}

function fail(statusCode: number, id: string, message: string): never {
  refuse(statusCode, message, { statusCode, messageId: `publicdashboards.${id}` })
}
