import type { X509Certificate } from 'node:crypto'
import { isIP } from 'node:net'
import { DAY_MS } from '../../kube/duration.ts'
import { loadIssuer, pairOf, parseBundle } from '../certificates/pem.ts'

/** The keys of the webhooks' Secret that hold certificates, as PEM text. */
export interface ServingCertificates {
  /** The authority that signs now, then any earlier one that has not expired. */
  'ca.crt': string
  'ca.key': string
  'tls.crt': string
  'tls.key': string
}

const AUTHORITY = { days: 3650, renewWithDaysLeft: 365 }
const SERVER = { days: 90, renewWithDaysLeft: 30 }

/** Keeps what is still good, and replaces what is missing, damaged, for other hosts or near its end. */
export async function renewCertificates(
  stored: Partial<ServingCertificates>,
  hosts: string[],
  now: Date,
): Promise<ServingCertificates> {
  const daysLeft = (certificate?: X509Certificate): number =>
    certificate ? (Date.parse(certificate.validTo) - now.getTime()) / DAY_MS : 0
  const trusted = parseBundle(stored['ca.crt']).filter((certificate) => daysLeft(certificate) > 0)

  const keptAuthority =
    daysLeft(trusted[0]) > AUTHORITY.renewWithDaysLeft ? pairOf(trusted[0], stored['ca.key']) : undefined
  const authority =
    keptAuthority ??
    (await (await loadIssuer()).createAuthority({ commonName: 'keelson-webhook-ca', days: AUTHORITY.days, now }))

  const [current] = parseBundle(stored['tls.crt'])
  const usable =
    current !== undefined &&
    trusted.some((issuer) => current.verify(issuer.publicKey)) &&
    hosts.every((host) => (isIP(host) ? current.checkIP(host) : current.checkHost(host)))
  // The API server has to trust a new authority before we serve from it, and another replica may look at it at once.
  const isTrustedByNow = keptAuthority && daysLeft(trusted[0]) < AUTHORITY.days - 1 / 24
  const margin = isTrustedByNow ? SERVER.renewWithDaysLeft : 0
  const keptServer = usable && daysLeft(current) > margin ? pairOf(current, stored['tls.key']) : undefined
  const server =
    keptServer ??
    (await (
      await loadIssuer()
    ).issueCertificate(authority, { commonName: 'keelson-webhook', hosts, days: SERVER.days, now }))

  const bundle = new Set([authority.cert, ...trusted.map((certificate) => certificate.toString())])
  return { 'ca.crt': [...bundle].join(''), 'ca.key': authority.key, 'tls.crt': server.cert, 'tls.key': server.key }
}
