/** Ends a reconcile that lacks something which the runtime will have for the next one. That is nothing to report. */
export class Postponed extends Error {
  override readonly name: string = 'Postponed'
}
