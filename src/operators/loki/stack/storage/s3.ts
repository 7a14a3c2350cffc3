import type { Referenced } from 'keelson'
import { fromSecret } from 'keelson/kube'
import type { IEnvVar } from 'kubernetes-models/v1'
import type { CredentialMode } from '../../api/lokistack.ts'
import { type Bucket, credentials, MANAGED_SECRET_DIR, refuseInManagedMode, type Store, TOKEN_FILE } from './store.ts'

export const s3: Store = {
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

function webAddress(secret: Referenced, key: string): URL {
  const text = secret.optional(key) ?? ''
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    secret.refuse(`has an ${key} that is not a URL starting with http:// or https://`)
  return new URL(text)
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
