/** Children are written side by side, and one that fails does not stop the others. */
import { ApiError, hasCode, messageOf } from '../../kube/errors.ts'
import { describe, type KubeObject } from '../../kube/objects.ts'
import { ProblemError, RECONCILE_ERROR } from '../controller/problems.ts'
import { Postponed } from '../memory/postponed.ts'
import type { Child } from '../render/plan.ts'

export interface Failure {
  child: KubeObject
  error: unknown
}

/** A write that we decline to make until a person has acted. */
export class Declined extends Error {
  override readonly name: string = 'Declined'
}

/** An object of the child's name exists, and is not ours. The takeover step may yet adopt it. */
export class NameTaken extends Declined {
  override readonly name = 'NameTaken'
  readonly live: KubeObject

  constructor(live: KubeObject, otherOwner = 'someone else') {
    super(`it exists already and belongs to ${otherOwner}. Delete it, or rename this resource`)
    this.live = live
  }
}

/**
 * Some children could not be written. The others were, unless they depend on these. It is retried even where it is
 * stalled, since no watch tells when a quota, a policy or another's object is out of the way.
 */
export class ChildrenError extends ProblemError {
  override readonly name = 'ChildrenError'
  readonly failures: Failure[]

  constructor(failures: Failure[]) {
    super(
      failures.map(({ child, error }) => ({
        severity: error instanceof Declined || hasCode(error, 400, 403, 413, 422) ? 'stalled' : 'retrying',
        reason: RECONCILE_ERROR,
        message: `${describe(child)}: ${messageOf(error)}`,
        subject: { kind: child.kind, name: child.metadata.name },
        next: 'Correct the resource, or remove what stands in the way. The write is tried again at least once a minute',
        cause: error,
      })),
    )
    this.failures = failures
  }
}

/** Whether an error only says that the cache is behind, or lacks what it will have. That is nothing to report. */
export function isStale(error: unknown): boolean {
  if (error instanceof ChildrenError) return error.failures.every((failure) => isStale(failure.error))
  return (
    error instanceof Postponed ||
    hasCode(error, 409) ||
    (error instanceof ApiError && error.causes.some(({ reason }) => reason === 'NamespaceTerminating'))
  )
}

export async function requireAll(children: Child[], action: (child: Child) => Promise<void>): Promise<void> {
  const failures = await attemptAll(children, action)
  if (failures.length > 0) throw new ChildrenError(failures)
}

/** Failures come in the children's order, not the order of the answers, so that the status does not change between reconciles. */
export async function attemptAll(children: Child[], action: (child: Child) => Promise<void>): Promise<Failure[]> {
  if (children.length === 0) return []
  const results = await Promise.all(
    children.map((child) =>
      action(child).then(
        (): Failure[] => [],
        (error: unknown) => [{ child: child.object, error }],
      ),
    ),
  )
  return results.flat()
}
