import 'reflect-metadata'
import { KeyObject, webcrypto } from 'node:crypto'
import * as x509 from '@peculiar/x509'
import { issueCertificate } from '../../src/runtime/certificates/pki.ts'

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }

/** A server's key pair for loopback, and the CA that has signed it, whose own root nobody is given. */
export async function underIntermediateCa() {
  const [root, keys] = await Promise.all(
    [0, 1].map(() => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify'])),
  )
  const certificate = await x509.X509CertificateGenerator.create({
    subject: 'CN=intermediate',
    issuer: 'CN=root',
    notBefore: new Date(Date.now() - 3_600_000),
    signingAlgorithm: ALGORITHM,
    publicKey: keys.publicKey,
    signingKey: root.privateKey,
    extensions: [new x509.BasicConstraintsExtension(true, undefined, true)],
  })
  const ca = {
    cert: certificate.toString('pem'),
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }),
  }
  return { ca: ca.cert, pair: await issueCertificate(ca, { commonName: 'server', hosts: ['127.0.0.1'], days: 1 }) }
}
