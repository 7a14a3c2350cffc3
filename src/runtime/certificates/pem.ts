import { createPrivateKey, X509Certificate } from 'node:crypto'
import type { KeyPair } from './pki.ts'

/**
 * The certificates in a text. A damaged one makes it empty.
 *
 * @example const fingerprint = parseBundle(text)[0]?.fingerprint256
 */
export function parseBundle(pem = ''): X509Certificate[] {
  try {
    return (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).map(
      (block) => new X509Certificate(block),
    )
  } catch {
    return []
  }
}

/** Undefined unless the key is that of the certificate. */
export function pairOf(certificate: X509Certificate | undefined, key = ''): KeyPair | undefined {
  try {
    return certificate?.checkPrivateKey(createPrivateKey(key)) ? { cert: certificate.toString(), key } : undefined
  } catch {
    return undefined
  }
}

/** The library that issues is large, and most runs need nothing from it. */
export function loadIssuer(): Promise<typeof import('./pki.ts')> {
  return import('./pki.ts')
}
