import { dig, fromField } from 'keelson/kube'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { type Draft, nameOf } from '../part.ts'
import { type CarrierInputs, toCollector } from './carrier.ts'
import {
  attribute,
  CONFINED,
  HEALTH_CHECK,
  MEMORY_LIMITER,
  MIB,
  RESOURCES,
  STEADY_SERVICE,
  tokenVariable,
} from './collecting.ts'
import { PRIVATE } from './routing.ts'
import { JOIN_STACK_TRACES } from './stack-traces.ts'

const OPT_OUT_ANNOTATION = 'stack.keelson.dev/logs'

const POD_LOGS = '/var/log/pods'
/** Under Docker, the files in the folder above are links to here. */
const DOCKER_LOGS = '/var/lib/docker/containers'
const STATE_DIR = '/var/lib/otelcol'
const NODE_VARIABLE = 'K8S_NODE_NAME'
const OPT_OUT = `${PRIVATE}:logs`

const POD_ATTRIBUTES = [
  'service.name',
  'service.version',
  'k8s.deployment.name',
  'k8s.statefulset.name',
  'k8s.daemonset.name',
  'k8s.job.name',
  'container.image.name',
]

/** These run no DaemonSet's pod, and have no files to read. */
const NOT_VIRTUAL = [
  { key: 'eks.amazonaws.com/compute-type', operator: 'NotIn', values: ['fargate'] },
  { key: 'type', operator: 'NotIn', values: ['virtual-kubelet'] },
]

/** A power loss must not corrupt the positions and the queues. If it has, reading the files again is better than a crash loop. */
const STORAGE = {
  directory: STATE_DIR,
  fsync: true,
  recreate: true,
  compaction: { directory: STATE_DIR, on_rebound: true, cleanup_on_start: true },
}

export interface AgentInputs extends CarrierInputs {
  /** The workloads that logs pass through. What they say of a log would be one more log. */
  carriers: string[]
}

export function agent(stack: TelemetryStack, inputs: AgentInputs): Draft {
  const { namespace = '' } = stack.metadata
  const statePath = `/var/lib/keelson/${namespace}_${nameOf(stack, 'agent')}`
  const nodeSelectorTerms = [{ matchExpressions: NOT_VIRTUAL }]
  const spec = {
    mode: 'daemonset',
    image: inputs.image,
    // Otherwise it stores its position in a file before the lines up to there are in its queue.
    args: { 'feature-gates': 'stanza.synchronousLogEmitter' },
    resources: RESOURCES,
    // The kubelet's files and the state's folder belong to root, who needs no capability for its own.
    securityContext: { ...CONFINED, runAsUser: 0, runAsGroup: 0 },
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
    tolerations: [{ operator: 'Exists' }],
    // Each node that is too full for an agent uses up one of these for good. Meanwhile lines wait in their files.
    daemonSetUpdateStrategy: isOnDelete(stack)
      ? undefined
      : { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: '51%' } },
    env: [fromField(NODE_VARIABLE, 'spec.nodeName'), tokenVariable(stack)],
    volumes: [
      { name: 'pod-logs', hostPath: { path: POD_LOGS } },
      { name: 'docker-logs', hostPath: { path: DOCKER_LOGS } },
      { name: 'state', hostPath: { path: statePath, type: 'DirectoryOrCreate' } },
    ],
    volumeMounts: [
      { name: 'pod-logs', mountPath: POD_LOGS, readOnly: true },
      { name: 'docker-logs', mountPath: DOCKER_LOGS, readOnly: true },
      { name: 'state', mountPath: STATE_DIR },
    ],
    config: config(stack, inputs),
  }
  return { spec }
}

function isOnDelete({ spec }: TelemetryStack): boolean {
  return dig(spec.agent?.spec, 'daemonSetUpdateStrategy', 'type') === 'OnDelete'
}

/**
 * One reader serves all files. With one tenant it waits when the queue is full, and the lines stay in their files. With
 * several it must never wait for one of them, so each has a far larger queue, past which its own lines are dropped.
 */
function config(stack: TelemetryStack, inputs: AgentInputs): object {
  const mayWait = !stack.spec.tenants?.length
  const queue = mayWait ? { block_on_overflow: true } : { queue_size: 1024 * MIB, num_consumers: 2 }
  const routing = toCollector(stack, inputs, { storage: 'file_storage', ...queue })
  const processors = {
    ...(mayWait && { memory_limiter: MEMORY_LIMITER }),
    k8s_attributes: {
      filter: { node_from_env_var: NODE_VARIABLE },
      // Or the logs that are there at its start would go without.
      wait_for_metadata: true,
      pod_association: [{ sources: [{ from: 'resource_attribute', name: 'k8s.pod.uid' }] }],
      extract: {
        metadata: POD_ATTRIBUTES,
        otel_annotations: true,
        annotations: [{ from: 'pod', key: OPT_OUT_ANNOTATION, tag_name: OPT_OUT }],
        labels: routing.labels,
      },
    },
    'filter/opt-out': { error_mode: 'ignore', log_conditions: [`${attribute(OPT_OUT)} == "false"`] },
    'transform/service': STEADY_SERVICE,
    'resource/node': {
      attributes: [
        { action: 'insert', key: 'k8s.node.name', value: `\${env:${NODE_VARIABLE}}` },
        // For a pod that has gone by the time its logs are read.
        { action: 'insert', key: 'service.name', from_attribute: 'k8s.container.name' },
        { action: 'delete', key: OPT_OUT },
      ],
    },
  }
  return {
    receivers: {
      file_log: {
        include: [`${POD_LOGS}/*/*/*.log`],
        exclude: inputs.carriers.map((name) => `${POD_LOGS}/${stack.metadata.namespace}_${name}-*/*/*.log`),
        start_at: 'beginning',
        storage: 'file_storage',
        include_file_path: true,
        include_file_name: false,
        // The runtime splits a long line anywhere, after a space too.
        preserve_trailing_whitespaces: true,
        operators: [{ type: 'container' }, ...JOIN_STACK_TRACES],
        retry_on_failure: mayWait ? { enabled: true, max_elapsed_time: '0s' } : undefined,
      },
    },
    processors,
    connectors: routing.connectors,
    exporters: routing.exporters,
    extensions: { health_check: HEALTH_CHECK, file_storage: STORAGE },
    service: {
      extensions: ['health_check', 'file_storage'],
      pipelines: {
        logs: { receivers: ['file_log'], processors: Object.keys(processors), exporters: [routing.entrance] },
        ...routing.pipelines,
      },
    },
  }
}
