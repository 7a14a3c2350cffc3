import { type Finding, InvalidInput, inheritedLabels, type Resource } from 'keelson'
import { isKind, type Kind, type KubeObject, type Path, plain, type StringMap, sameJson, valueAt } from 'keelson/kube'
import type { Overrides } from '../api/overrides.ts'
import { STACK_LABEL, TENANT_LABEL, type TelemetryStack } from '../api/telemetry-stack.ts'
import type { Tenant } from '../api/tenants.ts'
import { merged, pathInOverride } from './merge.ts'

/** What each child's name adds to the stack's. */
const SUFFIXES = {
  loki: 'loki',
  alertmanager: 'loki',
  collector: 'otlp',
  agent: 'agent',
  events: 'events',
  grafana: 'grafana',
  datasource: 'loki',
  folder: 'folder',
  dashboard: 'logs',
  instrumentation: 'instrumentation',
  dapr: 'tracing',
}

/** The fields of a stack that each stand for one child. */
export type PartField = keyof typeof SUFFIXES

/** Where a child belongs in its stack. */
export interface Place {
  field: PartField
  /** Absent for the stack's own. */
  tenant?: Tenant
  name: string
  /** Of its overrides. */
  path: Path
  overrides?: Overrides
  /** Those that no override changes. */
  labels: StringMap
}

export interface Part<T extends Resource = Resource> extends Place {
  kind: Kind
  /** As it is applied. It has none of its kind's defaults, which would claim fields that others set, such as replicas. */
  object: Resource
  /** As its own controller reads it. */
  resource: T
}

export function nameOf({ metadata }: TelemetryStack, field: PartField): string {
  return `${metadata.name}-${SUFFIXES[field]}`
}

export function stackLabels({ metadata }: TelemetryStack): StringMap {
  return { [STACK_LABEL]: metadata.name }
}

/** A tenant's Grafana has these in place of the stack's label, by which it would get the datasource that sees all. */
export function tenantLabels({ metadata }: TelemetryStack, { name }: Tenant): StringMap {
  return { [TENANT_LABEL]: name, 'stack.keelson.dev/tenant-of': metadata.name }
}

export function placeOf(stack: TelemetryStack, field: PartField): Place {
  const overrides = stack.spec[field]
  return { field, name: nameOf(stack, field), path: ['spec', field], overrides, labels: stackLabels(stack) }
}

/** For a tenant's Grafana, or for what is in it. */
export function tenantPlaceOf(stack: TelemetryStack, tenant: Tenant, field: PartField): Place {
  const isGrafana = field === 'grafana'
  return {
    field,
    tenant,
    name: `${stack.metadata.name}-${tenant.name}-${SUFFIXES[field]}`,
    path: ['spec', 'tenants', stack.spec.tenants?.indexOf(tenant) ?? 0, 'grafana'],
    overrides: isGrafana ? tenant.grafana : undefined,
    labels: { ...(!isGrafana && stackLabels(stack)), ...tenantLabels(stack, tenant) },
  }
}

export function liveOf<T extends Resource>({ kind, name }: Part<T>, children: KubeObject[]): T | undefined {
  return children.find((child): child is T => isKind(kind, child) && child.metadata.name === name)
}

/** What the stack makes of a child before the overrides. */
export interface Draft {
  spec: object
  annotations?: StringMap
}

/** The stack's labels are passed on, so that a shard which has the stack has its children. */
export function withOverrides(stack: TelemetryStack, place: Place, kind: Kind, draft: Draft): Resource {
  const { metadata, spec } = place.overrides ?? {}
  const annotations = plain({ ...draft.annotations, ...metadata?.annotations })
  return plain({
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: {
      name: place.name,
      namespace: stack.metadata.namespace,
      labels: { ...inheritedLabels(stack.metadata), ...metadata?.labels, ...place.labels },
      annotations: Object.keys(annotations).length > 0 ? annotations : undefined,
    },
    spec: merged(draft.spec, spec),
  })
}

/** The field of the stack that sets this field of a child. */
export function pathInStack({ spec }: TelemetryStack, place: Place, child: Resource, path: Path): Path {
  const retentionOf = (...whose: string[]): Path => ['spec', 'limits', ...whose, 'retention', 'days']
  if (place.field === 'loki' && valueAt(place.overrides, path) === undefined) {
    if (sameJson(path, retentionOf('global'))) return ['spec', 'retentionDays']
    const index = spec.tenants?.findIndex(({ name }) => sameJson(path, retentionOf('tenants', name))) ?? -1
    if (index >= 0) return ['spec', 'tenants', index, 'retentionDays']
  }
  return [...place.path, ...pathInOverride(path, child, place.overrides)]
}

/** Runs a check of a child, and has what it throws name the fields of the stack. */
export function blamingOverride<R>(stack: TelemetryStack, place: Place, child: Resource, check: () => R): R {
  try {
    return check()
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error
    const located = ({ path = [], ...problem }: Finding): Finding => ({
      ...problem,
      path: pathInStack(stack, place, child, path),
    })
    throw new InvalidInput(error.reason, error.problems.map(located))
  }
}
