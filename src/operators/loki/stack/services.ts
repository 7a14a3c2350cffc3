import { type KubeObject, make, Service } from 'keelson/kube'
import type { IServicePort } from 'kubernetes-models/v1'
import { PORTS } from './components.ts'
import type { Stack } from './stack.ts'

export function lokiServices(stack: Stack): KubeObject[] {
  const ports = (name: string, port: number): IServicePort[] => [{ name, port, targetPort: port }]
  return [
    make(
      Service,
      { name: stack.child('gossip-ring'), labels: stack.labels() },
      { spec: { clusterIP: 'None', selector: stack.labels(), ports: ports('gossip-ring', PORTS.gossip) } },
    ),
    ...stack.lokiComponents.flatMap((component) => [
      make(Service, stack.metadata(component, 'http'), {
        spec: { selector: stack.labels(component), ports: ports('metrics', PORTS.http) },
      }),
      // Headless, because gRPC clients balance over the addresses themselves.
      make(Service, stack.metadata(component, 'grpc'), {
        spec: { clusterIP: 'None', selector: stack.labels(component), ports: ports('grpclb', PORTS.grpc) },
      }),
    ]),
  ]
}
