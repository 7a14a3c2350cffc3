import { X509Certificate } from 'node:crypto'
import { beforeAll, expect, it } from 'vitest'
import { renewCertificates } from './certificates.ts'

const HOSTS = ['keelson.keelson-system.svc', '127.0.0.1']
const day = (n) => new Date(Date.UTC(2030, 0, 1 + n))
const authorities = (certificates) =>
  certificates['ca.crt'].match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----/g).map((pem) => new X509Certificate(pem))
const isTrusted = (served, published) =>
  authorities(published).some((ca) => new X509Certificate(served['tls.crt']).verify(ca.publicKey))

let first
beforeAll(async () => {
  first = await renewCertificates({}, HOSTS, day(0))
})

it('issues a certificate for the hosts, and then leaves it alone', async () => {
  expect(new X509Certificate(first['tls.crt']).subjectAltName).toBe(
    'DNS:keelson.keelson-system.svc, IP Address:127.0.0.1',
  )
  expect(isTrusted(first, first)).toBe(true)
  expect(await renewCertificates(first, HOSTS, day(59))).toEqual(first)
})

it.each([
  ['it nears its end', {}, HOSTS, 61],
  ['the hosts change', {}, ['elsewhere.svc'], 1],
  ['its key is damaged', { 'tls.key': 'junk' }, HOSTS, 1],
])('renews the certificate under the same authority when %s', async (_, damage, hosts, days) => {
  const renewed = await renewCertificates({ ...first, ...damage }, hosts, day(days))
  expect(renewed['tls.crt']).not.toBe(first['tls.crt'])
  expect(renewed['ca.crt']).toBe(first['ca.crt'])
  expect(isTrusted(renewed, first)).toBe(true)
})

it('publishes a new authority before serving from it, and drops the old one when it expires', async () => {
  const before = await renewCertificates(first, HOSTS, day(3220))
  const announced = await renewCertificates(before, HOSTS, day(3290))
  expect(authorities(announced)).toHaveLength(2)
  expect(announced['tls.crt']).toBe(before['tls.crt'])

  // Another replica looks at it at once.
  expect(await renewCertificates(announced, HOSTS, day(3290))).toEqual(announced)
  const switched = await renewCertificates(announced, HOSTS, day(3291))
  expect([isTrusted(switched, before), isTrusted(switched, announced)]).toEqual([false, true])
  expect(authorities(await renewCertificates(switched, HOSTS, day(3651)))).toHaveLength(1)
})
