import 'reflect-metadata'
import { createPrivateKey, KeyObject, webcrypto } from 'node:crypto'
import { isIP } from 'node:net'
import * as x509 from '@peculiar/x509'

/** Both in PEM. */
export interface KeyPair {
  cert: string
  key: string
}

export interface CertificateRequest {
  commonName: string
  /** Kubernetes reads these as a client's groups. */
  organizations?: string[]
  /** Names and IP addresses at which the holder serves. */
  hosts?: string[]
  days: number
  now?: Date
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }
const HOUR_MS = 3_600_000

export async function createCa(request: CertificateRequest): Promise<KeyPair> {
  return sign(request, undefined, [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true),
  ])
}

/** A certificate for use as a server and as a client. */
export async function issueCertificate(ca: KeyPair, request: CertificateRequest): Promise<KeyPair> {
  const names = (request.hosts ?? []).map((value) => ({
    type: isIP(value) ? ('ip' as const) : ('dns' as const),
    value,
  }))
  const issuer = new x509.X509Certificate(ca.cert)
  // Issuers differ in how they derive a key's identifier, and OpenSSL finds a CA only by the one that it states.
  const issuerId = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId
  return sign(request, ca, [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
    ...(issuerId ? [new x509.AuthorityKeyIdentifierExtension(issuerId)] : []),
    ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
  ])
}

async function sign(
  request: CertificateRequest,
  ca: KeyPair | undefined,
  extensions: x509.Extension[],
): Promise<KeyPair> {
  const { commonName, organizations = [], days, now = new Date() } = request
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify'])
  const subject = [...organizations.map((name) => ({ O: [name] })), { CN: [commonName] }]
  const signingKey = ca ? await importKey(ca.key) : keys.privateKey
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: ca ? new x509.X509Certificate(ca.cert).subjectName : subject,
    // Another machine's clock may be behind ours.
    notBefore: new Date(now.getTime() - HOUR_MS),
    notAfter: new Date(now.getTime() + days * 24 * HOUR_MS),
    publicKey: keys.publicKey,
    signingKey,
    signingAlgorithm: { ...signingKey.algorithm, hash: 'SHA-256' },
    extensions: [...extensions, await x509.SubjectKeyIdentifierExtension.create(keys.publicKey)],
  })
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString()
  return { cert: `${certificate.toString('pem')}\n`, key }
}

/** A CA that we took over from another operator has an RSA key. */
function importKey(pem: string): Promise<webcrypto.CryptoKey> {
  const key = createPrivateKey(pem)
  const algorithm = key.asymmetricKeyType === 'rsa' ? { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' } : ALGORITHM
  return webcrypto.subtle.importKey('pkcs8', key.export({ type: 'pkcs8', format: 'der' }), algorithm, false, ['sign'])
}
