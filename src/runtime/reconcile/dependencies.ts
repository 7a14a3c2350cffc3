import { type Reader, release } from '../cache/reads.ts'
import { Convergence } from './convergence.ts'

/** What stays of a resource's reconcile until its next. */
export class Dependencies {
  readonly reader: Reader
  /** For the reads of the health step and the `status` hook, whose changes leave the convergence standing. */
  readonly observer: Reader
  readonly convergence: Convergence

  /** @param resumes whether this reconcile starts at the health step, with the outcome of an earlier one */
  constructor(
    { enqueue, observe, loan }: Pick<Reader, 'enqueue' | 'loan'> & { observe: Reader['enqueue'] },
    earlier: Dependencies | undefined,
    resumes: boolean,
  ) {
    const { missed, told, unrecorded, upgrade } = earlier?.reader ?? {}
    this.reader = { enqueue, releases: [], loan, missed, told, unrecorded, upgrade }
    this.observer = { enqueue: observe, releases: [], loan, missed }
    this.convergence = earlier && resumes ? earlier.convergence : new Convergence()
  }

  /** What the earlier reconcile has read and asked for goes on counting as this one's. */
  takeOverReads(earlier?: Dependencies): void {
    this.reader.releases.push(...(earlier?.reader.releases.splice(0) ?? []))
  }

  release(): void {
    release(this.reader)
    release(this.observer)
  }
}
