import { HorizontalPodAutoscaler } from '../../kube/kinds.ts'
import { isKind, type Kind, type KubeObject } from '../../kube/objects.ts'
import type { Child } from '../render/plan.ts'
import type { ApplyContext } from './context.ts'
import { isAutoscaled } from './field-ownership.ts'

/**
 * Takes `replicas` back from the autoscalers among `obsolete`, which are about to be pruned. The server's record of their
 * last write would outlast them, and keep each target at that count for ever.
 */
export async function releaseReplicas(
  obsolete: Child[],
  children: Child[],
  contextOf: (kind: Kind) => ApplyContext,
): Promise<void> {
  const isTarget = ({ kind, metadata }: KubeObject): boolean =>
    obsolete.some(({ object }) => {
      const target = isKind(HorizontalPodAutoscaler, object) ? object.spec?.scaleTargetRef : undefined
      return target?.kind === kind && target.name === metadata.name
    })
  for (const { kind, object } of children.filter((child) => isTarget(child.object))) {
    const { client, signal } = contextOf(kind)
    // The cache may have yet to show the autoscaler's write. It also trims managedFields, which the patch states whole.
    const live = await client.get(kind, object.metadata, { signal })
    if (!live || !isAutoscaled(live)) continue
    const managedFields = live.metadata.managedFields?.filter(({ subresource }) => subresource !== 'scale')
    const metadata = { resourceVersion: live.metadata.resourceVersion, managedFields }
    await client.patch(kind, live.metadata, { metadata }, { signal })
  }
}
