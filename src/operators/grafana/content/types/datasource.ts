import { sameJson } from 'keelson/kube'
import { GrafanaDatasource } from '../../api/datasource.ts'
import { path } from '../../client/client.ts'
import { listedFor, otherHolder } from '../claims.ts'
import { defineContent } from '../controller.ts'
import { alike, pick } from './compare.ts'
import { type Fill, withValues } from './values-from.ts'

type Body = Omit<GrafanaDatasource['spec']['datasource'], 'orgId' | 'editable'>

interface LiveDatasource extends Body {
  uid: string
  version?: number
  secureJsonFields?: Record<string, boolean>
}

const PLAIN_FIELDS = [
  'name',
  'type',
  'access',
  'url',
  'database',
  'user',
  'basicAuth',
  'basicAuthUser',
  'withCredentials',
]

export const datasource = defineContent({
  for: GrafanaDatasource,
  condition: 'DatasourceSynchronized',
  list: 'datasources',

  validate({ spec: { datasource } }, { reject, warn }) {
    if (!datasource.type) reject(['spec', 'datasource', 'type'], 'is required', 'InvalidModel')
    if ((datasource.orgId ?? 1) !== 1)
      warn(['spec', 'datasource', 'orgId'], "has no effect: the organisation is that of the instance's credentials")
  },

  async declare({ spec, metadata }, context) {
    const { orgId: _orgId, editable: _editable, ...given } = spec.datasource
    const how = { at: ['spec', 'valuesFrom'], fill: replacePlaceholder, reason: 'InvalidModel' }
    const { filled, secrets } = await withValues(given, spec.valuesFrom, how, context)
    const wanted: Body = {
      ...filled,
      name: filled.name || metadata.name,
      access: filled.access || 'proxy',
      uid: spec.uid ?? filled.uid,
    }
    return { wanted, secrets, needsPlugins: Boolean(spec.plugins?.length) }
  },

  /** Names are unique too. So one with no uid of its own, as after a restore, takes over its namesake. */
  async identify({ uid, name }, site) {
    if (uid) return uid
    const own = site.resource.metadata.uid ?? ''
    const present = await site.api.get<LiveDatasource[]>('/api/datasources')
    const known = [own, ...listedFor(site, 'datasources')].find((candidate) =>
      present.some((live) => live.uid === candidate),
    )
    const namesake = present.find((live) => live.name === name && !otherHolder(site, 'datasources', live.uid))
    return known ?? namesake?.uid ?? own
  },

  async place(uid, wanted, { api, converge }) {
    const address = path`/api/datasources/uid/${uid}`
    const secure = Object.keys(wanted.secureJsonData ?? {}).filter((name) => wanted.secureJsonData?.[name] !== '')
    const storedSecrets = (live: LiveDatasource): string[] =>
      Object.keys(live.secureJsonFields ?? {}).filter((name) => live.secureJsonFields?.[name])
    await converge<LiveDatasource>({
      sealed: secure.length > 0,
      read: () => api.find(address),
      matches: (live) =>
        alike(pick(live, PLAIN_FIELDS), pick(wanted, PLAIN_FIELDS)) &&
        Boolean(live.isDefault) === Boolean(wanted.isDefault) &&
        sameJson(live.jsonData ?? {}, wanted.jsonData ?? {}) &&
        sameJson(storedSecrets(live).sort(), secure.sort()),
      async write(live) {
        // An update cannot clear these two.
        const mustGo = (live?.url && !wanted.url) || (live?.basicAuthUser && !wanted.basicAuthUser)
        if (mustGo) await api.delete(address)
        if (!live || mustGo) return api.write('POST', '/api/datasources', { ...wanted, uid })
        // A secret that an update leaves out stays, and one that it gives as empty goes.
        const cleared = Object.fromEntries(storedSecrets(live).map((name) => [name, '']))
        return api.write('PUT', address, {
          jsonData: {},
          ...wanted,
          uid,
          secureJsonData: { ...cleared, ...wanted.secureJsonData },
        })
      },
    })
  },

  remove: (uid, { api }) => api.delete(path`/api/datasources/uid/${uid}`),

  status: ({ status }, { failure, synced }) => ({
    uid: synced?.placed[0]?.identity ?? status?.uid,
    lastMessage: failure?.message,
  }),
})

/** `${key}` or `$key` in the text that is there. A field that is absent or empty takes the whole value. */
export function replacePlaceholder(...[present, value, key]: Parameters<Fill>): ReturnType<Fill> {
  if (present === undefined || present === null || present === '') return value
  const name = key.replace(/[^\w]/g, '\\$&')
  const parts = typeof present === 'string' ? present.split(new RegExp(`\\$\\{${name}\\}|\\$${name}(?!\\w)`)) : []
  return parts.length > 1 ? parts.join(value) : { problem: `contains something else, and no placeholder \${${key}}` }
}
