import { createHash } from 'node:crypto'
import { describe, expect, it } from 'vitest'
import {
  BUCKET,
  configMap,
  RULES_ON,
  reconcileLoki,
  refusal,
  renderLoki,
  rolled,
  STORAGE,
  secret,
} from '../../../../../test/support/render-loki.ts'

const TOKEN_DIR = '/var/run/secrets/storage/serviceaccount'
const TOKEN = `${TOKEN_DIR}/token`
const USERS = ['compactor', 'index-gateway', 'ingester', 'querier', 'ruler']

const S3_TOKEN = { bucketnames: 'logs', region: 'eu-north-1', role_arn: 'arn:aws:iam::1:role/picker' }
const AZURE_BASE = { container: 'logs', account_name: 'barn', environment: 'AzureGlobal' }
const AZURE = { ...AZURE_BASE, account_key: 'cGx1bS00Mg==' }
const AZURE_TOKEN = { ...AZURE_BASE, client_id: 'c', tenant_id: 't', subscription_id: 's' }
const GCS = { bucketname: 'logs', 'key.json': '{"type":"service_account","private_key":"plum-42"}' }
const externalKey = (file) => JSON.stringify({ type: 'external_account', credential_source: { file } })
const GCS_TOKEN = { bucketname: 'logs', audience: 'pool', 'key.json': externalKey(TOKEN) }
const SWIFT_PLAIN = {
  auth_url: 'https://keys.test:5000/v3',
  user_domain_name: 'udn',
  user_domain_id: '007',
  user_id: 'uid',
  domain_id: 'did',
  domain_name: 'dn',
  container_name: 'logs',
}
const SWIFT = { ...SWIFT_PLAIN, username: 'picker', password: 'plum-42' }
const ALIBABA = { endpoint: 'oss.example.test', bucket: 'logs', access_key_id: 'picker', secret_access_key: 'plum-42' }

const stored = (type, credentialMode, more) => ({
  storage: { ...STORAGE, secret: { name: 'bucket', type, credentialMode }, ...more },
})
const blockOf = ({ config }) => config().common.storage.object_store
const sha1 = (text) => createHash('sha1').update(text).digest('hex')

it.each([
  {
    type: 's3',
    mode: 'static',
    bucket: BUCKET,
    block: { s3: { bucket_name: 'logs', secret_access_key: '<AWS_ACCESS_KEY_SECRET>' } },
    env: { AWS_ACCESS_KEY_ID: 'bucket/access_key_id', AWS_ACCESS_KEY_SECRET: 'bucket/access_key_secret' },
  },
  {
    type: 's3',
    mode: 'token',
    bucket: S3_TOKEN,
    block: { s3: { bucket_name: 'logs', region: 'eu-north-1', native_aws_auth_enabled: true } },
    env: { AWS_ROLE_ARN: 'bucket/role_arn', AWS_WEB_IDENTITY_TOKEN_FILE: TOKEN, AWS_REGION: 'eu-north-1' },
    audience: 'sts.amazonaws.com',
  },
  {
    type: 'azure',
    mode: 'static',
    bucket: AZURE,
    block: { azure: { container_name: 'logs', account_key: '<AZURE_STORAGE_ACCOUNT_KEY>' } },
    env: { AZURE_STORAGE_ACCOUNT_KEY: 'bucket/account_key' },
  },
  {
    type: 'azure',
    mode: 'token',
    bucket: AZURE_TOKEN,
    block: { azure: { container_name: 'logs', account_name: 'barn' } },
    env: {
      AZURE_CLIENT_ID: 'bucket/client_id',
      AZURE_TENANT_ID: 'bucket/tenant_id',
      AZURE_SUBSCRIPTION_ID: 'bucket/subscription_id',
      AZURE_FEDERATED_TOKEN_FILE: TOKEN,
    },
    audience: 'api://AzureADTokenExchange',
  },
  ...[
    { mode: 'static', bucket: GCS },
    { mode: 'token', bucket: GCS_TOKEN, audience: 'pool' },
  ].map((row) => ({
    ...row,
    type: 'gcs',
    block: { gcs: { bucket_name: 'logs' } },
    env: { GOOGLE_APPLICATION_CREDENTIALS: '/etc/storage/secrets/key.json' },
  })),
  {
    type: 'swift',
    mode: 'static',
    bucket: { ...SWIFT, project_name: 'trees' },
    block: { swift: { ...SWIFT_PLAIN, project_name: 'trees', password: '<SWIFT_PASSWORD>' } },
    env: { SWIFT_USERNAME: 'bucket/username', SWIFT_PASSWORD: 'bucket/password' },
  },
  {
    type: 'alibabacloud',
    mode: 'static',
    bucket: ALIBABA,
    block: { alibaba: { endpoint: 'oss.example.test', access_key_secret: '<ALIBABA_CLOUD_ACCESS_KEY_SECRET>' } },
    env: {
      ALIBABA_CLOUD_ACCESS_KEY_ID: 'bucket/access_key_id',
      ALIBABA_CLOUD_ACCESS_KEY_SECRET: 'bucket/secret_access_key',
    },
  },
])('reaches $type in mode $mode, with no credential in a child', async ({ type, mode, bucket, ...expected }) => {
  const stack = await reconcileLoki(stored(type), { bucket })
  expect(stack.recorded.storage.credentialMode).toBe(mode)
  expect(blockOf(stack)).toMatchObject(expected.block)
  expect(stack.config().schema_config.configs[0].object_store).toBe(type)
  expect(stack.env('ingester')).toEqual(expected.env)
  expect(stack.volumeAt('ingester', TOKEN_DIR)?.projected.sources).toEqual(
    expected.audience && [
      { serviceAccountToken: { audience: expected.audience, expirationSeconds: 3600, path: 'token' } },
    ],
  )
  expect(JSON.stringify(stack.children)).not.toMatch(/picker|plum-42|cGx1bS00Mg/)
})

