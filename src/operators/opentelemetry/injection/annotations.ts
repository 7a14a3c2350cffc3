import type { ObjectMeta } from 'keelson/kube'

export const INSTRUMENTATION_PREFIX = 'instrumentation.opentelemetry.io/'
export const SIDECAR_ANNOTATION = 'sidecar.opentelemetry.io/inject'

export interface Annotations {
  /** The value of an annotation that applies to a pod, or '' if there is none. */
  (key: string): string
  /** Whether the pod has it, and not only its namespace. */
  isOwn(key: string): boolean
}

type Annotated = Pick<ObjectMeta, 'annotations'>

/** The pod's value wins, except that its `true` leaves the choice to a name on the namespace. */
export function annotationsOf(pod: Annotated, namespace: Annotated): Annotations {
  const valueIn = ({ annotations }: Annotated, key: string): string => annotations?.[key]?.trim() ?? ''
  const applying = (key: string): string => {
    const own = valueIn(pod, key)
    const inherited = valueIn(namespace, key)
    return !own || (isTrue(own) && asksFor(inherited)) ? inherited : own
  }
  applying.isOwn = (key: string): boolean => valueIn(pod, key) !== ''
  return applying
}

const REFERENCE = /^(?:([a-z\d-]{1,63})\/)?([a-z\d][a-z\d.-]{0,252})$/

/** The resource that the value of an `inject` annotation names, if it has that form. */
export function referenceIn(value: string, home: string): { namespace: string; name: string } | undefined {
  const [, namespace = home, name] = REFERENCE.exec(value) ?? []
  return name ? { namespace, name } : undefined
}

export function isTrue(value: string): boolean {
  return value.toLowerCase() === 'true'
}

export function isFalse(value: string): boolean {
  return value.toLowerCase() === 'false'
}

/** Whether the value of an `inject` annotation is `true` or a name. */
export function asksFor(value: string): boolean {
  return value !== '' && !isFalse(value)
}
