import type { KubeObject } from '../../kube/objects.ts'

/** One node of the tree from a resource through its workloads to its pods. */
export interface Health extends Verdict {
  kind: string
  namespace?: string
  name: string
  warnings: string[]
  children: Health[]
}

export interface Verdict {
  /** `failed` will not pass without somebody's help, and `waiting` may. */
  state: 'ready' | 'waiting' | 'failed'
  summary: string
  /** CamelCase, for programs. It and `next` are set where an unhealthy branch ends. */
  cause?: string
  /** What to do about it. */
  next?: string
}

export function healthOf({ kind, metadata }: KubeObject, verdict: Verdict, children: Health[] = []): Health {
  return { kind, namespace: metadata.namespace, name: metadata.name, ...verdict, warnings: [], children }
}

export function worstOf(nodes: Verdict[]): Verdict['state'] {
  return (['failed', 'waiting'] as const).find((state) => nodes.some((node) => node.state === state)) ?? 'ready'
}

/** A command about one object, such as `kubectl -n shop describe pod web-0`. */
export function kubectl(verb: string, { kind, metadata }: Pick<KubeObject, 'kind' | 'metadata'>): string {
  const scope = metadata.namespace ? ` -n ${metadata.namespace}` : ''
  return `kubectl${scope} ${verb} ${kind.toLowerCase()}/${metadata.name}`
}