describe('a Secret that will not do', () => {
  const INVALID = 'InvalidObjectStorageSecret spec.storage.secret.name: the Secret "bucket"'

  it('is missing', async () => {
    expect(await refusal({}, { bucket: null })).toMatch(
      /^MissingObjectStorageSecret spec.storage.secret.name: .*"bucket"/,
    )
  })

  it.each([
    ['s3', 'static', BUCKET],
    ['s3', 'token', S3_TOKEN],
    ['azure', 'static', AZURE],
    ['azure', 'token', AZURE_TOKEN],
    ['gcs', 'static', GCS],
    ['gcs', 'token', GCS_TOKEN],
    ['swift', 'static', SWIFT],
    ['alibabacloud', 'static', ALIBABA],
  ])('for %s in mode %s lacks any one key, or has it empty', async (type, mode, whole) => {
    for (const key of Object.keys(whole)) {
      const { [key]: _, ...without } = whole
      for (const bucket of [without, { ...whole, [key]: '' }])
        expect(await refusal(stored(type, mode), { bucket })).toContain(`${INVALID} has no value for ${key}`)
    }
  })

  it.each(
    [
      ['s3', BUCKET, { endpoint: 'store.orchard.svc:9000' }, 'endpoint'],
      ['s3', BUCKET, { endpoint: 'ftp://store.test' }, 'endpoint'],
      ['s3', BUCKET, { endpoint: 'http://store.test/logs' }, 'endpoint'],
      ['s3', BUCKET, { endpoint: 'http://picker:plum-42@store.test' }, 'endpoint'],
      ['s3', BUCKET, { endpoint: 'https://s3.eu-north-1.amazonaws.com' }, 'region'],
      ['s3', BUCKET, { endpoint: 'https://s3.eu-north-1.amazonaws.com', region: 'us-east-2' }, 'AWS endpoint'],
      ['s3', BUCKET, { endpoint: 'http://s3.eu-north-1.amazonaws.com', region: 'eu-north-1' }, 'AWS endpoint'],
      ['s3', BUCKET, { endpoint: 'https://logs.s3.eu-north-1.amazonaws.com', region: 'eu-north-1' }, 'AWS endpoint'],
      ['s3', S3_TOKEN, { endpoint: 'https://s3-website.eu-north-1.amazonaws.com' }, 'AWS endpoint'],
      ['s3', S3_TOKEN, { endpoint: 'store.orchard.svc:9000' }, 'endpoint'],
      ['s3', BUCKET, { forcepathstyle: 'yes' }, 'forcepathstyle'],
      ['s3', BUCKET, { sse_type: 'SSE-C' }, 'sse_type'],
      ['s3', BUCKET, { sse_type: 'SSE-KMS' }, 'sse_kms_key_id'],
      ['s3', BUCKET, { access_key_secret: 'plum-42\nmore: text' }, 'access_key_secret'],
      ['azure', AZURE, { account_key: 'plum-42' }, 'account_key'],
      ['azure', AZURE, { audience: 'a' }, 'audience'],
      ['azure', AZURE, { environment: 'AzureMoon' }, 'environment'],
      ['azure', AZURE, { endpoint_suffix: 'blob.example.test' }, 'endpoint_suffix'],
      ['gcs', GCS, { 'key.json': 'plum-42' }, 'key.json'],
      ['gcs', GCS_TOKEN, { 'key.json': externalKey('/elsewhere') }, 'credential_source.file'],
    ].map(([type, base, change, key]) => [type, change, key, base]),
  )('for %s has %j, and the message names %s but no value', async (type, change, key, base) => {
    const message = await refusal(stored(type), { bucket: { ...base, ...change } })
    expect(message).toContain(INVALID)
    expect(message).toContain(key)
    expect(message).not.toContain('plum-42')
  })

  it.each([
    ['swift', SWIFT],
    ['alibabacloud', ALIBABA],
  ])('is asked for a token on %s', async (type, bucket) => {
    expect(await refusal(stored(type, 'token'), { bucket })).toMatch(
      /^InvalidObjectStorageSecret spec.storage.secret.credentialMode: /,
    )
  })
})

