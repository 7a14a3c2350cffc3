import { isLeftByMigration } from 'keelson/advanced'
import { plain } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { defaultConfig } from '../config/defaults.ts'

export function defaultSpec(collector: Collector): CollectorSpec {
  const spec = { ...plain(withMinReplicas(collector)), config: defaultConfig(collector.spec.config) }
  const { autoscaler, ingress, targetAllocator } = spec
  spec.mode ??= 'deployment'
  spec.upgradeStrategy ??= 'automatic'
  if (targetAllocator?.enabled) targetAllocator.replicas ??= 1
  if (autoscaler?.maxReplicas && !autoscaler.targetMemoryUtilization) autoscaler.targetCPUUtilization ??= 90
  if (ingress?.type === 'ingress') ingress.ruleType ??= 'path'
  if (ingress?.type === 'route') ingress.route = { termination: 'edge', ...ingress.route }
  return spec
}

/** This default has to be stored. Worked out anew in each reconcile, it would rise with `replicas` and never come down. */
export function withMinReplicas(collector: Collector): CollectorSpec {
  const { spec } = collector
  if (spec.autoscaler?.maxReplicas)
    return { ...spec, autoscaler: { minReplicas: Math.max(spec.replicas, 1), ...spec.autoscaler } }
  if (!spec.autoscaler || !isLeftByMigration(collector, 'spec', 'autoscaler', 'minReplicas')) return spec
  // Its autoscaler has been removed.
  const { minReplicas: _, ...rest } = spec.autoscaler
  return { ...spec, autoscaler: Object.keys(rest).length > 0 ? rest : undefined }
}
