/** What a client in the cluster has to know of a LokiStack. */
import type { StringMap } from 'keelson/kube'
import { settingsSchema } from '../settings.ts'
import { DEFAULT_CA_KEY } from '../stack/ca.ts'
import { type Component, DISTRIBUTOR, PORTS, QUERY_FRONTEND } from '../stack/components.ts'
import { openShiftTenantNames } from '../stack/gateway/openshift.ts'
import { Stack } from '../stack/stack.ts'
import { caBundleName, gatewayClientSecretName } from '../stack/tls/certificates.ts'
import type { LokiStack } from './lokistack.ts'

export interface LokiEndpoint {
  url: string
  port: number
  podLabels: StringMap
}

export interface LokiAccess {
  /** These two are behind the gateway, if there is one, and take the tenant from `X-Scope-OrgID`. */
  write: LokiEndpoint
  read: LokiEndpoint
  /** With mutual TLS: the ConfigMap with the CA, and the Secret with a client's pair. */
  tls?: { ca: { name: string; key: string }; clientSecret: string }
  /** The spec does not say who may reach it, so a new stack admits only its own namespace. */
  isClosedByDefault: boolean
  /** The tenants that the gateway serves. Undefined if there is none, or it serves any. */
  gatewayTenants?: string[]
}

/** @param flags of `keelson run`, of which Loki's gates count */
export function lokiAccessUnder(flags: object): (resource: LokiStack) => LokiAccess {
  const settings = settingsSchema.parse(flags)
  return (resource) => {
    const stack = new Stack(resource, settings)
    const { httpEncryption } = stack.gates
    const entrance = (component: Component): LokiEndpoint => ({
      url: `${httpEncryption ? 'https' : 'http'}://${stack.child(component, 'http')}.${stack.namespace}.svc:${PORTS.http}`,
      port: PORTS.http,
      podLabels: stack.labels(component),
    })
    const ca = { name: caBundleName(stack), key: DEFAULT_CA_KEY }
    return {
      write: entrance(DISTRIBUTOR),
      read: entrance(QUERY_FRONTEND),
      tls: httpEncryption ? { ca, clientSecret: gatewayClientSecretName(stack) } : undefined,
      isClosedByDefault: !stack.spec.networkPolicies && !stack.hasMutualTls,
      gatewayTenants: stack.hasOpenShiftTenants
        ? openShiftTenantNames(stack)
        : stack.tenants?.authentication?.map(({ tenantId }) => tenantId),
    }
  }
}