describe('s3', () => {
  const VPC = 'bucket.vpce-0a1-b2.s3.eu-north-1.vpce.amazonaws.com'

  it.each([
    [{ endpoint: 'http://store.orchard.svc:9000' }, 'store.orchard.svc:9000', true, 'path'],
    [{ endpoint: 'https://store.test/\n' }, 'store.test', undefined, 'path'],
    [{ endpoint: 'http://[fd00::1]:9000' }, '[fd00::1]:9000', true, 'path'],
    [{ endpoint: 'https://store.test', forcepathstyle: 'false' }, 'store.test', undefined, undefined],
    [{ endpoint: 'https://s3.eu-north-1.amazonaws.com' }, 's3.eu-north-1.amazonaws.com', undefined, undefined],
    [{ endpoint: `https://${VPC}`, forcepathstyle: 'true' }, VPC, undefined, 'path'],
  ])('passes %j on in usable form (L5)', async (change, ...expected) => {
    const { s3 } = blockOf(await renderLoki({}, { bucket: { ...BUCKET, region: 'eu-north-1', ...change } }))
    expect([s3.endpoint, s3.insecure, s3.bucket_lookup_type]).toEqual(expected)
  })

  it.each([
    ['s3-fips.us-gov-east-1.amazonaws.com', 'us-gov-east-1'],
    ['s3-fips.dualstack.us-east-2.amazonaws.com', 'us-east-2'],
    ['s3-fips-us-gov-west-1.amazonaws.com', 'us-gov-west-1'],
    ['s3.dualstack.ap-southeast-4.amazonaws.com', 'ap-southeast-4'],
    ['s3-eu-west-1.amazonaws.com', 'eu-west-1'],
    ['s3.amazonaws.com', 'eu-west-1'],
    ['s3-external-1.amazonaws.com', 'us-east-1'],
    ['s3-accelerate.dualstack.amazonaws.com', 'eu-west-1'],
    ['s3express-use1-az4.us-east-1.amazonaws.com', 'us-east-1'],
    ['op-01ac.s3-outposts.us-west-2.amazonaws.com', 'us-west-2'],
    [VPC, 'eu-north-1'],
    ['accesspoint.vpce-0a1-b2-us-east-1a.s3.us-east-1.vpce.amazonaws.com', 'us-east-1'],
    ['s3.cn-northwest-1.amazonaws.com.cn', 'cn-northwest-1'],
    ['s3.eusc-de-east-1.amazonaws.eu', 'eusc-de-east-1'],
    ['s3.us-iso-east-1.c2s.ic.gov', 'us-iso-east-1'],
  ])('takes %s in every mode, for its own region alone (L9)', async (host, region) => {
    const others = [secret('orchard-managed-credentials', { credentials: 'a' })]
    for (const [mode, base] of Object.entries({ static: BUCKET, token: S3_TOKEN, 'token-cco': { bucketnames: 'a' } })) {
      const bucket = { ...base, endpoint: `https://${host}`, region }
      const { s3 } = blockOf(await reconcileLoki(stored('s3', mode), { bucket, others }))
      expect([s3.endpoint, s3.region, s3.bucket_lookup_type]).toEqual([host, region, undefined])
      expect(await refusal(stored('s3', mode), { bucket: { ...bucket, region: 'sa-east-1' }, others })).toMatch(
        host.includes(region) ? 'outside its region' : 'accepted',
      )
    }
  })

  it.each([
    ['eu-north-1', 'amazonaws.com'],
    ['us-gov-west-1', 'amazonaws.com'],
    ['cn-north-1', 'amazonaws.com.cn'],
    ['us-isob-east-1', 'sc2s.sgov.gov'],
  ])('with a token and no endpoint, finds %s under %s (L9)', async (region, domain) => {
    const { s3 } = blockOf(await renderLoki({}, { bucket: { ...S3_TOKEN, region } }))
    expect(s3.endpoint).toBe(`s3.${region}.${domain}`)
  })

  it.each([
    [BUCKET, [9000]],
    [S3_TOKEN, [443, 9000]],
  ])('takes a host behind a load balancer of AWS for a store of another make', async (base, ports) => {
    const endpoint = 's3-store-1a2b.elb.eu-west-1.amazonaws.com:9000'
    const stack = await reconcileLoki(
      { networkPolicies: { ruleSet: 'RestrictIngressEgress' } },
      { bucket: { ...base, endpoint: `http://${endpoint}` } },
    )
    expect(blockOf(stack).s3).toMatchObject({ endpoint, insecure: true, bucket_lookup_type: 'path' })
    expect(stack.recorded.networkPolicyStatus.objectStorageAllowedEgressPorts).toEqual(ports)
  })

  it('makes no workload for an endpoint without a scheme (L5)', async () => {
    const { children, mistakes } = await renderLoki({}, { bucket: { ...BUCKET, endpoint: 'store.orchard.svc:9000' } })
    expect([children, mistakes]).toEqual([[], [expect.stringContaining('http://')]])
  })

  it.each([
    [{ sse_type: 'SSE-S3' }, { type: 'SSE-S3' }],
    [
      { sse_type: 'SSE-KMS', sse_kms_key_id: 'k', sse_kms_encryption_context: '{"a": "b"}' },
      { type: 'SSE-KMS', kms_key_id: 'k', kms_encryption_context: '<AWS_SSE_KMS_ENCRYPTION_CONTEXT>' },
    ],
  ])('encrypts with %j in either mode', async (keys, sse) => {
    for (const base of [BUCKET, S3_TOKEN])
      expect(blockOf(await renderLoki({}, { bucket: { ...base, ...keys } })).s3.sse).toEqual(sse)
  })

  it('lets a stated mode win over the keys', async () => {
    const { recorded } = await reconcileLoki(stored('s3', 'static'), { bucket: { ...S3_TOKEN, ...BUCKET } })
    expect(recorded.storage.credentialMode).toBe('static')
  })
})

