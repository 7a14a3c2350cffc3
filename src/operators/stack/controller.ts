import { type Controller, defineController, InvalidInput, optional, type RenderContext } from 'keelson'
import type { Grant } from 'keelson/advanced'
import { ConfigMap, isSameType, NetworkPolicy, sha256 } from 'keelson/kube'
import { GrafanaDashboard, GrafanaFolder } from '../grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../grafana/api/datasource.ts'
import { Grafana } from '../grafana/api/grafana.ts'
import { LokiStack } from '../loki/api/lokistack.ts'
import { Collector } from '../opentelemetry/api/collector.ts'
import { Instrumentation } from '../opentelemetry/api/instrumentation.ts'
import { DaprConfiguration, TelemetryStack } from './api.ts'
import { Assembly, type Workshop } from './assembly.ts'
import { STATUS_READS, stackStatus } from './status.ts'
import { assemblyIfValid, validateStack } from './validation.ts'

const KINDS_BY_OPERATOR = {
  loki: [LokiStack],
  opentelemetry: [Collector, Instrumentation],
  grafana: [Grafana, GrafanaDatasource, GrafanaFolder, GrafanaDashboard],
}

export function stackController(workshop: Workshop): Controller<TelemetryStack> {
  const kinds = Object.values(KINDS_BY_OPERATOR).flat()
  const ofChildren = workshop.controllers.filter((controller) => kinds.some((kind) => isSameType(kind, controller.for)))
  return defineController({
    for: TelemetryStack,
    owns: [...kinds, NetworkPolicy, optional(DaprConfiguration)],
    reads: [ConfigMap, ...STATUS_READS],

    validate: (stack, context) => validateStack(stack, workshop, context),

    async render(stack, context) {
      const assembly = new Assembly(stack, workshop)
      requireOperators(assembly, context)
      const { authority } = assembly.loki.tls ?? {}
      const bundle = authority && (await context.get(ConfigMap, authority.name))?.data?.[authority.key]
      return (bundle ? new Assembly(stack, workshop, sha256(bundle)) : assembly).children
    },

    status: (stack, outcome, context) => stackStatus(stack, assemblyIfValid(stack, workshop), outcome, context),

    triesFirst: true,
    rights: {
      // The children's admission takes us for their author, even where another installation serves it.
      grantable: ofChildren.flatMap(({ rights }) => rights?.grantable ?? []),
      needs: (stack) => askChildren(new Assembly(stack, workshop), 'needs'),
      writesForAuthor(stack) {
        const assembly = new Assembly(stack, workshop)
        return {
          kinds: [...assembly.parts.map(({ kind }) => kind), ...assembly.policies.map(() => NetworkPolicy)],
          grants: askChildren(assembly, 'grants'),
        }
      },
    },
  })
}

function askChildren(assembly: Assembly, hook: 'grants' | 'needs'): Grant[] {
  return assembly.parts.flatMap(({ kind, resource }) => assembly.controllerOf(kind)?.rights?.[hook]?.(resource) ?? [])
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
