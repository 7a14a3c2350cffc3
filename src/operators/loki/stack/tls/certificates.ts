import { holdingGenerated, type RenderContext, valuesOf, withPolicy } from 'keelson'
import { type Issued, issuedIn, keepOrRenewCa, otherOwnerOf, timestamp } from 'keelson/advanced'
import { ConfigMap, type KubeObject, make, Secret, type StringMap } from 'keelson/kube'
import type { LokiStack } from '../../api/lokistack.ts'
import type { Settings } from '../../settings.ts'
import { DEFAULT_CA_KEY } from '../ca.ts'
import { GATEWAY, PATTERN_INGESTER, RULER } from '../components.ts'
import { hashOfValues, sha1 } from '../pod-parts.ts'
import { Stack } from '../stack.ts'

const ANNOTATION = 'loki.grafana.com/certificate-'
const SUBJECT = { commonName: 'system:lokistacks', organizations: ['system:logging'] }

export interface Certificates {
  children: KubeObject[]
  /** Changes when one of these Secrets or the bundle does, since Loki reads its CA only at its start. */
  hashOf(...secretNames: string[]): string
}

export function caBundleName(stack: Stack): string {
  return stack.child('ca-bundle')
}

export function gatewayClientSecretName(stack: Stack): string {
  return stack.child(GATEWAY, 'client-http')
}

/** The ruler's are there from the start, so that turning rules on and off makes and strands no key. */
function leafNames(stack: Stack): string[] {
  const components = [...new Set([...stack.lokiComponents, RULER])]
  return [
    ...components.flatMap((component) => [stack.child(component, 'http'), stack.child(component, 'grpc')]),
    gatewayClientSecretName(stack),
    ...(stack.issuesGatewayCertificate ? [stack.child(GATEWAY, 'http')] : []),
  ]
}

/** Issues and renews the stack's certificates, or watches those that the user provides. */
export async function readCertificates(stack: Stack, context: RenderContext): Promise<Certificates> {
  const { builtInCertManagement, httpEncryption, grpcEncryption } = stack.gates
  if (builtInCertManagement.enabled) return manage(stack, context)
  if (!httpEncryption && !grpcEncryption) return { children: [], hashOf: () => '' }
  const read = async (kind: 'Secret' | 'ConfigMap', name: string): Promise<StringMap | undefined> =>
    (await valuesOf(context, kind, name)) ?? context.assume({})
  const bundle = await read('ConfigMap', caBundleName(stack))
  const secrets = new Map<string, StringMap | undefined>()
  for (const name of leafNames(stack)) secrets.set(name, await read('Secret', name))
  const missing = [
    ...(bundle ? [] : [`ConfigMap ${caBundleName(stack)}`]),
    ...mountedLeafNames(stack)
      .filter((name) => !secrets.get(name))
      .map((name) => `Secret ${name}`),
  ]
  if (missing.length > 0)
    context.warn(
      [],
      `pods cannot start without ${missing.join(', ')}. Supply them, or turn on the gate builtInCertManagement`,
    )
  const hashOf: Certificates['hashOf'] = (...names) =>
    sha1(...[bundle, ...names.map((name) => secrets.get(name))].map((values) => hashOfValues(values ?? {})))
  return { children: [], hashOf }
}

function mountedLeafNames(stack: Stack): string[] {
  const protocols = stack.encryptedProtocols
  return [
    ...stack.lokiComponents.flatMap((component) => protocols.map((protocol) => stack.child(component, protocol))),
    ...(stack.gates.httpEncryption && stack.runs(GATEWAY) ? [gatewayClientSecretName(stack)] : []),
  ]
}

/** The certificates that Keelson or the Go operator has issued, whatever the spec says now. */
export async function renewedCertificates(
  stored: KubeObject,
  settings: Settings,
  context: RenderContext,
): Promise<KubeObject[]> {
  const stack = new Stack({ ...stored, spec: { size: '1x.demo' } } as LokiStack, settings)
  const ca = await context.current(Secret, stack.child('signing-ca'))
  const issued = context.existing(Secret).filter(({ metadata }) => metadata.annotations?.[`${ANNOTATION}hostnames`])
  if (ca ? otherOwnerOf(ca, stored) : issued.length === 0) return []
  const patterns = ['http', 'grpc'].map((protocol) => context.current(Secret, stack.child(PATTERN_INGESTER, protocol)))
  const optional = [...issued, ...(await Promise.all(patterns))].flatMap((secret) => secret?.metadata.name ?? [])
  return (await manage(stack, context, [...new Set([...leafNames(stack), ...optional])])).children
}

async function manage(stack: Stack, context: RenderContext, names = leafNames(stack)): Promise<Certificates> {
  const caName = stack.child('signing-ca')
  const read = async (name: string): Promise<Issued | undefined> =>
    issuedIn(await context.current(Secret, name), `${ANNOTATION}not-before`)
  const { bundle, certify, policy, ...ca } = await keepOrRenewCa(
    stack.namespace,
    {
      secretName: caName,
      stored: await read(caName),
      published: (await context.current(ConfigMap, caBundleName(stack)))?.data?.[DEFAULT_CA_KEY],
      lifetimes: stack.gates.builtInCertManagement,
    },
    context,
  )
  const leaves = new Map(
    await Promise.all(
      names.map(
        async (name) => [name, await certify(await read(name), { ...SUBJECT, hosts: hostsOf(stack, name) })] as const,
      ),
    ),
  )
  return {
    children: [
      withPolicy(tlsSecret(stack, caName, ca), policy),
      make(ConfigMap, { name: caBundleName(stack), labels: stack.labels() }, { data: { [DEFAULT_CA_KEY]: bundle } }),
      ...[...leaves].map(([name, leaf]) => tlsSecret(stack, name, leaf, hostsOf(stack, name))),
    ],
    hashOf: (...names) => sha1(bundle, ...names.map((name) => leaves.get(name)?.cert ?? '')),
  }
}

function hostsOf({ namespace, settings }: Stack, service: string): string[] {
  return [`${service}.${namespace}.svc`, `${service}.${namespace}.svc.${settings.clusterDomain}`]
}

/** The annotations are those by which the Go operator decides, so it can take the certificates back. */
function tlsSecret(
  stack: Stack,
  name: string,
  { cert, key, certificate, since }: Issued,
  hosts?: string[],
): KubeObject {
  const annotations = certificate && {
    [`${ANNOTATION}not-before`]: timestamp(new Date(since)),
    [`${ANNOTATION}not-after`]: timestamp(new Date(certificate.validTo)),
    [`${ANNOTATION}issuer`]: /^CN=(.*)$/m.exec(certificate.issuer)?.[1] ?? '',
    ...(hosts && { [`${ANNOTATION}hostnames`]: hosts.join(',') }),
  }
  return holdingGenerated(
    make(
      Secret,
      { name, labels: stack.labels(), annotations },
      { type: 'kubernetes.io/tls', stringData: { 'tls.crt': cert, 'tls.key': key } },
    ),
  )
}
