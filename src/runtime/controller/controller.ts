import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { groupKind, type Kind, type KubeObject, type StringMap, type TypeName } from '../../kube/objects.ts'
import { type CustomKind, isForeign, needsConversion, type Resource, type StatedStatus } from '../api/kind.ts'
import { goesBeyondCrd } from '../api/structure.ts'
import type { Predecessor } from '../takeover/predecessor.ts'
import type { ReadContext, RenderContext, ValidationContext } from './context.ts'
import type { ResourceCounter } from './counter.ts'
import type { ResourceGauge } from './gauge.ts'
import type { Mutation } from './mutation.ts'
import type { Result } from './result.ts'
import type { SyncContext } from './sync-context.ts'
import type { WatchedKind } from './watched-kinds.ts'

/**
 * What should exist for each resource of a kind. No hook is told which event it runs for, and none writes to the cluster.
 * The hooks are listed in the order in which a reconcile calls them, and most controllers need only `render`.
 */
export interface ControllerDefinition<T extends Resource = Resource, Synced = unknown, Read extends string = string> {
  /** The kind of resource, from `defineKind` or `foreign`. It types every hook. */
  for: CustomKind<T>
  /**
   * Every kind that `render` may return. With `for` and `reads`, this yields the watches and the RBAC rules. The resource
   * is ready only once its workloads have rolled out, and its children of a kind from `defineKind` are ready.
   */
  owns?: readonly WatchedKind[]
  /** Every kind that a hook may `get` or `list`. Any other fails to compile, or in a helper that takes any context, throws. */
  reads?: readonly WatchedKind[]

  /** While true, no other hook is called and the resource is `Suspended`. It gets the object as stored, valid or not. */
  isUnmanaged?(stored: KubeObject): boolean
  /** The spec with defaults that a CRD cannot express. Admission stores them, and every reconcile applies them again. */
  defaults?(resource: T): T['spec']
  /** What the schema cannot check. Runs at admission and in every reconcile. */
  validate?(resource: T, context: ValidationContext<T>): void
  /** A spec to store in place of the present one, which it gets without `defaults`. Must settle: a second call changes nothing. */
  migrate?(resource: T): T['spec']
  /** The children as plain objects. Equal input must give equal output. Undefined entries are skipped. */
  render?(resource: T, context: RenderContext<T, Read>): Rendered | Promise<Rendered>
  /**
   * The Secrets and ConfigMaps with certificates, for when a reconcile fails or waits, so that a refused spec lets none expire.
   * It gets the object as stored, valid or not. Workloads that mount a renewed one restart before the old one ends.
   */
  renew?(stored: KubeObject, context: RenderContext<T, Read>): Rendered | Promise<Rendered>
  /** Once the children are applied, asks for effects outside Kubernetes and reports what else is not ready. */
  sync?(resource: T, context: SyncContext<T, Read>): Synced | Promise<Synced>
  /**
   * The kind's own status fields and conditions, however the reconcile ended. `resource.status` is the one stored. A spec
   * that does not fit its schema is given as it is stored. If the hook then throws, the fields stay as they are.
   */
  status?(resource: T, result: Result<Synced>, context: ReadContext<Read>): StatedStatus<T> | Promise<StatedStatus<T>>
  /**
   * Undoes effects outside Kubernetes. The deletion finishes once this has no problem but warnings. It gets the object as
   * stored, which only the CRD may have checked.
   */
  finalize?(stored: T, context: SyncContext<T, Read>): void | Promise<void>

  /** Stored on a resource before its first cluster-scoped child, or at once if there is `finalize`. Default `keelson.dev/cleanup`. */
  finalizer?: string
  /**
   * Lets `render` return other kinds too, each of which is watched from then on. This needs every permission in the
   * cluster. `owns` still has to name the kinds that `render` asks `current` about.
   */
  ownsAnyKind?: boolean

  /** What the webhooks do beside `defaults` and `validate`. */
  admission?: Admission<T>
  /** RBAC rules that do not follow from the kinds, and those that children grant to a ServiceAccount. */
  rbac?: Rbac<T>
  /** Changes to objects that are not children. */
  patches?: Patches<T>
  /** For resources that another operator has served before. */
  takeover?: TakeoverOptions<T>
  /** What the `status` command shows beside the children, and `diff` compares. It gets the object as stored. */
  dependents?(stored: T): Dependent[]
  /** Metrics of its own, beside those that every controller has. */
  gauges?: ResourceGauge<T>[]
  /** Counts that its hooks and effects keep. Controllers may share one. */
  counters?: ResourceCounter[]
}

/** A kind whose type does not tell its name may be any. */
type NameOf<K> = K extends unknown ? ('kindName' extends keyof K ? Extract<K['kindName'], string> : string) : never

type Rendered = (KubeObject | undefined)[]

/** The `admission` of a controller. */
export interface Admission<T extends Resource = Resource> {
  /**
   * When false, admission lets every resource through, and mistakes show in the status alone. Unless it has `defaults`
   * or hands on permissions, the kind then has no webhook, and can be written while the operator is away. By default
   * it is true only if there is more to check than the CRD does. Set it for a `render` that `denies`.
   */
  validates?: boolean
  /** Annotations that are stored with the spec, at admission and by `migrate`, such as a record of a default. */
  annotates?(resource: T): StringMap
  /** A webhook for objects of another kind, such as pods. Its configuration and its RBAC rules follow from this. */
  mutates?: Mutation
}

