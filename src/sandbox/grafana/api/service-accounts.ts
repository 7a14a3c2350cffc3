import { randomBytes } from 'node:crypto'
import * as z from 'zod'
import { type Database, ROLES, type User } from '../database.ts'
import { type Call, flag, integer, orZero, pageOf, Reply, type Routes, refuse } from './call.ts'
import { now, ORG_ID, sortedBy, timeAt } from './identity.ts'

export interface ServiceAccount extends User {
  name: string
  isDisabled: boolean
  tokens: Token[]
}

interface Token {
  id: number
  name: string
  key: string
  created: string
  expiration: string | null
}

const name = z.string().min(1)
const role = z.enum(ROLES)
const NewAccount = z.object({ name, role: orZero(role, 'Viewer'), isDisabled: flag })
const AccountChange = z.object({ name: name.nullish(), role: role.nullish(), isDisabled: z.boolean().nullish() })

export const serviceAccountRoutes: Routes = {
  'POST /api/serviceaccounts'(db, call) {
    const fields = call.body(NewAccount)
    // A rename leaves the login as it is, so the first name stays taken.
    const login = `sa-${ORG_ID}-${fields.name.toLowerCase().replaceAll(' ', '-')}`
    if ([...db.serviceAccounts.values()].some((other) => other.login === login))
      refuse(400, 'service account already exists', { messageId: 'serviceaccounts.ErrAlreadyExists' })
    const account = { ...fields, id: db.nextId(), login, tokens: [] }
    db.serviceAccounts.set(account.id, account)
    return new Reply(201, view(account))
  },
  'GET /api/serviceaccounts/search'(db, { query }) {
    const words = (query.get('query') ?? '').toLowerCase()
    const accounts = sortedBy(db.serviceAccounts.values(), ({ login }) => login)
    const matches = accounts.filter(
      (account) => account.name.toLowerCase().includes(words) || account.login.includes(words),
    )
    const { items, ...paging } = pageOf(matches, query, 'perpage', 1000)
    return { ...paging, serviceAccounts: items.map(view) }
  },
  'GET /api/serviceaccounts/:id': (db, call) => view(find(db, call)),
  'PATCH /api/serviceaccounts/:id'(db, call) {
    const change = call.body(AccountChange)
    const account = find(db, call)
    account.name = change.name ?? account.name
    account.role = change.role ?? account.role
    account.isDisabled = change.isDisabled ?? account.isDisabled
    return { message: 'Service account updated', id: account.id, name: account.name, serviceaccount: view(account) }
  },
  'DELETE /api/serviceaccounts/:id'(db, call) {
    db.serviceAccounts.delete(find(db, call, db.isAtLeast('12.0.2') ? 404 : 500).id)
    return { message: 'Service account deleted' }
  },
  'GET /api/serviceaccounts/:id/tokens'(db, call) {
    const { tokens = [] } = db.serviceAccounts.get(Number(call.param('id'))) ?? {}
    return sortedBy(tokens, (token) => token.name).map(tokenView)
  },
  'POST /api/serviceaccounts/:id/tokens'(db, call) {
    const { tokens } = find(db, call)
    const { secondsToLive, ...fields } = call.body(z.object({ name, secondsToLive: integer }))
    if (secondsToLive < 0) refuse(400, 'invalid SecondsToLive value')
    if ([...db.serviceAccounts.values()].some((account) => account.tokens.some((token) => token.name === fields.name)))
      refuse(400, 'service account token with given name already exists in the organization')
    const issued = { ...fields, id: db.nextId(), key: `glsa_${randomBytes(20).toString('hex')}` }
    const expiration = secondsToLive ? timeAt(Date.now() + secondsToLive * 1000) : null
    tokens.push({ ...issued, created: now(), expiration })
    return issued
  },
  'DELETE /api/serviceaccounts/:id/tokens/:token'(db, call) {
    const { tokens } = find(db, call)
    const index = tokens.findIndex(({ id }) => id === Number(call.param('token')))
    if (index < 0) refuse(404, 'service account token not found')
    tokens.splice(index, 1)
    return { message: 'Service account token deleted' }
  },
}

export function holderOfToken(db: Database, key: string): User | undefined {
  return [...db.serviceAccounts.values()].find(
    ({ isDisabled, tokens }) => !isDisabled && tokens.some((token) => token.key === key && !hasExpired(token)),
  )
}

function find(db: Database, call: Call, statusIfAbsent = 404): ServiceAccount {
  if (!/^\d+$/.test(call.param('id'))) refuse(400, 'Service Account ID is invalid')
  return db.serviceAccounts.get(Number(call.param('id'))) ?? refuse(statusIfAbsent, 'service account not found')
}

function hasExpired({ expiration }: Token): boolean {
  return expiration !== null && Date.parse(expiration) <= Date.now()
}

function view({ tokens, ...account }: ServiceAccount): object {
  return { ...account, orgId: ORG_ID, isExternal: false, tokens: tokens.length, avatarUrl: '' }
}

function tokenView(token: Token): object {
  const { key: _key, ...fields } = token
  const secondsUntilExpiration = token.expiration ? Math.max(0, (Date.parse(token.expiration) - Date.now()) / 1000) : 0
  return { ...fields, secondsUntilExpiration, hasExpired: hasExpired(token), isRevoked: false, lastUsedAt: null }
}
