import type { Referenced } from 'keelson'
import { fromSecret } from 'keelson/kube'
import type { IEnvVar } from 'kubernetes-models/v1'
import type { CredentialMode } from '../../api/lokistack.ts'
import { AWS_DOMAIN, awsHost, regionalHost } from './aws.ts'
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
  const endpoint = statedEndpoint(secret)
  const config = {
    endpoint: endpoint.host,
    bucket_name: bucketnames,
    region: secret.optional('region'),
    access_key_id: refer.access_key_id,
    secret_access_key: refer.access_key_secret,
    ...addressing(secret, endpoint),
  }
  return { config, env, endpoint }
}

function statedEndpoint(secret: Referenced): URL {
  const text = secret.optional('endpoint') ?? ''
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    secret.refuse('has an endpoint that is not a URL starting with http:// or https://')
  const endpoint = new URL(text)
  if (endpoint.href !== `${endpoint.origin}/`)
    secret.refuse('has an endpoint with more than a host and a port. The bucket goes in bucketnames')
  const aws = awsHost(endpoint.hostname)
  if (!aws) return endpoint
  if (!aws.servesBuckets)
    secret.refuse('has an AWS endpoint that is not one of the S3 API for all buckets. The bucket goes in bucketnames')
  if (aws.domain === AWS_DOMAIN) {
    secret.required('region')
    if (endpoint.protocol !== 'https:') secret.refuse('has an AWS endpoint that does not start with https://')
  }
  const region = secret.optional('region')
  if (region && aws.region && aws.region !== region) secret.refuse('has an AWS endpoint outside its region')
  return endpoint
}

function addressing(secret: Referenced, { hostname, protocol }: URL): object {
  const pathStyle = secret.optional('forcepathstyle') ?? String(!awsHost(hostname))
  if (pathStyle !== 'true' && pathStyle !== 'false')
    secret.refuse('has a forcepathstyle that is neither true nor false')
  return { insecure: protocol === 'http:' || undefined, bucket_lookup_type: pathStyle === 'true' ? 'path' : undefined }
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
  const endpoint = secret.optional('endpoint') ? statedEndpoint(secret) : undefined
  return {
    config: {
      endpoint: endpoint?.host ?? regionalHost(region),
      bucket_name: bucketnames,
      region,
      native_aws_auth_enabled: true,
      ...(endpoint && addressing(secret, endpoint)),
    },
    endpoint,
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
