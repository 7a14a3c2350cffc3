import type { X509Certificate } from 'node:crypto'
import { ConfigMap, make, Secret } from '../../../kube/kinds.ts'
import type { KubeObject, StringMap } from '../../../kube/objects.ts'
import { decodeData } from '../../../kube/secrets.ts'
import { timestamp } from '../../../runtime/api/conditions.ts'
import { holdingGenerated } from '../../../runtime/children/marks.ts'
import type { RenderContext } from '../../../runtime/controller.ts'
import { loadIssuer, pairOf, parseBundle } from '../../../runtime/pem.ts'
import type { KeyPair } from '../../../runtime/pki.ts'
import { InvalidInput } from '../../../runtime/problems.ts'
import { GATEWAY, RULER } from '../components.ts'
import { hashOfValues, sha1 } from '../pod-parts.ts'
import { DEFAULT_CA_KEY, valuesOf } from '../references.ts'
import type { Stack } from '../stack.ts'

const DAY_MS = 86_400_000
const ANNOTATION = 'loki.grafana.com/certificate-'
const PLACEHOLDER: KeyPair = { cert: '<generated>', key: '<generated>' }

export interface Certificates {
  children: KubeObject[]
  /** Changes when one of these Secrets or the bundle does, since Loki reads its authority only at its start. */
  hashOf(...secretNames: string[]): string
}

/** A key pair, and the time from which its age counts. */
interface Issued extends KeyPair {
  certificate?: X509Certificate
  since: number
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
  ]
}

