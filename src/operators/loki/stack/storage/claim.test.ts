import { describe, expect, it } from 'vitest'
import { BUCKET, configMap, lokiStack, reconcileLoki, STORAGE } from '../../../../../test/support/render-loki.ts'
import { MOVE_ANNOTATION } from '../../api/move.ts'

const AZURE = { container: 'logs', account_name: 'barn', environment: 'AzureGlobal', account_key: 'cGx1bQ==' }
const GCS = { bucketname: 'logs', 'key.json': '{}' }
const ALIBABA = { endpoint: 'oss-cn-beijing.aliyuncs.com', bucket: 'logs', access_key_id: 'a', secret_access_key: 'b' }
const SWIFT = {
  ...Object.fromEntries(
    ['username', 'password', 'user_id', 'user_domain_id', 'user_domain_name', 'domain_id', 'domain_name'].map((key) => [
      key,
      'a',
    ]),
  ),
  auth_url: 'https://keys.test/v3',
  container_name: 'logs',
  project_id: 'trees',
}
const ACCOUNT_VARIABLE = `\${AZURE_STORAGE_ACCOUNT_NAME}`

const s3 = (endpoint, region) => ['s3', { ...BUCKET, endpoint, region }]
const aws = (host, region) => s3(`https://${host}`, region)
const specOf = (type) => ({ storage: { ...STORAGE, secret: { name: 'bucket', type } } })
const reconcile = ([type, bucket], options) => reconcileLoki(specOf(type), { bucket, ...options })
const reasonOf = ({ blocking }) => blocking[0]?.reason ?? 'accepted'
const confirming = (name) => ({ metadata: { annotations: { [MOVE_ANNOTATION]: name } } })
const only = (kind, children) => children.filter((child) => child.kind === kind)
const goConfig = (storage) => configMap('orchard-config', { 'config.yaml': `common:\n  storage: ${storage}` })

/** The children of a stack named `orchard` in the namespace `mill`, and that stack. */
async function neighbour([type, bucket]) {
  const metadata = { namespace: 'mill' }
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'bucket', ...metadata }, stringData: bucket }
  const { children, recorded } = await reconcile([type, null], { metadata, others: [secret] })
  return [lokiStack(specOf(type), { metadata, status: recorded }), secret, ...children]
}

describe('a running stack', () => {
  it.each([
    ['s3/other', ['s3', BUCKET], ['s3', { ...BUCKET, bucketnames: 'other' }]],
    ['gcs/logs', ['s3', BUCKET], ['gcs', GCS]],
    ['gcs/other', ['gcs', GCS], ['gcs', { ...GCS, bucketname: 'other' }]],
    ['azure/barn/other', ['azure', AZURE], ['azure', { ...AZURE, container: 'other' }]],
    ['azure/shed/logs', ['azure', AZURE], ['azure', { ...AZURE, account_name: 'shed' }]],
    ['swift/trees/other', ['swift', SWIFT], ['swift', { ...SWIFT, container_name: 'other' }]],
    ['swift/vines/logs', ['swift', SWIFT], ['swift', { ...SWIFT, project_id: 'vines' }]],
    ['alibabacloud/other', ['alibabacloud', ALIBABA], ['alibabacloud', { ...ALIBABA, bucket: 'other' }]],
  ])('moves to %s only once an annotation names it', async (name, from, to) => {
    const { children } = await reconcile(from)
    // Either is enough: the last release left no claim, and a ConfigMap may be deleted.
    for (const live of [only('ServiceAccount', children), only('ConfigMap', children)]) {
      const refused = await reconcile(to, { live, ...confirming('s3/elsewhere') })
      expect([reasonOf(refused), refused.children]).toEqual(['ObjectStorageChanged', []])
      expect(refused.blocking[0].message).toContain(`${MOVE_ANNOTATION}=${name}`)
    }
    const moved = await reconcile(to, { live: children, ...confirming(name) })
    expect(reasonOf(await reconcile(to, { live: moved.children }))).toBe('accepted')
    expect(reasonOf(await reconcile(from, { live: moved.children, ...confirming(name) }))).toBe('ObjectStorageChanged')
  })

  it.each([
    ['s3', BUCKET, { endpoint: 'https://new.test', access_key_id: 'new', region: 'new' }],
    ['s3', BUCKET, { endpoint: '', region: 'eu-north-1', role_arn: 'arn' }],
    ['azure', AZURE, { account_key: 'bmV3' }],
    ['swift', SWIFT, { auth_url: 'https://new.test', username: 'new', user_id: 'new' }],
  ])('on %s takes new credentials and a new endpoint', async (type, bucket, change) => {
    const { children: live } = await reconcile([type, bucket])
    expect(reasonOf(await reconcile([type, { ...bucket, ...change }], { live }))).toBe('accepted')
  })

  it('is refused another type before its Secret fits that', async () => {
    const { children: live } = await reconcile(['s3', BUCKET])
    expect(reasonOf(await reconcile(['gcs', BUCKET], { live }))).toBe('ObjectStorageChanged')
    expect(reasonOf(await reconcile(['gcs', BUCKET], { live, ...confirming('gcs/a') }))).toBe(
      'InvalidObjectStorageSecret',
    )
  })

  it('has its config repaired after a hand edit of the bucket', async () => {
    const { children } = await reconcile(['s3', BUCKET])
    const live = [...children, goConfig('{object_store: {s3: {bucket_name: other}}}')]
    expect(reasonOf(await reconcile(['s3', BUCKET], { live }))).toBe('accepted')
  })

  it.each([
    ['{object_store: {s3: {endpoint: "store.example.test:9000", bucket_name: logs}}}', ['s3', BUCKET], 'bucketnames'],
    ['{s3: {s3: "http://store.example.test:9000", bucketnames: logs}}', ['s3', BUCKET], 'bucketnames'],
    ['{s3: {bucketnames: logs, region: eu-north-1}}', aws('s3.amazonaws.com', 'eu-north-1'), 'bucketnames'],
    [`{azure: {container_name: logs, account_name: "${ACCOUNT_VARIABLE}"}}`, ['azure', AZURE], 'container'],
    ['{alibabacloud: {bucket: logs, endpoint: oss-cn-beijing.aliyuncs.com}}', ['alibabacloud', ALIBABA], 'bucket'],
  ])("is known by the Go operator's config %s", async (storage, [type, bucket], key) => {
    const options = { live: [goConfig(storage)], others: await neighbour([type, bucket]) }
    const same = await reconcile([type, bucket], options)
    expect([reasonOf(same), same.warningReasons]).toEqual(['accepted', expect.arrayContaining(['SharedObjectStorage'])])
    expect(reasonOf(await reconcile([type, { ...bucket, [key]: 'other' }], options))).toBe('ObjectStorageChanged')
  })

  it("keeps the Go operator's pods from reading another Azure account at a restart", async () => {
    const config = goConfig(`{azure: {container_name: logs, account_name: "${ACCOUNT_VARIABLE}"}}`)
    const live = [config, ...only('ServiceAccount', (await reconcile(['azure', AZURE], { live: [config] })).children)]
    const refused = await reconcile(['azure', { ...AZURE, account_name: 'shed' }], { live })
    expect([reasonOf(refused), refused.children.length]).toEqual(['ObjectStorageChanged', 1])
    expect(refused.config().common.storage.azure.account_name).toBe('barn')
    expect((await reconcile(['azure', { ...AZURE, account_key: '' }], { live })).children).toEqual([])
  })
})

