import { InvalidInput } from 'keelson'
import type { LegacyFolder } from '../api/content.ts'

/** As the current GrafanaFolder takes them. A legacy folder without any has none, and not Grafana's default ones. */
export function permissionsText({ permissions = [] }: LegacyFolder['spec']): string {
  const items = permissions.map(({ permissionTargetType: type, permissionTarget: target, permissionLevel }, index) => {
    const refuse = (field: string, message: string): never => {
      throw new InvalidInput('InvalidSpec', { path: ['spec', 'permissions', index, field], message })
    }
    if (type === 'role') return { role: target, permission: permissionLevel }
    if (type !== 'teamId' && type !== 'userId') refuse('permissionTargetType', 'must be role, teamId or userId')
    if (!/^\d+$/.test(target)) refuse('permissionTarget', `must be a number, since the type is ${type}`)
    return { [type]: Number(target), permission: permissionLevel }
  })
  return JSON.stringify({ items })
}
