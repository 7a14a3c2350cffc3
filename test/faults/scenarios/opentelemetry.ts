import * as kinds from '../../../src/kube/kinds.ts'
import { TargetAllocator } from '../../../src/operators/opentelemetry/api/allocator.ts'
import { OpAMPBridge } from '../../../src/operators/opentelemetry/api/bridge.ts'
import { Collector } from '../../../src/operators/opentelemetry/api/collector.ts'
import { bridge, scraping } from '../../support/allocators.ts'
import { collector, config } from '../../support/collectors.ts'

const claim = {
  metadata: { name: 'queue' },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
}

/** Has children outside the namespace and so a finalizer, a child that is a resource, certificates and a claim. */
export const openTelemetry = {
  name: 'opentelemetry',
  operators: ['opentelemetry'],
  clusterWide: true,
  kinds: () => [
    ...[Collector, TargetAllocator, OpAMPBridge, kinds.ServiceMonitor],
    ...[kinds.HorizontalPodAutoscaler, kinds.ClusterRole, kinds.ClusterRoleBinding],
  ],
  removable: [kinds.ServiceMonitor, Collector],
  refuses: Collector,
  switches: ['zipkin', 'autoscaler', 'ingress', 'parallel', 'bridge', 'kubernetesAttributes'],

  // With no webhook, nobody could vouch for the author of a collector that needs permissions.
  prepare: () => ['--trust-authors'],

  objects: (on) => [
    collector({
      config: config({
        receivers: { otlp: { protocols: { grpc: {} } }, ...(on.zipkin && { zipkin: {} }) },
        processors: on.kubernetesAttributes ? { k8sattributes: {} } : { batch: {} },
      }),
      autoscaler: on.autoscaler ? { minReplicas: 1, maxReplicas: 3 } : undefined,
      ingress: on.ingress ? { type: 'ingress', hostname: 'otel.test' } : undefined,
      observability: { metrics: { enableMetrics: true } },
      ...(on.mistake && { ports: [{ name: 'Not a name', port: 1 }] }),
    }),
    collector(
      {
        ...scraping({ mtls: { enabled: true } }),
        volumeClaimTemplates: [claim],
        // It is immutable, so the StatefulSet is deleted and made again.
        podManagementPolicy: on.parallel ? 'Parallel' : 'OrderedReady',
        ...(on.mistake && { ports: [{ name: 'Not a name', port: 1 }] }),
      },
      { name: 'scraper' },
    ),
    on.bridge && bridge({ capabilities: { ReportsStatus: true } }),
  ],
}
