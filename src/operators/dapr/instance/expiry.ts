/** Sentry's root and issuer last a year, and nothing renews them. Once one has ended, no sidecar gets an identity. */
import type { SyncContext } from 'keelson'
import { parseBundle, type ResourceGauge, timestamp } from 'keelson/advanced'
import { DAY_MS, decodeData, isKind, type KubeObject, Secret } from 'keelson/kube'
import type { DaprInstance } from '../api/kinds.ts'
import { isTrustBundle } from './trust.ts'

const NOTICE_MS = 60 * DAY_MS
const REMEDY =
  'Put a renewed root and issuer in the values dapr_sentry.tls, or run: dapr mtls renew-certificate -k --restart'

/** During a rotation the bundle has two roots, and then the later one counts. */
export function expiryOf(children: KubeObject[]): Date | undefined {
  const bundle = children.filter(isTrustBundle).find((child) => isKind(Secret, child))
  const data = decodeData(bundle?.data)
  const ends = ['ca.crt', 'issuer.crt']
    .map((key) => Math.max(...parseBundle(data[key]).map(({ validTo }) => Date.parse(validTo))))
    .filter(Number.isFinite)
  return ends.length > 0 ? new Date(Math.min(...ends)) : undefined
}

export function reportExpiry({ existing, now, report, wakeAt }: SyncContext<DaprInstance>): void {
  const expiry = expiryOf(existing(Secret))
  if (!expiry) return
  const notice = new Date(expiry.getTime() - NOTICE_MS)
  if (now < expiry) wakeAt(now < notice ? notice : expiry)
  if (now < notice) return
  const when = timestamp(expiry)
  report(
    now < expiry
      ? {
          severity: 'warning',
          reason: 'CertificateExpiring',
          message: `Dapr's root certificate ends at ${when}. ${REMEDY}`,
        }
      : {
          severity: 'stalled',
          reason: CERTIFICATE_EXPIRED,
          message: `Dapr's root certificate ended at ${when}`,
          next: REMEDY,
        },
  )
}

export const CERTIFICATE_EXPIRED = 'CertificateExpired'

export const EXPIRY_GAUGE: ResourceGauge<DaprInstance> = {
  name: 'keelson_dapr_certificate_expiry_timestamp_seconds',
  help: "When Dapr's root or issuer certificate ends, whichever is first.",
  labelNames: ['namespace', 'name'],
  series: ({ metadata: { namespace = '', name }, status }) =>
    status?.certificateExpiry ? [[{ namespace, name }, Date.parse(status.certificateExpiry) / 1000]] : [],
}
