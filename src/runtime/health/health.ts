import type { Kind, KubeObject } from '../../kube/objects.ts'
import type { LabelSelector } from '../../kube/selectors.ts'
import type { Problem } from '../controller/problems.ts'

/** How a resource, a workload or a pod is doing. */
export interface Health {
  object: KubeObject
  /** Absent while it is healthy. It is `waiting` or `stalled`, and its words change only when the cause does. */
  problem?: Problem
  /** What changes too often to be stored in a status, such as a count of restarts. */
  detail?: string
  /** When the problem ends by itself, unless something else happens. */
  until?: Date
  /** A workload's pods. */
  children: Health[]
}

/** Lists the objects of one namespace. What the caller may not see is absent, and so may be what is healthy. */
export type Lookup = <T extends KubeObject>(kind: Kind<T>, selector?: LabelSelector) => Promise<T[]>

export function subjectOf({ kind, metadata: { name } }: KubeObject): NonNullable<Problem['subject']> {
  return { kind, name }
}

/** A command about one object, such as `kubectl -n shop describe pod/web-0`. */
export function kubectl(verb: string, { kind, metadata }: Pick<KubeObject, 'kind' | 'metadata'>): string {
  const scope = metadata.namespace ? ` -n ${metadata.namespace}` : ''
  return `kubectl${scope} ${verb} ${kind.toLowerCase()}/${metadata.name}`
}
