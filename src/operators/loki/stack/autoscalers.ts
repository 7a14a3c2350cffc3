import { Deployment, HorizontalPodAutoscaler, type KubeObject, make } from 'keelson/kube'
import type { Autoscaler } from '../api/template.ts'
import type { Stack } from './stack.ts'

const DEFAULT_CPU_UTILIZATION = 80

/** The percentage of its request to keep each resource at. */
export function utilizationTargets({
  targetCPUUtilization: cpu,
  targetMemoryUtilization: memory,
}: Autoscaler): [resource: string, percent: number][] {
  const targets = Object.entries({ cpu: cpu ?? (memory ? undefined : DEFAULT_CPU_UTILIZATION), memory })
  return targets.flatMap(([resource, percent]) => (percent ? [[resource, percent]] : []))
}

export function autoscalers(stack: Stack): KubeObject[] {
  return stack.lokiComponents.flatMap((component) => {
    const { autoscaler } = stack.template(component)
    if (!autoscaler) return []
    const metrics = utilizationTargets(autoscaler).map(([name, averageUtilization]) => ({
      type: 'Resource',
      resource: { name, target: { type: 'Utilization', averageUtilization } },
    }))
    const spec = {
      scaleTargetRef: { apiVersion: Deployment.apiVersion, kind: Deployment.kind, name: stack.child(component) },
      minReplicas: stack.replicas(component),
      maxReplicas: autoscaler.maxReplicas,
      metrics,
      behavior: autoscaler.behavior,
    }
    return [make(HorizontalPodAutoscaler, stack.metadata(component), { spec })]
  })
}
