/** Who can reach a stack that asks for no rule set. */
import { InvalidInput, type ReadContext, type RenderContext } from 'keelson'
import { Pod } from 'keelson/kube'
import { lokiPods } from './network-policies.ts'
import type { Origin } from './origin.ts'
import type { Protocol, Stack } from './stack.ts'
import { tlsFiles } from './tls/mounts.ts'

/** Whether Loki's own ports admit only the stack's namespace and `allowFrom`. */
export async function admitsOnlyItsNamespace(stack: Stack, { isNew }: Origin, context: ReadContext): Promise<boolean> {
  const { networkPolicies } = stack.spec
  if (networkPolicies) return networkPolicies.ruleSet === undefined
  return isNew && (!stack.hasMutualTls || (await hasPodsWithoutTls(stack, context)))
}

/** After TLS is turned on, the earlier pods go on serving without it until they are replaced. */
async function hasPodsWithoutTls(stack: Stack, context: ReadContext): Promise<boolean> {
  const pods = await context.list(Pod, { selector: lokiPods(stack) })
  const mounts = (pod: Pod, protocol: Protocol): boolean =>
    pod.spec?.containers.some(({ volumeMounts }) =>
      volumeMounts?.some(({ mountPath }) => mountPath === tlsFiles(protocol).dir),
    ) ?? false
  return pods.some((pod) => pod.status?.phase !== 'Failed' && !(mounts(pod, 'http') && mounts(pod, 'grpc')))
}

/** Refuses a new stack whose `tenants` would authenticate nobody, and says what an older one leaves open. */
export function checkExposure(stack: Stack, origin: Origin, context: Pick<RenderContext, 'warn'>): void {
  const { spec, gates } = stack
  const flaw = unauthenticated(stack)
  if (flaw && origin.isNew) throw new InvalidInput('InvalidTenantsConfiguration', { ...flaw, denies: true })
  if (flaw) context.warn(flaw.path, flaw.message)

  if (spec.networkPolicies || stack.hasMutualTls) return
  if (!origin.isNew)
    context.warn(
      ['spec', 'networkPolicies', 'allowFrom'],
      "is not set, so any pod in the cluster can read and write any tenant's logs. List the clients in other namespaces there, or [] for none, to shut out the rest",
      'OpenToAllNamespaces',
    )
  else if (gates.serviceMonitors && !stack.usesOpenShift)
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
