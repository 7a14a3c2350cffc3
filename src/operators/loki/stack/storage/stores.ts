import type { Referenced } from 'keelson'
import { dig, fromSecret } from 'keelson/kube'
import type { IEnvVar } from 'kubernetes-models/v1'
import type { CredentialMode, StackSpec } from '../../api/lokistack.ts'
import { variable } from '../config/expansion.ts'

export const SECRET_DIR = '/etc/storage/secrets'
export const MANAGED_SECRET_DIR = '/etc/storage/token-auth'
export const TOKEN_DIR = '/var/run/secrets/storage/serviceaccount'
export const TOKEN_FILE = `${TOKEN_DIR}/token`

/** How Loki reaches one bucket. */
export interface Bucket {
  /** Its block under `common.storage.object_store`. */
  config: Record<string, object>
  env: IEnvVar[]
  /** Whom the projected token is for, in the token modes. */
  audience?: string
  /** Set where the Secret says at which address the store is. */
  endpoint?: URL
}

interface Store {
  /** The modes beside static. */
  takesTokens?: boolean
  /** Whether a Secret with no stated mode is one for a token. */
  looksLikeToken?(secret: Referenced): boolean
  /** @param managedSecret the name of the Secret that OpenShift fills in mode token-cco */
  read(secret: Referenced, mode: CredentialMode, managedSecret: string): Bucket
}

/** Passes keys of the Secret as variables, so that no credential is in the ConfigMap. */
function credentials<Key extends string>(
  secret: Referenced,
  variables: Record<Key, string>,
): { env: IEnvVar[]; refer: Record<Key, unknown> } {
  const entries = Object.entries<string>(variables)
  secret.required(...Object.keys(variables))
  secret.assertOneLine(...Object.keys(variables))
  return {
    env: entries.map(([key, name]) => fromSecret(name, secret.name, key)),
    refer: Object.fromEntries(entries.map(([key, name]) => [key, variable(name)])) as Record<Key, unknown>,
  }
}

function refuseInManagedMode(secret: Referenced, ...keys: string[]): void {
  const present = keys.filter((key) => secret.optional(key))
  if (present.length > 0) secret.refuse(`has ${present.join(', ')}, which OpenShift supplies in mode token-cco`)
}

function webAddress(secret: Referenced, key: string): URL {
  const text = secret.optional(key) ?? ''
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    secret.refuse(`has an ${key} that is not a URL starting with http:// or https://`)
  return new URL(text)
}

const s3: Store = {
  takesTokens: true,
  looksLikeToken: (secret) => secret.optional('role_arn') !== undefined,
  read(secret, mode) {
    const { sse, env: sseEnv } = s3Encryption(secret)
    const { config, env, ...rest } = mode === 'static' ? s3WithKeys(secret) : s3WithToken(secret, mode)
    return { ...rest, config: { s3: { ...config, sse } }, env: [...env, ...sseEnv] }
  },
}

type S3Bucket = Omit<Bucket, 'config'> & { config: object }

function s3WithKeys(secret: Referenced): S3Bucket {
  const { bucketnames } = secret.required('bucketnames', 'endpoint', 'access_key_id', 'access_key_secret')
  const { env, refer } = credentials(secret, {
    access_key_id: 'AWS_ACCESS_KEY_ID',
    access_key_secret: 'AWS_ACCESS_KEY_SECRET',
  })
  const endpoint = webAddress(secret, 'endpoint')
  if (endpoint.href !== `${endpoint.origin}/`)
    secret.refuse('has an endpoint with more than a host and a port. The bucket goes in bucketnames')
  const onAws = endpoint.hostname.endsWith('.amazonaws.com')
  if (onAws) checkAwsEndpoint(secret, endpoint)
  const pathStyle = secret.optional('forcepathstyle') ?? String(!onAws)
  if (pathStyle !== 'true' && pathStyle !== 'false')
    secret.refuse('has a forcepathstyle that is neither true nor false')
  const config = {
    endpoint: endpoint.host,
    bucket_name: bucketnames,
    region: secret.optional('region'),
    access_key_id: refer.access_key_id,
    secret_access_key: refer.access_key_secret,
    insecure: endpoint.protocol === 'http:' || undefined,
    bucket_lookup_type: pathStyle === 'true' ? 'path' : undefined,
  }
  return { config, env, endpoint }
}

