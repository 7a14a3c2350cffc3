import { plain } from 'keelson/kube'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { defaultConfig } from '../config/defaults.ts'

export function defaultSpec(given: CollectorSpec): CollectorSpec {
  const spec = withMinReplicas({ ...plain(given), config: defaultConfig(given.config) })
  const { autoscaler, ingress, targetAllocator } = spec
  spec.mode ??= 'deployment'
  spec.upgradeStrategy ??= 'automatic'
  spec.networkPolicy = { enabled: true, ...spec.networkPolicy }
  if (targetAllocator?.enabled) targetAllocator.replicas ??= 1
  if (autoscaler?.maxReplicas && !autoscaler.targetMemoryUtilization) autoscaler.targetCPUUtilization ??= 90
  if (ingress?.type === 'ingress') ingress.ruleType ??= 'path'
  if (ingress?.type === 'route') ingress.route = { termination: 'edge', ...ingress.route }
  return spec
}

/** This default has to be stored. Worked out anew in each pass, it would rise with `replicas` and never come down. */
export function withMinReplicas(spec: CollectorSpec): CollectorSpec {
  if (!spec.autoscaler?.maxReplicas) return spec
  return { ...spec, autoscaler: { minReplicas: Math.max(spec.replicas, 1), ...spec.autoscaler } }
}
