import { sameJson } from 'keelson/kube'
import { GrafanaDatasource } from '../../api/datasource.ts'
import { path } from '../../client/client.ts'
import { listedFor, otherHolder } from '../claims.ts'
import { defineContent } from '../controller.ts'
import type { Site } from '../type.ts'
import { alike, pick } from './compare.ts'
import { contestOf, DEFAULTS, withDefaultDecided } from './default-datasource.ts'
import { type Fill, withValues } from './values-from.ts'

type Body = Omit<GrafanaDatasource['spec']['datasource'], 'orgId' | 'editable'>

interface LiveDatasource extends Body {
  uid: string
  version?: number
  secureJsonFields?: Record<string, boolean>
}

const PLAIN_FIELDS = ['name', 'access', 'url', 'database', 'user', 'basicAuth', 'basicAuthUser', 'withCredentials']

/** Grafana takes a plugin's earlier id, and gives back its present one. */
const PLUGIN_BY_ALIAS: Record<string, string | undefined> = {
  postgres: 'grafana-postgresql-datasource',
  testdata: 'grafana-testdata-datasource',
  phlare: 'grafana-pyroscope-datasource',
}

export const datasource = defineContent({
  for: GrafanaDatasource,
  condition: 'DatasourceSynchronized',
  list: 'datasources',
  reads: [DEFAULTS],

  validate({ spec: { datasource } }, { reject, warn }) {
    if (!datasource.type) reject(['spec', 'datasource', 'type'], 'is required', 'InvalidModel')
    if ((datasource.orgId ?? 1) !== 1)
      warn(['spec', 'datasource', 'orgId'], "has no effect: the organisation is that of the instance's credentials")
  },

  async declare(resource, context) {
    const { spec, metadata } = resource
    const { orgId: _orgId, editable: _editable, ...given } = spec.datasource
    const how = { at: ['spec', 'valuesFrom'], fill: replacePlaceholder, reason: 'InvalidModel' }
    const { filled, secrets } = await withValues(given, spec.valuesFrom, how, context)
    const body: Body = {
      ...filled,
      name: filled.name || metadata.name,
      access: filled.access || 'proxy',
      uid: spec.uid ?? filled.uid,
    }
    const wanted = { body, contest: await contestOf(resource, context) }
    return { wanted, secrets, needsPlugins: Boolean(spec.plugins?.length) }
  },

  /** Names are unique too. So one with no uid of its own, as after a restore, takes over its namesake. */
  async identify({ body: { uid, name } }, site) {
    if (uid) return uid
    const own = site.resource.metadata.uid ?? ''
    const present = await site.api.get<LiveDatasource[]>('/api/datasources')
    const known = [own, ...listedFor(site, 'datasources')].find((candidate) =>
      present.some((live) => live.uid === candidate),
    )
    const namesake = present.find((live) => live.name === name && !otherHolder(site, 'datasources', live.uid))
    return known ?? namesake?.uid ?? own
  },

  place: (uid, { body, contest }, site) =>
    withDefaultDecided(uid, contest, site, (isDefault) => placeInPlaceOfObsolete(uid, { ...body, isDefault }, site)),

  async remove(uid, { api, session }) {
    await api.delete(addressOf(uid)).finally(() => session.datasources.changed())
  },

  status: ({ status }, { failure, synced }) => ({
    uid: synced?.placed[0]?.identity ?? status?.uid,
    lastMessage: failure?.message,
  }),
})

function addressOf(uid: string): string {
  return path`/api/datasources/uid/${uid}`
}

async function placeDatasource(uid: string, wanted: Body, site: Site): Promise<void> {
  const { api, converge, session } = site
  const secure = Object.keys(wanted.secureJsonData ?? {}).filter((name) => wanted.secureJsonData?.[name] !== '')
  const storedSecrets = (live: LiveDatasource): string[] =>
    Object.keys(live.secureJsonFields ?? {}).filter((name) => live.secureJsonFields?.[name])
  const create = (): Promise<unknown> => api.write('POST', '/api/datasources', { ...wanted, uid })
  const update = async (live: LiveDatasource): Promise<void> => {
    // A secret that an update leaves out stays, and one that it gives as empty goes.
    const cleared = Object.fromEntries(storedSecrets(live).map((name) => [name, '']))
    const secureJsonData = { ...cleared, ...wanted.secureJsonData }
    await api.write('PUT', addressOf(uid), { jsonData: {}, ...wanted, uid, secureJsonData })
    // An update cannot clear these two. It has shown that Grafana takes the rest.
    if (!(live.url && !wanted.url) && !(live.basicAuthUser && !wanted.basicAuthUser)) return
    await api.delete(addressOf(uid))
    await create()
  }
  await converge<LiveDatasource>({
    name: wanted.name,
    sealed: secure.length > 0,
    read: () => api.find(addressOf(uid)),
    matches: (live) =>
      alike(comparable(live), comparable(wanted)) &&
      Boolean(live.isDefault) === Boolean(wanted.isDefault) &&
      sameJson(live.jsonData ?? {}, wanted.jsonData ?? {}) &&
      sameJson(storedSecrets(live).sort(), secure.sort()),
    essentials: (live) => ({ name: live.name === wanted.name, url: (live.url ?? '') === (wanted.url ?? '') }),
    async write(live) {
      // A write that fails may yet have landed.
      await (live ? update(live) : create()).finally(() => live?.name === wanted.name || session.datasources.changed())
    },
  })
}

function comparable({ type = '', ...body }: Body): object {
  return { ...pick(body, PLAIN_FIELDS), type: PLUGIN_BY_ALIAS[type] ?? type }
}

/** Names are unique, so a successor arrives under another, and takes its predecessor's only once that has gone. */
async function placeInPlaceOfObsolete(uid: string, wanted: Body, site: Site): Promise<void> {
  const earlier = await Promise.all(site.obsolete.map((other) => site.api.find<LiveDatasource>(addressOf(other))))
  if (earlier.some((live) => live?.name === wanted.name)) {
    await placeDatasource(uid, { ...wanted, name: `${wanted.name} (new)` }, site)
    await site.removeObsolete()
  }
  await placeDatasource(uid, wanted, site)
}

/** `${key}` or `$key` in the text that is there. A field that is absent or empty takes the whole value. */
export function replacePlaceholder(...[present, value, key]: Parameters<Fill>): ReturnType<Fill> {
  if (present === undefined || present === null || present === '') return value
  const name = key.replace(/[^\w]/g, '\\$&')
  const parts = typeof present === 'string' ? present.split(new RegExp(`\\$\\{${name}\\}|\\$${name}(?!\\w)`)) : []
  return parts.length > 1 ? parts.join(value) : { problem: `contains something else, and no placeholder \${${key}}` }
}
