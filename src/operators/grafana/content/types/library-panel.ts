import { InvalidInput } from 'keelson'
import { type JsonObject, sameJson } from 'keelson/kube'
import { GrafanaLibraryPanel } from '../../api/dashboards.ts'
import { path } from '../../client/client.ts'
import { DOWNLOAD_COUNTERS } from '../../metrics.ts'
import type { Settings } from '../../settings.ts'
import { warnOfUnusedFields } from '../../sources/source.ts'
import { type ContentKind, defineContent } from '../controller.ts'
import type { Site } from '../type.ts'
import { omit } from './compare.ts'
import { noteDeparture, vacate, vacateDeclared, vacateLeft } from './empty-folders.ts'
import { awaitedFolder, chooseFolder, FOLDERS, type FolderChoice, folderDependency, inFolder } from './folder-choice.ts'
import type { Model } from './model.ts'
import { resolveModel } from './model.ts'
import { NO_CACHE, NOT_A_MODEL } from './model-cache.ts'
import { tryJsonnet } from './model-program.ts'

interface WantedPanel {
  uid: string
  name: string
  model: Model
  folder: FolderChoice
}

interface Element {
  name: string
  model: JsonObject
  version: number
  folderUid?: string
  meta?: { connectedDashboards?: number }
}

/** Among library elements, the kind that is a panel. */
const PANEL = 1

export function libraryPanel(settings: Settings): ContentKind<GrafanaLibraryPanel, WantedPanel, void> {
  return defineContent({
    for: GrafanaLibraryPanel,
    condition: 'LibraryPanelSynchronized',
    list: 'libraryPanels',
    reads: [FOLDERS],
    counters: DOWNLOAD_COUNTERS,

    validate({ spec }, { reject, warn }) {
      if (spec.grafanaCom)
        reject(['spec', 'grafanaCom'], 'is for dashboards: grafana.com has no library panels', 'InvalidModelResolution')
      warnOfUnusedFields(spec, warn)
    },

    render: (resource, context) => tryJsonnet(resource, settings, context),

    async declare(resource, context) {
      const { spec, metadata, status: { uid: earlier } = {} } = resource
      const resolved = await resolveModel(resource, 'panel', settings, context)
      if (!resolved) return undefined
      const { model, outline, path, status, secrets } = resolved
      if (earlier && earlier !== model.uid) {
        const message = `the uid cannot change from ${earlier}, since dashboards refer to it. Make another GrafanaLibraryPanel`
        throw new InvalidInput('InvalidModel', { path, message })
      }
      const name = outline.name || outline.title || metadata.name
      const folder = await chooseFolder(spec.folderRef, spec.folderUID, ['spec', 'folderRef'], context)
      return {
        wanted: { uid: model.uid, name, model, folder },
        bytes: model.bytes,
        status,
        secrets,
        needsPlugins: Boolean(spec.plugins?.length),
      }
    },

    awaits: ({ spec }, context) => awaitedFolder(spec.folderRef, context),

    dependsOn: folderDependency,

    identify: ({ uid }) => uid,

    async place(uid, { name, model: { load }, folder }, site) {
      const model = await load()
      let left: string | undefined
      await inFolder(folder, site, (folderUid) =>
        site.converge<Element>({
          read: () => find(uid, site),
          matches: (live) =>
            live.name === name && folderOf(live) === folderUid && sameJson(comparable(live.model), comparable(model)),
          essentials: (live) => ({ name: live.name === name, folder: folderOf(live) === folderUid }),
          async write(live) {
            const element = { uid, kind: PANEL, name, model: { type: '', description: '', ...model }, folderUid }
            if (live && folderOf(live) !== folderUid) left = folderOf(live)
            await noteDeparture(left, site)
            return live
              ? site.api.write('PATCH', path`/api/library-elements/${uid}`, { ...element, version: live.version })
              : site.api.write('POST', '/api/library-elements', element)
          },
        }),
      )
      await vacateLeft(site, left)
    },

    status: (_, { failure }) => (failure?.reason === NOT_A_MODEL ? NO_CACHE : {}),

    async remove(uid, site) {
      await vacateLeft(site)
      const live = await find(uid, site)
      if (!live) return vacateDeclared(site.resource.spec, site)
      const users = live.meta?.connectedDashboards
      if (users) throw new Error(`the panel is still used by ${users} ${users === 1 ? 'dashboard' : 'dashboards'}`)
      await site.api.delete(path`/api/library-elements/${uid}`)
      await vacate(folderOf(live), site)
    },
  })
}

async function find(uid: string, { api }: Site): Promise<Element | undefined> {
  return (await api.find<{ result: Element }>(path`/api/library-elements/${uid}`))?.result
}

function folderOf({ folderUid = '' }: Element): string {
  return folderUid === 'general' ? '' : folderUid
}

/** Grafana gives every model a type and a description, and a note of which element it is. */
function comparable(model: JsonObject): object {
  return { type: '', description: '', ...omit(model, ['libraryPanel', 'id', 'version']) }
}
