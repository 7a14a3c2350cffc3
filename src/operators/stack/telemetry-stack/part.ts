import { type Finding, InvalidInput, inheritedLabels, type Resource } from 'keelson'
import { type Kind, type KubeObject, type Path, plain, sameJson, valueAt } from 'keelson/kube'
import { MOVE_ANNOTATION } from '../../loki/api/move.ts'
import { STACK_LABEL, type TelemetryStack } from '../api/telemetry-stack.ts'
import { merged, pathInOverride } from './merge.ts'

/** What each child's name adds to the stack's. */
const SUFFIXES = {
  loki: 'loki',
  collector: 'otlp',
  agent: 'agent',
  grafana: 'grafana',
  datasource: 'loki',
  folder: 'folder',
  dashboard: 'logs',
  instrumentation: 'instrumentation',
  dapr: 'tracing',
}

const RETENTION_PATH = ['spec', 'limits', 'global', 'retention', 'days']

/** The fields of a stack that each stand for one child. */
export type PartField = keyof typeof SUFFIXES

export interface Part<T extends KubeObject = Resource> {
  field: PartField
  kind: Kind
  /** As it is applied. It has none of its kind's defaults, which would claim fields that others set, such as replicas. */
  object: Resource
  /** As its own controller reads it. */
  resource: T
}

export function nameOf({ metadata }: TelemetryStack, field: PartField): string {
  return `${metadata.name}-${SUFFIXES[field]}`
}

export function stackLabels({ metadata }: TelemetryStack): Record<string, string> {
  return { [STACK_LABEL]: metadata.name }
}

/** The stack's labels are passed on, so that a shard which has the stack has its children. */
export function withOverrides(stack: TelemetryStack, field: PartField, kind: Kind, spec: object): Resource {
  const given = stack.spec[field]
  const move = field === 'loki' ? stack.metadata.annotations?.[MOVE_ANNOTATION] : undefined
  return plain({
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: {
      name: nameOf(stack, field),
      namespace: stack.metadata.namespace,
      labels: { ...inheritedLabels(stack.metadata), ...given?.metadata?.labels, ...stackLabels(stack) },
      annotations: move ? { [MOVE_ANNOTATION]: move, ...given?.metadata?.annotations } : given?.metadata?.annotations,
    },
    spec: merged(spec, given?.spec),
  })
}

/** The field of the stack that sets this field of a child. */
export function pathInStack({ spec }: TelemetryStack, field: PartField, child: Resource, path: Path): Path {
  if (field === 'loki' && sameJson(path, RETENTION_PATH) && valueAt(spec.loki, path) === undefined)
    return ['spec', 'retentionDays']
  return ['spec', field, ...pathInOverride(path, child, spec[field])]
}

/** Runs a check of a child, and has what it throws name the fields of the stack. */
export function blamingOverride<R>(stack: TelemetryStack, field: PartField, child: Resource, check: () => R): R {
  try {
    return check()
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error
    const located = ({ path = [], ...problem }: Finding): Finding => ({
      ...problem,
      path: pathInStack(stack, field, child, path),
    })
    throw new InvalidInput(error.reason, error.problems.map(located))
  }
}
