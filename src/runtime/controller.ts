import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { Connection } from '../kube/connection.ts'
import type { Kind, KubeObject, StringMap } from '../kube/objects.ts'
import { formatSelector, type LabelSelector } from '../kube/selectors.ts'
import type { Condition, StatedCondition } from './api/conditions.ts'
import type { CommonStatus, CustomKind, Resource } from './api/kind.ts'
import type { Findings, InvalidInput, NotYet, Problem } from './problems.ts'
import type { SyncContext } from './sync/context.ts'
import type { Predecessor } from './takeover/predecessor.ts'
import type { Mutation } from './webhooks/mutation.ts'

export interface OwnedKind extends Kind {
  readonly optional?: boolean
}

/**
 * Marks a kind of child that the cluster may not serve, or may not let us list. Its children are then left out with a
 * warning, and made as soon as that changes.
 */
export function optional(kind: Kind): OwnedKind {
  return { ...kind, optional: true }
}

export interface ReadKind extends Kind {
  readonly cachedBy?: string
  readonly inShard?: boolean
  view?(object: KubeObject): unknown
}

/**
 * Marks a kind in `reads` that changes often or is listed widely, such as pods. Those that match the selector are kept
 * whole by one watch, no others can be read, and a burst of changes wakes a resource once.
 */
export function cached(kind: Kind, selector: LabelSelector = {}): ReadKind {
  return { ...kind, cachedBy: formatSelector(selector) }
}

/** Like `cached`, for a reader that depends on only a part of each object. A change to the rest wakes nobody. */
export function viewed<T extends KubeObject>(kind: Kind<T>, view: (object: T) => unknown): ReadKind {
  return { ...cached(kind), view }
}

/** For a `cached` kind of resource that is of use only if this very installation reconciles it. No others can be read. */
export function inShard(kind: ReadKind): ReadKind {
  return { ...kind, inShard: true }
}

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
  /** Whether the cluster is known to have a kind in `owns`. */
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

/** Cluster-wide rights that a resource's children give to a service account in its namespace. */
export interface Grant {
  serviceAccount: string
  rules: IPolicyRule[]
}

/** What an author would need in order to write a resource's children by hand. */
export interface Authorship {
  /** Those that the author must be allowed to create and patch in the resource's namespace. */
  kinds: Kind[]
  /** All that those children hand on. */
  grants: Grant[]
}

export type StatusFields<T extends Resource> = Omit<NonNullable<T['status']>, keyof CommonStatus>

export type StatedStatus<T extends Resource> = StatusFields<T> & { conditions?: StatedCondition[] }

/**
 * What should exist for each resource of a kind. No hook is told which event woke it, and none writes to the cluster.
 * The hooks are listed in the order in which a pass calls them.
 */
export interface Controller<T extends Resource = Resource, Synced = unknown> {
  for: CustomKind<T>
  /** Every kind that `render` may return. With `for` and `reads`, this yields the watches and the RBAC rules. */
  owns: readonly OwnedKind[]
  /**
   * Lets `render` return other kinds too, each of which is watched from then on. This needs every right in the cluster.
   * `owns` still has to name the kinds that `render` asks `current` about.
   */
  ownsAnyKind?: boolean
  /** Has the server try every changed child in a dry run, and writes none but CRDs and Namespaces unless all pass. */
  triesFirst?: boolean
  reads?: readonly ReadKind[]
  patches?: readonly Kind[]
  /** A webhook for objects of another kind, such as pods. Its configuration and its rights follow from this. */
  mutates?: Mutation
  /** Rights beyond those, in each watched namespace. */
  permissions?: IPolicyRule[]
  /** All that `grants` may hand on. The server lets us grant only what we hold, so we do wherever we may make ClusterRoles. */
  grantable?: IPolicyRule[]
  /** While that operator leads, this controller does nothing. It comes from `Operator.replaces`. */
  predecessor?: Predecessor
  /** Stored on a resource before its first cluster-scoped child, or at once if there is `finalize`. Default `keelson.dev/cleanup`. */
  finalizer?: string
  /** One that only the operator which we replace has stored. It is never added, and holds up no deletion. */
  formerFinalizer?: string

