import { InvalidInput, Referenced, type RenderContext, valuesOf } from 'keelson'
import type { Path } from 'keelson/kube'
import type { IVolumeProjection } from 'kubernetes-models/v1'
import type { Tenants, ValueReference } from '../../api/tenants.ts'
import { DEFAULT_CA_KEY } from '../ca.ts'
import { GATEWAY } from '../components.ts'
import { combine, mounted, type PodPart, rollOn, sha1 } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'
import { type Certificates, caBundleName, gatewayClientSecretName } from '../tls/certificates.ts'
import { tlsFiles } from '../tls/mounts.ts'

const PATH = ['spec', 'tenants', 'gateway', 'tls']
const READ_ONLY = { readOnly: true }
const DIRS = {
  upstream: '/var/run/tls/http/upstream',
  upstreamCa: '/var/run/ca/upstream',
  serverCa: '/var/run/ca/server',
  clientCa: '/var/run/ca/client',
}

export const SERVING_VOLUME = 'tls-secret'

/** With what the gateway calls Loki. */
export const UPSTREAM_FILES = {
  ca: `${DIRS.upstreamCa}/${DEFAULT_CA_KEY}`,
  cert: `${DIRS.upstream}/tls.crt`,
  key: `${DIRS.upstream}/tls.key`,
}

export interface GatewayTls {
  pod: PodPart
  /** The CA of what the gateway serves with. Undefined if that is a public one. */
  serverCa?: ValueReference
  serverCaFile?: string
  /** Mode passthrough only. */
  clientCaFile?: string
}

export async function readGatewayTls(
  stack: Stack,
  tenants: Tenants,
  certificates: Certificates,
  context: RenderContext,
): Promise<GatewayTls> {
  const ca = servingCa(stack)
  const { certificate, privateKey, values } = await servingFiles(stack, tenants, certificates, context)
  const clientCa = tenants.mode === 'passthrough' ? await passthroughCa(tenants, context) : undefined
  const [clientSecret, bundle] = [gatewayClientSecretName(stack), caBundleName(stack)]
  return {
    serverCa: ca,
    serverCaFile: ca && `${DIRS.serverCa}/${DEFAULT_CA_KEY}`,
    clientCaFile: clientCa?.file,
    pod: combine(
      mounted(
        SERVING_VOLUME,
        tlsFiles('http').dir,
        { projected: { sources: [projection(certificate, 'tls.crt'), projection(privateKey, 'tls.key')] } },
        READ_ONLY,
      ),
      mounted(clientSecret, DIRS.upstream, { secret: { secretName: clientSecret } }, READ_ONLY),
      mounted(bundle, DIRS.upstreamCa, { configMap: { name: bundle, defaultMode: 0o644 } }, READ_ONLY),
      ca &&
        mounted(
          stack.child(GATEWAY, 'ca-bundle'),
          DIRS.serverCa,
          { projected: { sources: [projection(ca, DEFAULT_CA_KEY)] } },
          READ_ONLY,
        ),
      clientCa?.pod,
      rollOn('certificates-hash', sha1(certificates.hashOf(clientSecret), ...values, clientCa?.pem ?? '')),
    ),
  }
}

/** The CA of the certificate that the gateway shows. Undefined if that is a public one. */
export function servingCa(stack: Stack): ValueReference | undefined {
  const given = stack.tenants?.gateway?.tls
  if (given) return given.ca
  const configMapName = stack.issuesGatewayCertificate ? caBundleName(stack) : stack.child(GATEWAY, 'ca-bundle')
  return { configMapName, key: DEFAULT_CA_KEY }
}

interface ServingFiles {
  certificate: ValueReference
  privateKey: ValueReference
  values: string[]
}

async function servingFiles(
  stack: Stack,
  tenants: Tenants,
  certificates: Certificates,
  context: RenderContext,
): Promise<ServingFiles> {
  const given = tenants.gateway?.tls
  if (!given) {
    const secretName = stack.child(GATEWAY, 'http')
    const pair = { certificate: { secretName, key: 'tls.crt' }, privateKey: { secretName, key: 'tls.key' } }
    if (stack.issuesGatewayCertificate) return { ...pair, values: [certificates.hashOf(secretName)] }
    // OpenShift issues and renews this one itself, and the gateway reloads it.
    const provided = stack.gates.openshift.servingCertsService ? {} : await valuesOf(context, 'Secret', secretName)
    if (!provided)
      context.warn(
        ['spec', 'tenants'],
        `the gateway cannot start until the Secret "${secretName}" has its certificate, or gateway.tls names one`,
      )
    return { ...pair, values: [provided?.['tls.crt'] ?? ''] }
  }
  const { ca, certificate, privateKey } = given
  if (!certificate || !privateKey)
    throw new InvalidInput('InvalidGatewayTLSConfig', { path: PATH, message: 'needs both certificate and privateKey' })
  const values: string[] = []
  for (const [field, reference] of Object.entries({ ca, certificate, privateKey })) {
    if (reference) values.push(await readValue(context, reference, [...PATH, field], 'GatewayTLSConfig'))
  }
  return { certificate, privateKey, values }
}

async function passthroughCa(
  { passthrough }: Tenants,
  context: RenderContext,
): Promise<{ pod: PodPart; file: string; pem: string }> {
  const path = ['spec', 'tenants', 'passthrough', 'ca']
  const reason = 'InvalidPassthroughConfiguration'
  const { ca } = passthrough ?? {}
  if (!ca)
    throw new InvalidInput(reason, { path, message: 'is required while HTTP encryption is on, to verify the clients' })
  const pem = await readValue(context, ca, path, '').catch((error: unknown) => {
    throw error instanceof InvalidInput ? new InvalidInput(reason, error.problems) : error
  })
  const source = ca.secretName ? { secret: { secretName: ca.secretName } } : { configMap: { name: ca.configMapName } }
  return { pod: mounted('client-ca', DIRS.clientCa, source, READ_ONLY), file: `${DIRS.clientCa}/${ca.key}`, pem }
}

async function readValue(
  context: RenderContext,
  { key, secretName, configMapName }: ValueReference,
  path: Path,
  reason: string,
): Promise<string> {
  const source = await Referenced.read(context, {
    kind: secretName ? 'Secret' : 'ConfigMap',
    name: secretName || configMapName || '',
    path,
    reason,
  })
  return source.required(key)[key] ?? ''
}

function projection({ key, secretName, configMapName }: ValueReference, path: string): IVolumeProjection {
  const items = [{ key, path }]
  return secretName ? { secret: { name: secretName, items } } : { configMap: { name: configMapName, items } }
}
