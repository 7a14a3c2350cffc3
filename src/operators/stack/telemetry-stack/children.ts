import { InvalidInput, type RenderContext } from 'keelson'
import type { KubeObject } from 'keelson/kube'
import { ConfigMap, sha256 } from 'keelson/kube'
import { GrafanaDashboard, GrafanaFolder } from '../../grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../../grafana/api/datasource.ts'
import { Grafana } from '../../grafana/api/grafana.ts'
import { LokiStack } from '../../loki/api/lokistack.ts'
import { Collector } from '../../opentelemetry/api/collector.ts'
import { Instrumentation } from '../../opentelemetry/api/instrumentation.ts'
import type { TelemetryStack } from '../api/telemetry-stack.ts'
import { Assembly, type Workshop } from './assembly.ts'

export const KINDS_BY_OPERATOR = {
  loki: [LokiStack],
  opentelemetry: [Collector, Instrumentation],
  grafana: [Grafana, GrafanaDatasource, GrafanaFolder, GrafanaDashboard],
}

export async function stackChildren(
  stack: TelemetryStack,
  workshop: Workshop,
  context: RenderContext,
): Promise<KubeObject[]> {
  const assembly = new Assembly(stack, workshop)
  requireOperators(assembly, context)
  const { authority } = assembly.loki.tls ?? {}
  const bundle = authority && (await context.get(ConfigMap, authority.name))?.data?.[authority.key]
  return (bundle ? new Assembly(stack, workshop, sha256(bundle)) : assembly).children
}

function requireOperators({ parts }: Assembly, { purpose, serves }: RenderContext): void {
  const problems = Object.entries(KINDS_BY_OPERATOR).flatMap(([operator, kinds]) => {
    const lacking = kinds.filter(
      (kind) => purpose !== 'offline' && parts.some((part) => part.kind === kind) && !serves(kind),
    )
    const names = lacking.map(({ kind }) => kind).join(', ')
    return names ? { message: `the cluster does not serve ${names}. Install Keelson's operator ${operator} too` } : []
  })
  if (problems.length > 0) throw new InvalidInput('MissingOperator', problems)
}