describe('a second stack', () => {
  it.each([
    [s3('http://store.test'), s3('https://STORE.test.:443/')],
    [s3('http://minio:9000'), s3('http://minio.mill.svc.cluster.local:9000')],
    [s3('http://minio.farm.svc:9000'), s3('http://minio:9000')],
    [aws('s3.us-east-2.amazonaws.com', 'us-east-2'), aws('s3-fips.dualstack.us-east-2.amazonaws.com', 'us-east-2')],
    [aws('s3.amazonaws.com', 'us-east-1'), ['s3', { bucketnames: 'logs', region: 'us-east-1', role_arn: 'arn' }]],
    [['gcs', GCS], s3('https://storage.googleapis.com')],
    [
      ['azure', AZURE],
      ['azure', { ...AZURE, account_key: 'bmV3' }],
    ],
    [
      ['swift', SWIFT],
      ['swift', { ...SWIFT, user_id: 'b' }],
    ],
    [
      ['alibabacloud', ALIBABA],
      ['alibabacloud', { ...ALIBABA, endpoint: 'https://oss-cn-beijing-internal.aliyuncs.com' }],
    ],
  ])('is refused the bucket of another, under any address (%#)', async (first, second) => {
    const claimed = await neighbour(first)
    for (const others of [claimed, claimed.filter(({ kind }) => kind !== 'ServiceAccount')]) {
      const { blocking, children } = await reconcile(second, { others })
      expect([blocking, children]).toMatchObject([[{ reason: 'ObjectStorageInUse', denies: true }], []])
      expect(blocking[0].message).toMatch(/^the LokiStack mill\/orchard uses this bucket already, [a-z ]+$/)
    }
  })

  it.each([
    [
      ['s3', BUCKET],
      ['s3', { ...BUCKET, bucketnames: 'other' }],
    ],
    [s3('http://one.test'), s3('http://two.test')],
    [s3('http://store.test:9000'), s3('http://store.test:9001')],
    [s3('http://minio:9000'), s3('http://minio:9000')],
    [aws('s3.us-east-2.amazonaws.com', 'us-east-2'), aws('s3.us-gov-east-1.amazonaws.com', 'us-gov-east-1')],
    [
      ['gcs', GCS],
      ['s3', BUCKET],
    ],
    [
      ['azure', AZURE],
      ['azure', { ...AZURE, account_name: 'shed' }],
    ],
    [
      ['swift', SWIFT],
      ['swift', { ...SWIFT, project_id: 'vines' }],
    ],
  ])('runs on a bucket that only looks alike (%#)', async (first, second) => {
    expect(reasonOf(await reconcile(second, { others: await neighbour(first) }))).toBe('accepted')
  })

  it("cannot reach another's bucket by a new endpoint or a confirmed move", async () => {
    const others = await neighbour(['s3', BUCKET])
    for (const from of [s3('http://old.test'), ['gcs', GCS]]) {
      const options = { others, live: (await reconcile(from)).children, ...confirming('s3/logs') }
      expect(reasonOf(await reconcile(['s3', BUCKET], options))).toBe('ObjectStorageInUse')
    }
  })

  it('is not kept off by the children of a deleted stack, unless they were orphaned', async () => {
    const [account] = only('ServiceAccount', await neighbour(['s3', BUCKET]))
    const owned = { ...account, metadata: { ...account.metadata, ownerReferences: [{ name: 'orchard' }] } }
    expect(reasonOf(await reconcile(['s3', BUCKET], { others: [owned] }))).toBe('accepted')
    expect(reasonOf(await reconcile(['s3', BUCKET], { others: [account] }))).toBe('ObjectStorageInUse')
  })
})
