/** The labels and annotations by which the runtime knows a child, and its state. */
import { KEELSON } from '../../kube/connection.ts'
import { digestOf } from '../../kube/json.ts'
import {
  controllerOf,
  groupKind,
  type KubeObject,
  keyOf,
  type ObjectMeta,
  type OwnerReference,
  type StringMap,
} from '../../kube/objects.ts'
import { type LabelSelector, matchesSelector } from '../../kube/selectors.ts'
import { policyOf } from '../controller/child-policy.ts'

const PREFIX = 'keelson.dev/'
/** Child caches are filtered by this label. */
export const OWNER_UID_LABEL = `${PREFIX}owner-uid`
/** On the children of any program but Keelson. It keeps them out of other programs' caches, and names their field manager. */
export const PROGRAM_LABEL = `${PREFIX}program`
/** The owner by name, which outlives a restore from backup and also serves children that can have no owner reference. */
export const OWNER_ANNOTATION = `${PREFIX}owner`
/** The child's own name, by which a copy that somebody made of it is known not to be ours. */
const NAME_ANNOTATION = `${PREFIX}name`
export const HASH_ANNOTATION = `${PREFIX}hash`
export const HELD_ANNOTATION = `${PREFIX}held`
const UNMANAGED_ANNOTATION = `${PREFIX}stray`
/** On a resource, by its user: ends the holds on its children. */
export const RELEASE_ANNOTATION = `${PREFIX}release`
/** On a resource with children of any kind, and not on the children. */
export const KINDS_ANNOTATION = `${PREFIX}child-kinds`

export function annotated<T extends KubeObject>(child: T, annotation: string, value = 'true'): T {
  return {
    ...child,
    metadata: { ...child.metadata, annotations: { ...child.metadata.annotations, [annotation]: value } },
  }
}

/** Marks an adopted child that is applied without the part which has this hash. */
export function holding<T extends KubeObject>(child: T, hash: string): T {
  return annotated(child, HELD_ANNOTATION, hash)
}

/**
 * Defined while a live child is kept as the previous operator left it.
 *
 * @example const isHeld = heldHash(live) !== undefined
 */
export function heldHash(child: KubeObject): string | undefined {
  return child.metadata.annotations?.[HELD_ANNOTATION]
}

export function asksForRelease(resource: KubeObject): boolean {
  return resource.metadata.annotations?.[RELEASE_ANNOTATION] === 'true'
}

/** Marks a child that the operator which we replace made and we do not render. It is reported, not pruned. */
export function asUnmanagedChild<T extends KubeObject>(child: T): T {
  return annotated(child, UNMANAGED_ANNOTATION)
}

export function isUnmanagedChild(child: KubeObject): boolean {
  return child.metadata.annotations?.[UNMANAGED_ANNOTATION] !== undefined
}

/** Whether we have applied it before, for this resource or an earlier one. */
export function isManaged(child: KubeObject): boolean {
  return ownerOf(child) !== undefined && !isUnmanagedChild(child)
}

/** Such as `OpenTelemetryCollector.opentelemetry.io/default/edge`. */
export function ownerId(resource: KubeObject): string {
  return `${groupKind(resource)}/${keyOf(resource.metadata)}`
}

/**
 * Selects one resource's children, or those of any of this program's. `cached` with the latter shares the watch of `owns`.
 *
 * @example const theirs = await context.list(Deployment, { selector: childSelector(resource) })
 */
export function childSelector(owner?: KubeObject): LabelSelector {
  if (owner) return { matchLabels: { [OWNER_UID_LABEL]: owner.metadata.uid ?? '' } }
  return { matchExpressions: [{ key: OWNER_UID_LABEL, operator: 'Exists' }] }
}

/** The label selector for all that one program has made. */
export function childrenOfProgram(program: string): string {
  return `${OWNER_UID_LABEL},${program === KEELSON ? `!${PROGRAM_LABEL}` : `${PROGRAM_LABEL}=${program}`}`
}

/** The program that has made a child. */
export function makerOf(child: KubeObject): string {
  return child.metadata.labels?.[PROGRAM_LABEL] ?? KEELSON
}

export function ownerOf(child: KubeObject): string | undefined {
  return child.metadata.annotations?.[OWNER_ANNOTATION]
}

export function isCopy({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[NAME_ANNOTATION] !== metadata.name
}

export function hashOf(child: KubeObject): string | undefined {
  return child.metadata.annotations?.[HASH_ANNOTATION]
}

/** The child as it is applied: tied to its owner, and with the hash of everything else in it. */
export function withOwner(child: KubeObject, owner: KubeObject, program = KEELSON): KubeObject {
  const { apiVersion, kind } = owner
  const { name, uid = '' } = owner.metadata
  const reference = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }
  const metadata = {
    ...child.metadata,
    labels: {
      ...child.metadata.labels,
      [OWNER_UID_LABEL]: uid,
      ...(program !== KEELSON && { [PROGRAM_LABEL]: program }),
    },
    annotations: {
      ...child.metadata.annotations,
      [OWNER_ANNOTATION]: ownerId(owner),
      [NAME_ANNOTATION]: child.metadata.name,
    },
    // The garbage collector cannot follow a reference from a cluster-scoped object into a namespace.
    ...(child.metadata.namespace && !policyOf(child).orphan && { ownerReferences: [reference] }),
  }
  const hash = digestOf({ ...child, metadata }).slice(0, 32)
  return { ...child, metadata: { ...metadata, annotations: { ...metadata.annotations, [HASH_ANNOTATION]: hash } } }
}

/**
 * Whether a label's or an annotation's key is one of the runtime's own.
 *
 * @example const reserved = Object.keys(resource.metadata.labels ?? {}).filter(isRuntimeKey)
 */
export function isRuntimeKey(key: string): boolean {
  return key.startsWith(PREFIX)
}

/**
 * Metadata as `render` sees it, so that an operator that passes labels on cannot pass ours on.
 *
 * @example const { labels, annotations } = withoutRuntimeKeys(live.metadata)
 */
export function withoutRuntimeKeys(metadata: ObjectMeta): ObjectMeta {
  const usersOwn = (map?: StringMap): StringMap | undefined =>
    map
      ? Object.fromEntries(Object.entries(map).filter(([key, value]) => !isRuntimeKey(key) && value !== null))
      : undefined
  return { ...metadata, labels: usersOwn(metadata.labels), annotations: usersOwn(metadata.annotations) }
}

/** Whether a reference names this resource, or an earlier one of the same name. */
export function refersTo(reference: OwnerReference, owner: KubeObject): boolean {
  return groupKind(reference) === groupKind(owner) && reference.name === owner.metadata.name
}

/**
 * Who else owns a live object, or undefined if `owner` may write it.
 *
 * @param adoptionLabels what the operator that we replace put on this resource's children
 *
 * @example const other = otherOwnerOf(live, resource) // such as 'Certificate web'
 */
export function otherOwnerOf(live: KubeObject, owner: KubeObject, adoptionLabels?: StringMap): string | undefined {
  const controller = controllerOf(live)
  if (controller) return refersTo(controller, owner) ? undefined : `${controller.kind} ${controller.name}`
  if (live.metadata.labels?.[OWNER_UID_LABEL] === owner.metadata.uid) return undefined
  const named = ownerOf(live)
  if (named) return named === ownerId(owner) ? undefined : named
  return adoptionLabels && matchesSelector({ matchLabels: adoptionLabels }, live.metadata.labels)
    ? undefined
    : 'someone else'
}