it.each([
  [{ environment: 'AzureGlobal' }, 'blob.core.windows.net'],
  [{ environment: 'AzurePublicCloud' }, 'blob.core.windows.net'],
  [{ environment: 'AzureChinaCloud' }, 'blob.core.chinacloudapi.cn'],
  [{ environment: 'AzureGermanCloud' }, 'blob.core.cloudapi.de'],
  [{ environment: 'AzureUSGovernment' }, 'blob.core.usgovcloudapi.net'],
  [{ environment: '', endpoint_suffix: 'blob.core.cloudapi.de' }, 'blob.core.cloudapi.de'],
])('finds Azure by %j', async (keys, suffix) => {
  const stack = await renderLoki(stored('azure'), { bucket: { ...AZURE, ...keys } })
  expect(blockOf(stack).azure.endpoint_suffix).toBe(suffix)
})

describe('mode token-cco', () => {
  const gates = { openshift: { enabled: true } }
  const managed = (value) => [secret('orchard-managed-credentials', { credentials: value })]
  const gcp = { gcpProjectNumber: '1', gcpPoolId: 'p', gcpProviderId: 'v', gcpServiceAccountEmail: 'a@b.test' }

  describe.each([
    ['s3', 'AWS', { awsRoleArn: 'arn' }, { bucketnames: 'logs', region: 'eu-north-1' }, 'role_arn'],
    ['azure', 'Azure', { azureClientId: 'c', azureTenantId: 't', azureSubscriptionId: 's' }, AZURE_BASE, 'client_id'],
    ['gcs', 'GCP', gcp, { bucketname: 'logs' }, 'key.json'],
  ])('on %s', (type, provider, settings, bucket, credential) => {
    const reconcile = (others) => reconcileLoki(stored(type), { gates, settings, bucket, others })

    it('asks for credentials, and makes nothing else until they come', async () => {
      const { children, blocking } = await reconcile()
      expect(blocking[0].reason).toBe('MissingTokenCCOAuthenticationSecret')
      expect(children).toMatchObject([
        {
          kind: 'CredentialsRequest',
          metadata: { name: 'orchard' },
          spec: {
            secretRef: { name: 'orchard-managed-credentials' },
            providerSpec: { kind: `${provider}ProviderSpec` },
          },
        },
      ])
    })

    it('uses them, and rolls when they change', async () => {
      const stack = await reconcile(managed('one'))
      expect(stack.recorded.storage.credentialMode).toBe('token-cco')
      expect(JSON.stringify(stack.pod('querier'))).toContain('orchard-managed-credentials')
      expect(stack.volumeAt('querier', TOKEN_DIR).name).toBe('bound-sa-token')
      expect(rolled(stack, await reconcile(managed('two')))).toEqual([
        'compactor',
        'index-gateway',
        'ingester',
        'querier',
      ])
    })

    it(`refuses ${credential}`, async () => {
      const message = await refusal(stored(type), { gates, settings, bucket: { ...bucket, [credential]: '{}' } })
      expect(message).toMatch(new RegExp(`^InvalidObjectStorageSecret .*has ${credential}`))
    })
  })
})

