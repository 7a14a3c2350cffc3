import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { groupKind, type Kind, type KubeObject, type StringMap, type TypeName } from '../kube/objects.ts'
import type { Condition, StatedCondition } from './api/conditions.ts'
import type { CustomKind, Resource, StatedStatus, StatusFields } from './api/kind.ts'
import type { Outcome, ReadContext, RenderContext, ValidationContext } from './context.ts'
import type { SyncContext } from './sync/context.ts'
import type { Predecessor } from './takeover/predecessor.ts'
import type { OwnedKind, ReadKind } from './watched-kinds.ts'
import type { Mutation } from './webhooks/mutation.ts'

/**
 * What should exist for each resource of a kind. No hook is told which event woke it, and none writes to the cluster.
 * The hooks are listed in the order in which a pass calls them, and most controllers need only `render` and `status`.
 */
export interface ControllerDefinition<T extends Resource = Resource, Synced = unknown> {
  /** The kind of resource. It types every hook. */
  for: CustomKind<T>
  /** Every kind that `render` may return. With `for` and `reads`, this yields the watches and the RBAC rules. */
  owns?: readonly OwnedKind[]
  /** Every kind that a hook may `get` or `list`. */
  reads?: readonly ReadKind[]

  /** While true, nothing is written, not even the status. It gets the object as stored, which may not be valid. */
  isUnmanaged?(stored: KubeObject): boolean
  /** The spec with defaults that a CRD cannot express. Admission stores them; every pass applies them again. */
  defaults?(resource: T): T['spec']
  /** What the schema cannot check. Runs at admission and in every pass. */
  validate?(resource: T, context: ValidationContext<T>): void
  /** A spec to store in place of the present one, which it gets without `defaults`. Must settle: a second call changes nothing. */
  migrate?(resource: T): T['spec']
  /** The children as plain objects. Equal input must give equal output. Undefined entries are skipped. */
  render?(resource: T, context: RenderContext<T>): Rendered | Promise<Rendered>
  /** Asks for effects outside Kubernetes, once the children are right. Only a pass calls it. */
  sync?(resource: T, context: SyncContext<T>): Synced | Promise<Synced>
  /** Called however the pass ended, unless the spec does not even fit its schema. `resource.status` is the one stored. */
  status?(resource: T, outcome: Outcome<Synced>, context: ReadContext): StatedStatus<T> | Promise<StatedStatus<T>>
  /** For when `status` states none. The default is one `Ready` condition. The runtime adds those of type `Warning`. */
  conditions?(outcome: Outcome<Synced>, previous: Condition[]): StatedCondition[]
  /** Undoes effects outside Kubernetes. The deletion finishes once it ends with no error and with no effect pending. */
  finalize?(stored: KubeObject, context: SyncContext<T>): void | Promise<void>

  /** Stored on a resource before its first cluster-scoped child, or at once if there is `finalize`. Default `keelson.dev/cleanup`. */
  finalizer?: string
  /** Conditions of these types go when a pass does not state them. Those of other types stay, as somebody else's. */
  conditionTypes?: readonly string[]
  /** What the `status` command tells the user to do, by the reason of the `Ready` condition. */
  nextSteps?: StringMap
  /**
   * Lets `render` return other kinds too, each of which is watched from then on. This needs every right in the cluster.
   * `owns` still has to name the kinds that `render` asks `current` about.
   */
  ownsAnyKind?: boolean
  /** Has the server try every changed child in a dry run, and writes none but CRDs and Namespaces unless all pass. */
  triesFirst?: boolean

  /** What the webhooks do beside `defaults` and `validate`. */
  admission?: Admission<T>
  /** Rights that do not follow from the kinds, and those that children hand on. */
  rights?: Rights<T>
  /** Changes to objects that are not children. */
  patches?: Patches<T>
  /** For resources that another operator has served before. */
  takeover?: Takeover<T>
}

type Rendered = (KubeObject | undefined)[]

/** The `admission` of a controller. */
export interface Admission<T extends Resource = Resource> {
  /**
   * When false, admission lets every resource through, and mistakes show in the status alone. Unless it has `defaults`
   * or hands on rights, the kind then has no webhook, and can be written while the operator is away. Default true.
   */
  validates?: boolean
  /** Annotations that are stored with the spec, at admission and by `migrate`, such as a record of a default. */
  annotates?(resource: T): StringMap
  /** A webhook for objects of another kind, such as pods. Its configuration and its rights follow from this. */
  mutates?: Mutation
}

/** The `rights` of a controller. */
export interface Rights<T extends Resource = Resource> {
  /** For the operator itself, in each watched namespace. */
  extra?: IPolicyRule[]
  /** All that `grants` may hand on. The server lets us grant only what we hold, so we do wherever we may make ClusterRoles. */
  grantable?: IPolicyRule[]
  /** The runtime refuses a grant unless the account holds it already, or the resource's author does. */
  grants?(resource: T): Grant[]
  /** Rights that the user has to give. Admission names those that the account lacks. */
  needs?(resource: T): Grant[]
  /**
   * In place of `grants`, where the children are resources that their own admission would let through as ours. Each
   * spec is refused unless its author could have written them, and a pass acts only on one that admission has approved.
   */
  writesForAuthor?(resource: T): Authorship
}

/** Cluster-wide rights that a resource's children give to a service account in its namespace. */
export interface Grant {
  serviceAccount: string
  rules: IPolicyRule[]
}

/** What an author would need in order to write a resource's children by hand. */
export interface Authorship {
  /** One for each child. The author must be allowed to create and patch those, and to delete one that an update drops. */
  kinds: Kind[]
  /** All that those children hand on. */
  grants: Grant[]
}

/** The `patches` of a controller. */
export interface Patches<T extends Resource = Resource> {
  kinds: readonly Kind[]
  /**
   * Merge patches, of which it returns only those that are still needed. They are never undone, and are sent even while
   * the spec is refused, since what is running may depend on them.
   */
  for(resource: T, context: ReadContext): Promise<{ object: KubeObject; patch: { metadata?: object } }[]>
}

/** The `takeover` of a controller. */
export interface Takeover<T extends Resource = Resource> {
  /** Labels by which an unmarked object is known as this resource's child. Its pods are then not restarted. */
  adopts?(resource: T): StringMap
  /** One that only the other operator has stored. It is never added, and holds up no deletion. */
  finalizer?: string
  /** The reason of the Event for a failed pass, where users know only one. Default: the error's own. */
  failureEvent?: string
  /** The fields in which users look for an error, for when the spec does not fit its schema. The others stay. */
  statusOfUnreadable?(error: Error): Partial<StatusFields<T>>
}

/** What `defineController` makes of a definition. */
export interface Controller<T extends Resource = Resource, Synced = unknown> extends ControllerDefinition<T, Synced> {
  /** As defined, or none. */
  owns: readonly OwnedKind[]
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
export function defineController<T extends Resource, Synced = unknown>(
  definition: ControllerDefinition<T, Synced>,
): Controller<T, Synced> {
  return { ...definition, owns: definition.owns ?? [] }
}

/** Whatever the version of the kind. */
export function controllerFor(type: TypeName, controllers: Controller[]): Controller | undefined {
  return controllers.find((controller) => groupKind(controller.for) === groupKind(type))
}

export function hasWebhooks({ admission, defaults, rights }: Controller): boolean {
  return admission?.validates !== false || Boolean(defaults ?? rights?.grants ?? rights?.writesForAuthor)
}
