import { DAY_MS } from '../../kube/duration.ts'
import type { ObjectName } from '../../kube/objects.ts'
import { issuedPair, keepOrRenewCa, type Lifetimes } from '../certificates/ca.ts'

/** The keys of the webhooks' Secret that contain certificates, as PEM text. */
export interface ServingCertificates {
  /** The CA that signs now, then any earlier one that has not expired. */
  'ca.crt': string
  'ca.key': string
  'tls.crt': string
  'tls.key': string
}

const LIFETIMES: Lifetimes = {
  caValidity: 3650 * DAY_MS,
  caRefresh: 2920 * DAY_MS,
  certValidity: 90 * DAY_MS,
  certRefresh: 60 * DAY_MS,
}

/** Keeps what is still good, and replaces what is missing, damaged, for other hosts or near its end. */
export async function renewCertificates(
  { namespace = '', name }: ObjectName,
  stored: Partial<ServingCertificates>,
  hosts: string[],
  now: Date,
): Promise<ServingCertificates> {
  const ca = await keepOrRenewCa(
    namespace,
    {
      secretName: name,
      stored: issuedPair(stored['ca.crt'], stored['ca.key']),
      published: stored['ca.crt'],
      lifetimes: LIFETIMES,
    },
    // The caller checks every hour, and so needs no time for the next renewal.
    { now, generate: async (make) => make(), wakeAt() {} },
  )
  const server = await ca.certify(issuedPair(stored['tls.crt'], stored['tls.key']), {
    commonName: 'keelson-webhook',
    hosts,
  })
  return { 'ca.crt': ca.bundle, 'ca.key': ca.key, 'tls.crt': server.cert, 'tls.key': server.key }
}
