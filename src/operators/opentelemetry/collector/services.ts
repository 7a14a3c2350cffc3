import { type KubeObject, make, type ObjectMeta, Service } from 'keelson/kube'
import type { IServicePort, IServiceSpec } from 'kubernetes-models/v1'
import type { Collector } from '../api/collector.ts'
import { withoutClashes } from '../config/ports.ts'
import { telemetryPort } from '../config/telemetry.ts'
import { dnsName } from '../names.ts'
import { childMetadata, collectorName, selectorLabels } from './metadata.ts'
import { declaredPorts, inferredPorts } from './ports.ts'

export type ServiceType = 'base' | 'headless' | 'monitoring' | 'extension'

export const SERVICE_TYPE_LABEL = 'operator.opentelemetry.io/collector-service-type'
export const MONITORING_PORT = 'monitoring'

export function serviceName(collector: Collector, type: ServiceType): string {
  // The base name is shortened first, and then again to make room for the type.
  return type === 'base' ? collectorName(collector) : dnsName`${collectorName(collector)}-${type}`
}

/** A Service with no port is left out. */
export function services(collector: Collector): KubeObject[] {
  const { spec } = collector
  const common = {
    selector: selectorLabels(collector),
    trafficDistribution: spec.trafficDistribution,
    sessionAffinity: spec.sessionAffinity || undefined,
    sessionAffinityConfig: spec.sessionAffinityConfig,
  } as IServiceSpec
  const withFamilies = { ...common, ipFamilies: spec.ipFamilies, ipFamilyPolicy: spec.ipFamilyPolicy } as IServiceSpec
  // An agent on each node should get its own node's telemetry.
  const receiving: IServiceSpec = {
    ...withFamilies,
    internalTrafficPolicy: spec.mode === 'daemonset' ? 'Local' : 'Cluster',
    ports: mainPorts(collector),
  }
  const specs: [ServiceType, IServiceSpec][] = [
    ['base', receiving],
    ['headless', { ...receiving, clusterIP: 'None' }],
    ['monitoring', { ...withFamilies, ports: [{ name: MONITORING_PORT, port: telemetryPort(spec.config) }] }],
    ['extension', { ...common, ports: withoutClashes(inferredPorts(spec, 'extensions')) }],
  ]
  return specs
    .filter(([, { ports }]) => ports?.length)
    .map(([type, serviceSpec]) => make(Service, serviceMetadata(collector, type), { spec: serviceSpec }))
}

function mainPorts({ spec }: Collector): IServicePort[] {
  // OpenShift's router speaks HTTP/2 to a backend only under this name.
  const forRouter = (appProtocol?: string): string | undefined =>
    spec.ingress?.type === 'route' && appProtocol === 'grpc' ? 'h2c' : appProtocol
  const inferred = inferredPorts(spec, 'receivers', 'exporters').map((port) => ({
    ...port,
    appProtocol: forRouter(port.appProtocol),
  }))
  return withoutClashes([...declaredPorts(spec), ...inferred]).map(({ hostPort: _, ...port }) => port)
}

function serviceMetadata(collector: Collector, type: ServiceType): ObjectMeta {
  const name = serviceName(collector, type)
  const { labels, annotations } = childMetadata(collector, type === 'headless' ? collectorName(collector) : name)
  const flagged = type === 'headless' || type === 'monitoring'
  return {
    name,
    labels: {
      ...labels,
      [SERVICE_TYPE_LABEL]: type,
      ...(flagged && { [`operator.opentelemetry.io/collector-${type}-service`]: 'Exists' }),
    },
    annotations:
      type === 'headless'
        ? { 'service.beta.openshift.io/serving-cert-secret-name': `${name}-tls`, ...annotations }
        : annotations,
  }
}
