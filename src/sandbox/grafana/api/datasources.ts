import * as z from 'zod'
import type { Database } from '../database.ts'
import { anyObject, flag, integer, orZero, type Routes, refuse, text, textMap, withoutEmpty } from './call.ts'
import { ORG_ID, sortedBy, uidOrNew } from './identity.ts'

const Fields = z.object({
  uid: text,
  name: text,
  type: z.string().min(1),
  access: z.string().min(1),
  url: text,
  user: text,
  database: text,
  basicAuth: flag,
  basicAuthUser: text,
  withCredentials: flag,
  isDefault: flag,
  jsonData: orZero(anyObject, {}),
  secureJsonData: textMap,
  version: integer,
})

export interface Datasource extends z.output<typeof Fields> {
  id: number
}

/** By the `aliasIDs` in their plugin.json. */
const PLUGIN_IDS = new Map([
  ['postgres', 'grafana-postgresql-datasource'],
  ['testdata', 'grafana-testdata-datasource'],
])

export const datasourceRoutes: Routes = {
  'GET /api/datasources': (db) =>
    sortedBy(db.datasources.values(), ({ name }) => name).map((datasource) => {
      const { basicAuthUser: _user, withCredentials: _with, version: _version, ...listed } = publicFields(datasource)
      return { ...listed, typeName: datasource.type }
    }),
  'POST /api/datasources'(db, call) {
    const fields = call.body(Fields)
    const added = {
      ...fields,
      id: db.nextId(),
      uid: uidOrNew(fields.uid),
      name: fields.name || fields.type,
      version: 1,
    }
    return save(db, added, 'Datasource added')
  },
  'GET /api/datasources/uid/:uid': (db, call) => view(find(db, 'uid', call.param('uid'))),
  'GET /api/datasources/name/:name': (db, call) => view(find(db, 'name', call.param('name'))),
  'PUT /api/datasources/uid/:uid'(db, call) {
    const fields = call.body(Fields.extend({ name: z.string().min(1) }))
    const previous = find(db, 'uid', call.param('uid'))
    if (fields.version && fields.version < previous.version)
      refuse(409, 'Datasource has already been updated by someone else. Please reload and try again')
    // Grafana's update leaves out most columns whose new value is empty, so these cannot be cleared.
    const kept = {
      uid: uidOrNew(fields.uid || previous.uid),
      url: fields.url || previous.url,
      basicAuthUser: fields.basicAuthUser || previous.basicAuthUser,
      secureJsonData: { ...previous.secureJsonData, ...fields.secureJsonData },
    }
    return save(db, { ...fields, ...kept, id: previous.id, version: fields.version + 1 }, 'Datasource updated')
  },
  'DELETE /api/datasources/uid/:uid'(db, call) {
    const { uid, id } = find(db, 'uid', call.param('uid'))
    db.datasources.delete(uid)
    return { message: 'Data source deleted', id }
  },
}

function find(db: Database, key: 'uid' | 'name', value: string): Datasource {
  return [...db.datasources.values()].find((found) => found[key] === value) ?? refuse(404, 'Data source not found')
}

function save(db: Database, datasource: Datasource, message: string): object {
  const { id, uid, name, isDefault } = datasource
  const others = [...db.datasources.values()].filter((other) => other.id !== id)
  for (const key of ['name', 'uid'] as const) {
    if (others.some((other) => other[key] === datasource[key]))
      refuse(409, `data source with the same ${key} already exists`)
  }
  if (datasource.url.includes(' ')) refuse(400, 'Validation error, invalid URL')
  for (const stored of db.datasources.values()) {
    if (stored.id === id) db.datasources.delete(stored.uid)
    else if (isDefault) stored.isDefault = false
  }
  db.datasources.set(uid, datasource)
  return { message, id, name, datasource: view(datasource) }
}

function publicFields({ secureJsonData: _secrets, ...fields }: Datasource) {
  return {
    ...fields,
    type: PLUGIN_IDS.get(fields.type) ?? fields.type,
    orgId: ORG_ID,
    typeLogoUrl: '',
    readOnly: false,
  }
}

function view(datasource: Datasource): object {
  const secrets = Object.keys(withoutEmpty(datasource.secureJsonData))
  return { ...publicFields(datasource), secureJsonFields: Object.fromEntries(secrets.map((name) => [name, true])) }
}
