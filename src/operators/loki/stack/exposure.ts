/** Who can reach a stack that asks for no rule set. */
import { InvalidInput, type RenderContext } from 'keelson'
import type { Origin } from './origin.ts'
import type { Stack } from './stack.ts'

/** Whether Loki's own ports admit only the stack's namespace and `allowFrom`. */
export function admitsOnlyItsNamespace({ spec, hasMutualTls }: Stack, { isNew }: Origin): boolean {
  return spec.networkPolicies ? spec.networkPolicies.ruleSet === undefined : isNew && !hasMutualTls
}

/** Refuses a new stack whose `tenants` would authenticate nobody, and says what an older one leaves open. */
export function checkExposure(stack: Stack, origin: Origin, context: Pick<RenderContext, 'warn'>): void {
  const { spec, gates } = stack
  const flaw = unauthenticated(stack)
  if (flaw && origin.isNew) throw new InvalidInput('InvalidTenantsConfiguration', { ...flaw, denies: true })
  if (flaw) context.warn(flaw.path, flaw.message)

  if (!origin.isNew && !spec.networkPolicies && !stack.hasMutualTls)
    context.warn(
      ['spec', 'networkPolicies', 'allowFrom'],
      "is not set, so any pod in the cluster can read and write any tenant's logs. List the clients in other namespaces there, or [] for none, to shut out the rest",
      'OpenToAllNamespaces',
    )
  if (gates.serviceMonitors && !stack.usesOpenShift && !spec.networkPolicies && admitsOnlyItsNamespace(stack, origin))
    context.warn(
      ['spec', 'networkPolicies', 'allowFrom'],
      'is not set, so only a Prometheus in this namespace can scrape Loki. List yours there, or [] if it is in this one',
    )
}

function unauthenticated({ spec, gates }: Stack): { path: string[]; message: string } | undefined {
  if (spec.tenants && !gates.lokiStackGateway)
    return {
      path: ['spec', 'tenants'],
      message: 'nothing authenticates, because the gate lokiStackGateway is off. Turn it on, or remove this field',
    }
  if (spec.tenants?.mode === 'passthrough' && !gates.httpEncryption)
    return {
      path: ['spec', 'tenants', 'mode'],
      message: 'without TLS, passthrough lets anyone in as any tenant. Set spec.mutualTLS.enabled',
    }
  return undefined
}
