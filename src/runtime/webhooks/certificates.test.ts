import { X509Certificate } from 'node:crypto'
import { beforeAll, expect, it } from 'vitest'
import { renewCertificates } from './certificates.ts'

const HOSTS = ['keelson.keelson-system.svc', '127.0.0.1']
const renew = (...rest) => renewCertificates({ namespace: 'ops', name: 'webhook' }, ...rest)
const day = (n) => new Date(Date.UTC(2030, 0, 1 + n))
const cas = (certificates) =>
  certificates['ca.crt'].match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----/g).map((pem) => new X509Certificate(pem))
const isTrusted = (served, published) =>
  cas(published).some((ca) => new X509Certificate(served['tls.crt']).verify(ca.publicKey))

let first
beforeAll(async () => {
  first = await renew({}, HOSTS, day(0))
})

it('issues a certificate for the hosts, and then leaves it alone', async () => {
  expect(new X509Certificate(first['tls.crt']).subjectAltName).toBe(
    'DNS:keelson.keelson-system.svc, IP Address:127.0.0.1',
  )
  expect(isTrusted(first, first)).toBe(true)
  expect(await renew(first, HOSTS, day(59))).toEqual(first)
})

it.each([
  ['it nears its end', {}, HOSTS, 61],
  ['the hosts change', {}, ['elsewhere.svc'], 1],
  ['its key is damaged', { 'tls.key': 'junk' }, HOSTS, 1],
])('renews the certificate under the same CA when %s', async (_, damage, hosts, days) => {
  const renewed = await renew({ ...first, ...damage }, hosts, day(days))
  expect(renewed['tls.crt']).not.toBe(first['tls.crt'])
  expect(renewed['ca.crt']).toBe(first['ca.crt'])
  expect(isTrusted(renewed, first)).toBe(true)
})

it('publishes a new CA before serving from it, and drops the old one when it expires', async () => {
  const before = await renew(first, HOSTS, day(2900))
  const announced = await renew(before, HOSTS, day(2921))
  expect(cas(announced)).toHaveLength(2)
  expect(announced['tls.crt']).toBe(before['tls.crt'])

  // Another replica looks at it at once.
  expect(await renew(announced, HOSTS, day(2921))).toEqual(announced)
  const switched = await renew(announced, HOSTS, day(2961))
  expect([isTrusted(switched, before), isTrusted(switched, announced)]).toEqual([false, true])
  expect(cas(await renew(switched, HOSTS, day(3651)))).toHaveLength(1)
})
