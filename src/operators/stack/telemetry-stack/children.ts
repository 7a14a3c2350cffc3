import { InvalidInput, type RenderContext, withPolicy } from 'keelson'
import type { KubeObject } from 'keelson/kube'
import { ConfigMap, isKind, sha256 } from 'keelson/kube'
import { GrafanaDashboard, GrafanaFolder } from '../../grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../../grafana/api/datasource.ts'
import { Grafana } from '../../grafana/api/grafana.ts'
import { LokiStack } from '../../loki/api/lokistack.ts'
import { Collector } from '../../opentelemetry/api/collector.ts'
import { Instrumentation } from '../../opentelemetry/api/instrumentation.ts'
import type { TelemetryStack } from '../api/telemetry-stack.ts'
import { Assembly, type Dependencies } from './assembly.ts'

export const KINDS_BY_OPERATOR = {
  loki: [LokiStack],
  opentelemetry: [Collector, Instrumentation],
  grafana: [Grafana, GrafanaDatasource, GrafanaFolder, GrafanaDashboard],
}

export async function stackChildren(
  stack: TelemetryStack,
  dependencies: Dependencies,
  context: RenderContext,
): Promise<KubeObject[]> {
  const assembly = new Assembly(stack, dependencies)
  requireOperators(assembly, context)
  const { ca } = assembly.loki.tls ?? {}
  const bundle = ca && (await context.get(ConfigMap, ca.name))?.data?.[ca.key]
  const { children } = bundle ? new Assembly(stack, dependencies, sha256(bundle)) : assembly
  // A child's own webhook may refuse an override, and no sibling should change then. Content needs its Grafana.
  return children.map((child) => withPolicy(child, { apply: isKind(Grafana, child) ? 'first' : 'dryRunFirst' }))
}

function requireOperators({ parts }: Assembly, { serves }: RenderContext): void {
  const problems = Object.entries(KINDS_BY_OPERATOR).flatMap(([operator, kinds]) => {
    const lacking = kinds.filter((kind) => parts.some((part) => part.kind === kind) && !serves(kind, true))
    const names = lacking.map(({ kind }) => kind).join(', ')
    return names ? { message: `the cluster does not serve ${names}. Install Keelson's operator ${operator} too` } : []
  })
  if (problems.length > 0) throw new InvalidInput('MissingOperator', problems)
}
