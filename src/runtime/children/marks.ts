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

const PREFIX = 'keelson.dev/'
/** Child caches are filtered by this label. */
export const OWNER_UID_LABEL = `${PREFIX}owner-uid`
/** The owner by name, which outlives a restore from backup and also serves children that can have no owner reference. */
const OWNER_ANNOTATION = `${PREFIX}owner`
/** The child's own name, by which a copy that somebody made of it is known not to be ours. */
const NAME_ANNOTATION = `${PREFIX}name`
const HASH_ANNOTATION = `${PREFIX}hash`
const GENERATED_ANNOTATION = `${PREFIX}generated`
const OUTLIVES_ANNOTATION = `${PREFIX}outlives-owner`
const CLAIMS_ANNOTATION = `${PREFIX}claims-name`
const HELD_ANNOTATION = `${PREFIX}held`
const STRAY_ANNOTATION = `${PREFIX}stray`
/** On a resource, by its user: ends the holds on its children. */
export const RELEASE_ANNOTATION = `${PREFIX}release`
/** On a resource with children of any kind, and not on the children. */
export const KINDS_ANNOTATION = `${PREFIX}child-kinds`

function flagged<T extends KubeObject>(child: T, annotation: string, value = 'true'): T {
  return {
    ...child,
    metadata: { ...child.metadata, annotations: { ...child.metadata.annotations, [annotation]: value } },
  }
}

/**
 * Marks a child that holds a key which could not be made again. It is reported, not pruned, when it is no longer wanted.
 *
 * @example
 * const live = await context.current(Secret, name)
 * const data = live?.data ?? encodeData({ key: await context.generate(() => crypto.randomUUID(), '<generated>') })
 * const secret = holdingGenerated(make(Secret, { name }, { data }))
 */
export function holdingGenerated<T extends KubeObject>(child: T): T {
  return flagged(child, GENERATED_ANNOTATION)
}

/**
 * Whether a live child was rendered with `holdingGenerated`.
 *
 * @example const secret = holdsGenerated(live) ? holdingGenerated(child) : child
 */
export function holdsGenerated(child: KubeObject): boolean {
  return child.metadata.annotations?.[GENERATED_ANNOTATION] !== undefined
}

/**
 * Marks a child that is never deleted, neither by pruning nor with its owner.
 *
 * @example outlivingOwner(make(PersistentVolumeClaim, { name }, { spec: { accessModes: ['ReadWriteOnce'] } }))
 */
export function outlivingOwner<T extends KubeObject>(child: T): T {
  return flagged(child, OUTLIVES_ANNOTATION)
}

/**
 * Whether a live child was rendered with `outlivingOwner`.
 *
 * @example const claim = outlivesOwner(live) ? outlivingOwner(child) : child
 */
export function outlivesOwner(child: KubeObject): boolean {
  return child.metadata.annotations?.[OUTLIVES_ANNOTATION] !== undefined
}

/**
 * Marks a child that takes over an existing object of its name, with or without labels, unless that has an owner.
 *
 * @example claimingName(make(Secret, { name }, {}))
 */
export function claimingName<T extends KubeObject>(child: T): T {
  return flagged(child, CLAIMS_ANNOTATION)
}

export function claimsName(child: KubeObject): boolean {
  return child.metadata.annotations?.[CLAIMS_ANNOTATION] !== undefined
}

/** Marks an adopted child that is applied without the part which has this hash. */
export function holding<T extends KubeObject>(child: T, hash: string): T {
  return flagged(child, HELD_ANNOTATION, hash)
}

export function heldHash(child: KubeObject): string | undefined {
  return child.metadata.annotations?.[HELD_ANNOTATION]
}

export function asksForRelease(resource: KubeObject): boolean {
  return resource.metadata.annotations?.[RELEASE_ANNOTATION] === 'true'
}

/** Marks a child that the operator which we replace made and we do not render. It is reported, not pruned. */
export function stray<T extends KubeObject>(child: T): T {
  return flagged(child, STRAY_ANNOTATION)
}

