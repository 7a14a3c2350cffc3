import { InvalidInput } from 'keelson'
import { dig, type JsonObject, mergePatched, sameJson } from 'keelson/kube'
import { GrafanaDashboard } from '../../api/dashboards.ts'
import { path, unless } from '../../client/client.ts'
import { LostRace } from '../../http/errors.ts'
import { DOWNLOAD_COUNTERS } from '../../metrics.ts'
import type { Settings } from '../../settings.ts'
import { isV2 } from '../../sources/model.ts'
import { datasourcesOf } from '../../sources/shape.ts'
import { warnOfUnusedFields } from '../../sources/source.ts'
import { type ContentKind, defineContent } from '../controller.ts'
import type { Site } from '../type.ts'
import { millisecondsOf, omit } from './compare.ts'
import { placeV2 } from './dashboard-v2.ts'
import { noteDeparture, vacate, vacateDeclared, vacateLeft } from './empty-folders.ts'
import {
  awaitedFolder,
  chooseFolder,
  FOLDERS,
  type FolderChoice,
  folderDependency,
  type Hit,
  inFolder,
  sameTitle,
} from './folder-choice.ts'
import { type Model, resolveModel } from './model.ts'
import { NO_CACHE, NOT_A_MODEL } from './model-cache.ts'
import { tryJsonnet } from './model-program.ts'
import { checkDatasources } from './named-datasources.ts'
import { placeShare, type Share, shareOf } from './public-sharing.ts'

export interface WantedDashboard {
  model: Model
  folder: FolderChoice
  share?: Share
}

type Loaded = Awaited<ReturnType<Model['load']>>

interface LiveDashboard {
  dashboard: JsonObject
  meta: { folderUid?: string }
}

export function dashboard(settings: Settings): ContentKind<GrafanaDashboard, WantedDashboard, void> {
  return defineContent({
    for: GrafanaDashboard,
    condition: 'DashboardSynchronized',
    list: 'dashboards',
    reads: [FOLDERS],
    counters: DOWNLOAD_COUNTERS,

    validate: ({ spec }, { warn }) => warnOfUnusedFields(spec, warn),

    render: (resource, context) => tryJsonnet(resource, settings, context),

    async declare(resource, context) {
      const { spec, metadata } = resource
      const resolved = await resolveModel(resource, 'dashboard', settings, context)
      if (!resolved) return undefined
      const { model, outline, path, status, secrets } = resolved
      if (!outline.title?.trim()) {
        const hint = outline.isReply ? '. It seems to be a reply of the API: use what is under "dashboard"' : ''
        throw new InvalidInput('InvalidModel', { path, message: `the model has no title${hint}` })
      }
      const folder =
        spec.folderRef || spec.folderUID
          ? await chooseFolder(spec.folderRef, spec.folderUID, ['spec', 'folderRef'], context)
          : { title: spec.folder?.trim() || metadata.namespace }
      return {
        wanted: { model, folder, share: shareOf(resource) },
        bytes: model.bytes,
        status,
        secrets,
        needsPlugins: Boolean(spec.plugins?.length),
      }
    },

    awaits: ({ spec }, context) => awaitedFolder(spec.folderRef, context),

    dependsOn: (wanted, instance) => [
      folderDependency(wanted, instance),
      instance.homeDashboardUid === wanted.model.uid,
    ],

    identify: ({ model }) => model.uid,

    async place(uid, { model, folder, share }, site) {
      const { left, datasources } = await inFolder(folder, site, async (folderUid) => {
        const loaded = await model.load()
        const placeIt = isV2(loaded) ? placeV2 : placeModel
        return { left: await placeIt(withRefresh(loaded, site), folderUid, site), datasources: datasourcesOf(loaded) }
      })
      await vacateLeft(site, left)
      // The dashboard of the earlier uid has the link's token.
      if (share) await site.removeObsolete()
      await placeShare(uid, share, site)
      await checkDatasources(datasources, ['spec'], site)
      if (site.instance.homeDashboardUid === uid) await makeHome(uid, site)
    },

    async remove(uid, site) {
      await vacateLeft(site)
      const live = await site.api.find<LiveDashboard>(path`/api/dashboards/uid/${uid}`)
      const deleted =
        live && (await site.api.write('DELETE', path`/api/dashboards/uid/${uid}`).then(() => true, unless(404)))
      if (!deleted) await confirmAbsence(uid, site)
      await (live ? vacate(live.meta.folderUid, site) : vacateDeclared(site.resource.spec, site))
    },

    status(resource, { synced, failure }) {
      if (failure?.reason === NOT_A_MODEL) return NO_CACHE
      const token = shareOf(resource)?.accessToken
      return synced?.placed.length ? { publicSharingPath: token && `/public-dashboards/${token}` } : {}
    },
  })
}

