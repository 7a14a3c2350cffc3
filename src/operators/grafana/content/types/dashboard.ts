import { InvalidInput } from 'keelson'
import { dig, type JsonObject, sameJson } from 'keelson/kube'
import { GrafanaDashboard } from '../../api/dashboards.ts'
import { path } from '../../client/client.ts'
import type { Settings } from '../../settings.ts'
import { warnOfUnusedFields } from '../../sources/source.ts'
import { type ContentKind, defineContent } from '../controller.ts'
import type { Site } from '../type.ts'
import { millisecondsOf, omit } from './compare.ts'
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

    validate: ({ spec }, { warn }) => warnOfUnusedFields(spec, warn),

    async declare(resource, context) {
      const { spec, metadata } = resource
      const resolved = await resolveModel(resource, settings, context)
      if (!resolved) return undefined
      const { model, outline, path, status } = resolved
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
      const left = await inFolder(folder, site, async (folderUid) => placeModel(await model.load(), folderUid, site))
      await vacateLeft(site, left)
      await placeShare(uid, share, site)
      if (site.instance.homeDashboardUid === uid) await makeHome(uid, site)
    },

    async remove(uid, site) {
      await vacateLeft(site)
      const live = await site.api.find<LiveDashboard>(path`/api/dashboards/uid/${uid}`)
      if (!live) return vacateDeclared(site.resource.spec, site)
      await site.api.delete(path`/api/dashboards/uid/${uid}`)
      await vacate(live.meta.folderUid, site)
    },

    status(resource, { synced }) {
      const token = shareOf(resource)?.accessToken
      return synced?.placed.length ? { publicSharingPath: token && `/public-dashboards/${token}` } : {}
    },
  })
}

/** Resolves to the folder that the dashboard has left, if it has moved. */
async function placeModel(model: Loaded, folderUid: string, site: Site): Promise<string | undefined> {
  const { api, session } = site
  let left: string | undefined
  const isInPlace = ({ meta }: LiveDashboard): boolean => (meta.folderUid ?? '') === folderUid
  await site.converge<LiveDashboard>({
    read: () => api.find(path`/api/dashboards/uid/${model.uid}`),
    matches: (live) =>
      isInPlace(live) && sameJson(omit(live.dashboard, ['id', 'version']), asStored(model, session.minRefresh)),
    async write(live) {
      // Older versions take `overwrite` as leave to replace another dashboard of the same title, too.
      const keepsTitle = live && isInPlace(live) && live.dashboard.title === model.title
      const overwrite = live !== undefined && (keepsTitle || !(await hasNamesake(model, folderUid, site)))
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

function asStored(model: JsonObject, minRefresh: string | undefined): JsonObject {
  const tooQuick =
    minRefresh && (millisecondsOf(model.refresh) ?? Number.POSITIVE_INFINITY) < (millisecondsOf(minRefresh) ?? 0)
  return { ...model, title: String(model.title).trim(), ...(tooQuick && { refresh: minRefresh }) }
}

async function hasNamesake({ uid, title }: Loaded, folderUid: string, { api }: Site): Promise<boolean> {
  const hits = await api.list<Hit>(path`/api/search?type=dash-db&query=${String(title).trim()}`)
  return hits.some(
    (hit) => hit.uid !== uid && (hit.folderUid ?? '') === folderUid && sameTitle(hit.title, String(title)),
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
