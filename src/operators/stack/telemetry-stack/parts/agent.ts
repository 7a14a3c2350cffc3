import { fromField } from 'keelson/kube'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { nameOf } from '../part.ts'
import { CONFINED, HEALTH_CHECK, MEMORY_LIMITER, patientDelivery, RESOURCES } from './collecting.ts'

const POD_LOGS = '/var/log/pods'
const STATE_DIR = '/var/lib/otelcol'
const NODE_VARIABLE = 'K8S_NODE_NAME'

const POD_ATTRIBUTES = [
  'service.name',
  'service.version',
  'k8s.deployment.name',
  'k8s.statefulset.name',
  'k8s.daemonset.name',
  'k8s.job.name',
  'container.image.name',
]

export interface AgentInputs {
  image: string
  /** The collector's, for OTLP over HTTP. */
  endpoint: string
  /** The workloads that logs pass through. What they say of a log would be one more log. */
  carriers: string[]
}

export function agentSpec(stack: TelemetryStack, inputs: AgentInputs): object {
  const { namespace = '' } = stack.metadata
  const statePath = `/var/lib/keelson/${namespace}_${nameOf(stack, 'agent')}`
  return {
    mode: 'daemonset',
    image: inputs.image,
    resources: RESOURCES,
    // The kubelet's files and the state's folder belong to root, who needs no capability for its own.
    securityContext: { ...CONFINED, runAsUser: 0, runAsGroup: 0 },
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    tolerations: [{ operator: 'Exists' }],
    env: [fromField(NODE_VARIABLE, 'spec.nodeName')],
    volumes: [
      { name: 'pod-logs', hostPath: { path: POD_LOGS } },
      { name: 'state', hostPath: { path: statePath, type: 'DirectoryOrCreate' } },
    ],
    volumeMounts: [
      { name: 'pod-logs', mountPath: POD_LOGS, readOnly: true },
      { name: 'state', mountPath: STATE_DIR },
    ],
    config: config(namespace, inputs),
  }
}

function config(namespace: string, { endpoint, carriers }: AgentInputs): object {
  return {
    receivers: {
      file_log: {
        include: [`${POD_LOGS}/*/*/*.log`],
        exclude: carriers.map((name) => `${POD_LOGS}/${namespace}_${name}-*/*/*.log`),
        start_at: 'beginning',
        storage: 'file_storage',
        include_file_path: true,
        include_file_name: false,
        // The runtime splits a long line anywhere, after a space too.
        preserve_trailing_whitespaces: true,
        operators: [{ type: 'container' }],
        retry_on_failure: { enabled: true, max_elapsed_time: '0s' },
      },
    },
    processors: {
      memory_limiter: MEMORY_LIMITER,
      k8s_attributes: {
        filter: { node_from_env_var: NODE_VARIABLE },
        // Or the logs that are there at its start would go without.
        wait_for_metadata: true,
        pod_association: [{ sources: [{ from: 'resource_attribute', name: 'k8s.pod.uid' }] }],
        extract: { metadata: POD_ATTRIBUTES, otel_annotations: true },
      },
      'resource/node': {
        attributes: [
          { action: 'insert', key: 'k8s.node.name', value: `\${env:${NODE_VARIABLE}}` },
          // For a pod that has gone by the time its logs are read.
          { action: 'insert', key: 'service.name', from_attribute: 'k8s.container.name' },
        ],
      },
    },
    exporters: { otlp_http: { endpoint, ...patientDelivery({ storage: 'file_storage', block_on_overflow: true }) } },
    extensions: { health_check: HEALTH_CHECK, file_storage: { directory: STATE_DIR } },
    service: {
      extensions: ['health_check', 'file_storage'],
      pipelines: {
        logs: {
          receivers: ['file_log'],
          processors: ['memory_limiter', 'k8s_attributes', 'resource/node'],
          exporters: ['otlp_http'],
        },
      },
    },
  }
}
