import type { Findings } from 'keelson'
import { repeatedValues } from 'keelson/advanced'
import { dig, isRecord, type Path, parseDuration } from 'keelson/kube'
import type { AllocatorSpec, TargetAllocator } from '../api/allocator.ts'
import type { Mtls } from '../api/allocator-spec.ts'
import { textAt } from '../config/lookup.ts'
import { checkPort } from '../config/validation.ts'
import { containerPorts } from './ports.ts'
import { isIssued } from './tls-files.ts'

const DURATIONS = [
  ['collectorNotReadyGracePeriod'],
  ['prometheusCR', 'scrapeInterval'],
  ['prometheusCR', 'evaluationInterval'],
]

/**
 * What is refused of an embedded allocator too, so that a collector never renders a child that admission would refuse.
 *
 * @param at where these fields sit in their resource
 */
export function checkAllocation(spec: AllocatorSpec, at: Path, reject: Findings['reject']): void {
  const { replicas = 0, allocationStrategy, podDisruptionBudget: budget, prometheusCR, mtls } = spec
  if (replicas < 0) reject([...at, 'replicas'], 'must be at least 0')
  if (budget && allocationStrategy === 'least-weighted')
    reject([...at, 'podDisruptionBudget'], 'needs the allocationStrategy consistent-hashing or per-node')
  if (budget?.minAvailable !== undefined && budget.maxUnavailable !== undefined)
    reject([...at, 'podDisruptionBudget'], 'takes minAvailable or maxUnavailable, not both')
  if (prometheusCR?.enabled && prometheusCR.allowNamespaces?.length && prometheusCR.denyNamespaces?.length)
    reject([...at, 'prometheusCR'], 'takes allowNamespaces or denyNamespaces, not both')
  for (const keys of DURATIONS) {
    if ((parseDuration(textAt(spec, ...keys) ?? '') ?? 0) < 0) reject([...at, ...keys], 'must not be negative')
  }
  if (mtls?.enabled && !isIssued(mtls) && !namesEveryFile(mtls))
    reject(
      [...at, 'mtls', 'tls'],
      'needs serverCertificate, clientCertificate, and certificateAuthorityCertificate from one secret or configMap',
    )
}

function namesEveryFile({ tls = {} }: Mtls): boolean {
  const { certificateAuthorityCertificate: ca, serverCertificate, clientCertificate } = tls
  return Boolean(serverCertificate && clientCertificate) && !ca?.secret !== !ca?.configMap
}

export function validateAllocator({ spec = {} }: TargetAllocator, findings: Findings): void {
  checkAllocation(spec, ['spec'], findings.reject)
  checkPorts(spec, findings)
  if (spec.mtls?.enabled && spec.mtls.tls && isIssued(spec.mtls))
    findings.warn(['spec', 'mtls', 'tls'], 'has no effect without useCertManager: false')
  if (spec.allocationStrategy === 'least-weighted' && (spec.replicas ?? 1) > 1)
    findings.warn(['spec', 'replicas'], 'under least-weighted, each replica shares the targets in a way of its own')
}

function checkPorts(spec: AllocatorSpec, findings: Findings): void {
  const shared = repeatedValues(containerPorts(spec).map(({ name }) => name))
  for (const [index, { name = '', port, protocol, ...rest }] of (spec.ports ?? []).entries()) {
    const at = ['spec', 'ports', index]
    checkPort({ name, port, protocol }, at, findings)
    if (shared.has(name)) findings.reject([...at, 'name'], `the container has another port named ${name}`)
    for (const field of ['targetPort', 'nodePort', 'appProtocol'] as const) {
      if (rest[field]) findings.warn([...at, field], 'has no effect, since the Service does not get this port')
    }
  }
}

/** Only warnings, since the scrape configs come from two resources and the other may be mended next. */
export function warnOfScrapeConfigs(spec: AllocatorSpec, jobs: unknown[], warn: Findings['warn']): void {
  if (jobs.length === 0 && !spec.prometheusCR?.enabled)
    warn([], "the allocator will not start without prometheusCR or a scrape config, its own or a collector's")

  const names = jobs.map((job) => dig(job, 'job_name'))
  for (const name of repeatedValues(names.filter((one) => one !== undefined)))
    warn([], `the allocator will not start with two scrape configs whose job_name is ${name}`)

  const remote = jobs
    .flatMap((job) => (isRecord(job) ? Object.keys(job) : []))
    .filter((field) => /^(?!kubernetes_|file_).*_sd_configs$/.test(field))
  if (spec.networkPolicy?.enabled && remote.length > 0)
    warn(
      ['spec', 'networkPolicy'],
      `lets the allocator reach only the API server's ports, and no DNS, so ${[...new Set(remote)].join(', ')} will need a policy of your own`,
    )
}
