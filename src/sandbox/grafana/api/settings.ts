import * as z from 'zod'
import type { Database } from '../database.ts'
import { type Call, type Routes, refuse, withoutEmpty } from './call.ts'
import { findDashboard, MIN_REFRESH_SECONDS } from './dashboards.ts'

const Preferences = z
  .object({
    theme: z.enum(['', 'light', 'dark', 'system']),
    timezone: z.string(),
    weekStart: z.string(),
    language: z.string(),
    homeDashboardUID: z.string(),
  })
  .partial()

export const settingsRoutes: Routes = {
  'GET /api/login/ping': (db) => (db.isAtLeast('9.4') ? { message: 'Logged in' } : Buffer.from('Logged in')),
  'GET /api/user': (_db, { user: { id, login } }) => (id ? { id, login } : refuse(401, 'Unauthorized')),
  'GET /api/frontend/settings': ({ version }) => ({
    buildInfo: { version, edition: 'Open Source' },
    minRefreshInterval: `${MIN_REFRESH_SECONDS}s`,
    namespace: 'default',
  }),
  'GET /api/org/preferences': (db) => withoutEmpty(db.preferences),
  'PUT /api/org/preferences': (db, call) => setPreferences(db, call, {}),
  'PATCH /api/org/preferences': (db, call) => setPreferences(db, call, db.preferences),
}

function setPreferences(db: Database, call: Call, kept: Database['preferences']): object {
  const given = call.body(Preferences)
  if (given.homeDashboardUID) findDashboard(db, given.homeDashboardUID)
  db.preferences = { ...kept, ...given }
  return { message: 'Preferences updated' }
}