function checkAwsEndpoint(secret: Referenced, { origin }: URL): void {
  const { region } = secret.required('region')
  const [, publicRegion, privateRegion] =
    /^https:\/\/(?:s3\.([\w-]+)|bucket\.vpce-[\w-]+\.s3\.([\w-]+)\.vpce)\.amazonaws\.com$/.exec(origin) ?? []
  if ((publicRegion ?? privateRegion) === region) return
  secret.refuse(
    'has an AWS endpoint that is not https://s3.REGION.amazonaws.com or https://bucket.vpce-ID.s3.REGION.vpce.amazonaws.com for its region',
  )
}

function s3WithToken(secret: Referenced, mode: CredentialMode): S3Bucket {
  const { bucketnames, region } = secret.required(
    'bucketnames',
    'region',
    ...(mode === 'token' ? (['role_arn'] as const) : []),
  )
  if (mode === 'token-cco') refuseInManagedMode(secret, 'role_arn')
  const identity =
    mode === 'token'
      ? [
          fromSecret('AWS_ROLE_ARN', secret.name, 'role_arn'),
          { name: 'AWS_WEB_IDENTITY_TOKEN_FILE', value: TOKEN_FILE },
        ]
      : [
          { name: 'AWS_SHARED_CREDENTIALS_FILE', value: `${MANAGED_SECRET_DIR}/credentials` },
          { name: 'AWS_SDK_LOAD_CONFIG', value: 'true' },
        ]
  return {
    config: { endpoint: `s3.${region}.amazonaws.com`, bucket_name: bucketnames, region, native_aws_auth_enabled: true },
    env: [...identity, { name: 'AWS_REGION', value: region }],
    audience: secret.optional('audience') ?? 'sts.amazonaws.com',
  }
}

function s3Encryption(secret: Referenced): { sse?: object; env: IEnvVar[] } {
  const type = secret.optional('sse_type')
  if (type === undefined || type === 'SSE-S3') return { sse: type && { type }, env: [] }
  if (type !== 'SSE-KMS') secret.refuse('has an sse_type that is neither SSE-S3 nor SSE-KMS')
  const sse = { type, kms_key_id: secret.required('sse_kms_key_id').sse_kms_key_id }
  if (!secret.optional('sse_kms_encryption_context')) return { sse, env: [] }
  const { env, refer } = credentials(secret, { sse_kms_encryption_context: 'AWS_SSE_KMS_ENCRYPTION_CONTEXT' })
  return { sse: { ...sse, kms_encryption_context: refer.sse_kms_encryption_context }, env }
}

const AZURE_SUFFIXES = new Map([
  ['AzureGlobal', 'blob.core.windows.net'],
  ['AzurePublicCloud', 'blob.core.windows.net'],
  ['AzureChinaCloud', 'blob.core.chinacloudapi.cn'],
  ['AzureGermanCloud', 'blob.core.cloudapi.de'],
  ['AzureUSGovernment', 'blob.core.usgovcloudapi.net'],
])

const AZURE_IDENTITY = ['client_id', 'tenant_id', 'subscription_id']

