/** Dashboards in the form of Grafana 13 go through `/apis`. The older API still finds, shares and deletes them. */
import { dig, type JsonObject } from 'keelson/kube'
import { path } from '../../client/client.ts'
import { arrayAt } from '../../sources/model.ts'
import type { Site } from '../type.ts'
import { alike } from './compare.ts'
import { noteDeparture } from './empty-folders.ts'

const GROUP = 'dashboard.grafana.app'
const FOLDER_ANNOTATION = 'grafana.app/folder'
/** The newest first. */
const VERSIONS = ['v2', 'v2beta1', 'v2alpha1']

interface Live {
  spec: unknown
  folderUid: string
  resourceVersion: unknown
}

/** Resolves to the folder that the dashboard has left, if it has moved. */
export async function placeV2(
  model: JsonObject & { uid: string },
  folderUid: string,
  site: Site,
): Promise<string | undefined> {
  const { api, session, instance } = site
  const { uid, apiVersion: written, ...spec } = model
  const version = await versionFor(written, site)
  const collection = path`/apis/${GROUP}/${version}/namespaces/${session.namespace ?? instance.tenantNamespace}/dashboards`
  let left: string | undefined
  await site.converge<Live>({
    async read() {
      const live = await api.find<JsonObject>(collection + path`/${uid}`)
      const folder = String(dig(live, 'metadata', 'annotations', FOLDER_ANNOTATION) ?? '').replace(/^general$/, '')
      return live && { spec: live.spec, folderUid: folder, resourceVersion: dig(live, 'metadata', 'resourceVersion') }
    },
    matches: (live) => live.folderUid === folderUid && alike(live.spec, spec),
    essentials: (live) => ({ folder: live.folderUid === folderUid }),
    async write(live) {
      if (live && live.folderUid !== folderUid) left = live.folderUid
      await noteDeparture(left, site)
      // Without the second, a dashboard at the root is for admins alone.
      const annotations = folderUid
        ? { [FOLDER_ANNOTATION]: folderUid }
        : live
          ? {}
          : { 'grafana.app/grant-permissions': 'default' }
      const metadata = { name: uid, annotations, resourceVersion: live?.resourceVersion }
      const object = { apiVersion: `${GROUP}/${version}`, kind: 'Dashboard', metadata, spec }
      return live ? api.write('PUT', collection + path`/${uid}`, object) : api.write('POST', collection, object)
    },
  })
  return left
}

async function versionFor(written: unknown, { api, session }: Site): Promise<string> {
  const group = arrayAt(await api.find('/apis'), 'groups').find((one) => dig(one, 'name') === GROUP)
  const served = arrayAt(group, 'versions').map((one) => dig(one, 'version'))
  const wanted = typeof written === 'string' ? written.split('/').slice(-1) : VERSIONS
  const version = wanted.find((one) => served.includes(one))
  if (version) return version
  throw new Error(
    `Grafana ${session.version} does not take dashboards of ${GROUP}/${wanted[0]}. Export it in the classic form`,
  )
}
