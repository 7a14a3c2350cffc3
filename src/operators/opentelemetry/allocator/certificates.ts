import type { RenderContext } from 'keelson'
import { InvalidInput, withPolicy } from 'keelson'
import { type Issued, issuedIn, keepOrRenewCa, otherOwnerOf } from 'keelson/advanced'
import { controllerOf, DAY_MS, decodeData, groupOf, type KubeObject, make, Secret, type StringMap } from 'keelson/kube'
import type { TargetAllocator } from '../api/allocator.ts'
import { dnsName } from '../names.ts'
import type { Settings } from '../settings.ts'
import { type Allocator, allocatorName, childMetadata, forBuilders, ownLabels } from './metadata.ts'
import { isIssued, issuedFiles, providedFiles, secretName, type TlsFiles } from './tls-files.ts'

/**
 * The validities are those that the Go operator asks of cert-manager. We renew later than it does, at 60 and 539 days,
 * so where it still looks after these Secrets it comes first, and we keep what it wrote.
 */
const LIFETIMES = {
  caValidity: 720 * DAY_MS,
  caRefresh: 576 * DAY_MS,
  certValidity: 90 * DAY_MS,
  certRefresh: 72 * DAY_MS,
}

export interface ServerTls {
  files: TlsFiles
  secrets: KubeObject[]
}

/** Undefined without mutual TLS. */
export async function serverTls(allocator: Allocator, context: RenderContext): Promise<ServerTls | undefined> {
  const { mtls } = allocator.spec
  if (!mtls?.enabled) return undefined
  const volume = secretName(allocator, 'server')
  if (!isIssued(mtls)) return { files: await providedFiles(volume, mtls, 'server', context), secrets: [] }
  const { secrets, bundle } = await keepOrRenew(allocator, context)
  return { files: issuedFiles(volume, volume, bundle), secrets }
}

/** The certificates that Keelson has issued, whatever the spec says now. */
export async function renewedSecrets(
  stored: KubeObject,
  settings: Settings,
  context: RenderContext,
): Promise<KubeObject[]> {
  const allocator = forBuilders({ ...stored, spec: {} } as TargetAllocator, settings)
  const hasCa = context.existing(Secret).some(({ metadata }) => metadata.name === caNameOf(allocator))
  return hasCa ? (await keepOrRenew(allocator, context)).secrets : []
}

function caNameOf({ metadata }: Allocator): string {
  return dnsName`${metadata.name}-ca-cert`
}

async function keepOrRenew(
  allocator: Allocator,
  context: RenderContext,
): Promise<{ secrets: KubeObject[]; bundle?: string }> {
  const { namespace = '' } = allocator.metadata
  const caName = caNameOf(allocator)
  const leafNames = [secretName(allocator, 'server'), secretName(allocator, 'client')]
  const stored = await Promise.all([caName, ...leafNames].map((secret) => context.current(Secret, secret)))
  const [storedCa, ...storedLeaves] = stored
  const live = stored.filter((secret) => secret !== undefined)

  if (live.some(isControlledByCertManager)) {
    context.warn(
      ['spec', 'mtls'],
      'cert-manager owns the Secrets, so Keelson does not renew them. Delete their Certificates to have new ones issued',
    )
    // Their deletion is no change to a child of ours, so it takes a read to hear of it.
    for (const { metadata } of live) await context.get(Secret, metadata.name)
    return { secrets: [] }
  }
  for (const secret of live) await requireOurs(secret, allocator, context)

  const published = storedLeaves.map((secret) => decodeData(secret?.data)['ca.crt'] ?? '').join('')
  const ca = await keepOrRenewCa(
    namespace,
    { secretName: caName, stored: issuedIn(storedCa), published, lifetimes: LIFETIMES },
    context,
  )
  const service = allocatorName(allocator)
  const hosts = [service, `${service}.${namespace}.svc`, `${service}.${namespace}.svc.cluster.local`]
  const { bundle } = ca
  const leaves = leafNames.map(async (leafName, index) => {
    const leaf = await ca.certify(issuedIn(storedLeaves[index]), { commonName: leafName, hosts })
    return tlsSecret(allocator, leafName, leaf, { 'ca.crt': bundle })
  })
  return {
    secrets: [withPolicy(tlsSecret(allocator, caName, ca), ca.policy), ...(await Promise.all(leaves))],
    bundle,
  }
}

/** So it is when cert-manager runs with --enable-certificate-owner-ref. */
function isControlledByCertManager(secret: Secret): boolean {
  const controller = controllerOf(secret)
  return controller !== undefined && groupOf(controller) === 'cert-manager.io'
}

/** Comes before any signing, since a Secret that merely has the name may contain somebody else's CA. */
async function requireOurs(secret: Secret, allocator: Allocator, context: RenderContext): Promise<void> {
  const { name } = allocator.metadata
  const issuer = secret.metadata.annotations?.['cert-manager.io/issuer-name']
  // cert-manager passes on none of the Go operator's labels, but it notes which of that operator's Issuers signed.
  const inherited = issuer === dnsName`${name}-self-signed-issuer` || issuer === dnsName`${name}-ca-issuer`
  const otherOwner = otherOwnerOf(secret, allocator, inherited ? {} : ownLabels(allocator))
  if (!otherOwner) return
  // Its deletion is no change to a child of ours, so it takes a read to hear of it.
  await context.get(Secret, secret.metadata.name)
  throw new InvalidInput('NameClash', {
    subject: { kind: Secret.kind, name: secret.metadata.name },
    message: `Secret ${secret.metadata.name}: it exists already and belongs to ${otherOwner}. Delete it, or name it in mtls.tls with useCertManager: false`,
  })
}

function tlsSecret(allocator: Allocator, name: string, { cert, key }: Issued, more?: StringMap): KubeObject {
  // No annotations: one that asks for a resource to be copied elsewhere must not reach a private key.
  const { labels } = childMetadata(allocator, name)
  const stringData = { 'tls.crt': cert, 'tls.key': key, ...more }
  const secret = make(Secret, { name, labels }, { type: 'kubernetes.io/tls', stringData })
  return withPolicy(secret, { generated: true, adopt: true })
}
