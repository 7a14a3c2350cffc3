/** What a controller's hooks are given. `sync-context.ts` has that of `sync` and `finalize`. */
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { Connection } from '../../kube/connection.ts'
import type { Kind, KubeObject, Named, StringMap } from '../../kube/objects.ts'
import type { LabelSelector } from '../../kube/selectors.ts'
import type { Resource, StatusFields } from '../api/kind.ts'
import type { Sieve } from '../cache/sieves.ts'
import type { Findings, Problem } from './problems.ts'

/** Which objects `list` gives. */
export interface ListQuery {
  /** Defaults to the resource's own. `null` is every namespace. */
  namespace?: string | null
  selector?: LabelSelector
}

/** Writes lines of the operator's log, each with the resource and its reconcile. */
export type Log = Record<'debug' | 'info' | 'warn' | 'error', (fields: object, message: string) => void>

/**
 * Recorded reads of the kinds in `reads`. The cluster backs them in a reconcile, and files back them in `keelson render`.
 * The objects are frozen, since other resources are given the same ones. Edit a `structuredClone`.
 */
export interface ReadContext<Read extends string = string> {
  /** A later change to the object, or its arrival after a miss, reconciles the resource again. */
  get<T extends KubeObject>(kind: Kind<T> & Named<Read>, name: string, namespace?: string): Promise<T | undefined>
  /** Like `get`, and also reconciles the resource when an object enters or leaves the result. */
  list<T extends KubeObject>(kind: Kind<T> & Named<Read>, query?: ListQuery): Promise<T[]>
}

/** What `render`, `sync` and `finalize` all have. */
export interface HookContext<Read extends string = string> extends ReadContext<Read> {
  now: Date
  /** Silent at admission and in the commands. */
  log: Log
  /** The operator's own, for a program that reads the cluster by itself. Those reads are not recorded. */
  connection?: Connection
  /** This resource's live children of one kind. */
  existing<C extends KubeObject>(kind: Kind<C>): C[]
  /**
   * Adds a problem to the result, and lets the hook go on. After any but a warning, the children that `render` returns are
   * applied, but none is pruned and `sync` is not called. From `finalize`, any but a warning blocks the deletion.
   *
   * A problem whose `subject` is a child takes the place of what that child's health says. One whose `cause` has the
   * error of a failed effect takes the place of that error.
   */
  report(problem: Problem): void
  /** Reports a warning. Admission and the `render` command show those of `render` too. */
  warn: Findings['warn']
  /** Asks for another reconcile at this time, at the latest. */
  wakeAt(time: Date): void
  /**
   * Why the author of a resource whose controller has `rbac.recordsAuthor` cannot be trusted with these permissions, or
   * undefined if they can. For a child, its owner's author must have them too. A change of RBAC causes no reconcile.
   */
  lackedByAuthorOf(stored: Resource, rules: IPolicyRule[], namespace: string): Promise<string | undefined>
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
export interface RenderContext<T extends Resource = Resource, Read extends string = string> extends HookContext<Read> {
  /**
   * Whether the cluster has a kind in `owns`. While the server's errors hide that, it throws, and the reconcile is retried.
   *
   * @param assumed the answer for the `render` command, which has no cluster. Default false
   */
  serves(kind: Kind, assumed?: boolean): boolean
  /** A placeholder for what only a cluster has: `value` in the `render` command, and undefined anywhere else. */
  assume<V>(value: V): V | undefined
  /** The live object that a child of this name would update, ours or not. A miss is certain, so a key may be made on it. */
  current<C extends KubeObject>(kind: Kind<C>, name: string, namespace?: string): Promise<C | undefined>
  /** Like `get`, but asks the API server each time. For a step that cannot be undone, since a cache may be behind. */
  getUncached: ReadContext<Read>['get']
  /** Makes a key or a password. Where nothing will be stored, it gives `placeholder`. Read it back with `current`. */
  generate<V>(make: () => V | Promise<V>, placeholder: V): Promise<V>
  /**
   * The result is remembered for as long as each reconcile asks for it. Until there is one, this throws a `pending`
   * problem and the work goes on in the background, so that an edit or a deletion does not wait for it but cancels it.
   */
  compute<R>(computation: Computation<R>): Promise<R>
  /**
   * Waits until no other reconcile of this controller has the key, and keeps it until this one has written its children.
   * For a check of other resources' `cached` children that two must not pass at once, such as whether a name is free.
   */
  lock(key: string): Promise<void>
  /**
   * Stores these fields in the status before any child is written. Later reconciles that fail leave them as they are.
   *
   * @param annotations go on the resource itself, for what has to outlast a restore, which drops the status
   */
  record(fields: Partial<StatusFields<T>>, annotations?: StringMap): void
  /**
   * What a sieve has filed under a key, of the objects that the query picks. Its kind must be in `reads`. It is empty at
   * admission, in the `render` command, and where the kind may not be listed.
   */
  sift<V>(sieve: Sieve<V>, key: string, query?: ListQuery): Promise<V[]>
  /** Asks for a merge patch of an object that is no child. It is sent last, unless the object has changed by then. */
  patch(object: KubeObject, patch: { metadata?: object; spec?: object }): void
  /** Asks for the deletion of an object that is no child. */
  delete(object: KubeObject): void
  /**
   * Why the permissions of `rbac.actsForAuthor` must not be used, or undefined if they may.
   *
   * @param namespace where the author must have them now. Without it, admission's check is enough
   */
  authorLacks(namespace?: string): Promise<string | undefined>
  /** Whether admission has checked a resource, as it is stored, for `rbac.actsForAuthor`. */
  isApproved(stored: Resource): boolean
}

/** What `validate` is given. */
export interface ValidationContext<T> extends Findings {
  now: Date
  /** The stored resource, at the admission of an update. */
  previous?: T
}
