import 'reflect-metadata'
import { createPrivateKey, KeyObject, webcrypto, X509Certificate } from 'node:crypto'
import * as x509 from '@peculiar/x509'
import { beforeAll, describe, expect, it } from 'vitest'
import {
  clusterConfig,
  configMap,
  NOW,
  RULES_ON,
  reconcileLoki,
  renderLoki,
  rolled,
  secret,
} from '../../../../../test/support/render-loki.ts'
import { parseBundle } from '../../../../runtime/certificates/pem.ts'

const HOUR = 3_600_000
const [CA, LEAF] = ['orchard-signing-ca', 'orchard-ingester-grpc']
const ENCRYPTED = { httpEncryption: true, grpcEncryption: true }

const at = (hours) => new Date(NOW.getTime() + hours * HOUR)
const reconcile = (hours, live, { lifetimes, spec, ...options } = {}) =>
  reconcileLoki(spec, {
    gates: { ...ENCRYPTED, builtInCertManagement: { enabled: true, ...lifetimes } },
    now: at(hours),
    live,
    ...options,
  })
const pem = ({ secretData }, name) => secretData(name)['tls.crt']
const certificate = (stack, name) => new X509Certificate(pem(stack, name))
const bundle = ({ child }) => parseBundle(child('ConfigMap', 'orchard-ca-bundle').data['service-ca.crt'])
const renewed = (before, after) => after.names('Secret').filter((name) => pem(before, name) !== pem(after, name))
const signs = (issuer, leaf) => leaf.checkIssued(issuer) && leaf.verify(issuer.publicKey)

let first
beforeAll(async () => {
  first = await reconcile(0)
})

describe('issue', () => {
  it('makes a CA, its bundle and 15 leaves', () => {
    const components = 'compactor distributor index-gateway ingester querier query-frontend ruler'.split(' ')
    const leaves = components.flatMap((name) => [`orchard-${name}-http`, `orchard-${name}-grpc`])
    expect(first.names('Secret')).toEqual([CA, 'orchard-gateway-client-http', ...leaves].sort())
    const authority = certificate(first, CA)
    expect([authority.ca, authority.subject]).toEqual([true, `CN=farm_orchard-signing-ca@${NOW.getTime() / 1000}`])
    expect(new Date(authority.validTo)).toEqual(at(43_830))
    expect(bundle(first).map(String)).toEqual([String(authority)])
  })

  it('makes each leaf good for its Service, as server and as client', () => {
    for (const name of first.names('Secret').filter((each) => each !== CA)) {
      const leaf = certificate(first, name)
      expect(signs(certificate(first, CA), leaf)).toBe(true)
      expect(leaf.checkPrivateKey(createPrivateKey(first.secretData(name)['tls.key']))).toBe(true)
      expect(leaf.subject).toBe('O=system:logging\nCN=system:lokistacks')
      expect(leaf.subjectAltName).toBe(`DNS:${name}.farm.svc, DNS:${name}.farm.svc.cluster.local`)
      expect(leaf.keyUsage).toEqual(['1.3.6.1.5.5.7.3.1', '1.3.6.1.5.5.7.3.2'])
      expect(new Date(leaf.validTo)).toEqual(at(2160))
    }
  })

  it('annotates a Secret with its dates, issuer and hosts', () => {
    expect(first.child('Secret', LEAF).metadata.annotations).toMatchObject({
      'loki.grafana.com/certificate-not-before': '2026-03-10T12:00:00Z',
      'loki.grafana.com/certificate-not-after': '2026-06-08T12:00:00Z',
      'loki.grafana.com/certificate-issuer': `farm_orchard-signing-ca@${NOW.getTime() / 1000}`,
      'loki.grafana.com/certificate-hostnames': `${LEAF}.farm.svc,${LEAF}.farm.svc.cluster.local`,
    })
  })

  it('lets no leaf outlive the CA', async () => {
    const stack = await reconcile(0, [], { lifetimes: { caValidity: '100h', caRefresh: '80h' } })
    expect(new Date(certificate(stack, LEAF).validTo)).toEqual(at(100))
  })

  it('makes no key offline', async () => {
    const { secretData } = await renderLoki({}, { gates: { builtInCertManagement: { enabled: true } } })
    expect(secretData(CA)).toEqual({ 'tls.crt': '<generated>', 'tls.key': '<generated>' })
  })
})

