import type { Problem } from 'keelson'
import { InvalidInput, Referenced, type RenderContext, valuesOf } from 'keelson'
import type { CredentialMode, StackSpec } from '../../api/lokistack.ts'
import { readCa } from '../ca.ts'
import { combine, hashOfValues, mounted, type PodPart, rollOn, sha1, volumeName } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'
import { alibabacloud } from './alibabacloud.ts'
import { azure } from './azure.ts'
import { cloudProvider, managedSecretName } from './cloud-credentials.ts'
import { gcs } from './gcs.ts'
import { s3 } from './s3.ts'
import type { Store } from './store.ts'
import { type Bucket, MANAGED_SECRET_DIR, SECRET_DIR, TOKEN_DIR } from './store.ts'
import { swift } from './swift.ts'

const STORES: Record<StackSpec['storage']['secret']['type'], Store> = { s3, azure, gcs, swift, alibabacloud }

const PATH = ['spec', 'storage', 'secret']
const CA_DIR = '/etc/storage/ca'
const OUR_VOLUMES = [
  'config',
  'storage',
  'wal',
  'rules',
  'remote-write',
  'storage-tls',
  'bound-sa-token',
  'token-auth-config',
  'az-annotation',
]

export interface Storage extends Pick<Bucket, 'config' | 'endpoint'> {
  mode: CredentialMode
  /** For the components that use the object store, and so the only ones that a change of credentials rolls. */
  pod: PodPart
  /** In mode token-cco, that OpenShift has not filled the Secret that we asked it for. */
  awaited?: Problem
}

export async function readStorage(stack: Stack, context: RenderContext): Promise<Storage> {
  const { name, type, credentialMode } = stack.spec.storage.secret
  const store = STORES[type]
  const secret = await Referenced.read(context, {
    kind: 'Secret',
    name,
    path: [...PATH, 'name'],
    reason: 'ObjectStorageSecret',
  })
  const inferred = (): CredentialMode =>
    store.takesTokens && cloudProvider(stack) ? 'token-cco' : store.looksLikeToken?.(secret) ? 'token' : 'static'
  const mode = credentialMode ?? inferred()
  if (mode !== 'static' && !store.takesTokens) {
    throw new InvalidInput('InvalidObjectStorageSecret', {
      path: [...PATH, 'credentialMode'],
      message: `must be static for ${type}`,
    })
  }
  const { config, env, audience, endpoint } = store.read(secret, mode, managedSecretName(stack))
  const ca = await storageCa(stack, context)
  const managed = mode === 'token-cco' ? await managedCredentials(stack, context) : {}
  const token = {
    projected: { sources: [{ serviceAccountToken: { audience, expirationSeconds: 3600, path: 'token' } }] },
  }
  const pod = combine(
    { env },
    mounted(volumeName(name, OUR_VOLUMES), SECRET_DIR, { secret: { secretName: name } }),
    audience !== undefined && mounted('bound-sa-token', TOKEN_DIR, token),
    managed.pod,
    ca?.pod,
    rollOn('object-store-hash', [hashOfValues(secret.values), ...(ca ? [ca.hash] : [])].join(';')),
  )
  return { mode, config, endpoint, pod, awaited: managed.awaited }
}

async function storageCa(
  { spec: { storage } }: Stack,
  context: RenderContext,
): Promise<{ pod: PodPart; hash: string } | undefined> {
  const path = ['spec', 'storage', 'tls']
  const { type } = storage.secret
  if (!storage.tls) return undefined
  if (type !== 's3' && type !== 'swift') {
    context.warn(path, `has no effect for ${type}, only for s3 and swift`)
    return undefined
  }
  const { key, pem } = await readCa(context, storage.tls, path, 'ObjectStorageCAConfigMap')
  const args = [`-common.storage.object-store.${type}.http.tls-ca-path=${CA_DIR}/${key}`]
  return {
    pod: { ...mounted('storage-tls', CA_DIR, { configMap: { name: storage.tls.caName } }), args },
    hash: sha1(key, ',', pem),
  }
}

async function managedCredentials(
  stack: Stack,
  context: RenderContext,
): Promise<Pick<Partial<Storage>, 'pod' | 'awaited'>> {
  const secretName = managedSecretName(stack)
  const values = await valuesOf(context, 'Secret', secretName)
  if (!values) {
    const cause = cloudProvider(stack)
      ? 'the cloud credential operator has not made it yet'
      : 'Keelson has no cloud identity with which to ask OpenShift for it'
    return {
      awaited: {
        severity: 'stalled',
        reason: 'MissingTokenCCOAuthenticationSecret',
        path: PATH,
        message: `mode token-cco needs the Secret "${secretName}", and ${cause}`,
      },
    }
  }
  // Azure's credentials come as variables.
  const files =
    stack.spec.storage.secret.type !== 'azure' &&
    mounted('token-auth-config', MANAGED_SECRET_DIR, { secret: { secretName } })
  return { pod: combine(files, rollOn('token-cco-auth-hash', hashOfValues(values))) }
}
