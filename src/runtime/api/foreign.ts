/** A controller may be for a kind that is built in, or a third party's. It then writes some fields, and never the status. */
import * as z from 'zod'
import type { Kind, KubeObject } from '../../kube/objects.ts'
import { type LabelSelector, matchesSelector } from '../../kube/selectors.ts'
import type { CustomKind, Resource } from './kind.ts'

/** An object of a kind from `foreign`. */
export type ForeignResource<T extends KubeObject> = T &
  Resource<'spec' extends keyof T ? NonNullable<T['spec']> : unknown>

/** Any part of an object. An item of a list has to have its key, such as a container's `name`. */
export type Fields<T> = T extends (infer Item)[]
  ? Fields<Item>[]
  : T extends object
    ? { [K in keyof T]?: Fields<T[K]> }
    : T

/**
 * The `for` of a controller for somebody else's kind. Its problems become Events. An object that stops matching the
 * selector is finalized, and loses its children and our fields.
 *
 * @example const reloader = defineController({ for: foreign(Deployment, { matchLabels: { reload: 'true' } }) })
 */
export function foreign<T extends KubeObject>(kind: Kind<T>, selector: LabelSelector): CustomKind<ForeignResource<T>> {
  const { apiVersion, plural, namespaced } = kind
  return {
    apiVersion,
    kind: kind.kind,
    plural,
    namespaced,
    selector,
    description: '',
    spec: z.custom<never>(),
    status: {},
  }
}

/**
 * Fields of a `foreign` resource itself, for its `render` to return among any children. They are applied on the server's
 * side, so one that is no longer returned is removed, and the others' fields stay.
 *
 * @example const fields = partial(make(Service, { name: 'web' }, {}), { metadata: { labels: { seen: 'true' } } })
 */
export function partial<T extends KubeObject>(resource: T, fields: NoInfer<Fields<Omit<T, 'status'>>>): KubeObject {
  const {
    apiVersion,
    kind,
    metadata: { name, namespace },
  } = resource
  return { ...fields, apiVersion, kind, metadata: { ...(fields as Partial<KubeObject>).metadata, name, namespace } }
}

export function isSelected({ selector = {} }: CustomKind, { metadata }: KubeObject): boolean {
  return matchesSelector(selector, metadata.labels)
}

/**
 * The annotation, and the finalizer, by which a program knows a foreign resource that it has done something for. The
 * annotation's value is a hash of the fields.
 */
export function keyOfProgram(program: string): string {
  return `keelson.dev/by-${program}`
}
