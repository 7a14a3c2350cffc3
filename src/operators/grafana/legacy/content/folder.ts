import type { SyncContext } from 'keelson'
import type { GrafanaFolder } from '../../api/dashboards.ts'
import type { ContentType } from '../../content/type.ts'
import { folder } from '../../content/types/folder.ts'
import type { LegacyFolder } from '../api/content.ts'
import { MIGRATING } from '../migration/kinds.ts'
import type { LegacyContent } from './controller.ts'
import { permissionsText } from './permissions.ts'

/** A legacy folder has no uid and no parent, so all but `declare` can take it for a current one. */
const { list, identify, place, remove }: ContentType = folder

export const legacyFolder: LegacyContent<LegacyFolder, unknown, unknown> = {
  for: MIGRATING.folder,
  list,
  identify,
  place,
  remove,
  validate: ({ spec }) => void permissionsText(spec),
  declare(legacy, context: SyncContext) {
    const { title } = legacy.spec
    const spec = {
      instanceSelector: {},
      allowCrossNamespaceImport: false,
      title,
      permissions: permissionsText(legacy.spec),
    }
    return folder.declare({ ...legacy, spec, status: undefined }, context as SyncContext<GrafanaFolder>)
  },
}
