import { isAbsolute } from 'node:path/posix'
import type { Findings } from 'keelson'
import { parseQuantity } from 'keelson/kube'
import type { AgentSpec, Instrumentation, InstrumentationSpec } from '../api/instrumentation.ts'
import { excessRequest } from '../injection/draft.ts'
import { checkReach } from '../injection/reach.ts'
import type { Settings } from '../settings.ts'
import { hasClaim } from './delivery.ts'
import { whyNotUpgraded } from './images.ts'
import { AGENTS } from './languages.ts'

const PULL_POLICIES = ['Always', 'IfNotPresent', 'Never']

export function validateInstrumentation({ spec }: Instrumentation, settings: Settings, findings: Findings): void {
  checkReach(spec, findings)
  checkSampler(spec, findings)
  checkExporter(spec, findings)
  checkWebServers(spec, findings)
  if (spec.imagePullPolicy && !PULL_POLICIES.includes(spec.imagePullPolicy))
    findings.reject(['spec', 'imagePullPolicy'], `must be one of ${PULL_POLICIES.join(', ')}`)
  for (const agent of AGENTS) {
    const section = spec[agent.field] ?? {}
    const blocker = whyNotUpgraded(agent, section.image ?? '', settings)
    if (blocker) findings.warn(['spec', agent.field, 'image'], blocker, 'UpgradeBlocked')
    checkVolume(agent.field, section, findings)
    checkResources(agent.field, section, findings)
  }
}

function isRatio(text: string): boolean {
  return /^[+-]?[\d.]+(e[+-]?\d+)?$/i.test(text) && Number(text) >= 0 && Number(text) <= 1
}

function checkSampler({ sampler = {} }: InstrumentationSpec, { reject, warn }: Findings): void {
  const at = ['spec', 'sampler', 'argument']
  const { type } = sampler
  const argument = sampler.argument?.trim()
  if (!type) warn(['spec', 'sampler', 'type'], "is not set, so each SDK's default applies")
  if (!argument) return
  if (type?.endsWith('traceidratio') && !isRatio(argument)) reject(at, 'must be a number from 0 to 1')
  if (!type?.endsWith('jaeger_remote')) return
  for (const pair of argument.split(',')) {
    const [key, value, ...more] = pair.split('=').map((part) => part.trim())
    if (value === undefined || more.length > 0) reject(at, 'must be key=value pairs with commas between them')
    else if (key === 'endpoint' && !value) reject(at, 'endpoint must not be empty')
    else if (key === 'pollingIntervalMs' && !/^\d+$/.test(value)) reject(at, `${key} must be a whole number`)
    else if (key === 'initialSamplingRate' && !isRatio(value)) reject(at, `${key} must be a number from 0 to 1`)
  }
}

function checkExporter({ exporter: { endpoint, tls } = {} }: InstrumentationSpec, { warn }: Findings): void {
  const at = ['spec', 'exporter', 'tls']
  const isSecure = endpoint?.trim().startsWith('https://')
  if (isSecure && !tls) warn(at, "is not set although the endpoint is https://, so only the image's CAs are trusted")
  if (!tls) return
  if (!isSecure) warn(at, 'is set, but the endpoint does not start with https://')
  if (!tls.cert_file !== !tls.key_file) warn(at, 'needs both cert_file and key_file, or neither')
  const sources = { ca_file: tls.configMapName || tls.secretName, cert_file: tls.secretName, key_file: tls.secretName }
  for (const field of ['ca_file', 'cert_file', 'key_file'] as const) {
    const file = tls[field]
    if (file && !isAbsolute(file) && !sources[field]) warn([...at, field], 'is a relative path, but nothing is mounted')
  }
}

function checkWebServers(spec: InstrumentationSpec, { reject, warn }: Findings): void {
  if (!['2.2', '2.4', undefined].includes(spec.apacheHttpd?.version))
    warn(['spec', 'apacheHttpd', 'version'], 'is neither 2.2 nor 2.4, so the module for 2.4 is used')
  for (const field of ['apacheHttpd', 'nginx'] as const) {
    for (const [index, { name, value = '' }] of (spec[field]?.attrs ?? []).entries()) {
      const at = ['spec', field, 'attrs', index]
      if (!/^\w+$/.test(name)) reject([...at, 'name'], 'must be the name of a directive')
      if (/[\r\n]/.test(value.trim())) reject([...at, 'value'], 'must be one line')
    }
  }
}

function checkVolume(field: string, agent: AgentSpec, { reject, warn }: Findings): void {
  const { volumeLimitSize } = agent
  const at = ['spec', field, 'volumeLimitSize']
  if (field === 'go' && hasClaim(agent))
    warn(['spec', field, 'volumeClaimTemplate'], 'has no effect: nothing is copied')
  if (volumeLimitSize === undefined) return
  if (hasClaim(agent)) reject(at, 'cannot be set together with volumeClaimTemplate')
  else if ((parseQuantity(volumeLimitSize) ?? -1) < 0) reject(at, 'must be a quantity such as 200Mi')
  else warn(at, field === 'go' ? 'has no effect: nothing is copied' : 'is deprecated in favour of volumeClaimTemplate')
}

/** Easily done, since each half has a default. It only warns, so that the other languages stay usable. */
function checkResources(field: string, agent: AgentSpec, { warn }: Findings): void {
  const key = field === 'java' ? 'resources' : 'resourceRequirements'
  const excess = excessRequest(agent[key])
  if (excess) warn(['spec', field, key], `${excess}, so this agent will not be injected`)
}
