import { describe, expect, it } from 'vitest'
import { manifest, RULES_ON, refusal, renderLoki, rolled, secret } from '../../../../../test/support/render-loki.ts'
import { parseYaml } from '../../../../kube/yaml.ts'

const rulerConfig = (spec, metadata) => manifest('loki.grafana.com/v1', 'RulerConfig', 'orchard', { metadata, spec })
const configured = (spec, others = [], stack = {}) =>
  renderLoki({ ...RULES_ON, ...stack }, { others: [rulerConfig(spec), ...others] })

it.each([
  [{}, '5m'],
  [{ name: 'other' }, undefined],
  [{ namespace: 'barn' }, undefined],
])("takes only the RulerConfig of the stack's name and namespace: %j", async (metadata, interval) => {
  const { config } = await renderLoki(RULES_ON, { others: [rulerConfig({ evaluationInterval: '5m' }, metadata)] })
  expect(config().ruler.evaluation_interval).toBe(interval)
})

it.each([
  ['1w1d2h30m', '194h30m'],
  ['30ms', '30ms'],
  ['', undefined],
])('writes the duration %j as Loki can read it', async (evaluationInterval, written) => {
  expect((await configured({ evaluationInterval })).config().ruler.evaluation_interval).toBe(written)
})

it('degrades the stack for a broken RulerConfig, but only while rules are on', async () => {
  const others = [rulerConfig({ pollInterval: 'often' })]
  expect(await refusal(RULES_ON, { others })).toMatch(/^InvalidRulerConfig spec.rules: .*spec.pollInterval/)
  expect(await refusal({}, { others })).toBe('accepted')
})

describe('Alertmanager', () => {
  it('never asks for version 1 of the API, with which Loki sends no alert', async () => {
    const alertmanager = { endpoints: ['http://a.test'] }
    const { config, overrides } = await configured({
      alertmanager: { ...alertmanager, enableV2: false },
      overrides: { pears: { alertmanager } },
    })
    expect(config().ruler).toMatchObject({ alertmanager_url: 'http://a.test' })
    expect(config().ruler).not.toHaveProperty('enable_alertmanager_v2')
    expect(overrides().pears.ruler_alertmanager_config.enable_alertmanager_v2).toBe(true)
  })

  it("is written under Loki's names", async () => {
    const alertmanager = {
      endpoints: ['http://a.test', 'http://b.test'],
      externalUrl: 'https://logs.test',
      enableV2: true,
      discovery: { enableSRV: true },
      notificationQueue: { capacity: 5, resendDelay: '2m' },
      relabelConfigs: [
        { sourceLabels: ['a'], targetLabel: 'b', replacement: '${1}x' },
        { sourceLabels: [], action: 'labeldrop', regex: 'c' },
      ],
      client: { tls: { caPath: '/ca', serverName: 'bell' }, headerAuth: { type: 'Bearer', credentialsFile: '/token' } },
    }
    const { ruler } = (await configured({ alertmanager })).config()
    expect(ruler).toMatchObject({
      evaluation_interval: '1m',
      poll_interval: '1m',
      alertmanager_url: 'http://a.test,http://b.test',
      external_url: 'https://logs.test',
      enable_alertmanager_v2: true,
      enable_alertmanager_discovery: true,
      alertmanager_refresh_interval: '1m',
      notification_queue_capacity: 5,
      resend_delay: '2m',
      alertmanager_client: { tls_ca_path: '/ca', tls_server_name: 'bell', type: 'Bearer', credentials_file: '/token' },
    })
    expect(ruler.alert_relabel_configs).toEqual([
      {
        source_labels: ['a'],
        target_label: 'b',
        replacement: '${1}x',
        action: 'replace',
        regex: '(.*)',
        separator: ';',
      },
      { action: 'labeldrop', regex: 'c' },
    ])
  })

  it("of a tenant stands beside that tenant's limits", async () => {
    const { overrides } = await configured(
      { overrides: { pears: { alertmanager: { endpoints: ['http://p.test'] } } } },
      [],
      {
        limits: { tenants: { pears: { ingestion: { ingestionRate: 9 } } } },
      },
    )
    expect(overrides()).toEqual({
      pears: {
        ingestion_rate_mb: 9,
        ruler_alertmanager_config: { alertmanager_url: 'http://p.test', enable_alertmanager_v2: true },
      },
    })
  })

  describe('with credentials', () => {
    const password = ' plum: #42\n"é\u0085 ${A}'
    const login = { endpoints: ['http://a.test'], client: { basicAuth: { username: 'picker', password } } }
    const token = (credentials) => ({ endpoints: ['http://a.test'], client: { headerAuth: { credentials } } })

    it.each([
      [login, { alertmanager_client: { basic_auth_username: 'picker', basic_auth_password: password } }],
      [token('quince'), { alertmanager_client: { credentials: 'quince' } }],
      [{ endpoints: ['http://picker:plum@a.test'] }, { alertmanager_url: 'http://picker:plum@a.test' }],
    ])('gives %j to the ruler alone, through a Secret (L15)', async (alertmanager, settings) => {
      const stack = await configured({ alertmanager, overrides: { pears: { alertmanager } } })
      const data = stack.secretData('orchard-ruler-alertmanager')
      const variables = Object.entries(stack.env('ruler')).map(([name, from]) => [name, data[from.split('/')[1]]])
      expect(stack.config(Object.fromEntries(variables)).ruler).toMatchObject(settings)
      expect(parseYaml(data['tenants.yaml']).overrides.pears.ruler_alertmanager_config).toMatchObject(settings)
      expect(stack.container('ruler').args.findLast((arg) => arg.startsWith('-runtime-config.file'))).toBe(
        '-runtime-config.file=/etc/loki/config/runtime-config.yaml,/etc/loki/alertmanager/tenants.yaml',
      )
      expect(stack.volumeAt('ruler', '/etc/loki/alertmanager').secret.secretName).toBe('orchard-ruler-alertmanager')
      expect(JSON.stringify(stack.children.filter(({ kind }) => kind !== 'Secret'))).not.toMatch(/picker|plum|quince/)
      expect(JSON.stringify(stack.pod('querier'))).not.toContain('alertmanager')
    })

    it.each([(alertmanager) => ({ alertmanager }), (alertmanager) => ({ overrides: { pears: { alertmanager } } })])(
      'rolls only the ruler for new ones (%#)',
      async (spec) => {
        expect(rolled(await configured(spec(token('old'))), await configured(spec(token('new'))))).toEqual(['ruler'])
      },
    )
  })

  it("is OpenShift's by default there, and only that one is sent the ruler's token", async () => {
    const services = ['openshift-monitoring', 'openshift-user-workload-monitoring'].map((namespace) =>
      manifest('v1', 'Service', 'alertmanager-operated', { metadata: { namespace } }),
    )
    const usual = await configured({}, services, { tenants: {} })
    expect(usual.config().ruler.alertmanager_url).toContain('alertmanager-operated.openshift-monitoring.svc')
    expect(usual.overrides().application.ruler_alertmanager_config.alertmanager_url).toContain('user-workload')
    expect(usual.container('ruler').args.join()).toContain('credentials-file')

    const own = await configured({ alertmanager: { endpoints: ['http://a.test'] } }, services, { tenants: {} })
    expect(own.config().ruler.alertmanager_url).toBe('http://a.test')
    expect(own.container('ruler').args.join()).not.toContain('credentials-file')
  })
})

