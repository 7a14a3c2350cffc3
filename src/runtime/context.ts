/** What a controller's hooks are given. `sync/context.ts` has that of `sync` and `finalize`. */
import type { Connection } from '../kube/connection.ts'
import type { Kind, KubeObject } from '../kube/objects.ts'
import type { LabelSelector } from '../kube/selectors.ts'
import type { Resource, StatusFields } from './api/kind.ts'
import type { Findings, InvalidInput, NotYet, Problem } from './problems.ts'

/** Which objects `list` gives. */
export interface ListQuery {
  /** Defaults to the resource's own. `null` is every namespace. */
  namespace?: string | null
  selector?: LabelSelector
}

/** Recorded reads of the kinds in `reads`. The cluster backs them in a pass, and files back them in `keelson render`. */
export interface ReadContext {
  /** A later change to the object, or its arrival after a miss, wakes the resource. */
  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): Promise<T | undefined>
  /** Like `get`, and also wakes the resource when an object enters or leaves the result. */
  list<T extends KubeObject>(kind: Kind<T>, query?: ListQuery): Promise<T[]>
}

/** Slow work that changes nothing, such as a download or a program's run. */
export interface Computation<R> {
  /** Such as `rendering the chart`. The message of a failure starts with it. */
  doing: string
  /** JSON for all that `run` depends on. */
  input: unknown
  /** InvalidInput waits for a change of `input`, and any other error is retried. `signal` aborts after 120 s. */
  run(signal: AbortSignal): Promise<R>
}

/** All that `render` may look at, and all that it may ask for beside its children. */
export interface RenderContext<T extends Resource = Resource> extends ReadContext {
  now: Date
  /**
   * Only a `pass` stores what it renders. A `preview`, for `diff`, sees its own writes though the server does not.
   * `offline` is `render`, where what only a cluster can know has to be assumed.
   */
  purpose: 'pass' | 'preview' | 'admission' | 'offline'
  /** The operator's own, for a program that reads the cluster by itself. What that reads wakes nobody. */
  connection?: Connection
  /** Whether the cluster has a kind in `owns`. While the server's errors hide that, it throws, and the pass is retried. */
  serves(kind: Kind): boolean
  /** This resource's children of one kind as they are now, before the pass changes any. */
  existing<C extends KubeObject>(kind: Kind<C>): C[]
  /** The live object that a child of this name would update, ours or not. A miss is certain, so a key may be made on it. */
  current<C extends KubeObject>(kind: Kind<C>, name: string): Promise<C | undefined>
  /** Makes a key or a password. Where nothing will be stored, it gives `placeholder`. Read it back with `current`. */
  generate<V>(make: () => V | Promise<V>, placeholder: V): Promise<V>
  /**
   * The result is remembered for as long as each pass asks for it. Until there is one, this ends the pass, and the work
   * goes on beside the passes, so that an edit or a deletion does not wait for it but cancels it.
   */
  compute<R>(computation: Computation<R>): Promise<R>
  /** Writes no other child until this one is stored: for a new key that others are made from, which a failure would lose. */
  storeFirst(kind: Kind, name: string): void
  /** Spares an existing child from pruning, though it is not rendered. */
  keep(child: KubeObject): void
  /** Stores these fields in the status before any child is written. Later passes that fail leave them as they are. */
  record(fields: Partial<StatusFields<T>>): void
  /**
   * For children that must be written although an input is bad or missing, such as the one that asks for it. Those that
   * `render` goes on to return are applied, none is pruned, and the pass ends with this error, or quietly for `NotYet`.
   */
  suspend(reason: InvalidInput | NotYet): void
  /** Asks for another pass at this time, at the latest. */
  wakeAt(time: Date): void
  /** Tells the user of something that does not stop the pass: at admission, in the status and from `render`. */
  warn: Findings['warn']
}

/** What `validate` is given. */
export interface ValidationContext<T> extends Findings {
  now: Date
  /** The stored resource, at the admission of an update. */
  previous?: T
}

/** How a pass ended. */
export interface Outcome<Synced = unknown> {
  /** The live children, as this pass left them. */
  children: KubeObject[]
  warnings: Problem[]
  error?: Error
  /** What `sync` returned, if the pass got that far. */
  synced?: Synced
}
