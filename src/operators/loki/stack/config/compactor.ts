/** What the compactor deletes: logs past their retention, and those that a client asks it to. */
import type { PodPart } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'
import { VOLUME_DIRS } from './locations.ts'
import { everyLimits } from './timeouts.ts'

const DELETE_DELAY = '4h'

export interface Compactor {
  /** Its block of the config, which every component reads. */
  config: object
  /** For the compactor alone. */
  pod?: PodPart
}

/**
 * One setting of Loki's turns on both retention and the delete API, and in the config it also has every query ask the
 * compactor for delete requests. So without that API, only the compactor gets it, as a flag. That flag is there before
 * any tenant has a retention, since adding it would be a restart.
 */
export function compactorOf({ spec, size }: Stack, isNew: boolean): Compactor {
  const config = { compaction_interval: '2h', working_directory: `${VOLUME_DIRS.storage}/compactor` }
  const retainsAll = spec.limits?.global?.retention !== undefined
  const retainsAny = everyLimits(spec).some(({ limits }) => limits.retention)
  const store = spec.storage.secret.type
  if (spec.deleteAPI?.enabled ?? (isNew ? retainsAll : retainsAny)) {
    const retention = {
      retention_enabled: true,
      retention_delete_delay: DELETE_DELAY,
      retention_delete_worker_count: size.retentionWorkers,
      delete_request_store: store,
    }
    return { config: { ...config, ...retention } }
  }
  if (!isNew && !spec.deleteAPI) return { config }
  const flags = [
    'retention-enabled=true',
    'deletion-mode=disabled',
    `retention-delete-delay=${DELETE_DELAY}`,
    `retention-delete-worker-count=${size.retentionWorkers}`,
    `delete-request-store=${store}`,
    // Where some logs are kept for ever, each pass reads the whole index.
    ...(retainsAll ? [] : ['apply-retention-interval=24h']),
  ]
  return { config, pod: { args: flags.map((flag) => `-compactor.${flag}`) } }
}
