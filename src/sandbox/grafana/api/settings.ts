import * as z from 'zod'
import type { Database } from '../database.ts'
import { type Call, type Routes, withoutEmpty } from './call.ts'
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
  'GET /api/login/ping': () => ({ message: 'Logged in' }),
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
