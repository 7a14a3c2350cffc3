/** Children are written side by side, and one that fails does not stop the others. */
import { ApiError, hasCode, messageOf } from '../../kube/errors.ts'
import { describe, type KubeObject } from '../../kube/objects.ts'
import type { Child } from '../render.ts'

export interface Failure {
  child: KubeObject
  error: unknown
}

/** Some children could not be written. The others were, unless they depend on these. */
export class ChildrenError extends Error {
  override readonly name = 'ChildrenError'
  readonly failures: Failure[]

  constructor(failures: Failure[]) {
    super(failures.map(({ child, error }) => `${describe(child)}: ${messageOf(error)}`).join('; '))
    this.failures = failures
  }
}

/** Whether an error only says that the cluster has moved on since the cache saw it. That is nothing to report. */
export function isStale(error: unknown): boolean {
  if (error instanceof ChildrenError) return error.failures.every((failure) => isStale(failure.error))
  return (
    hasCode(error, 409) ||
    (error instanceof ApiError && error.causes.some(({ reason }) => reason === 'NamespaceTerminating'))
  )
}

export async function requireAll(children: Child[], action: (child: Child) => Promise<void>): Promise<void> {
  const failures = await attemptAll(children, action)
  if (failures.length > 0) throw new ChildrenError(failures)
}

/** Failures come in the children's order, not the order of the answers, so that the status does not change between passes. */
export async function attemptAll(children: Child[], action: (child: Child) => Promise<void>): Promise<Failure[]> {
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
