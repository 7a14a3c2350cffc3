import { refuse } from '../api/call.ts'
import { saveDashboard } from '../api/dashboards.ts'
import { contentsOf, findFolder, saveFolder } from '../api/folders.ts'
import type { Database, Stamp, User } from '../database.ts'

export interface Content {
  spec: Record<string, unknown>
  /** Empty at the root. */
  folderUid: string
}

export interface Playlist extends Stamp, Content {}

/** One kind under `/apis`. Its versions all show the same object: nothing is converted. */
export interface ServedKind<Stored extends Stamp = Stamp> {
  group: string
  /** The preferred one comes first. */
  versions: string[]
  kind: string
  plural: string
  table(db: Database): Map<string, Stored>
  read(stored: Stored): Content
  save(db: Database, name: string, content: Content, request: { version: string; user: User }): Stored
  checkRemoval?(db: Database, name: string): void
  /** Grafana's own controller keeps writing its status. */
  isBusy?: boolean
}

const LATEST_DASHBOARD_SCHEMA = 42

export const SERVED_KINDS: ServedKind[] = [
  served({
    group: 'playlist.grafana.app',
    versions: ['v1', 'v0alpha1'],
    kind: 'Playlist',
    plural: 'playlists',
    table: (db) => db.playlists,
    read: (playlist) => playlist,
    save(db, name, { spec: { title = '', interval = '', items = [] }, folderUid }) {
      const playlist = { ...db.stamp(db.playlists.get(name)), spec: { title, interval, items }, folderUid }
      db.playlists.set(name, playlist)
      return playlist
    },
  }),
  served({
    group: 'provisioning.grafana.app',
    versions: ['v0alpha1'],
    kind: 'Repository',
    plural: 'repositories',
    isBusy: true,
    table: (db) => db.repositories,
    read: (repository) => repository,
    save(db, name, content) {
      const repository = { ...db.stamp(db.repositories.get(name)), ...content }
      db.repositories.set(name, repository)
      return repository
    },
  }),
  served({
    group: 'folder.grafana.app',
    versions: ['v1', 'v1beta1'],
    kind: 'Folder',
    plural: 'folders',
    table: (db) => db.folders,
    read: ({ title, description, parentUid }) => ({ spec: { title, description }, folderUid: parentUid }),
    save: (db, uid, { spec: { title = '', description = '' }, folderUid }, { user }) =>
      saveFolder(db, { uid, title: String(title), description: String(description), parentUid: folderUid }, user),
    checkRemoval(db, uid) {
      if (Object.values(contentsOf(db, findFolder(db, uid))).some(({ length }) => length > 0))
        refuse(400, 'Folder cannot be deleted: folder is not empty')
    },
  }),
  served({
    group: 'dashboard.grafana.app',
    versions: ['v2', 'v2beta1', 'v2alpha1', 'v1', 'v1beta1', 'v0alpha1'],
    kind: 'Dashboard',
    plural: 'dashboards',
    table: (db) => db.dashboards,
    read: ({ model, folderUid }) => ({ spec: model, folderUid }),
    save(db, uid, { spec, folderUid }, { version }) {
      const defaults = version.startsWith('v1') && { schemaVersion: LATEST_DASHBOARD_SCHEMA }
      return saveDashboard(db, uid, { ...defaults, ...spec }, folderUid)
    },
  }),
]

/** Those of version 2 are on by default from Grafana 13. */
export function versionsOf({ versions }: ServedKind, db: Database): string[] {
  return versions.filter((version) => !version.startsWith('v2') || db.isAtLeast('13'))
}

function served<Stored extends Stamp>(kind: ServedKind<Stored>): ServedKind {
  return kind
}