  /**
   * When false, admission lets every resource through, and mistakes show in the status alone. Without `defaults` and
   * `grants` the kind then has no webhook, and can be written while the operator is away. Default true.
   */
  validatesAtAdmission?: boolean
  /** Conditions of these types go when a pass does not state them. Those of other types stay, as somebody else's. */
  conditionTypes?: readonly string[]
  /** The reason of the Event for a failed pass, where users know only one. Default: the error's own. */
  failureEvent?: string
  /** What `status` tells the user to do, by the reason of the `Ready` condition. */
  nextSteps?: StringMap

  /** While true, nothing is written, not even the status. It gets the object as stored, which may not be valid. */
  isUnmanaged?(stored: KubeObject): boolean
  /** The spec with defaults that a CRD cannot express. Admission stores them; every pass applies them again. */
  defaults?(resource: T): T['spec']
  /** Annotations that are stored with the spec, at admission and by `migrate`, such as a record of a default. */
  annotates?(resource: T): StringMap
  /**
   * Merge patches for objects of the kinds in `patches`, which are not ours and are never pruned. They are sent even
   * while the spec is refused, since what is running may depend on them. Return only those that are still needed.
   */
  patchOthers?(resource: T, context: ReadContext): Promise<{ object: KubeObject; patch: { metadata?: object } }[]>
  /** Runs at admission and in every pass. */
  validate?(resource: T, context: ValidationContext<T>): void
  /** The runtime refuses a grant unless the account holds it already, or the resource's author does. */
  grants?(resource: T): Grant[]
  /**
   * In place of `grants`, where the children are resources that their own admission would let through as ours. Each
   * spec is refused unless its author could have written them, and a pass acts only on one that admission has approved.
   */
  writesForAuthor?(resource: T): Authorship
  /** Rights that the user has to give. Admission names those that the account lacks. */
  needs?(resource: T): Grant[]
  /** A spec to store in place of the present one, which it gets without `defaults`. Must settle: a second call changes nothing. */
  migrate?(resource: T): T['spec']
  /** Labels by which an unmarked object is known as this resource's child, left by the operator that we replace. */
  adopts?(resource: T): StringMap
  /** The children as plain objects. Equal input must give equal output. Undefined entries are skipped. */
  render(resource: T, context: RenderContext<T>): Rendered | Promise<Rendered>
  /** Asks for effects outside Kubernetes, once the children are right. Neither admission nor `keelson render` calls it. */
  sync?(resource: T, context: SyncContext<T>): Synced | Promise<Synced>
  /** Called however the pass ended, unless the spec does not even fit its schema. `resource.status` is the one stored. */
  status?(resource: T, outcome: Outcome<Synced>, context: ReadContext): StatedStatus<T> | Promise<StatedStatus<T>>
  /** In place of `status` when the spec does not fit its schema: the fields to change. The others stay. */
  statusOfUnreadable?(error: Error): Partial<StatusFields<T>>
  /** For when `status` states none. The default is one `Ready` condition. The runtime adds those of type `Warning`. */
  conditions?(outcome: Outcome<Synced>, previous: Condition[]): StatedCondition[]
  /** Undoes effects outside Kubernetes. The deletion finishes once it ends with no error and with no effect pending. */
  finalize?(stored: KubeObject, context: SyncContext<T>): void | Promise<void>
}

type Rendered = (KubeObject | undefined)[]

/**
 * Declares a controller. Naming the kind in `for` types every hook.
 *
 * @example
 * const greetings = defineController({
 *   for: Greeting,
 *   owns: [ConfigMap],
 *   render: ({ metadata, spec }) => [make(ConfigMap, { name: metadata.name }, { data: { text: `Hello, ${spec.to}` } })],
 * })
 */
export function defineController<T extends Resource, Synced = unknown>(
  controller: Controller<T, Synced>,
): Controller<T, Synced> {
  return controller
}

export function hasWebhooks({ validatesAtAdmission, defaults, grants, writesForAuthor }: Controller): boolean {
  return validatesAtAdmission !== false || [defaults, grants, writesForAuthor].some((hook) => hook !== undefined)
}
