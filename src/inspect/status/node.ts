import type { KubeObject } from '../../kube/objects.ts'

/** One node of the tree from a resource through its workloads to its pods, as `status -o json` prints it. */
export interface StatusNode extends Assessment {
  kind: string
  namespace?: string
  name: string
  warnings: string[]
  children: StatusNode[]
}

export interface Assessment {
  /** `failed` is Stalled, and will not end without somebody's help. `waiting` is Reconciling, and may. */
  state: 'ready' | 'waiting' | 'failed'
  summary: string
  /** Of a resource that is not ready: the reason in its conditions and in the metric. */
  reason?: string
  /** CamelCase, for programs. It and `next` are set where an unhealthy branch ends. */
  cause?: string
  /** What to do about it. */
  next?: string
  /** Of a pod in a crash loop: the last error lines of its container. */
  logs?: string[]
}

export function nodeOf(
  { kind, metadata }: KubeObject,
  assessment: Assessment,
  children: StatusNode[] = [],
): StatusNode {
  return { kind, namespace: metadata.namespace, name: metadata.name, ...assessment, warnings: [], children }
}

export function worstOf(nodes: Pick<Assessment, 'state'>[]): Assessment['state'] {
  return (['failed', 'waiting'] as const).find((state) => nodes.some((node) => node.state === state)) ?? 'ready'
}
