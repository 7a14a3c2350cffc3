import { type Finding, InvalidInput } from 'keelson'
import { repeatedIndexes } from 'keelson/advanced'
import type { Tenants } from '../../api/tenants.ts'

const PATH = ['spec', 'tenants']

const NEEDED_FIELDS: Partial<Record<Tenants['mode'], string[]>> = {
  static: ['authentication', 'authorization.roles', 'authorization.roleBindings'],
  dynamic: ['authentication', 'authorization.opa'],
}

/** Throws if the mode lacks a field that it needs, or has one that it would ignore. */
export function checkTenants({ mode, authentication = [], authorization = {} }: Tenants): void {
  const { opa, roles, roleBindings } = authorization
  const fields = {
    authentication: authentication.length,
    'authorization.roles': roles?.length,
    'authorization.roleBindings': roleBindings?.length,
    'authorization.opa': opa?.url,
  }
  const needed = NEEDED_FIELDS[mode] ?? []
  const problems = Object.entries(fields).flatMap(([field, value]): Finding[] =>
    needed.includes(field) === Boolean(value)
      ? []
      : [{ path: [...PATH, ...field.split('.')], message: `is ${value ? 'not allowed' : 'required'} in mode ${mode}` }],
  )
  const repeated = repeatedIndexes(authentication.map(({ tenantName }) => tenantName))
  for (const [index, { tenantName, oidc, mTLS }] of authentication.entries()) {
    const path = [...PATH, 'authentication', index]
    if (!oidc === !mTLS) problems.push({ path, message: 'needs one of oidc and mTLS' })
    if (repeated.has(index) || !/^\w[\w.-]*$/.test(tenantName))
      problems.push({
        path: [...path, 'tenantName'],
        message: 'must be unique, and fit in a URL: letters, digits, _, . and -',
      })
  }
  if (problems.length > 0) throw new InvalidInput('InvalidTenantsConfiguration', problems)
}
