import { InvalidInput, object } from 'keelson'
import { parseField } from 'keelson/advanced'
import { sameJson } from 'keelson/kube'
import * as z from 'zod'
import { path } from '../../client/client.ts'
import type { Site } from '../type.ts'

const permission = object({
  role: z.enum(['None', 'Viewer', 'Editor', 'Admin', '']).optional(),
  teamId: z.int().optional(),
  userId: z.int().optional(),
  permission: z.literal([1, 2, 4]),
})

export type Permission = z.infer<typeof permission>

const permissionList = object({ items: z.array(permission).default([]) })

const AT = ['spec', 'permissions']

/** No text leaves the folder's permissions alone, and an empty list takes them all away. */
export function parsePermissions(text: string | undefined): Permission[] | undefined {
  if (!text?.trim()) return undefined
  try {
    const { items } = parseField(permissionList, JSON.parse(text.trim()), AT)
    // Grafana reads an empty role as Viewer, and then refuses it beside a team or a user.
    return items.map(({ role, ...item }) => (role ? { role, ...item } : item))
  } catch (error) {
    throw error instanceof SyntaxError
      ? new InvalidInput('InvalidSpec', { path: AT, message: `is not JSON: ${error.message}` })
      : error
  }
}

export async function placePermissions(uid: string, items: Permission[], { api, converge }: Site): Promise<void> {
  const address = path`/api/folders/${uid}/permissions`
  await converge<(Permission & { inherited?: boolean })[]>({
    name: 'permissions',
    read: async () => (await api.get<Permission[] | null>(address)) ?? [],
    matches: (live) => sameJson(comparable(live.filter(({ inherited }) => !inherited)), comparable(items)),
    write: () => api.write('POST', address, { items }),
  })
}

/** Admins may do everything, and Grafana's versions differ in whether they list that. */
function comparable(items: Permission[]): string[] {
  const grants = items.filter(({ role }) => role !== 'Admin')
  return [
    ...new Set(
      grants.map(({ role, teamId, userId, permission }) => `${role ?? ''} ${teamId ?? 0} ${userId ?? 0} ${permission}`),
    ),
  ].sort()
}
