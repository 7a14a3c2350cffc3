import { type Controller, defineController, optional } from 'keelson'
import type { Grant } from 'keelson/advanced'
import { ConfigMap, isSameType, NetworkPolicy } from 'keelson/kube'
import { DaprConfiguration, TelemetryStack } from '../api/telemetry-stack.ts'
import { Assembly, type Workshop } from './assembly.ts'
import { KINDS_BY_OPERATOR, stackChildren } from './children.ts'
import { STATUS_READS, stackStatus } from './status.ts'
import { assemblyIfValid, validateStack } from './validation.ts'

export function stackController(workshop: Workshop): Controller<TelemetryStack> {
  const kinds = Object.values(KINDS_BY_OPERATOR).flat()
  const ofChildren = workshop.controllers.filter((controller) => kinds.some((kind) => isSameType(kind, controller.for)))
  return defineController({
    for: TelemetryStack,
    owns: [...kinds, NetworkPolicy, optional(DaprConfiguration)],
    reads: [ConfigMap, ...STATUS_READS],

    validate: (stack, findings) => validateStack(stack, workshop, findings),
    render: (stack, context) => stackChildren(stack, workshop, context),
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
