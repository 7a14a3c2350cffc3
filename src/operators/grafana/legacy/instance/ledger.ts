import { type Entry, formatEntry, type LedgerFormat, parseEntry } from '../../session/ledger.ts'
import type { InstalledDashboard, LegacyGrafana } from '../api/grafana.ts'

/** The legacy status has no field for them. */
const FOLDERS_ANNOTATION = 'keelson.dev/folders'

export type Details = Pick<InstalledDashboard, 'hash' | 'folderId' | 'folderName'>

/** The CRD of version 4 demands each of these, also of a dashboard that is only about to be saved. */
const UNKNOWN: Details = { hash: '', folderId: 0, folderName: '' }

export const LEGACY_LEDGER: LedgerFormat<LegacyGrafana> = {
  read({ metadata, status }, list) {
    if (list === 'dashboards') return (status?.dashboards ?? []).map(({ uid, ...rest }) => ({ ...rest, identity: uid }))
    const folders = list === 'folders' ? metadata.annotations?.[FOLDERS_ANNOTATION] : undefined
    return folders ? folders.split(' ').map(parseEntry) : []
  },
  write(_, list, entries: (Entry & Partial<Details>)[]) {
    if (list === 'folders')
      return { metadata: { annotations: { [FOLDERS_ANNOTATION]: entries.map(formatEntry).join(' ') || null } } }
    const dashboards = entries.map(({ identity, ...rest }) => ({ ...UNKNOWN, ...rest, uid: identity }))
    return { status: { dashboards: dashboards.length > 0 ? dashboards : null } }
  },
}
