import { type Controller, defineController, optional } from 'keelson'
import type { Grant } from 'keelson/advanced'
import { ConfigMap, isSameType, NetworkPolicy } from 'keelson/kube'
import { DaprConfiguration, TelemetryStack } from '../api/telemetry-stack.ts'
import { Assembly, type Dependencies } from './assembly.ts'
import { KINDS_BY_OPERATOR, stackChildren } from './children.ts'
import { reportWaitsForSiblings, stackStatus } from './status.ts'
import { assemblyIfValid, validateStack } from './validation.ts'

export function stackController(dependencies: Dependencies): Controller<TelemetryStack> {
  const kinds = Object.values(KINDS_BY_OPERATOR).flat()
  const ofChildren = dependencies.controllers.filter((controller) =>
    kinds.some((kind) => isSameType(kind, controller.for)),
  )
  return defineController({
    for: TelemetryStack,
    owns: [...kinds, NetworkPolicy, optional(DaprConfiguration)],
    reads: [ConfigMap],

    validate: (stack, findings) => validateStack(stack, dependencies, findings),
    render: (stack, context) => stackChildren(stack, dependencies, context),
    sync: (stack, context) => reportWaitsForSiblings(new Assembly(stack, dependencies), context),
    status: (stack, result) => stackStatus(stack, assemblyIfValid(stack, dependencies), result),

    rbac: {
      // The children's admission takes us for their author, even where another installation serves it.
      grantable: ofChildren.flatMap(({ rbac }) => rbac?.grantable ?? []),
      needs: (stack) => askChildren(new Assembly(stack, dependencies), 'needs'),
      writesForAuthor(stack) {
        const assembly = new Assembly(stack, dependencies)
        return {
          kinds: [...assembly.parts.map(({ kind }) => kind), ...assembly.policies.map(() => NetworkPolicy)],
          grants: askChildren(assembly, 'grants'),
        }
      },
    },
  })
}

function askChildren(assembly: Assembly, hook: 'grants' | 'needs'): Grant[] {
  return assembly.parts.flatMap(({ kind, resource }) => assembly.controllerOf(kind)?.rbac?.[hook]?.(resource) ?? [])
}
