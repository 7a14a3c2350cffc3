import { InvalidInput, type RenderContext, withPolicy } from 'keelson'
import { isKind, type Kind, type KubeObject } from 'keelson/kube'
import { GrafanaDashboard, GrafanaFolder } from '../../grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../../grafana/api/datasource.ts'
import { Grafana } from '../../grafana/api/grafana.ts'
import { LokiStack } from '../../loki/api/lokistack.ts'
import { RulerConfig } from '../../loki/api/ruler-config.ts'
import { Collector } from '../../opentelemetry/api/collector.ts'
import { Instrumentation } from '../../opentelemetry/api/instrumentation.ts'
import type { TelemetryStack } from '../api/telemetry-stack.ts'
import { Assembly, type Dependencies, type Observed } from './assembly.ts'
import { carriersToken, tenantCredentials } from './credentials.ts'
import { tenantsRecordedOn } from './known-tenants.ts'
import { nameOf, type PartField } from './part.ts'
import { PROBE_FROM_ANNOTATION } from './parts/loki.ts'
import { type Step, stepOf } from './tls-switch.ts'

export const KINDS_BY_OPERATOR = {
  loki: [LokiStack, RulerConfig],
  opentelemetry: [Collector, Instrumentation],
  grafana: [Grafana, GrafanaDatasource, GrafanaFolder, GrafanaDashboard],
}

export async function stackChildren(
  stack: TelemetryStack,
  dependencies: Dependencies,
  context: RenderContext,
): Promise<(KubeObject | undefined)[]> {
  const planned = new Assembly(stack, dependencies)
  requireOperators(planned, context)
  const live = <T extends KubeObject>(kind: Kind<T>, field: PartField): Promise<T | undefined> =>
    context.current(kind, nameOf(stack, field))
  const [loki, collector] = [await live(LokiStack, 'loki'), await live(Collector, 'collector')]
  const step = stepOf(
    { loki, collector, wantsTls: planned.loki.tls !== undefined, operator: dependencies.loki },
    context,
  )
  const token = planned.needsToken ? await carriersToken(stack, context) : undefined
  const observed: Observed = {
    earlierTenants: tenantsRecordedOn(loki),
    probeFrom: probeNamespace(stack, loki, context),
    staysOpen: step === 'open Loki',
    lacksCertificate: step === 'collector' && loki && !dependencies.loki.accessOf(loki).tls,
  }
  // Tenants need the closed Loki.
  const spec = step && step !== 'Loki' ? { ...stack.spec, tenants: undefined } : stack.spec
  const assembly = new Assembly({ ...stack, spec }, dependencies, observed)
  const parts = assembly.parts.filter(({ field }) => isWrittenIn(step, field))
  // A child's own webhook may refuse an override, and no sibling should change then. Content needs its Grafana.
  const children = [...parts.map(({ object }) => object), ...assembly.policies].map((child) =>
    withPolicy(child, { apply: isKind(Grafana, child) ? 'first' : 'dryRunFirst' }),
  )
  return [...children, token?.secret, ...(await tenantCredentials(assembly.stack, assembly.loki, context))]
}

function isWrittenIn(step: Step | undefined, field: PartField): boolean {
  if (step === 'collector') return ['collector', 'agent', 'events'].includes(field)
  return step === undefined || field !== 'collector'
}

function probeNamespace(
  { spec }: TelemetryStack,
  loki: LokiStack | undefined,
  { connection }: RenderContext,
): string | undefined {
  if (spec.probe?.enabled === false) return undefined
  return connection?.isInCluster ? connection.namespace : loki?.metadata.annotations?.[PROBE_FROM_ANNOTATION]
}

function requireOperators({ parts }: Assembly, { serves }: RenderContext): void {
  const problems = Object.entries(KINDS_BY_OPERATOR).flatMap(([operator, kinds]) => {
    const lacking = kinds.filter((kind) => parts.some((part) => part.kind === kind) && !serves(kind, true))
    const names = lacking.map(({ kind }) => kind).join(', ')
    return names ? { message: `the cluster does not serve ${names}. Install Keelson's operator ${operator} too` } : []
  })
  if (problems.length > 0) throw new InvalidInput('MissingOperator', problems)
}
