import type { ReadContext } from 'keelson'
import { dig } from 'keelson/kube'
import { CLUSTER, ClusterApiServer } from '../../api/openshift.ts'
import type { Gates } from '../../gates.ts'

export interface TlsProfile {
  minVersion: string
  /** Go's names, joined by commas. */
  ciphers: string
}

const TLS_13 = ['TLS_AES_128_GCM_SHA256', 'TLS_AES_256_GCM_SHA384', 'TLS_CHACHA20_POLY1305_SHA256']

/** By OpenSSL's names, in which OpenShift states a custom profile. */
const FORWARD_SECRET = ['AES128-GCM-SHA256', 'AES256-GCM-SHA384', 'CHACHA20-POLY1305'].flatMap(withEphemeralKeys)
const LEGACY = [
  ...['AES128-SHA256', 'AES128-SHA', 'AES256-SHA'].flatMap(withEphemeralKeys),
  'AES128-GCM-SHA256',
  'AES256-GCM-SHA384',
  'AES128-SHA256',
  'AES128-SHA',
  'AES256-SHA',
  'DES-CBC3-SHA',
]

function withEphemeralKeys(cipher: string): string[] {
  return [`ECDHE-ECDSA-${cipher}`, `ECDHE-RSA-${cipher}`]
}

/** Mozilla's three server profiles, less what Go does not implement. */
const PROFILES: Record<string, { minTLSVersion: string; ciphers: string[] }> = {
  Old: { minTLSVersion: 'VersionTLS10', ciphers: [...TLS_13, ...FORWARD_SECRET, ...LEGACY] },
  Intermediate: { minTLSVersion: 'VersionTLS12', ciphers: [...TLS_13, ...FORWARD_SECRET] },
  Modern: { minTLSVersion: 'VersionTLS13', ciphers: TLS_13 },
}

export async function readTlsProfile(gates: Gates, context: ReadContext): Promise<TlsProfile> {
  const ofCluster = gates.openshift.clusterTLSPolicy
    ? (await context.get(ClusterApiServer, CLUSTER))?.spec?.tlsSecurityProfile
    : undefined
  const type = String(dig(ofCluster, 'type') ?? gates.tlsProfile)
  const chosen = (type === 'Custom' ? dig(ofCluster, 'custom') : PROFILES[type]) as
    | Partial<(typeof PROFILES)[string]>
    | undefined
  const { minTLSVersion = 'VersionTLS12', ciphers = [] } = chosen ?? PROFILES.Intermediate ?? {}
  const implemented = ciphers.filter((cipher) => PROFILES.Old?.ciphers.includes(cipher))
  return { minVersion: minTLSVersion, ciphers: implemented.map(goName).join(',') }
}

function goName(openSsl: string): string {
  if (openSsl.startsWith('TLS_')) return openSsl
  const [, exchange = 'RSA', cipher = ''] = /^(?:(ECDHE-\w+)-)?(.*)$/.exec(openSsl) ?? []
  const spelled = cipher
    .replace('DES-CBC3', '3DES-EDE-CBC')
    .replace(/^AES(\d+)-(?:(GCM)-)?/, (_, bits, mode = 'CBC') => `AES-${bits}-${mode}-`)
    .replace(/POLY1305$/, '$&-SHA256')
  return `TLS-${exchange}-WITH-${spelled}`.replaceAll('-', '_')
}
