import type { Resource } from '../api/kind.ts'
import type { Store } from '../cache/store.ts'
import type { Controller } from '../controller/controller.ts'
import type { QueueMeter, WorkQueue } from '../queue.ts'

/** `terminal` waits for an input to change. `stale` runs again at once, and `failed` and `overdue` after a backoff. */
export type ReconcileEnding = 'done' | 'scheduled' | 'terminal' | 'stale' | 'failed' | 'crashed' | 'overdue'

export interface LoopMeter extends QueueMeter {
  reconciled(result: ReconcileEnding, seconds: number): void
}

/** What the runtime reports. It is a type alone, so that the metrics library is loaded only where it is served. */
export interface Meter {
  /** `loop` is asked at each scrape. */
  loop(controller: Controller, loop: () => { queue: WorkQueue; resources: Store<Resource>; workers: number }): LoopMeter
  /** @param code the answer's, or undefined if there was none */
  apiRequest(method: string, code: number | undefined): void
  /** Returns what to call once it has been answered. */
  webhookRequest(path: string): (code: number) => void
  leading(lease: string, leads: boolean): void
  waitingForPredecessor(operator: string, waits: boolean): void
}
