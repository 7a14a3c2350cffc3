/**
 * A certificate authority (CA) and the certificates that it signs: those of one resource's pods, or of the webhooks.
 *
 * Whatever is stored and still good stays byte for byte, whoever issued it. A new CA joins the bundle of trusted
 * ones well before it signs a renewal, and an old one leaves when it expires.
 */
import type { X509Certificate } from 'node:crypto'
import { isIP } from 'node:net'
import { DAY_MS } from '../../kube/duration.ts'
import type { Secret } from '../../kube/kinds.ts'
import { decodeData } from '../../kube/secrets.ts'
import { timestamp } from '../api/conditions.ts'
import type { ChildPolicy } from '../controller/child-policy.ts'
import type { RenderContext } from '../controller/context.ts'
import { InvalidInput } from '../controller/problems.ts'
import { loadIssuer, pairOf, parseBundle } from './pem.ts'
import type { CertificateRequest, KeyPair } from './pki.ts'

const PLACEHOLDER: KeyPair = { cert: '<generated>', key: '<generated>' }

/** In milliseconds. A certificate is renewed at its refresh age or after 80% of its life, whichever is first. */
export interface Lifetimes {
  caValidity: number
  caRefresh: number
  certValidity: number
  certRefresh: number
}

/** A key pair, and the time from which its age counts. A placeholder has no `certificate`. */
export interface Issued extends KeyPair {
  certificate?: X509Certificate
  since: number
}

/** What `keepOrRenewCa` is to carry on from. */
export interface CaOptions {
  /** The Secret that contains the CA, by name. */
  secretName: string
  /** What that Secret contains now. */
  stored: Issued | undefined
  /** The CAs that peers have been told to trust, in PEM. */
  published: string | undefined
  lifetimes: Lifetimes
}

/** A CA that is good for this reconcile. */
export interface CertificateAuthority extends Issued {
  /** Give the CA's Secret this policy: a new CA has to be stored before anything that it has signed. */
  policy: ChildPolicy
  /** What peers should trust: this CA, then the earlier ones that have not expired. */
  bundle: string
  /** Keeps `stored`, unless it is missing, untrusted, for other hosts or due. */
  certify(stored: Issued | undefined, subject: Omit<CertificateRequest, 'days' | 'now'>): Promise<Issued>
}

/**
 * The pair in a TLS Secret, or undefined if the Secret is absent or its key is not that of its certificate.
 *
 * @param sinceAnnotation where the time of issue is noted. A certificate's own start is set back against clock skew
 *
 * @example const stored = issuedIn(await context.current(Secret, name))
 */
export function issuedIn(secret: Secret | undefined, sinceAnnotation = ''): Issued | undefined {
  if (!secret) return undefined
  if (!checked.has(secret)) {
    const { 'tls.crt': cert, 'tls.key': key } = decodeData(secret.data)
    checked.set(secret, issuedPair(cert, key))
  }
  const pair = checked.get(secret)
  return pair && { ...pair, since: Date.parse(secret.metadata.annotations?.[sinceAnnotation] ?? '') || pair.since }
}

/** By the cached Secret. OpenSSL takes about a millisecond to read a pair, and each reconcile has a dozen. */
const checked = new WeakMap<Secret, Issued | undefined>()

/** Undefined unless the key is that of the first certificate in `cert`. */
export function issuedPair(cert = '', key = ''): Issued | undefined {
  const [certificate] = parseBundle(cert)
  return certificate && pairOf(certificate, key) && { cert, key, certificate, since: Date.parse(certificate.validFrom) }
}

/**
 * Keeps a resource's own CA, and asks for a reconcile whenever something is due. The caller stores the
 * results, as its children.
 *
 * @example
 * const [validity, refresh] = [90 * DAY_MS, 60 * DAY_MS]
 * const lifetimes = { caValidity: validity, caRefresh: refresh, certValidity: validity, certRefresh: refresh }
 * const stored = issuedIn(await context.current(Secret, name))
 * const options = { secretName: name, stored, published: stored?.cert, lifetimes }
 * const ca = await keepOrRenewCa('shop', options, context)
 * const { cert, key } = await ca.certify(undefined, { commonName: name, hosts: ['greeter.shop.svc'] })
 */
export async function keepOrRenewCa(
  namespace: string,
  { secretName, stored, published, lifetimes }: CaOptions,
  context: Pick<RenderContext, 'now' | 'generate' | 'wakeAt'>,
): Promise<CertificateAuthority> {
  const { caValidity, caRefresh, certValidity, certRefresh } = lifetimes
  const { now } = context
  const isAhead = (time: number): boolean => time > now.getTime()

  async function issue(create: (issuer: Awaited<ReturnType<typeof loadIssuer>>) => Promise<KeyPair>): Promise<Issued> {
    const pair = await context
      .generate(async () => create(await loadIssuer()), PLACEHOLDER)
      .catch((error: Error) => {
        throw new InvalidInput('FailedCertificateRotation', {
          message: `cannot issue a certificate: ${error.message}. Delete the Secret ${secretName} to start anew`,
        })
      })
    return { ...pair, certificate: parseBundle(pair.cert)[0], since: Date.parse(timestamp(now)) }
  }

  const commonName = `${namespace}_${secretName}@${Math.floor(now.getTime() / 1000)}`
  const ca =
    stored && isAhead(renewalTime(stored, caRefresh, caValidity))
      ? stored
      : await issue(({ createCa }) => createCa({ commonName, days: caValidity / DAY_MS, now }))
  const trusted = [ca.certificate ?? [], parseBundle(published)].flat().filter((one) => isAhead(endOf(one)))
  for (const time of [renewalTime(ca, caRefresh, caValidity), ...trusted.map(endOf)]) context.wakeAt(new Date(time))

  // Peers have to restart with a new CA in their bundle before they meet a certificate from it.
  const due = (leaf: Issued): number =>
    Math.min(
      endOf(leaf.certificate),
      Math.max(renewalTime(leaf, certRefresh, certValidity), ca.since + certRefresh / 10),
    )
  const fits = ({ certificate }: Issued, hosts: string[] = []): boolean =>
    trusted.some((issuer) => certificate?.verify(issuer.publicKey)) &&
    hosts.every((host) => (isIP(host) ? certificate?.checkIP(host) : certificate?.checkHost(host)))

  return {
    ...ca,
    policy: ca === stored ? {} : { apply: 'first' },
    bundle: [...new Set([String(ca.certificate ?? ca.cert), ...trusted.map(String)])].join(''),
    async certify(kept, subject) {
      const days = Math.min(certValidity, endOf(ca.certificate) - now.getTime()) / DAY_MS
      const leaf =
        kept && fits(kept, subject.hosts) && isAhead(due(kept))
          ? kept
          : await issue(({ issueCertificate }) => issueCertificate(ca, { ...subject, days, now }))
      if (leaf.certificate) context.wakeAt(new Date(due(leaf)))
      return leaf
    },
  }
}

function endOf(certificate: X509Certificate | undefined): number {
  return certificate ? Date.parse(certificate.validTo) : Number.POSITIVE_INFINITY
}

/** A refresh age of the whole validity waits for the end. */
function renewalTime({ certificate, since }: Issued, refreshMs: number, validityMs: number): number {
  const end = endOf(certificate)
  return refreshMs >= validityMs ? end : since + Math.min(refreshMs, (end - since) * 0.8)
}
