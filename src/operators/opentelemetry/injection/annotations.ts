import type { ObjectMeta } from 'keelson/kube'

export const INSTRUMENTATION_PREFIX = 'instrumentation.opentelemetry.io/'

/** The value of an annotation that applies to a pod, or '' if there is none. */
export type Annotations = (key: string) => string

/** The pod's value wins, except that its `true` leaves the choice to a name on the namespace. */
export function annotationsOf(pod: ObjectMeta, namespace: ObjectMeta): Annotations {
  return (key) => {
    const [own = '', inherited = ''] = [pod, namespace].map(({ annotations }) => annotations?.[key]?.trim())
    return !own || (isTrue(own) && asksFor(inherited)) ? inherited : own
  }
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