describe('rotation', () => {
  it('changes nothing before the refresh age, and asks for a reconcile then', async () => {
    const later = await reconcile(1727, first.children)
    expect(later.children).toEqual(first.children)
    expect([first.wakeAt, later.wakeAt]).toEqual([at(1728), at(1728)])
  })

  it('renews the leaves at that age, which rolls every pod', async () => {
    const later = await reconcile(1728, first.children)
    expect(renewed(first, later)).toEqual(first.names('Secret').filter((name) => name !== CA))
    expect(rolled(first, later)).toEqual(first.components)
  })

  it.each([
    ['50h', 50],
    ['90h', 80],
    ['100h', 100],
  ])('with a life of 100h and a refresh of %s, renews after %d hours', async (certRefresh, hours) => {
    const options = { lifetimes: { certValidity: '100h', certRefresh } }
    const start = await reconcile(0, [], options)
    expect(start.wakeAt).toEqual(at(hours))
    expect(renewed(start, await reconcile(hours - 1, start.children, options))).toEqual([])
    expect(renewed(start, await reconcile(hours, start.children, options))).toContain(LEAF)
  })

  it('has pods trust a new CA before it signs, and the old one until it ends', async () => {
    const options = { lifetimes: { caValidity: '1000h', caRefresh: '500h', certValidity: '700h', certRefresh: '500h' } }
    const start = await reconcile(0, [], options)
    const turned = await reconcile(500, start.children, options)
    expect(renewed(start, turned)).toEqual([CA])
    expect(bundle(turned).map(String)).toEqual([pem(turned, CA), pem(start, CA)])
    expect(rolled(start, turned)).toEqual(start.components)
    expect(turned.wakeAt).toEqual(at(550))

    const signed = await reconcile(550, turned.children, options)
    expect(signs(certificate(turned, CA), certificate(signed, LEAF))).toBe(true)
    expect(bundle(await reconcile(1000, signed.children, options)).map(String)).not.toContain(pem(start, CA))
  })

  it('holds a valid and trusted leaf from each wake until the next', async () => {
    const options = { lifetimes: { caValidity: '100h', caRefresh: '70h', certValidity: '40h', certRefresh: '30h' } }
    let [hours, live] = [0, []]
    while (hours < 200) {
      const stack = await reconcile(hours, live, options)
      const leaf = certificate(stack, LEAF)
      const issuer = bundle(stack).find((candidate) => signs(candidate, leaf))
      expect(stack.wakeAt.getTime()).toBeGreaterThan(at(hours).getTime())
      for (const { validTo } of [leaf, issuer])
        expect(Date.parse(validTo)).toBeGreaterThanOrEqual(stack.wakeAt.getTime())
      hours = (stack.wakeAt - NOW) / HOUR
      live = stack.children
    }
  })

  it('starts anew when everything has expired', async () => {
    const later = await reconcile(50_000, first.children)
    expect(renewed(first, later)).toHaveLength(16)
    expect(bundle(later)).toHaveLength(1)
  })

  it.each([
    ['is damaged', async () => ({ 'tls.crt': 'rubbish', 'tls.key': '' })],
    ['has the wrong key', async () => ({ ...first.secretData(CA), 'tls.crt': pem(first, LEAF) })],
    ['is for another host', async () => first.secretData('orchard-querier-grpc')],
    ['is from an unknown authority', async () => (await reconcile(0)).secretData(LEAF)],
  ])('replaces only a leaf that %s', async (_, make) => {
    const planted = await make()
    const later = await reconcile(1, [...first.children, secret(LEAF, planted)])
    expect(pem(later, LEAF)).not.toBe(planted['tls.crt'])
    expect(renewed(first, later)).toEqual([LEAF])
    expect(rolled(first, later)).toEqual(['ingester'])
  })

  it('renews the leaves for another cluster domain', async () => {
    const later = await reconcile(1, first.children, { settings: { clusterDomain: 'valley.test' } })
    expect(certificate(later, LEAF).subjectAltName).toContain(`${LEAF}.farm.svc.valley.test`)
  })

  it('renews nothing when rules are turned on', async () => {
    expect(renewed(first, await reconcile(1, first.children, { spec: RULES_ON }))).toEqual([])
  })
})

describe("another operator's RSA certificates", () => {
  const RSA = {
    name: 'RSASSA-PKCS1-v1_5',
    hash: 'SHA-256',
    modulusLength: 2048,
    publicExponent: Uint8Array.of(1, 0, 1),
  }
  let authority
  let leaf
  let live

  async function create(subject, hours, extensions, issuer) {
    const keys = await webcrypto.subtle.generateKey(RSA, true, ['sign', 'verify'])
    const made = await x509.X509CertificateGenerator.create({
      subject,
      issuer: issuer?.subject ?? subject,
      notBefore: at(-500),
      notAfter: at(hours - 500),
      publicKey: keys.publicKey,
      signingKey: (issuer?.keys ?? keys).privateKey,
      extensions,
    })
    const cert = `${made.toString('pem')}\n${issuer?.data['tls.crt'] ?? ''}`
    const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs1', format: 'pem' })
    return { subject, keys, data: { 'tls.crt': cert, 'tls.key': key } }
  }

  beforeAll(async () => {
    const hosts = ['', '.cluster.local'].map((end) => ({ type: 'dns', value: `${LEAF}.farm.svc${end}` }))
    authority = await create('CN=earlier', 43_830, [new x509.BasicConstraintsExtension(true, undefined, true)])
    leaf = await create('CN=system:lokistacks', 2160, [new x509.SubjectAlternativeNameExtension(hosts)], authority)
    live = [
      secret(CA, authority.data),
      secret(LEAF, leaf.data),
      configMap('orchard-ca-bundle', { 'service-ca.crt': authority.data['tls.crt'] }),
    ]
  })

  it('are adopted as they are, and keep their age', async () => {
    const stack = await reconcile(0, live)
    expect([stack.secretData(CA), stack.secretData(LEAF)]).toEqual([authority.data, leaf.data])
    expect(bundle(stack)).toHaveLength(1)
    expect(stack.wakeAt).toEqual(at(1728 - 500))
  })

  it('go on under the same CA', async () => {
    const stack = await reconcile(1728 - 500, live)
    expect(pem(stack, LEAF)).not.toBe(leaf.data['tls.crt'])
    expect(signs(new X509Certificate(authority.data['tls.crt']), certificate(stack, LEAF))).toBe(true)
  })

  it('give a sound bundle though the CA lacks its last line break', async () => {
    const trimmed = secret(CA, { ...authority.data, 'tls.crt': authority.data['tls.crt'].trimEnd() })
    const { child } = await reconcile(0, [...live, trimmed])
    expect(child('ConfigMap', 'orchard-ca-bundle').data['service-ca.crt'].trimEnd()).toBe(trimmed.stringData['tls.crt'])
  })
})

