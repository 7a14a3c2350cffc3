import type { Condition } from '../api/conditions.ts'
import { isObserved, type Resource } from '../api/kind.ts'

/** What a resource says of itself. */
export interface Standing {
  /** `unseen` is a status that is behind its spec. */
  state: 'unseen' | 'suspended' | 'ready' | 'pending' | 'failed'
  /** The condition that says why it is pending or has failed. */
  why?: Condition
}

/**
 * Reads a resource's conditions as the `status` command does.
 *
 * @example const failed = context.existing(Greeting).filter((child) => standingOf(child).state === 'failed')
 */
export function standingOf(resource: Resource): Standing {
  const ready = conditionOf(resource, 'Ready')
  if (!isObserved(resource)) return { state: 'unseen' }
  if (holds(resource, 'Suspended')) return { state: 'suspended' }
  if (!ready || ready.status === 'True') return { state: 'ready' }
  const isPending = ready.status === 'Unknown' || ready.reason === 'InProgress' || holds(resource, 'Pending')
  return { state: isPending ? 'pending' : 'failed', why: ready }
}

export function conditionOf({ status }: Resource, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type)
}

export function holds(resource: Resource, type: string): boolean {
  return conditionOf(resource, type)?.status === 'True'
}