describe('remote write', () => {
  const KEYS = { username: 'picker', password: 'plum: #42', bearer_token: 'quince-7' }
  const writing = (authorization, enabled = true) => ({
    remoteWrite: {
      enabled,
      client: { name: 'metrics', url: 'https://metrics.test/push', authorization, authorizationSecretName: 'push' },
      queue: { maxShards: 300 },
    },
  })

  it.each([
    ['basic', { basic_auth: { username: 'picker', password: 'plum: #42' } }],
    ['bearer', { authorization: { type: 'Bearer', credentials_file: '/etc/loki/remote-write/bearer_token' } }],
  ])('passes %s credentials to the ruler alone, and through no ConfigMap', async (type, credentials) => {
    const { config, env, children } = await configured(writing(type), [secret('push', KEYS)])
    const variables = Object.entries(env('ruler')).map(([name, from]) => [name, KEYS[from.replace('push/', '')]])
    expect(config(Object.fromEntries(variables)).ruler.remote_write).toMatchObject({
      enabled: true,
      clients: { default: { url: 'https://metrics.test/push', queue_config: { max_shards: 300 }, ...credentials } },
    })
    expect(JSON.stringify(children)).not.toMatch(/picker|plum|quince/)
    expect(Object.values(env('querier')).join()).not.toContain('push/')
    // The other components read the same file without these variables.
    expect(config({}).ruler.remote_write.clients.default.url).toBe('https://metrics.test/push')
  })

  it('rolls only the ruler for a new password', async () => {
    const withPassword = (password) => configured(writing('basic'), [secret('push', { ...KEYS, password })])
    expect(rolled(await withPassword('old'), await withPassword('new'))).toEqual(['ruler'])
  })

  it('repeats the headers for a tenant with overrides, and keeps from it what Loki has only once', async () => {
    const spec = writing('basic')
    spec.remoteWrite.client.additionalHeaders = { 'X-Team': 'a' }
    const alertmanager = { endpoints: ['http://a.test'], externalUrl: 'http://b.test', externalLabels: { a: 'b' } }
    const { overrides } = await configured({ ...spec, overrides: { pears: { alertmanager } } }, [secret('push', KEYS)])
    expect(overrides().pears).toEqual({
      ruler_alertmanager_config: { alertmanager_url: 'http://a.test', enable_alertmanager_v2: true },
      ruler_remote_write_headers: { 'X-Team': 'a' },
    })
  })

  it.each([
    [{ relabelConfigs: [{ sourceLabels: [], targetLabel: 'a', regex: '(' }] }, 'relabelConfigs[0].regex'],
    [{ relabelConfigs: [{ sourceLabels: [], targetLabel: 'a', action: 'hashmod' }] }, 'relabelConfigs[0].modulus'],
    [{ additionalHeaders: { Authorization: 'a' } }, 'additionalHeaders.Authorization'],
  ])('refuses %j, on which Loki would not start', async (client, field) => {
    const spec = writing('basic')
    Object.assign(spec.remoteWrite.client, client)
    expect(await refusal(RULES_ON, { others: [rulerConfig(spec), secret('push', KEYS)] })).toContain(field)
  })

  it('needs no Secret while it is off', async () => {
    expect((await configured(writing('basic', false))).config().ruler.remote_write).toBeUndefined()
  })

  it.each([
    ['basic', undefined, /^MissingRulerSecret .*"push"/],
    ['basic', { username: 'a' }, /^InvalidRulerSecret .*password/],
    ['bearer', { username: 'a', password: 'b' }, /^InvalidRulerSecret .*bearer_token/],
    ['bearer', { bearer_token: 'a\nb' }, /^InvalidRulerSecret .*several lines/],
  ])('degrades the stack for %s with %j', async (type, keys, message) => {
    const others = [rulerConfig(writing(type)), ...(keys ? [secret('push', keys)] : [])]
    expect(await refusal(RULES_ON, { others })).toMatch(message)
  })
})