export function isStray(child: KubeObject): boolean {
  return child.metadata.annotations?.[STRAY_ANNOTATION] !== undefined
}

/** Whether we have applied it before, for this resource or an earlier one. */
export function isMarked(child: KubeObject): boolean {
  return ownerOf(child) !== undefined && !isStray(child)
}

/** Such as `OpenTelemetryCollector.opentelemetry.io/default/edge`. */
export function ownerId(resource: KubeObject): string {
  return `${groupKind(resource)}/${keyOf(resource.metadata)}`
}

/**
 * Selects one resource's children, or those of any. `cached` with the latter shares the watch of `owns`.
 *
 * @example const theirs = await context.list(Deployment, { selector: childSelector(resource) })
 */
export function childSelector(owner?: KubeObject): LabelSelector {
  if (owner) return { matchLabels: { [OWNER_UID_LABEL]: owner.metadata.uid ?? '' } }
  return { matchExpressions: [{ key: OWNER_UID_LABEL, operator: 'Exists' }] }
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
export function mark(child: KubeObject, owner: KubeObject): KubeObject {
  const { apiVersion, kind } = owner
  const { name, uid = '' } = owner.metadata
  const reference = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }
  const metadata = {
    ...child.metadata,
    labels: { ...child.metadata.labels, [OWNER_UID_LABEL]: uid },
    annotations: {
      ...child.metadata.annotations,
      [OWNER_ANNOTATION]: ownerId(owner),
      [NAME_ANNOTATION]: child.metadata.name,
    },
    // The garbage collector cannot follow a reference from a cluster-scoped object into a namespace.
    ...(child.metadata.namespace && !outlivesOwner(child) && { ownerReferences: [reference] }),
  }
  const hash = digestOf({ ...child, metadata }).slice(0, 32)
  return { ...child, metadata: { ...metadata, annotations: { ...metadata.annotations, [HASH_ANNOTATION]: hash } } }
}

/**
 * Whether a label's or an annotation's key is one of the runtime's own.
 *
 * @example const reserved = Object.keys(resource.metadata.labels ?? {}).filter(isMark)
 */
export function isMark(key: string): boolean {
  return key.startsWith(PREFIX)
}

/**
 * Metadata as `render` sees it, so that an operator that passes labels on cannot pass ours on.
 *
 * @example const { labels, annotations } = withoutMarks(live.metadata)
 */
export function withoutMarks(metadata: ObjectMeta): ObjectMeta {
  const unmarked = (map?: StringMap): StringMap | undefined =>
    map ? Object.fromEntries(Object.entries(map).filter(([key, value]) => !isMark(key) && value !== null)) : undefined
  return { ...metadata, labels: unmarked(metadata.labels), annotations: unmarked(metadata.annotations) }
}

/** Whether a reference names this resource, or an earlier one of the same name. */
export function refersTo(reference: OwnerReference, owner: KubeObject): boolean {
  return groupKind(reference) === groupKind(owner) && reference.name === owner.metadata.name
}

/**
 * Who else has a claim on a live object, or undefined if `owner` may write it.
 *
 * @param adoptionLabels what the operator that we replace put on this resource's children
 *
 * @example const rival = rivalFor(live, resource) // such as 'Certificate web'
 */
export function rivalFor(live: KubeObject, owner: KubeObject, adoptionLabels?: StringMap): string | undefined {
  const controller = controllerOf(live)
  if (controller) return refersTo(controller, owner) ? undefined : `${controller.kind} ${controller.name}`
  if (live.metadata.labels?.[OWNER_UID_LABEL] === owner.metadata.uid) return undefined
  const marked = ownerOf(live)
  if (marked) return marked === ownerId(owner) ? undefined : marked
  return adoptionLabels && matchesSelector({ matchLabels: adoptionLabels }, live.metadata.labels)
    ? undefined
    : 'someone else'
}
