import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import type { Draft } from '../part.ts'
import { type CarrierInputs, toCollector } from './carrier.ts'
import { attribute, CONFINED, HEALTH_CHECK, RESOURCES, tokenVariable } from './collecting.ts'

const field = (...path: string[]): string => `log.body${['object', ...path].map((key) => `["${key}"]`).join('')}`

/** Each that is set replaces the one before it. Only the first is always there. */
const TIMES = [['metadata', 'creationTimestamp'], ['eventTime'], ['lastTimestamp'], ['series', 'lastObservedTime']]

const ATTRIBUTES = {
  'k8s.event.reason': ['reason'],
  'k8s.event.count': ['count'],
  'k8s.object.kind': ['involvedObject', 'kind'],
  'k8s.object.name': ['involvedObject', 'name'],
}

/** A line has the Event's own time, so that Loki knows it again when a restart sends it once more. */
const AS_LINE = {
  error_mode: 'silent',
  log_statements: [
    `set(${attribute('service.name')}, "kubernetes-events")`,
    'keep_keys(log.attributes, ["event.name"])',
    ...TIMES.map(
      (path) => `set(log.time, Time(${field(...path)}, "%Y-%m-%dT%H:%M:%S%z")) where ${field(...path)} != nil`,
    ),
    ...Object.entries(ATTRIBUTES).map(
      ([name, path]) => `set(log.attributes["${name}"], ${field(...path)}) where ${field(...path)} != nil`,
    ),
    'set(log.severity_number, SEVERITY_NUMBER_INFO)',
    `set(log.severity_number, SEVERITY_NUMBER_WARN) where ${field('type')} == "Warning"`,
    'set(log.observed_time_unix_nano, 0)',
    `set(log.body, ${field('message')}) where ${field('message')} != nil`,
  ],
}

/** It keeps no state. At its start it sends the Events that the cluster still has, which are those of the last hour. */
export function events(stack: TelemetryStack, inputs: CarrierInputs): Draft {
  const routing = toCollector(stack, inputs)
  const processors = {
    'transform/lines': AS_LINE,
    ...(routing.labels && {
      k8s_attributes: {
        // It is there for the namespaces' labels, and cannot be told to watch no pod at all.
        filter: { namespace: stack.metadata.namespace },
        wait_for_metadata: true,
        extract: { metadata: ['k8s.namespace.name'], labels: routing.labels },
      },
    }),
  }
  const objects = [{ name: 'events', group: '', mode: 'watch', exclude_watch_type: ['DELETED'] }]
  const spec = {
    mode: 'deployment',
    image: inputs.image,
    resources: RESOURCES,
    securityContext: { ...CONFINED, runAsNonRoot: true },
    env: [tokenVariable(stack)],
    config: {
      receivers: { k8s_objects: { include_initial_state: true, objects } },
      processors,
      connectors: routing.connectors,
      exporters: routing.exporters,
      extensions: { health_check: HEALTH_CHECK },
      service: {
        extensions: ['health_check'],
        pipelines: {
          logs: { receivers: ['k8s_objects'], processors: Object.keys(processors), exporters: [routing.entrance] },
          ...routing.pipelines,
        },
      },
    },
  }
  return { spec }
}
