import { compareText } from './json.ts'

/** Labels, annotations and the like. */
export type StringMap = Record<string, string>

/** An entry of `metadata.ownerReferences`. */
export interface OwnerReference {
  apiVersion: string
  kind: string
  name: string
  uid: string
  controller?: boolean
  blockOwnerDeletion?: boolean
}

/** A tree of field names in the server's notation: `f:name`, `k:{"port":80}`, `v:"text"`, and `.` for the node itself. */
export interface FieldSet {
  [step: string]: FieldSet
}

export interface ManagedFieldsEntry {
  manager?: string
  operation?: string
  apiVersion?: string
  subresource?: string
  fieldsType?: string
  fieldsV1?: FieldSet
}

/** An object's `metadata`. */
export interface ObjectMeta {
  name: string
  generateName?: string
  namespace?: string
  labels?: StringMap
  annotations?: StringMap
  uid?: string
  resourceVersion?: string
  generation?: number
  creationTimestamp?: string
  deletionTimestamp?: string
  finalizers?: string[]
  ownerReferences?: OwnerReference[]
  managedFields?: ManagedFieldsEntry[]
}

/** Any object, as plain JSON. */
export interface KubeObject {
  apiVersion: string
  kind: string
  metadata: ObjectMeta
}

/** What it takes to address one version of a kind. `T` is the type of its objects. */
export interface Kind<T extends KubeObject = KubeObject> {
  readonly apiVersion: string
  readonly kind: string
  readonly plural: string
  readonly namespaced: boolean
  /** Never set. It carries `T`, so that naming a kind types the rest of a call. */
  readonly objectType?: T
}

/** Lets the compiler tell kinds apart, so that reading one which a controller has not declared is an error. */
export interface Named<Name extends string> {
  /** Never set. */
  readonly kindName?: Name
}

/** The type of a kind's objects, as in `ObjectOf<typeof Service>`. */
export type ObjectOf<K> = K extends Kind<infer T> ? T : never

/** What a kind and its objects have in common. */
export interface TypeName {
  apiVersion: string
  kind: string
}

/**
 * Whether two kinds or objects agree in kind and version.
 *
 * @example isSameType(Secret, ConfigMap) // false
 */
export function isSameType(a: TypeName, b: TypeName): boolean {
  return a.apiVersion === b.apiVersion && a.kind === b.kind
}

/** What tells an object from the others of its kind. */
export interface ObjectName {
  name: string
  namespace?: string
}

/**
 * The API group of a kind or an object. It is empty for the core kinds.
 *
 * @example groupOf(Deployment) // 'apps'
 */
export function groupOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : ''
}

/**
 * The version of a kind or an object, without its group.
 *
 * @example versionOf(Deployment) // 'v1'
 */
export function versionOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.slice(apiVersion.indexOf('/') + 1)
}

/** Such as `Deployment.apps`. It has no version, so it stays the same when an object moves to another one. */
export function groupKind(type: { apiVersion: string; kind: string }): string {
  const group = groupOf(type)
  return group ? `${type.kind}.${group}` : type.kind
}

/**
 * Whether an object is of a kind, in any version. It narrows the object's type.
 *
 * @example const service = result.children.find((object) => isKind(Service, object))
 */
export function isKind<T extends KubeObject>(kind: Kind<T>, object: KubeObject): object is T {
  return object.kind === kind.kind && groupOf(object) === groupOf(kind)
}

/**
 * `namespace/name`, or the name alone for a cluster-scoped object.
 *
 * @example keyOf({ namespace: 'shop', name: 'web' }) // 'shop/web'
 */
export function keyOf({ namespace, name }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name
}

/**
 * How messages name an object.
 *
 * @example describe(make(Service, { name: 'web' }, {})) // 'Service web'
 */
export function describe(object: KubeObject): string {
  return `${object.kind} ${object.metadata.name}`
}

/**
 * Orders resource versions of one kind. They are integers of any length, which `Number` would round.
 *
 * @example compareVersions('9', '10') < 0 // true
 */
export function compareVersions(a = '', b = ''): number {
  return a.length - b.length || compareText(a, b)
}

/**
 * The reference to the one owner that controls an object.
 *
 * @example const owner = controllerOf(pod)?.name
 */
export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((reference) => reference.controller)
}

/** The object in its own namespace, or else in this one. */
export function inNamespace<T extends KubeObject>(object: T, namespace: string): T {
  return { ...object, metadata: { ...object.metadata, namespace: object.metadata.namespace || namespace } }
}