/** Resolves to the folder that the dashboard has left, if it has moved. */
async function placeModel(model: Loaded, folderUid: string, site: Site): Promise<string | undefined> {
  const { api } = site
  let left: string | undefined
  const isInPlace = ({ meta }: LiveDashboard): boolean => (meta.folderUid ?? '') === folderUid
  await site.converge<LiveDashboard>({
    read: () => api.find(path`/api/dashboards/uid/${model.uid}`),
    matches: (live) =>
      isInPlace(live) &&
      sameJson(omit(live.dashboard, ['id', 'version']), { ...model, title: String(model.title).trim() }),
    essentials: (live) => ({ folder: isInPlace(live) }),
    async write(live) {
      // Older versions take `overwrite` as leave to replace another dashboard of the same title, too.
      const keepsTitle = live && isInPlace(live) && live.dashboard.title === model.title
      const mayReplace = live !== undefined || site.obsolete.length > 0
      const overwrite = mayReplace && (keepsTitle || !(await hasNamesake(model, folderUid, site)))
      const dashboard = { ...model, id: null, version: live?.dashboard.version }
      if (live && !isInPlace(live)) left = live.meta.folderUid
      await noteDeparture(left, site)
      const saved = await api.write('POST', '/api/dashboards/db', { dashboard, folderUid, overwrite })
      if (dig(saved, 'status') !== 'success')
        throw new Error(`Grafana did not save it, and gave the status ${dig(saved, 'status')}`)
    },
  })
  return left
}

/** Earlier versions raised a refresh that is too quick, and 13.1 refuses it. */
function withRefresh(model: Loaded, { session: { minRefresh = '0s' } }: Site): Loaded {
  const isTooQuick = (refresh: unknown): boolean =>
    (millisecondsOf(refresh) ?? Number.POSITIVE_INFINITY) < (millisecondsOf(minRefresh) ?? 0)
  if (isTooQuick(model.refresh)) return { ...model, refresh: minRefresh }
  if (!isTooQuick(dig(model, 'timeSettings', 'autoRefresh'))) return model
  return mergePatched(model, { timeSettings: { autoRefresh: minRefresh } })
}

/** Grafana also answers 404 when its database is locked (grafana/grafana#16638). */
async function confirmAbsence(uid: string, { api }: Site): Promise<void> {
  const hits = await api.get<Hit[]>(path`/api/search?type=dash-db&dashboardUIDs=${uid}`)
  if (hits.some((hit) => hit.uid === uid)) throw new LostRace('Grafana answers 404 for the dashboard, and yet lists it')
}

/** One of the resource's earlier uid does not count. */
async function hasNamesake({ uid, title }: Loaded, folderUid: string, { api, obsolete }: Site): Promise<boolean> {
  const hits = await api.list<Hit>(path`/api/search?type=dash-db&query=${String(title).trim()}`)
  return hits.some(
    (hit) =>
      ![uid, ...obsolete].includes(hit.uid) &&
      (hit.folderUid ?? '') === folderUid &&
      sameTitle(hit.title, String(title)),
  )
}

/** A PUT would also reset the organisation's theme, time zone and start of the week. */
async function makeHome(uid: string, { api, converge }: Site): Promise<void> {
  await converge<{ homeDashboardUID?: string }>({
    name: 'home',
    read: () => api.get('/api/org/preferences'),
    matches: ({ homeDashboardUID }) => homeDashboardUID === uid,
    write: () => api.write('PATCH', '/api/org/preferences', { homeDashboardUID: uid }),
  })
}
