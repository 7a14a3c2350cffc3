import type { Outcome, StatusFields } from 'keelson'
import { formatSelector, isWorkload, podCounts } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import { COLLECTOR_VERSION } from '../settings.ts'
import { selectorLabels } from './metadata.ts'

export function collectorStatus(collector: Collector, { children, error }: Outcome): StatusFields<Collector> {
  // The version says which migrations are still due, so it moves only after a pass that could run them.
  const held = error || collector.spec.upgradeStrategy === 'none'
  const version = (held && collector.status?.version) || COLLECTOR_VERSION
  const workload = children.find(isWorkload)
  if (!workload) return { version }
  const { current, ready } = podCounts(workload)
  return {
    version,
    image: workload.spec?.template.spec?.containers[0]?.image,
    scale: {
      replicas: current,
      statusReplicas: `${ready}/${current}`,
      selector: formatSelector({ matchLabels: selectorLabels(collector) }),
    },
  }
}