describe('encryption', () => {
  it.each([
    [{}, undefined, undefined],
    [{ httpEncryption: true }, 'orchard-querier-http', undefined],
    [{ grpcEncryption: true }, undefined, 'orchard-querier-grpc'],
    [ENCRYPTED, 'orchard-querier-http', 'orchard-querier-grpc'],
  ])('with %j mounts the Secrets, and demands client certificates', async (gates, http, grpc) => {
    const { volumeAt, container, config } = await renderLoki({}, { gates })
    for (const [protocol, name] of Object.entries({ http, grpc })) {
      expect(volumeAt('querier', `/var/run/tls/${protocol}/server`)?.secret.secretName).toBe(name)
      expect(config().server[`${protocol}_tls_config`]?.client_auth_type).toBe(name && 'RequireAndVerifyClientCert')
    }
    expect(volumeAt('querier', '/var/run/ca')?.configMap.name).toBe((http ?? grpc) && 'orchard-ca-bundle')
    expect(container('querier').readinessProbe.httpGet).toMatchObject(
      http ? { port: 3101, scheme: 'HTTPS' } : { port: 3100, scheme: 'HTTP' },
    )
  })

  it('has each client expect a name that a leaf holds', async () => {
    const stack = await reconcile(1, first.children, { spec: { ...RULES_ON, template: { patternIngester: {} } } })
    const hosts = [...JSON.stringify(stack.config()).matchAll(/"tls_server_name":"(([^.]+)[^"]+)"/g)]
    expect(
      hosts
        .map(([, , name]) => name.replace('orchard-', ''))
        .sort()
        .join(' '),
    ).toBe(
      'compactor-grpc index-gateway-grpc ingester-grpc pattern-ingester-grpc querier-http query-frontend-grpc ruler-grpc',
    )
    for (const [, host, name] of hosts) expect(certificate(stack, name).checkHost(host)).toBe(host)
  })

  it("issues nothing without built-in management, and rolls a pod when the user's Secret changes", async () => {
    const given = (text) => renderLoki({}, { gates: ENCRYPTED, others: [secret(LEAF, { 'tls.crt': text })] })
    const before = await given('old')
    expect(before.names('Secret')).toEqual([])
    expect(rolled(before, await given('new'))).toEqual(['ingester'])
  })

  it('names the Secrets that the user has yet to supply', async () => {
    const { warnings } = await reconcileLoki(
      {},
      { gates: { grpcEncryption: true }, others: [secret(LEAF, { a: 'b' })] },
    )
    expect(warnings).toEqual([expect.stringMatching(/ConfigMap orchard-ca-bundle.*Secret orchard-querier-grpc/)])
    expect(warnings[0]).not.toMatch(/ingester|ruler|-http/)
  })

  it.each([
    [{}, 'VersionTLS12', 'TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256'],
    [{ tlsProfile: 'Old' }, 'VersionTLS10', 'TLS_RSA_WITH_3DES_EDE_CBC_SHA'],
    [{ tlsProfile: 'Modern' }, 'VersionTLS13', 'TLS_AES_128_GCM_SHA256'],
    [{ openshift: { clusterTLSPolicy: true } }, 'VersionTLS11', 'TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA'],
  ])('with %j starts at %s', async (gates, version, cipher) => {
    const custom = { minTLSVersion: 'VersionTLS11', ciphers: ['ECDHE-RSA-AES128-SHA', 'DHE-RSA-AES128-GCM-SHA256'] }
    const others = [clusterConfig('APIServer', { spec: { tlsSecurityProfile: { type: 'Custom', custom } } })]
    const { server } = (await renderLoki({}, { gates: { ...ENCRYPTED, ...gates }, others })).config()
    expect(server.tls_min_version).toBe(version)
    expect(server.tls_cipher_suites.split(',')).toContain(cipher)
    expect(server.tls_cipher_suites).not.toMatch(/_DHE/)
  })
})