describe("the store's CA", () => {
  const others = [configMap('trust', { 'service-ca.crt': 'first', 'own.pem': 'second' })]

  it.each([
    ['s3', undefined, 'service-ca.crt', BUCKET],
    ['swift', 'own.pem', 'own.pem', SWIFT],
  ])('is mounted for %s with the key %s', async (type, caKey, file, bucket) => {
    const spec = stored(type, undefined, { tls: { caName: 'trust', caKey } })
    const { container, volumeAt } = await renderLoki(spec, { bucket, others })
    expect(volumeAt('querier', '/etc/storage/ca')).toMatchObject({ name: 'storage-tls', configMap: { name: 'trust' } })
    expect(container('querier').args).toContain(
      `-common.storage.object-store.${type}.http.tls-ca-path=/etc/storage/ca/${file}`,
    )
  })

  it('is reported as idle for another store', async () => {
    const spec = stored('gcs', undefined, { tls: { caName: 'trust' } })
    const { warnings, volumeAt } = await renderLoki(spec, { bucket: GCS, others })
    expect(warnings).toEqual([expect.stringMatching(/^spec.storage.tls: has no effect/)])
    expect(volumeAt('querier', '/etc/storage/ca')).toBeUndefined()
  })

  it.each([
    [{ caName: 'absent' }, /^MissingObjectStorageCAConfigMap spec.storage.tls.caName: .*"absent"/],
    [{ caName: 'trust', caKey: 'other' }, /^InvalidObjectStorageCAConfigMap spec.storage.tls.caName: .*other/],
  ])('degrades the stack with %j', async (tls, message) => {
    expect(await refusal(stored('s3', undefined, { tls }), { others })).toMatch(message)
  })

  it("follows the Secret's entries in the hash", async () => {
    const { trigger } = await renderLoki(stored('s3', undefined, { tls: { caName: 'trust' } }), { others })
    const entries = `access_key_id,picker,access_key_secret,plum-42,bucketnames,logs,endpoint,${BUCKET.endpoint},`
    expect(trigger('ingester', 'object-store-hash')).toBe(`${sha1(entries)};${sha1('service-ca.crt,first')}`)
  })
})

it('mounts the Secret on the components that use the store, and rolls only those for a new key', async () => {
  const before = await renderLoki(RULES_ON)
  expect(before.components.filter((name) => before.volumeAt(name, '/etc/storage/secrets')?.name === 'bucket')).toEqual(
    USERS,
  )
  expect(rolled(before, await renderLoki(RULES_ON, { bucket: { ...BUCKET, access_key_secret: 'new' } }))).toEqual(USERS)
})

it.each(['logs.example.test', 'config', 'wal', 'n'.repeat(64)])(
  'finds a volume name for the Secret %s',
  async (name) => {
    const spec = { storage: { ...STORAGE, secret: { name, type: 's3' } } }
    const volume = (await renderLoki(spec, { others: [secret(name, BUCKET)] })).volumeAt(
      'ingester',
      '/etc/storage/secrets',
    )
    expect(volume.secret.secretName).toBe(name)
    expect(volume.name).toMatch(/^(?!config$|wal$)[-a-z\d]{1,63}$/)
  },
)
