import { type Controller, defineController, optional } from 'keelson'
import type { Grant } from 'keelson/advanced'
import { ConfigMap, isSameType, NetworkPolicy, Secret } from 'keelson/kube'
import { LOKI_PODS } from '../../loki/api/access.ts'
import { DaprConfiguration, TelemetryStack } from '../api/telemetry-stack.ts'
import { Assembly, type Dependencies } from './assembly.ts'
import { KINDS_BY_OPERATOR, stackChildren } from './children.ts'
import { renewedCredentials } from './credentials.ts'
import { DELIVERING_GAUGE, Latencies } from './delivery/gauges.ts'
import { type Delivery, syncDelivery } from './delivery/sync.ts'
import { reportWaitsForSiblings, stackStatus } from './status.ts'
import { assemblyIfValid, validateStack } from './validation.ts'

export function stackController(dependencies: Dependencies): Controller<TelemetryStack> {
  const kinds = Object.values(KINDS_BY_OPERATOR).flat()
  const ofChildren = dependencies.controllers.filter((controller) =>
    kinds.some((kind) => isSameType(kind, controller.for)),
  )
  const latencies = new Latencies()
  return defineController<TelemetryStack, Delivery>({
    for: TelemetryStack,
    owns: [...kinds, Secret, ConfigMap, NetworkPolicy, optional(DaprConfiguration)],
    reads: [ConfigMap, Secret, LOKI_PODS],

    validate: (stack, findings) => validateStack(stack, dependencies, findings),
    render: (stack, context) => stackChildren(stack, dependencies, context),
    renew: renewedCredentials,
    sync(stack, context) {
      const assembly = new Assembly(stack, dependencies)
      reportWaitsForSiblings(assembly, context)
      return syncDelivery(assembly, latencies, context)
    },
    status: (stack, result) => stackStatus(stack, assemblyIfValid(stack, dependencies), result),

    rbac: {
      // Loki tells why its bucket refuses a write only in its log.
      extra: [{ apiGroups: [''], resources: ['pods/log'], verbs: ['get'] }],
      // The children's admission takes us for their author, even where another installation serves it.
      grantable: ofChildren.flatMap(({ rbac }) => rbac?.grantable ?? []),
      needs: (stack) => grantsOf(new Assembly(stack, dependencies)).filter((grant) => grant.optional),
      // Its Grafanas are sent other namespaces' Secrets by what this author may read.
      recordsAuthor: ({ metadata, spec }) => [metadata.labels ?? {}, spec],
      writesForAuthor(stack) {
        const assembly = new Assembly(stack, dependencies)
        return {
          kinds: [...assembly.parts.map(({ kind }) => kind), ...assembly.policies.map(() => NetworkPolicy)],
          grants: grantsOf(assembly).filter((grant) => !grant.optional),
          uses: assembly.parts.flatMap(
            ({ kind, resource }) => assembly.controllerOf(kind)?.rbac?.actsForAuthor?.(resource) ?? [],
          ),
        }
      },
    },
    gauges: [DELIVERING_GAUGE, latencies.gauge],
  })
}

function grantsOf(assembly: Assembly): Grant[] {
  return assembly.parts.flatMap(({ kind, resource }) => assembly.controllerOf(kind)?.rbac?.grants?.(resource) ?? [])
}
