/** What a reconcile needs whole before it starts, of all that the caches may hold abridged. */
import type { KubeObject } from '../../kube/objects.ts'
import { ChildrenError } from '../apply/failures.ts'
import { ownerId } from '../apply/metadata.ts'
import { noteMiss, type Reader } from '../cache/reads.ts'
import type { Store } from '../cache/store.ts'
import { type Loan, MAX_LOAN_BYTES } from '../memory/loans.ts'
import { borrow, Deleted, isAbridged, lackingWeight } from '../memory/residency.ts'
import { turn } from '../turns.ts'

export interface Borrowing {
  resources: Pick<Store<KubeObject>, 'pin'>
  children: Store<KubeObject>[]
  reader: Reader
  loan: Loan
  signal: AbortSignal
}

/** Resolves to the whole resource. Its stores give it, its children and what it has missed before whole while the loan lasts. */
export async function borrowFor<T extends KubeObject>(stored: T, borrowing: Borrowing): Promise<T> {
  const { resources, reader, loan, signal } = borrowing
  const { namespace } = stored.metadata
  loan.until(resources.pin(stored))
  const owner = ownerId(stored)
  const children = borrowing.children
    .flatMap((store) => store.indexed(owner, { peek: true }))
    .filter((child) => isAbridged(child) && (!namespace || (child.metadata.namespace ?? namespace) === namespace))
  const missed = reader.missed ?? []
  if (!isAbridged(stored) && children.length + missed.length === 0) return stored

  const whole = await borrow(stored, loan, signal)
  // Anyone in the namespace can make objects that pass for children. Those are pruned without being read whole.
  if (lackingWeight(children) < MAX_LOAN_BYTES / 2)
    await Promise.all(children.map((child) => borrow(child, loan, signal)))
  const found = await Promise.all(missed.map(({ object }) => borrow(object, loan, signal).catch(unlessDeleted)))
  reader.missed = missed.filter((_, index) => found[index])
  await turn(namespace)
  return whole
}

/** Whether the error tells of something new that the next reconcile has to borrow. */
export function learnFrom(error: unknown, reader: Reader): boolean {
  const errors = error instanceof ChildrenError ? error.failures.map((failure) => failure.error) : [error]
  return errors.filter((each) => noteMiss(reader, each)).length > 0
}

function unlessDeleted(error: unknown): undefined {
  if (!(error instanceof Deleted)) throw error
}
