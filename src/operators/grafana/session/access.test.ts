import { describe, expect, it } from 'vitest'
import { encodeData } from '../../../kube/secrets.ts'
import { settingsSchema } from '../settings.ts'
import { accessTo } from './access.ts'

const SECRETS = {
  login: { GF_SECURITY_ADMIN_PASSWORD: 'from-secret\n', key: 'token\n' },
  half: { 'tls.crt': 'CERT' },
}
const context = { get: async (_, name) => SECRETS[name] && { metadata: {}, data: encodeData(SECRETS[name]) } }

const access = (spec, { container, url = 'http://grafana.test', ...settings } = {}) => {
  const deployment = container && { spec: { template: { spec: { containers: [{ name: 'grafana', ...container }] } } } }
  return accessTo({ spec, url, deployment }, settingsSchema.parse(settings), context)
}
const login = async (...args) => atob((await access(...args)).authorization.replace('Basic ', ''))

describe('credentials', () => {
  const config = { security: { admin_user: 'ini', admin_password: 'from-ini' } }

  it("come from the container's variables before its ini, exactly as it gets them", async () => {
    const envFrom = [{ secretRef: { name: 'login' } }, { secretRef: { name: 'absent' } }]
    expect(await login({ config }, { container: { envFrom } })).toBe('ini:from-secret\n')
    const env = [{ name: 'GF_SECURITY_ADMIN_PASSWORD', value: 'literal' }]
    expect(await login({}, { container: { env, envFrom } })).toBe('admin:literal')
    expect(await login({ config }, { container: {} })).toBe('ini:from-ini')
  })

  it('come from apiKey first for an external instance, and may be left to a header', async () => {
    const key = { name: 'login', key: 'key' }
    expect((await access({ config, external: { apiKey: key, adminPassword: key } })).authorization).toBe('Bearer token')
    expect(await login({ config, external: { adminPassword: key } })).toBe('ini:token')
    expect((await access({ external: {} })).authorization).toBeUndefined()
  })
})

it.each([
  ['http://*.ops.svc:3000', 'http://main-service.ops.svc:3000/', true],
  ['*', 'https://anywhere.test/grafana', true],
  ['http://*.ops.svc:3000', 'http://other.test/x.ops.svc:3000', false],
  ['http://*.ops.svc:3000', 'http://a.ops.svc:3000@other.test', false],
  ['http://*.ops.svc:3000', 'http://other.test?.ops.svc:3000', false],
  ['https://grafana.test', 'https://grafana.test.other.test', false],
  ['https://grafana.test', 'http://grafana.test', false],
])("with %s allowed, the operator's token going to %s is %s", async (pattern, url, allowed) => {
  const attempt = access({ client: { useKubeAuth: true } }, { url, grafanaTokenUrls: [pattern] })
  expect(
    await attempt.then(
      ({ authorization }) => 'tokenFile' in authorization,
      () => false,
    ),
  ).toBe(allowed)
})

it("prefers the client's TLS settings, and names what their Secret lacks", async () => {
  const external = { tls: { certSecretRef: { name: 'half' } } }
  expect((await access({ external, client: { tls: { insecureSkipVerify: true } } })).tls).toEqual({
    rejectUnauthorized: false,
  })
  await expect(access({ external })).rejects.toThrow(
    'spec.external.tls.certSecretRef: the Secret "half" needs ca.crt, or both',
  )
})

it('waits ten seconds unless told otherwise, and uses a proxy only for an external instance', async () => {
  expect(await access({})).toMatchObject({ timeoutMs: 10_000, useProxy: false })
  expect(await access({ external: {}, client: { timeout: -1 } })).toMatchObject({
    timeoutMs: undefined,
    useProxy: true,
  })
})
