/** What a client in the cluster has to know of a LokiStack. */
import { cached } from 'keelson'
import { Pod, type StringMap } from 'keelson/kube'
import { settingsSchema } from '../settings.ts'
import { DEFAULT_CA_KEY } from '../stack/ca.ts'
import {
  type Component,
  DISTRIBUTOR,
  GATEWAY,
  INGESTER,
  PORTS,
  QUERY_FRONTEND,
  STACK_LABELS,
} from '../stack/components.ts'
import { openShiftTenantNames } from '../stack/gateway/openshift.ts'
import { servingCa } from '../stack/gateway/tls.ts'
import { Stack } from '../stack/stack.ts'
import { caBundleName, gatewayClientSecretName } from '../stack/tls/certificates.ts'
import type { LokiStack } from './lokistack.ts'
import type { ValueReference } from './tenants.ts'

/** For `reads`. It shares its watch with the LokiStack's own controller. */
export const LOKI_PODS = cached(Pod, { matchLabels: STACK_LABELS })

export interface LokiEndpoint {
  url: string
  port: number
  podLabels: StringMap
}

export interface LokiAccess {
  /** These are behind the gateway, if there is one, and take the tenant from `X-Scope-OrgID`. */
  write: LokiEndpoint
  read: LokiEndpoint
  ingesters: LokiEndpoint
  /** With mutual TLS: the ConfigMap with the CA, and the Secret with a client's pair. */
  tls?: { ca: { name: string; key: string }; clientSecret: string }
  gateway?: {
    /** A tenant's name follows this, and then Loki's own paths. */
    url: string
    /** Of the certificate that it shows, unless that is a public one. */
    ca?: ValueReference
    /** Undefined if it serves any. */
    tenants?: string[]
  }
}

/** What the Loki operator's settings mean to a client. */
export interface LokiOperator {
  /** False where the gates encrypt, and leave the certificates to the user. */
  issuesCertificates: boolean
  accessOf(resource: LokiStack): LokiAccess
}

/** @param flags of `keelson run`, of which Loki's gates count */
export function lokiOperatorUnder(flags: object): LokiOperator {
  const settings = settingsSchema.parse(flags)
  const { builtInCertManagement, httpEncryption, grpcEncryption } = settings.config.gates
  return {
    issuesCertificates: builtInCertManagement.enabled || !(httpEncryption || grpcEncryption),
    accessOf: (resource) => accessOf(new Stack(resource, settings)),
  }
}

function accessOf(stack: Stack): LokiAccess {
  const { httpEncryption } = stack.gates
  const urlOf = (component: Component, port: number): string =>
    `${httpEncryption ? 'https' : 'http'}://${stack.child(component, 'http')}.${stack.namespace}.svc:${port}`
  const endpoint = (component: Component): LokiEndpoint => ({
    url: urlOf(component, PORTS.http),
    port: PORTS.http,
    podLabels: stack.labels(component),
  })
  const ca = { name: caBundleName(stack), key: DEFAULT_CA_KEY }
  return {
    write: endpoint(DISTRIBUTOR),
    read: endpoint(QUERY_FRONTEND),
    ingesters: endpoint(INGESTER),
    tls: httpEncryption ? { ca, clientSecret: gatewayClientSecretName(stack) } : undefined,
    gateway: stack.tenants && {
      url: `${urlOf(GATEWAY, PORTS.gateway)}/api/logs/v1`,
      ca: servingCa(stack),
      tenants: stack.hasOpenShiftTenants
        ? openShiftTenantNames(stack)
        : stack.tenants.authentication?.map(({ tenantId }) => tenantId),
    },
  }
}
