import * as z from 'zod'
import { dig, isRecord } from '../../../kube/json.ts'
import type { Database, Stamp } from '../database.ts'
import { anyObject, pageOf, type Routes, refuse, text } from './call.ts'
import type { Dashboard } from './dashboards.ts'
import { destination, ROOT_UID } from './folders.ts'
import { ORG_ID, sortedBy, uidOrNew } from './identity.ts'

export interface LibraryPanel extends Stamp {
  uid: string
  name: string
  /** Empty at the root. */
  folderUid: string
  model: Record<string, unknown>
}

const PANEL_KIND = 1
const Fields = z.object({ kind: z.literal(PANEL_KIND), uid: text, name: text, folderUid: text, model: anyObject })
const Change = Fields.extend({ model: anyObject.nullish(), version: z.int().positive() })

export const libraryPanelRoutes: Routes = {
  'GET /api/library-elements'(db, { query }) {
    const folders = query.get('folderFilterUIDs')?.split(',').filter(Boolean) ?? []
    const words = (query.get('searchString') ?? '').toLowerCase()
    const panels = sortedBy(db.libraryPanels.values(), ({ name }) => name)
      .filter(({ folderUid }) => folders.length === 0 || folders.includes(folderUid || ROOT_UID))
      .filter(({ name }) => name.toLowerCase().includes(words))
    const { items, ...paging } = pageOf(panels, query, 'perPage', 100)
    return { result: { ...paging, elements: items.map((panel) => view(db, panel)) } }
  },
  'POST /api/library-elements': (db, call) => save(db, call.body(Fields)),
  'GET /api/library-elements/:uid': (db, call) => ({ result: view(db, find(db, call.param('uid'))) }),
  'GET /api/library-elements/:uid/connections'(db, call) {
    const panel = find(db, call.param('uid'))
    const result = dashboardsUsing(db, panel.uid).map(({ id, uid, created }) => ({
      kind: 1,
      elementId: panel.id,
      connectionId: id,
      connectionUid: uid,
      created,
    }))
    return { result }
  },
  'PATCH /api/library-elements/:uid'(db, call) {
    const { version, uid, name, model, ...rest } = call.body(Change)
    const old = find(db, call.param('uid'))
    if (version !== old.version) refuse(412, 'the library element has been changed by someone else')
    // From 11.6, an empty folder leaves the panel where it is.
    const folderUid = rest.folderUid || (db.isAtLeast('11.6') ? old.folderUid : '')
    return save(db, { ...rest, folderUid, uid: uid || old.uid, name: name || old.name, model: model ?? old.model }, old)
  },
  'DELETE /api/library-elements/:uid'(db, call) {
    const { uid, id } = find(db, call.param('uid'))
    if (dashboardsUsing(db, uid).length > 0) refuse(403, 'the library element has connections')
    db.libraryPanels.delete(uid)
    return { message: 'Library element deleted', id }
  },
}

export function dashboardsUsing(db: Database, uid: string): Dashboard[] {
  const uses = (parent: unknown): boolean => {
    const panels = dig(parent, 'panels')
    return Array.isArray(panels) && panels.some((panel) => dig(panel, 'libraryPanel', 'uid') === uid || uses(panel))
  }
  return [...db.dashboards.values()].filter(({ model }) => uses(model))
}

function find(db: Database, uid: string): LibraryPanel {
  return db.libraryPanels.get(uid) ?? refuse(404, 'library element could not be found')
}

function save(db: Database, fields: z.output<typeof Fields>, previous?: LibraryPanel): object {
  const { name, model: sent } = fields
  const [uid, folderUid] = [uidOrNew(fields.uid), destination(db, fields.folderUid)]
  const clashes = (other: LibraryPanel) => other.uid === uid || (other.name === name && other.folderUid === folderUid)
  if ([...db.libraryPanels.values()].some((other) => other !== previous && clashes(other)))
    refuse(400, 'library element with that name or UID already exists')

  const model = {
    ...sent,
    type: sent.type ?? previous?.model.type ?? '',
    description: sent.description ?? previous?.model.description ?? '',
    ...(isRecord(sent.libraryPanel) && 'uid' in sent.libraryPanel && { libraryPanel: { ...sent.libraryPanel, uid } }),
  }
  const panel = { ...db.stamp(previous), uid, name, folderUid, model }
  if (previous) db.libraryPanels.delete(previous.uid)
  db.libraryPanels.set(uid, panel)
  return { result: view(db, panel) }
}

function view(db: Database, { id, uid, name, folderUid, model, version, created, updated }: LibraryPanel): object {
  const folder = db.folders.get(folderUid)
  const connectedDashboards = dashboardsUsing(db, uid).length
  return {
    id,
    orgId: ORG_ID,
    folderId: folder?.id ?? 0,
    folderUid,
    uid,
    name,
    kind: PANEL_KIND,
    type: model.type,
    description: model.description,
    model,
    version,
    meta: { folderName: folder?.title ?? 'General', folderUid, connectedDashboards, created, updated },
  }
}
