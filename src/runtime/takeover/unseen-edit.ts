import { dig } from '../../kube/json.ts'
import type { Resource } from '../api/kind.ts'
import { MIGRATION_MANAGER } from '../apply/field-ownership.ts'
import { STATE_CONDITIONS } from '../health/verdict.ts'

/**
 * Whether the spec was edited after the previous operator last acted on it, so that its pods must not be held. In doubt it
 * was not, since a takeover restarts nothing.
 *
 * @param stoppedAt that operator's last renewal of its Lease
 */
export function hasUnseenEdit({ metadata, status }: Resource, stoppedAt = Number.POSITIVE_INFINITY): boolean {
  const { generation = 1, managedFields = [] } = metadata
  const { observedGeneration = -1, conditions = [] } = status ?? {}
  const writers = managedFields.filter(({ fieldsV1 }) => fieldsV1?.['f:spec'])
  const users = writers.filter(({ manager }) => manager !== MIGRATION_MANAGER)
  const isOurStatus = conditions.some(({ type }) => Object.values<string>(STATE_CONDITIONS).includes(type))
  if (generation === 1) return false
  if (!isOurStatus && observedGeneration > 0 && users.length === writers.length) return observedGeneration < generation

  // The server records whole seconds.
  const editedAt = Math.max(...users.map((entry) => Date.parse(String(dig(entry, 'time'))) || 0))
  const isAnswered =
    !isOurStatus && conditions.some(({ lastTransitionTime }) => Date.parse(lastTransitionTime) > editedAt)
  return editedAt + 1000 > stoppedAt && !isAnswered
}
