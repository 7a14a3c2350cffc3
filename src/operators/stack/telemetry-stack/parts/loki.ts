import { type KubeObject, make, NetworkPolicy, type StringMap } from 'keelson/kube'
import type { LokiEndpoint } from '../../../loki/api/access.ts'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { nameOf, stackLabels } from '../part.ts'

/** Loki finds a log by the schema of its day, so this can never change. It is older than v13 itself. */
const SCHEMA = { version: 'v13', effectiveDate: '2020-01-01' }

/**
 * Loki's own list has the pod's name and the instance's id, which make a new stream at every restart. Here those are
 * structured metadata, like every other attribute.
 */
const STREAM_LABELS = [
  'service.name',
  'service.namespace',
  'deployment.environment.name',
  'k8s.cluster.name',
  'k8s.namespace.name',
  'k8s.container.name',
]

export function lokiSpec({ spec: { size, storageClassName, storage, retentionDays } }: TelemetryStack): object {
  return {
    size,
    storageClassName,
    storage: { ...storage, schemas: [SCHEMA] },
    limits: {
      global: {
        otlp: { streamLabels: { resourceAttributes: STREAM_LABELS.map((name) => ({ name })) } },
        retention: retentionDays && { days: retentionDays },
      },
    },
  }
}

/** Lets one of the stack's own clients through Loki's policies, which admit only the gateway. */
export function admittingPolicy(
  stack: TelemetryStack,
  purpose: 'write' | 'read',
  { podLabels, port }: LokiEndpoint,
  client: StringMap,
): KubeObject {
  return make(
    NetworkPolicy,
    { name: `${nameOf(stack, 'loki')}-allow-stack-${purpose}`, labels: stackLabels(stack) },
    {
      spec: {
        podSelector: { matchLabels: podLabels },
        policyTypes: ['Ingress'],
        ingress: [{ from: [{ podSelector: { matchLabels: client } }], ports: [{ port, protocol: 'TCP' }] }],
      },
    },
  )
}
