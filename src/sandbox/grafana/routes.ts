import { contactPointRoutes } from './alerting/contact-points.ts'
import { muteTimingRoutes } from './alerting/mute-timings.ts'
import { policyRoutes } from './alerting/policy.ts'
import { ruleRoutes } from './alerting/rule-groups.ts'
import { templateRoutes } from './alerting/templates.ts'
import { type Routes, refuse } from './api/call.ts'
import { dashboardRoutes } from './api/dashboards.ts'
import { datasourceRoutes } from './api/datasources.ts'
import { folderRoutes } from './api/folders.ts'
import { libraryPanelRoutes } from './api/library-panels.ts'
import { permissionRoutes } from './api/permissions.ts'
import { searchRoutes } from './api/search.ts'
import { serviceAccountRoutes } from './api/service-accounts.ts'
import { settingsRoutes } from './api/settings.ts'
import { sharingRoutes } from './api/sharing.ts'
import { objectRoutes } from './apis/objects.ts'
import type { User } from './database.ts'

const ROUTES = [
  settingsRoutes,
  searchRoutes,
  folderRoutes,
  permissionRoutes,
  dashboardRoutes,
  sharingRoutes,
  datasourceRoutes,
  libraryPanelRoutes,
  serviceAccountRoutes,
  ruleRoutes,
  contactPointRoutes,
  policyRoutes,
  templateRoutes,
  muteTimingRoutes,
  objectRoutes,
]
  .flatMap((routes) => Object.entries(routes))
  .map(([route, handler]) => ({ handler, pattern: new RegExp(`^${route.replace(/:(\w+)/g, '(?<$1>[^/]+)')}/?$`) }))

export function findRoute(method: string, path: string): { handler: Routes[string]; params: Record<string, string> } {
  for (const { handler, pattern } of ROUTES) {
    const match = pattern.exec(`${method} ${path}`)
    if (match) return { handler, params: match.groups ?? {} }
  }
  refuse(404, 'Not found')
}

/** A coarse version of Grafana's basic roles. Folder permissions are stored, but not enforced. */
export function roleNeeded(method: string, path: string): User['role'] {
  if (/^\/api\/(login\/|frontend\/|user$)/.test(path)) return 'None'
  if (path.startsWith('/api/serviceaccounts')) return 'Admin'
  if (method === 'GET') return 'Viewer'
  return /^\/api\/(datasources|org\/|.*\/(permissions|public-dashboards))/.test(path) ? 'Admin' : 'Editor'
}
