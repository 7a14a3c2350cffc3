import type { ReadContext } from 'keelson'
import { dig, proxyVariables } from 'keelson/kube'
import type { StackSpec } from '../api/lokistack.ts'
import { CLUSTER, ClusterProxy } from '../api/openshift.ts'
import type { PodPart } from './pod-parts.ts'
import type { Stack } from './stack.ts'

export type ProxySettings = NonNullable<StackSpec['proxy']>

export async function readProxy(stack: Stack, context: ReadContext): Promise<ProxySettings> {
  if (stack.spec.proxy || !stack.hasOpenShiftTenants) return stack.spec.proxy ?? {}
  // The status, unlike the spec, includes the cluster's own networks in noProxy.
  return dig(await context.get(ClusterProxy, CLUSTER), 'status') ?? {}
}

export function proxyPodPart({ httpProxy, httpsProxy, noProxy }: ProxySettings): PodPart {
  return { env: proxyVariables({ HTTP_PROXY: httpProxy, HTTPS_PROXY: httpsProxy, NO_PROXY: noProxy }) }
}
