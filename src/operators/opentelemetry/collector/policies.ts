import { HorizontalPodAutoscaler, type KubeObject, make, NetworkPolicy, PodDisruptionBudget } from 'keelson/kube'
import type { IMetricSpec } from 'kubernetes-models/autoscaling/v2'
import { Collector } from '../api/collector.ts'
import { bySocket } from '../config/ports.ts'
import { dnsName } from '../names.ts'
import { childMetadata, selectorLabels } from './metadata.ts'
import { containerPorts, withUnknownPorts } from './ports.ts'

export function autoscaler(collector: Collector): KubeObject | undefined {
  const {
    minReplicas,
    maxReplicas,
    behavior,
    metrics = [],
    targetCPUUtilization,
    targetMemoryUtilization,
  } = collector.spec.autoscaler ?? {}
  if (maxReplicas === undefined) return undefined
  const utilization = (name: string, averageUtilization?: number): IMetricSpec[] =>
    averageUtilization
      ? [{ type: 'Resource', resource: { name, target: { type: 'Utilization', averageUtilization } } }]
      : []
  return make(HorizontalPodAutoscaler, childMetadata(collector), {
    spec: {
      scaleTargetRef: { apiVersion: Collector.apiVersion, kind: Collector.kind, name: collector.metadata.name },
      minReplicas,
      maxReplicas,
      metrics: [
        ...utilization('memory', targetMemoryUtilization),
        ...utilization('cpu', targetCPUUtilization),
        ...metrics,
      ],
      behavior,
    },
  })
}

export function disruptionBudget(collector: Collector): KubeObject | undefined {
  const { mode, podDisruptionBudget = { maxUnavailable: 1 } } = collector.spec
  if (mode === 'daemonset') return undefined
  return make(PodDisruptionBudget, childMetadata(collector), {
    spec: { ...podDisruptionBudget, selector: { matchLabels: selectorLabels(collector) } },
  })
}

export function policyName({ metadata }: Collector): string {
  return dnsName`${metadata.name}-collector-networkpolicy`
}

export function networkPolicy(collector: Collector): KubeObject | undefined {
  if (!collector.spec.networkPolicy?.enabled) return undefined
  const listening = containerPorts(collector.spec)
  // A Service sends the traffic of an entry in spec.ports to its targetPort.
  const targets = listening.flatMap((entry) =>
    typeof entry.targetPort === 'number' && entry.targetPort ? [{ ...entry, port: entry.targetPort }] : [],
  )
  const ports = [...bySocket([...listening, ...targets]).values()]
  const isOpen = withUnknownPorts(collector.spec).length > 0
  return make(NetworkPolicy, childMetadata(collector, policyName(collector)), {
    spec: {
      podSelector: { matchLabels: selectorLabels(collector) },
      policyTypes: ['Ingress'],
      ingress: [isOpen ? {} : { ports: ports.map(({ port, protocol }) => ({ port, protocol })) }],
    },
  })
}
