import type { KubeClient } from '../../kube/client.ts'
import type { DiscoveredKinds } from '../apply/any-kind.ts'
import type { Caches } from '../cache/caches.ts'
import type { Reader } from '../cache/reads.ts'
import type { Clock } from '../clock.ts'
import type { Controller } from '../controller/controller.ts'
import type { Evidence } from '../health/evidence.ts'
import type { Logger } from '../log.ts'
import type { Authors } from '../rbac/authors.ts'
import type { GrantChecker } from '../rbac/grants.ts'
import type { EventRecorder } from '../status/events.ts'
import type { Effects } from '../sync/effects.ts'
import type { Trace } from '../trace/trace.ts'
import type { Upgrades } from '../upgrades/upgrades.ts'
import type { Convergence } from './convergence.ts'

/** What all reconciles of a process share. */
export interface Services {
  client: KubeClient
  caches: Caches
  clock: Clock
  events: Pick<EventRecorder, 'record'>
  /** Absent in a preview, where nothing outside Kubernetes is touched and computations run on the spot. */
  effects?: Effects
  /** Absent in a preview, where no pod would run. */
  evidence?: Evidence
  /** Absent when authors are trusted. */
  grants?: GrantChecker
  /** Likewise. */
  authors?: Authors
  /** Absent in a preview, which shows all that an upgrade will do, and where it has no limit. */
  upgrades?: Upgrades
  predecessorStoppedAt?(): number | undefined
}

export interface ReconcileOptions extends Services {
  controller: Controller
  discovered: DiscoveredKinds
  /** The fields of the status that the server has been seen to drop. */
  droppedFields: Set<string>
  reader: Reader
  /** Aborts when this replica stops leading. */
  term?: AbortSignal
  wakeAt(time: Date): void
  /** What the health step and the `status` hook have in place of those two. Absent in a preview, as are the next. */
  observing?: Pick<ReconcileOptions, 'reader' | 'wakeAt'>
  convergence?: Convergence
  trace?: Trace
  log: Logger
  signal: AbortSignal
}