const azure: Store = {
  takesTokens: true,
  looksLikeToken: (secret) => secret.optional('client_id') !== undefined,
  read(secret, mode, managedSecret) {
    const { container } = secret.required(
      'container',
      'account_name',
      ...{ static: ['account_key'], token: AZURE_IDENTITY, 'token-cco': [] }[mode],
    )
    const account = credentials(secret, { account_name: 'AZURE_STORAGE_ACCOUNT_NAME' })
    const config = {
      container_name: container,
      account_name: account.refer.account_name,
      endpoint_suffix: azureSuffix(secret),
    }
    if (mode === 'static') {
      if (secret.optional('audience')) secret.refuse('has an audience, which only the token modes use')
      if (!/^([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/.test(secret.optional('account_key') ?? ''))
        secret.refuse('has an account_key that is not base64')
      const key = credentials(secret, { account_key: 'AZURE_STORAGE_ACCOUNT_KEY' })
      return { config: { azure: { ...config, account_key: key.refer.account_key } }, env: [...account.env, ...key.env] }
    }
    if (mode === 'token-cco') refuseInManagedMode(secret, 'account_key', ...AZURE_IDENTITY)
    const identity = AZURE_IDENTITY.map((key) =>
      mode === 'token'
        ? fromSecret(`AZURE_${key.toUpperCase()}`, secret.name, key)
        : fromSecret(`AZURE_${key.toUpperCase()}`, managedSecret, `azure_${key}`),
    )
    return {
      config: { azure: config },
      env: [...account.env, ...identity, { name: 'AZURE_FEDERATED_TOKEN_FILE', value: TOKEN_FILE }],
      audience: secret.optional('audience') ?? 'api://AzureADTokenExchange',
    }
  },
}

function azureSuffix(secret: Referenced): string {
  const [environment, suffix] = [secret.optional('environment'), secret.optional('endpoint_suffix')]
  if (environment && !AZURE_SUFFIXES.has(environment))
    secret.refuse(`has an environment that is none of ${[...AZURE_SUFFIXES.keys()].join(', ')}`)
  const known = [...new Set(AZURE_SUFFIXES.values())]
  if (suffix && !known.includes(suffix)) secret.refuse(`has an endpoint_suffix that is none of ${known.join(', ')}`)
  return (
    suffix ?? AZURE_SUFFIXES.get(environment ?? '') ?? secret.refuse('has no value for environment or endpoint_suffix')
  )
}

function googleKey(secret: Referenced): unknown {
  try {
    return JSON.parse(secret.optional('key.json') ?? 'null')
  } catch {
    return secret.refuse('has a key.json that is not JSON')
  }
}

const gcs: Store = {
  takesTokens: true,
  looksLikeToken: (secret) => dig(googleKey(secret), 'type') === 'external_account',
  read(secret, mode) {
    const { bucketname } = secret.required(
      'bucketname',
      ...{ static: ['key.json'], token: ['key.json', 'audience'], 'token-cco': [] }[mode],
    )
    if (mode === 'token-cco') refuseInManagedMode(secret, 'key.json')
    if (dig(googleKey(secret), 'credential_source', 'file') !== TOKEN_FILE && mode === 'token') {
      secret.refuse(`has a key.json whose credential_source.file is not ${TOKEN_FILE}`)
    }
    const keyFile = mode === 'token-cco' ? `${MANAGED_SECRET_DIR}/service_account.json` : `${SECRET_DIR}/key.json`
    return {
      config: { gcs: { bucket_name: bucketname } },
      env: [{ name: 'GOOGLE_APPLICATION_CREDENTIALS', value: keyFile }],
      audience: mode === 'static' ? undefined : (secret.optional('audience') ?? 'openshift'),
    }
  },
}

const swift: Store = {
  read(secret) {
    const required = secret.required(
      'auth_url',
      'username',
      'user_domain_name',
      'user_domain_id',
      'user_id',
      'password',
      'domain_id',
      'domain_name',
      'container_name',
    )
    const { env, refer } = credentials(secret, { username: 'SWIFT_USERNAME', password: 'SWIFT_PASSWORD' })
    const project = ['project_id', 'project_name', 'project_domain_id', 'project_domain_name'].map((key) => [
      key,
      secret.optional(key),
    ])
    const endpoint = URL.canParse(required.auth_url) ? new URL(required.auth_url) : undefined
    return {
      config: {
        swift: { ...required, ...refer, ...Object.fromEntries(project), region_name: secret.optional('region') },
      },
      env,
      endpoint,
    }
  },
}

const alibabacloud: Store = {
  read(secret) {
    const { endpoint, bucket } = secret.required('endpoint', 'bucket', 'access_key_id', 'secret_access_key')
    const { env, refer } = credentials(secret, {
      access_key_id: 'ALIBABA_CLOUD_ACCESS_KEY_ID',
      secret_access_key: 'ALIBABA_CLOUD_ACCESS_KEY_SECRET',
    })
    return {
      config: {
        alibaba: { endpoint, bucket, access_key_id: refer.access_key_id, access_key_secret: refer.secret_access_key },
      },
      env,
      endpoint: /^https?:\/\//.test(endpoint) && URL.canParse(endpoint) ? new URL(endpoint) : undefined,
    }
  },
}

export const STORES: Record<StackSpec['storage']['secret']['type'], Store> = { s3, azure, gcs, swift, alibabacloud }