/** The `rbac` of a controller. */
export interface Rbac<T extends Resource = Resource> {
  /** For the operator itself, in each watched namespace. */
  extra?: IPolicyRule[]
  /** All that `grants` may hand on. The server lets us grant only what we have, so we have these wherever we may make ClusterRoles. */
  grantable?: IPolicyRule[]
  /** A grant is made only if the resource's author has its permissions. If only the ServiceAccount has, the ClusterRoles and their bindings are left out. */
  grants?(resource: T): Grant[]
  /** Rules that the user has to grant. Admission names those that the ServiceAccount lacks. */
  needs?(resource: T): Grant[]
  /**
   * In place of `grants`, where the children are resources that their own admission would let through as ours. Each
   * spec is refused unless its author could have written them, and a reconcile acts only on one that admission has approved.
   */
  writesForAuthor?(resource: T): Authorship
  /**
   * The permissions that the spec has the operator use in its author's name. Admission refuses an author who lacks them in
   * the resource's namespace, and records any other for `authorLacks` and `isApproved`.
   */
  actsForAuthor?(resource: T): IPolicyRule[]
  /**
   * In place of `actsForAuthor`, where others decide by the author: the part of a stored resource, valid or not, whose last
   * writer admission records for `lackedByAuthorOf`. Nobody is refused, and a write while the operator is away has no author.
   */
  recordsAuthor?(stored: T): unknown
}

/** Permissions that a resource's children give to a ServiceAccount in its namespace. */
export interface Grant {
  serviceAccount: string
  rules: IPolicyRule[]
  /** They are given by a Role, and so count in that namespace alone. */
  namespaced?: boolean
  /**
   * Narrower permissions from elsewhere may do. So where it cannot be approved, the resource goes on without it, and a
   * warning says so. It is never approved for a resource that is another's child.
   */
  optional?: boolean
}

/** What an author would need in order to write a resource's children by hand. */
export interface Authorship {
  /** One for each child. The author must be allowed to create and patch those, and to delete one that an update drops. */
  kinds: Kind[]
  /** All that those children hand on. */
  grants: Grant[]
  /** What those children do in their author's name, which is ours. The author must have it in every namespace. */
  uses?: IPolicyRule[]
}

/** The `patches` of a controller. */
export interface Patches<T extends Resource = Resource> {
  /** Those that `for` and `context.patch` may change. */
  kinds: readonly Kind[]
  /** Those that `context.delete` may remove. */
  deletes?: readonly Kind[]
  /**
   * Merge patches, of which it returns only those that are still needed. They are never undone, and are sent even while
   * the spec is refused, since what is running may depend on them.
   */
  for?(resource: T, context: ReadContext): Promise<{ object: KubeObject; patch: { metadata?: object } }[]>
}

/** An object that is no child of a resource, and yet depends on it. */
export interface Dependent {
  kind: string
  namespace: string
  name: string
  /** One word, such as `stale`. */
  state: string
  /** Whether it has yet to follow the resource. */
  isBehind: boolean
  message?: string
}

/** The `takeover` of a controller. */
export interface TakeoverOptions<T extends Resource = Resource> {
  /** Labels by which an object without our labels is known as this resource's child. Its pods are then not restarted. */
  adopts?(resource: T): StringMap
  /** One that only the other operator has stored. It is never added, and blocks no deletion. */
  finalizer?: string
}

/** What `defineController` makes of a definition. */
export interface Controller<T extends Resource = Resource, Synced = unknown> extends ControllerDefinition<T, Synced> {
  /** As defined, or none. */
  owns: readonly WatchedKind[]
  /** @internal While that operator leads, this controller does nothing. It comes from `Operator.replaces`. */
  predecessor?: Predecessor
}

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
export function defineController<
  T extends Resource,
  Synced = unknown,
  // With type arguments that are written out, nothing is inferred. `For` tells that from a definition with no `reads`.
  For = unknown,
  Read extends WatchedKind = unknown extends For ? WatchedKind : never,
>(
  definition: ControllerDefinition<T, Synced, NameOf<Read>> & { for: For; reads?: readonly Read[] },
): Controller<T, Synced> {
  return { ...definition, owns: definition.owns ?? [] }
}

/** Whatever the version of the kind. */
export function controllerFor(type: TypeName, controllers: Controller[]): Controller | undefined {
  return controllers.find((controller) => groupKind(controller.for) === groupKind(type))
}

/** Those whose kinds come from `defineKind`, and so have a CRD and a status of ours. */
export function ofOwnKinds(controllers: Controller[]): Controller[] {
  return controllers.filter((controller) => !isForeign(controller.for))
}

export function hasWebhooks({ for: kind, validate, admission, defaults, rbac }: Controller): boolean {
  if (defaults ?? rbac?.grants ?? rbac?.writesForAuthor ?? rbac?.actsForAuthor) return true
  return (
    admission?.validates ??
    Boolean((validate ?? admission?.annotates ?? rbac?.needs) || (!isForeign(kind) && goesBeyondCrd(kind.spec)))
  )
}

export function hasMutatingWebhook(controller: Controller): boolean {
  if (isForeign(controller.for)) return Boolean(controller.defaults ?? controller.admission?.annotates)
  return hasWebhooks(controller) || controller.rbac?.recordsAuthor !== undefined
}

export function servesWebhooks(controller: Controller): boolean {
  const { for: kind, admission } = controller
  return (
    hasWebhooks(controller) || hasMutatingWebhook(controller) || Boolean(admission?.mutates) || needsConversion(kind)
  )
}
