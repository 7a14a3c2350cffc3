import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { Path } from '../kube/json.ts'
import type { Kind, KubeObject, StringMap } from '../kube/objects.ts'
import type { LabelSelector } from '../kube/selectors.ts'
import type { StatedCondition } from './api/conditions.ts'
import type { CommonStatus, CustomKind, Resource } from './api/kind.ts'
import type { Findings, Problem } from './problems.ts'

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

export interface ListQuery {
  /** Defaults to the resource's own. */
  namespace?: string
  selector?: LabelSelector
}

/** All that `render` may look at. The cluster backs it in a pass, and files back it in `keelson render`. */
export interface RenderContext {
  /** Reads an object of a kind in `reads`. A later change to it, or its arrival after a miss, wakes the resource. */
  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): Promise<T | undefined>
  /** Like `get`, and also wakes the resource when an object enters or leaves the result. */
  list<T extends KubeObject>(kind: Kind<T>, query?: ListQuery): Promise<T[]>
  /** Whether the cluster has a kind in `owns`. With no cluster, it has them all. */
  serves(kind: Kind): boolean
  /** This resource's children of one kind as they are now, before the pass changes any. */
  existing<T extends KubeObject>(kind: Kind<T>): T[]
  /** Spares an existing child from pruning, though it is not rendered. */
  keep(child: KubeObject): void
  /** Tells the user of something that does not stop the pass: at admission, in the status and from `render`. */
  warn(path: Path, message: string): void
}

/** How a pass ended. */
export interface Outcome {
  /** The live children, as this pass left them. */
  children: KubeObject[]
  warnings: Problem[]
  error?: Error
}

/** Cluster-wide rights that a resource's children give to a service account in its namespace. */
export interface Grant {
  serviceAccount: string
  rules: IPolicyRule[]
}

export type StatusFields<T extends Resource> = Omit<NonNullable<T['status']>, keyof CommonStatus>

/**
 * What should exist for each resource of a kind. No hook is told which event woke it, and none writes to the cluster.
 * The hooks are listed in the order in which a pass calls them.
 */
export interface Controller<T extends Resource = Resource> {
  for: CustomKind<T>
  /** Every kind that `render` may return. With `for` and `reads`, this yields the watches and the RBAC rules. */
  owns: readonly OwnedKind[]
  reads?: readonly Kind[]
  /** Rights beyond those, such as the ones that `grants` hands on. */
  permissions?: IPolicyRule[]
  /** Stored on a resource before its first cluster-scoped child, or at once if there is `finalize`. Default `keelson.dev/cleanup`. */
  finalizer?: string

  /** While true, nothing is written, not even the status. It gets the object as stored, which may not be valid. */
  isUnmanaged?(stored: KubeObject): boolean
  /** The spec with defaults that a CRD cannot express. Admission stores them; every pass applies them again. */
  defaults?(resource: T): T['spec']
  /** Runs at admission, where `previous` is set for an update, and in every pass. */
  validate?(resource: T, findings: Findings, previous?: T): void
  /** The runtime refuses a grant unless the account holds it already, or the resource's author does. */
  grants?(resource: T): Grant | undefined
  /** A spec to store in place of the present one, which it gets without `defaults`. Must settle: a second call changes nothing. */
  migrate?(resource: T): T['spec']
  /** Labels by which an unmarked object is known as this resource's child, left by the operator that we replace. */
  adopts?(resource: T): StringMap
  /** The children as plain objects. Equal input must give equal output. Undefined entries are skipped. */
  render(resource: T, context: RenderContext): Rendered | Promise<Rendered>
  /** Called however the pass ended, unless the spec does not even fit its schema. */
  status?(resource: T, outcome: Outcome): StatusFields<T>
  /** The default is one `Ready` condition. The runtime adds `Warning` while there are warnings. */
  conditions?(outcome: Outcome): StatedCondition[]
  /** Undoes effects outside Kubernetes before a deletion may finish. It is repeated until it succeeds. */
  finalize?(stored: KubeObject, signal: AbortSignal): Promise<void>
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
export function defineController<T extends Resource>(controller: Controller<T>): Controller<T> {
  return controller
}