/** Issues and renews the stack's certificates, or watches those that the user provides. */
export async function readCertificates(stack: Stack, context: RenderContext): Promise<Certificates> {
  const { builtInCertManagement, httpEncryption, grpcEncryption } = stack.gates
  if (builtInCertManagement.enabled) return manage(stack, context)
  if (!httpEncryption && !grpcEncryption) return { children: [], hashOf: () => '' }
  const bundle = await valuesOf(context, 'ConfigMap', caBundleName(stack))
  const secrets = new Map<string, StringMap | undefined>()
  for (const name of leafNames(stack)) secrets.set(name, await valuesOf(context, 'Secret', name))
  const missing = [
    ...(bundle ? [] : [`ConfigMap ${caBundleName(stack)}`]),
    ...mountedLeafNames(stack)
      .filter((name) => !secrets.get(name))
      .map((name) => `Secret ${name}`),
  ]
  if (context.hasCluster && missing.length > 0)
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

async function manage(stack: Stack, context: RenderContext): Promise<Certificates> {
  const authorityName = stack.child('signing-ca')
  const authority = await keepOrRenewAuthority(stack, authorityName, context)
  const published = parseBundle((await context.current(ConfigMap, caBundleName(stack)))?.data?.[DEFAULT_CA_KEY])
  const trusted = [authority.certificate ?? [], published]
    .flat()
    .filter((certificate) => endOf(certificate) > context.now.getTime())
  const bundle = [...new Set([String(authority.certificate ?? authority.cert), ...trusted.map(String)])].join('')
  for (const certificate of trusted) context.wakeAt(new Date(endOf(certificate)))

  const leaves = new Map(
    await Promise.all(
      leafNames(stack).map(
        async (name) => [name, await keepOrRenewLeaf(stack, name, authority, trusted, context)] as const,
      ),
    ),
  )
  return {
    children: [
      tlsSecret(stack, authorityName, authority),
      make(ConfigMap, { name: caBundleName(stack), labels: stack.labels() }, { data: { [DEFAULT_CA_KEY]: bundle } }),
      ...[...leaves].map(([name, leaf]) => tlsSecret(stack, name, leaf, hostsOf(stack, name))),
    ],
    hashOf: (...names) => sha1(bundle, ...names.map((name) => leaves.get(name)?.cert ?? '')),
  }
}

async function keepOrRenewAuthority(stack: Stack, name: string, context: RenderContext): Promise<Issued> {
  const { caValidity, caRefresh } = stack.gates.builtInCertManagement
  const { now } = context
  const stored = await readIssued(name, context)
  const commonName = `${stack.namespace}_${name}@${Math.floor(now.getTime() / 1000)}`
  const authority =
    stored && renewalTime(stored, caRefresh, caValidity) > now.getTime()
      ? stored
      : await issue(context, async () =>
          (await loadIssuer()).createAuthority({ commonName, days: caValidity / DAY_MS, now }),
        )
  context.wakeAt(new Date(renewalTime(authority, caRefresh, caValidity)))
  return authority
}

async function keepOrRenewLeaf(
  stack: Stack,
  name: string,
  authority: Issued,
  trusted: X509Certificate[],
  context: RenderContext,
): Promise<Issued> {
  const { certValidity, certRefresh } = stack.gates.builtInCertManagement
  const { now } = context
  const hosts = hostsOf(stack, name)
  // Peers have to restart with a new authority in their bundle before they meet a certificate from it.
  const due = (leaf: Issued): number =>
    Math.min(
      endOf(leaf.certificate),
      Math.max(renewalTime(leaf, certRefresh, certValidity), authority.since + certRefresh / 10),
    )
  const stored = await readIssued(name, context)
  const { certificate } = stored ?? {}
  const fits =
    certificate &&
    trusted.some((issuer) => certificate.verify(issuer.publicKey)) &&
    hosts.every((host) => certificate.checkHost(host))

  const days = Math.min(certValidity, endOf(authority.certificate) - now.getTime()) / DAY_MS
  const request = { commonName: 'system:lokistacks', organizations: ['system:logging'], hosts, days, now }
  const leaf =
    stored && fits && due(stored) > now.getTime()
      ? stored
      : await issue(context, async () => (await loadIssuer()).issueCertificate(authority, request))
  if (leaf.certificate) context.wakeAt(new Date(due(leaf)))
  return leaf
}

/** At the refresh age or after 80% of its life, whichever is first. A refresh age of the whole validity waits for the end. */
function renewalTime({ certificate, since }: Issued, refreshMs: number, validityMs: number): number {
  const end = endOf(certificate)
  return refreshMs >= validityMs ? end : since + Math.min(refreshMs, (end - since) * 0.8)
}

function endOf(certificate: X509Certificate | undefined): number {
  return certificate ? Date.parse(certificate.validTo) : Number.POSITIVE_INFINITY
}

function hostsOf({ namespace, settings }: Stack, service: string): string[] {
  return [`${service}.${namespace}.svc`, `${service}.${namespace}.svc.${settings.clusterDomain}`]
}

/** Undefined if the Secret is absent or does not hold a matching pair. */
async function readIssued(name: string, context: RenderContext): Promise<Issued | undefined> {
  const secret = await context.current(Secret, name)
  const { 'tls.crt': cert = '', 'tls.key': key = '' } = decodeData(secret?.data)
  const [certificate] = parseBundle(cert)
  if (!certificate || !pairOf(certificate, key)) return undefined
  // A certificate's own start is set back against clock skew, so its age counts from the annotation.
  const since =
    Date.parse(secret?.metadata.annotations?.[`${ANNOTATION}not-before`] ?? '') || Date.parse(certificate.validFrom)
  return { cert, key, certificate, since }
}

async function issue(context: RenderContext, create: () => Promise<KeyPair>): Promise<Issued> {
  const pair = await context.generate(create, PLACEHOLDER).catch((error: Error) => {
    throw new InvalidInput('FailedCertificateRotation', {
      message: `cannot issue a certificate: ${error.message}. Delete the signing-ca Secret to start anew`,
    })
  })
  return { ...pair, certificate: parseBundle(pair.cert)[0], since: Date.parse(timestamp(context.now)) }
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
    [`${ANNOTATION}not-after`]: timestamp(new Date(endOf(certificate))),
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
