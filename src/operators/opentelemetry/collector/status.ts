import type { Result, StatedStatus } from 'keelson'
import { formatSelector, isWorkload, podCounts } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import { COLLECTOR_VERSION } from '../settings.ts'
import { selectorLabels } from './metadata.ts'

export function collectorStatus(collector: Collector, { children, failure }: Result): StatedStatus<Collector> {
  // Users alert on the Go operator's one reason for a failed reconcile. Stalled or Reconciling has the precise one.
  const conditions = { Ready: failure && { reason: 'ReconcileError' } }
  // The version says which migrations are still due, so it moves only after a reconcile that could run them.
  const stays = failure || collector.spec.upgradeStrategy === 'none'
  const version = (stays && collector.status?.version) || COLLECTOR_VERSION
  const workload = children.find(isWorkload)
  if (!workload) return { version, conditions, injection: collector.status?.injection }
  const { current, ready } = podCounts(workload)
  return {
    version,
    conditions,
    image: workload.spec?.template.spec?.containers[0]?.image,
    scale: {
      replicas: current,
      statusReplicas: `${ready}/${current}`,
      selector: formatSelector({ matchLabels: selectorLabels(collector) }),
    },
  }
}
